//! Whether the latest rows look different, judged from the rows alone.
//!
//! No model fits real data exactly, so the filter's odds are too confident on skewed, bursty or wandering series. The
//! series' own past is a safer measure: a run stands out only if it lies well beyond every earlier stretch as long.

use super::chart::mean;
use crate::regime::adaptive::model::{Column, agreement};
use crate::regime::explain::Aspect;
use crate::regime::ring::RowSlice;
use crate::regime::tuning::{CHANCE_Z2, LEAST_STRETCHES, Thresholds};

/// What a run must outdo.
#[derive(Clone, Copy)]
pub struct Past<'a> {
    pub rows: &'a [RowSlice<'a>],
    /// The contrast: how many times as far from the usual the run must lie as any stretch of these rows.
    pub needed: f64,
    /// Whether no row counts as further out than the run, so that a spike does not hide a later step. The test is then
    /// easy for a long run.
    pub clips: bool,
}

#[derive(Clone, Copy)]
pub enum Statistic {
    Level,
    /// The size of the steps from row to row, which shows spread and rhythm.
    Roughness,
    /// Whether the column moves with this other one.
    Agreement(usize),
}

impl Statistic {
    /// Whether it measures this aspect of a column.
    pub fn shows(self, aspect: Aspect) -> bool {
        match aspect {
            Aspect::Level => matches!(self, Self::Level),
            Aspect::Spread | Aspect::Rhythm => matches!(self, Self::Roughness),
            Aspect::Correlation => matches!(self, Self::Agreement(_)),
        }
    }

    fn measure(self, rows: RowSlice, column: usize, values: &mut Vec<f64>) {
        let steps = rows.iter().zip(rows.iter().skip(1));
        match self {
            Self::Level => values.extend(rows.column(column)),
            Self::Roughness => {
                let sizes = rows.column(column).zip(rows.column(column).skip(1)).map(|(a, b)| (b - a).abs().sqrt());
                values.extend(sizes);
            }
            Self::Agreement(other) => values.extend(steps.map(|(before, row)| agreement(before, row, column, other))),
        }
    }

    /// Whether `run` lies far enough beyond every stretch of `past`. `values` is scratch space.
    pub fn stands_out(
        self,
        (index, column): (usize, &Column),
        Past { rows: past, needed, clips }: Past,
        run: RowSlice,
        thresholds: &Thresholds,
        values: &mut Vec<f64>,
    ) -> bool {
        values.clear();
        self.measure(run, index, values);
        let length = values.len();
        past.iter().for_each(|&rows| self.measure(rows, index, values));
        let (run, past) = values.split_at_mut(length);
        if run.len() < 2 || past.len() < 2 {
            return false;
        }
        let (usual, latest) = (mean(past), mean(run));
        // Equal values may differ in the rounding of their means.
        if (latest - usual).abs() <= 1e-12 * usual.abs() {
            return false;
        }
        // Small counts come in runs, which go further by chance than a short past shows.
        let variance = || past.iter().map(|value| (value - usual).powi(2)).sum::<f64>() / past.len() as f64;
        let chance = if column.is_coarse() { (CHANCE_Z2 * variance() / length as f64).sqrt() } else { 0.0 };
        // On this scale the usual is 0 and the run 1.
        let (scale, bound) = ((latest - usual).recip(), if clips { 1.0 } else { f64::INFINITY });
        past.iter_mut().for_each(|value| *value = ((*value - usual) * scale).clamp(-bound, bound));
        let width = length.min(past.len() / LEAST_STRETCHES).max(1);
        let mut sum: f64 = past[..width].iter().sum();
        let mut furthest = sum.abs();
        for (left, joined) in past.iter().zip(&past[width..]) {
            sum += joined - left;
            furthest = furthest.max(sum.abs());
        }
        let caution = 1.0 + thresholds.short_past / past.len() as f64;
        needed * caution * (furthest / width as f64).max(chance * scale.abs()) < 1.0
    }
}
