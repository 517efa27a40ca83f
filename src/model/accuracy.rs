//! How well labels agree with the truth, row by row and chunk by chunk.

use std::fmt;

/// A running comparison of labellings.
///
/// Chunks are counted while every label is a tag of the BIO, BIOES or BMES schemes, alone or before `-TYPE`. As in the
/// CoNLL evaluation, a tag that cannot continue the open chunk begins a new one.
#[derive(Clone, Debug, Default)]
pub struct Accuracy {
    rows: usize,
    right_rows: usize,
    true_chunks: usize,
    found_chunks: usize,
    right_chunks: usize,
    has_beginnings: bool,
    has_other_labels: bool,
}

impl Accuracy {
    /// Compares the labels of one sequence.
    pub fn add(&mut self, truth: &[&str], found: &[&str]) {
        self.rows += truth.len();
        self.right_rows += truth.iter().zip(found).filter(|(truth, found)| truth == found).count();
        self.has_beginnings |= truth.iter().any(|label| label.starts_with('B'));
        let (Some(truth), Some(found)) = (chunks(truth), chunks(found)) else {
            self.has_other_labels = true;
            return;
        };
        self.true_chunks += truth.len();
        self.found_chunks += found.len();
        self.right_chunks += found.iter().filter(|chunk| truth.binary_search(chunk).is_ok()).count();
    }
}

/// The first row, last row and type of each chunk, unless a label is no tag.
fn chunks<'a>(labels: &[&'a str]) -> Option<Vec<(usize, usize, &'a str)>> {
    let (mut chunks, mut is_open) = (Vec::<(usize, usize, &str)>::new(), false);
    for (row, label) in labels.iter().enumerate() {
        let (tag, kind) = label.split_once('-').unwrap_or((label, ""));
        match (tag, chunks.last_mut()) {
            ("O", _) => {}
            ("I" | "M" | "E", Some(open)) if is_open && open.2 == kind => open.1 = row,
            ("B" | "I" | "M" | "E" | "S", _) => chunks.push((row, row, kind)),
            _ => return None,
        }
        is_open = matches!(tag, "B" | "I" | "M");
    }
    Some(chunks)
}

impl fmt::Display for Accuracy {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let percent = |part: usize, whole: usize| 100.0 * part as f64 / whole.max(1) as f64;
        let &Self { rows, right_rows, true_chunks, found_chunks, right_chunks, .. } = self;
        write!(out, "accuracy {:.2}% ({right_rows} of {rows} rows)", percent(right_rows, rows))?;
        if self.has_beginnings && !self.has_other_labels {
            let (precision, recall) = (percent(right_chunks, found_chunks), percent(right_chunks, true_chunks));
            let f1 = percent(2 * right_chunks, found_chunks + true_chunks);
            write!(out, "\nchunk F1 {f1:.2} (precision {precision:.2}%, recall {recall:.2}%, {true_chunks} chunks)")?;
        }
        Ok(())
    }
}
