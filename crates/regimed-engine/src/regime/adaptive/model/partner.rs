//! Which other column a column moves with.

use crate::regime::ring::RowSlice;
use crate::regime::tuning::PARTNER_MARGIN;

const STEPS_A_WORD: usize = u64::BITS as usize;

/// 1 if two columns moved the same way from one row to the next, -1 if they moved apart, and otherwise 0.
#[inline]
pub fn agreement(before: &[f64], row: &[f64], a: usize, b: usize) -> f64 {
    f64::from(StepBits::of(before[a], row[a]).agreement(StepBits::of(before[b], row[b])))
}

/// A bit for each step of a column in which it rose, and one for each in which it fell.
#[derive(Clone, Copy, Default)]
struct StepBits {
    rose: u64,
    fell: u64,
}

impl StepBits {
    #[inline]
    fn of(before: f64, after: f64) -> Self {
        Self { rose: u64::from(after > before), fell: u64::from(after < before) }
    }

    #[inline]
    fn agreement(self, other: Self) -> i32 {
        let together = self.rose & other.rose | self.fell & other.fell;
        let apart = self.rose & other.fell | self.fell & other.rose;
        together.count_ones() as i32 - apart.count_ones() as i32
    }
}

/// How each column moved through some rows. Every pair of columns is compared, so it is held in bits.
pub struct StepSigns {
    /// So many `words` for each column.
    steps: Vec<StepBits>,
    words: usize,
    /// The lead that chance can give.
    margin: f64,
}

impl StepSigns {
    pub fn of(rows: RowSlice) -> Self {
        let words = if rows.width > 1 { rows.len().div_ceil(STEPS_A_WORD) } else { 0 };
        let mut steps = vec![StepBits::default(); words * rows.width];
        for (step, (before, row)) in rows.iter().zip(rows.iter().skip(1)).take(words * STEPS_A_WORD).enumerate() {
            let (word, bit) = (step / STEPS_A_WORD, step % STEPS_A_WORD);
            for (column, (&before, &after)) in steps.chunks_exact_mut(words).zip(before.iter().zip(row)) {
                let StepBits { rose, fell } = StepBits::of(before, after);
                column[word].rose |= rose << bit;
                column[word].fell |= fell << bit;
            }
        }
        Self { steps, words, margin: PARTNER_MARGIN * (rows.len() as f64).sqrt() }
    }

    /// Which of the `others` has the moves that agree best with those of `column`. `current` stays unless it is
    /// clearly beaten.
    pub fn best_partner(
        &self,
        column: usize,
        current: Option<usize>,
        others: impl Iterator<Item = usize>,
    ) -> Option<usize> {
        let steps = |column: usize| &self.steps[column * self.words..][..self.words];
        let merit = |other: usize| {
            let agreed: i32 = steps(column).iter().zip(steps(other)).map(|(own, other)| own.agreement(*other)).sum();
            f64::from(agreed.abs()) + if Some(other) == current { self.margin } else { 0.0 }
        };
        others.map(|other| (merit(other), other)).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, other)| other)
    }
}
