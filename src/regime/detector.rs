//! The face that a key's detector shows: rows in, readings out.

use serde::{Deserialize, Serialize};

use super::lens::Lens;
use super::narrator::{Narrator, add_belief};
use super::portrait::Portrait;
use super::taught::{self, Learner};
use super::textbook::{self, Follower};
use super::timeline::Timeline;
use super::{Settings, window};
use crate::data::{Reading, Stamp};
use crate::model::Model;

/// Scratch space that any number of detectors on one thread share. It carries nothing from one call to the next.
#[derive(Debug, Default)]
pub struct Workspace {
    reading: Reading,
    seen: Vec<f64>,
    taught: taught::Scratch,
    textbook: textbook::Scratch,
}

/// Snapshots hold the variant's number, so new variants go last.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum Method {
    Taught(Learner),
    Textbook(Follower),
}

/// All that is remembered about one key. It serialises exactly, in compact formats such as postcard too.
///
/// ```
/// use regimed::data::Stamp;
/// use regimed::regime::{Detector, Settings, Workspace};
///
/// let (settings, columns) = (Settings::default(), ["latency_ms".to_owned()]);
/// let mut detector = Detector::new(&settings, &columns);
/// let mut workspace = Workspace::default();
/// let mut changes = Vec::new();
/// for row in 0..400 {
///     let latency = if row < 300 { 12.0 } else { 48.0 } + f64::from(row * row).sin();
///     let reading = detector.observe(&settings, &columns, Stamp::Unknown, &[latency], &mut workspace);
///     changes.extend(reading.change.clone());
/// }
/// assert_eq!((changes.len(), changes[0].since_index), (1, 300));
/// assert!(changes[0].summary.starts_with("latency_ms rose from 1"));
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Detector {
    lens: Lens,
    method: Method,
    narrator: Narrator,
}

impl Detector {
    /// A detector for a key with these columns.
    pub fn new(settings: &Settings, columns: &[String]) -> Self {
        let lens = Lens::new(settings, columns.len());
        let method = if settings.is_textbook() {
            Method::Textbook(Follower::new(lens.width()))
        } else {
            Method::Taught(Learner::new(lens.width()))
        };
        Self { method, lens, narrator: Narrator::default() }
    }

    /// The most memory that a detector for so many columns takes.
    pub(super) fn most_bytes(settings: &Settings, columns: usize) -> usize {
        let (width, per_column) = if settings.window().is_some() { (2 * columns, window::BYTES) } else { (columns, 0) };
        let lens = columns * (size_of::<crate::features::Counter>() + per_column);
        let method =
            if settings.is_textbook() { Follower::most_bytes(settings, width) } else { Learner::most_bytes(width) };
        size_of::<Self>() + Timeline::MOST_BYTES + lens + method
    }

    /// Takes the key's next row: a value for each of the `columns` given to [`Detector::new`], NaN where missing.
    pub fn observe<'w>(
        &mut self,
        settings: &Settings,
        columns: &[String],
        stamp: Stamp,
        values: &[f64],
        workspace: &'w mut Workspace,
    ) -> &'w Reading {
        self.observe_before(settings, columns, stamp, values, &[], workspace)
    }

    /// [`Detector::observe`] for a model that looks ahead. `later` holds the next [`Settings::wait`] rows end to end,
    /// or all that are left.
    #[inline]
    pub fn observe_before<'w>(
        &mut self,
        settings: &Settings,
        columns: &[String],
        stamp: Stamp,
        values: &[f64],
        later: &[f64],
        workspace: &'w mut Workspace,
    ) -> &'w Reading {
        let Workspace { reading, seen, taught, textbook } = workspace;
        let is_ready = self.lens.look((settings, columns), stamp, values, seen, |column| match &mut self.method {
            Method::Taught(learner) => learner.restart_column(column),
            Method::Textbook(_) => {}
        });
        reading.posterior.clear();
        let step = match &mut self.method {
            Method::Taught(learner) => {
                let step = is_ready.then(|| learner.step(seen, &settings.rules(columns.len()), taught));
                learner.beliefs(|regime, belief| add_belief(&mut reading.posterior, regime, belief));
                reading.model_version = learner.version();
                step
            }
            Method::Textbook(follower) => {
                let step = follower.step(settings, columns, seen, later, textbook);
                reading.posterior.extend((0..).zip(textbook.beliefs.iter().map(|belief| belief.min(1.0))));
                reading.model_version = follower.version();
                Some(step)
            }
        };
        self.narrator.tell((settings, columns), &self.lens, stamp.time(), step, reading);
        reading
    }

    /// The most pointers that lead from a detector to something that a row needs.
    pub(crate) const DEPTH: usize = 2;

    /// Prefetches what lies behind `depth` pointers and one more.
    #[inline]
    pub(crate) fn prefetch(&self, depth: usize) {
        if depth == 0 {
            self.lens.prefetch();
            self.narrator.timeline.prefetch();
        }
        if let Method::Taught(learner) = &self.method {
            learner.prefetch(depth);
        }
    }

    /// The key's recent rows and its regimes.
    pub fn portrait(&self, settings: &Settings, columns: &[String]) -> Portrait {
        let sketch = match &self.method {
            Method::Taught(learner) => learner.sketch(),
            Method::Textbook(follower) => follower.sketch(settings),
        };
        Portrait::of(sketch, &self.lens, &self.narrator.timeline, columns)
    }

    /// The key's model as a file has it. Self-taught regimes become plain Gaussian states. None until there is one.
    pub fn export(&self, settings: &Settings, columns: &[String]) -> Option<Model> {
        match &self.method {
            Method::Taught(_) => self.portrait(settings, columns).model(),
            Method::Textbook(follower) => {
                follower.hmm(settings).cloned().map(Model::Hmm).or_else(|| settings.model().cloned())
            }
        }
    }
}
