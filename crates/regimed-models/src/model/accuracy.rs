//! How well labels agree with the truth, row by row and chunk by chunk.

use std::fmt;

/// A running comparison of labellings.
///
/// Chunks are counted if every label is a tag of the BIO, BIOES or BMES schemes, alone or before `-TYPE`. As in the
/// CoNLL evaluation, a tag that cannot continue the open chunk begins a new one.
#[derive(Clone, Debug, Default)]
pub struct Accuracy<'a> {
    /// The tag and the type of each label, if all have them.
    tags: Option<Vec<(&'a str, &'a str)>>,
    rows: usize,
    right_rows: usize,
    true_chunks: usize,
    found_chunks: usize,
    right_chunks: usize,
    has_beginnings: bool,
}

impl<'a> Accuracy<'a> {
    /// A comparison of labels that are given as places in `names`.
    pub fn new(names: &[&'a str]) -> Self {
        let split = names.iter().map(|name| name.split_once('-').unwrap_or((name, "")));
        let tags = split.map(|(tag, kind)| matches!(tag, "B" | "I" | "M" | "E" | "S" | "O").then_some((tag, kind)));
        Self { tags: tags.collect(), ..Self::default() }
    }

    /// Compares the labels of one sequence.
    pub fn add(&mut self, truth: &[usize], found: &[usize]) {
        self.rows += truth.len();
        self.right_rows += truth.iter().zip(found).filter(|(truth, found)| truth == found).count();
        let Some(tags) = &self.tags else { return };
        self.has_beginnings |= truth.iter().any(|&label| tags[label].0 == "B");
        let (truth, found) = (chunks(tags, truth), chunks(tags, found));
        self.true_chunks += truth.len();
        self.found_chunks += found.len();
        self.right_chunks += found.iter().filter(|chunk| truth.binary_search(chunk).is_ok()).count();
    }
}

/// The first row, last row and type of each chunk.
fn chunks<'a>(tags: &[(&str, &'a str)], labels: &[usize]) -> Vec<(usize, usize, &'a str)> {
    let (mut chunks, mut is_open) = (Vec::<(usize, usize, &str)>::new(), false);
    for (row, &label) in labels.iter().enumerate() {
        let (tag, kind) = tags[label];
        match (tag, chunks.last_mut()) {
            ("O", _) => {}
            ("I" | "M" | "E", Some(open)) if is_open && open.2 == kind => open.1 = row,
            _ => chunks.push((row, row, kind)),
        }
        is_open = matches!(tag, "B" | "I" | "M");
    }
    chunks
}

impl fmt::Display for Accuracy<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let percent = |part: usize, whole: usize| 100.0 * part as f64 / whole.max(1) as f64;
        let &Self { rows, right_rows, true_chunks, found_chunks, right_chunks, .. } = self;
        write!(out, "accuracy {:.2}% ({right_rows} of {rows} rows)", percent(right_rows, rows))?;
        if self.has_beginnings {
            let (precision, recall) = (percent(right_chunks, found_chunks), percent(right_chunks, true_chunks));
            let f1 = percent(2 * right_chunks, found_chunks + true_chunks);
            write!(out, "\nchunk F1 {f1:.2} (precision {precision:.2}%, recall {recall:.2}%, {true_chunks} chunks)")?;
        }
        Ok(())
    }
}
