//! What a classifier is trained on.

use super::Constraints;

/// The sequences of one class.
#[derive(Clone, Debug)]
pub struct Examples<'a> {
    /// The name of the class.
    pub label: &'a str,
    /// At least one sequence, and none that is empty.
    pub sequences: Vec<&'a [f64]>,
}

/// Examples, with how to learn from them.
///
/// ```
/// use regimed_models::model::Workspace;
/// use regimed_models::model::classifier::{Examples, Study};
///
/// let (up, down) = ([0., 0., 0., 1., 1., 1., 2., 2., 2.], [2., 2., 2., 1., 1., 1., 0., 0., 0.]);
/// let classes = [Examples { label: "up", sequences: vec![&up] }, Examples { label: "down", sequences: vec![&down] }];
/// let selection = Study::new(&["height".into()], &classes).run(|_progress| {})?;
///
/// let verdict = selection.classifier.classify(&[1.8, 1.3, 0.8, 0.2], &mut Workspace::default());
/// assert_eq!(verdict.label, Some("down"));
/// # Ok::<(), regimed_models::model::Invalid>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Study<'a> {
    /// The columns of a row.
    pub columns: &'a [String],
    /// The examples of each class.
    pub classes: &'a [Examples<'a>],
    /// The sample rate, if the rows [describe](crate::features::sound::describe) sounds.
    pub rate: Option<u32>,
    /// What is not left to cross-validation.
    pub constraints: Constraints,
    /// The most iterations of Baum-Welch.
    pub iterations: usize,
    /// Chooses among the random first guesses.
    pub seed: u64,
}

impl<'a> Study<'a> {
    /// More iterations fit the examples more closely, and label new sequences no better.
    pub const ITERATIONS: usize = 8;

    /// A study of plain rows that leaves everything to the data.
    pub fn new(columns: &'a [String], classes: &'a [Examples<'a>]) -> Self {
        Self {
            columns,
            classes,
            rate: None,
            constraints: Constraints::default(),
            iterations: Self::ITERATIONS,
            seed: 0,
        }
    }
}
