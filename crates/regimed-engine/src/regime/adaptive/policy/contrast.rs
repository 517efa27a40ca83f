//! Whether the latest rows look different, judged from the rows alone.
//!
//! No model fits real data exactly, so the filter's odds are too confident on skewed, bursty or wandering series. The
//! series' own past is a safer measure: a run stands out only if it lies well beyond every earlier stretch as long.

use crate::regime::adaptive::model::{Column, agreement, median, scored_columns};
use crate::regime::adaptive::tuning::{
    LEAST_STEP_PAST, LEAST_STRETCHES, LONGEST_STRETCH, OPPOSITE_WEIGHT, RUN_TRIM_DIVISOR, SPIKE_CLIP, STEP_ROWS,
};
use crate::regime::ring::RowSlice;

#[derive(Clone, Copy)]
enum TestStatistic {
    Level,
    /// The size of the steps from row to row, which shows spread and rhythm.
    Roughness,
    /// Whether the column moves with this other one.
    Agreement(usize),
}

impl TestStatistic {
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
}

/// Whether, in some statistic of some column, `run` lies `times` as far from the usual as any stretch of `past`.
pub fn stands_out(past: RowSlice, run: RowSlice, columns: &[Column], times: f64, values: &mut Vec<f64>) -> bool {
    scored_columns(columns).any(|(index, column)| {
        let statistics = [TestStatistic::Level, TestStatistic::Roughness]
            .into_iter()
            .chain(column.partner.map(TestStatistic::Agreement));
        statistics.into_iter().any(|statistic| {
            values.clear();
            statistic.measure(past, index, values);
            let split = values.len();
            statistic.measure(run, index, values);
            let run_length = values.len() - split;
            if split < 2 || run_length < 2 {
                return false;
            }
            let (usual, latest) = centres(statistic, values, split);
            let least = if let TestStatistic::Level = statistic { column.visible() } else { 0.0 };
            (latest - usual).abs() > least && times * reach(&mut values[..split], usual, latest, run_length) < 1.0
        })
    })
}

/// Whether some column steps `times` as far at the row `since` as anywhere in `past`. That shows an outage in a daily
/// cycle, whose level is no lower than any night's.
pub fn steps_out(
    past: RowSlice,
    rows: RowSlice,
    since: u64,
    columns: &[Column],
    times: f64,
    values: &mut Vec<f64>,
) -> bool {
    let sides = [since.saturating_sub(STEP_ROWS as u64), since].map(|at| rows.between(at, at + STEP_ROWS as u64));
    scored_columns(columns).any(|(index, column)| {
        let [before, after] = sides.map(|side| {
            values.clear();
            values.extend(side.column(index));
            (values.len() == STEP_ROWS).then(|| median(values))
        });
        let bar = before.zip(after).map_or(0.0, |(before, after)| (after - before).abs() / times);
        if bar * bar <= column.floor() {
            return false;
        }
        values.clear();
        values.extend(past.column(index));
        let step = |both: &[f64]| (mean(&both[STEP_ROWS..]) - mean(&both[..STEP_ROWS])).abs();
        values.len() >= LEAST_STEP_PAST && values.windows(2 * STEP_ROWS).all(|both| step(both) < bar)
    })
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The centres of the values before `split`, which keep their order, and of those after.
fn centres(statistic: TestStatistic, values: &mut Vec<f64>, split: usize) -> (f64, f64) {
    let TestStatistic::Level = statistic else { return (mean(&values[..split]), mean(&values[split..])) };
    let run = &mut values[split..];
    run.sort_unstable_by(f64::total_cmp);
    let latest = mean(&run[run.len() / RUN_TRIM_DIVISOR..run.len() - run.len() / RUN_TRIM_DIVISOR]);
    values.truncate(split);
    values.extend_from_within(..);
    (median(&mut values[split..]), latest)
}

/// How far the mean of any stretch of `past` went, where 0 is `usual` and 1 is `latest`.
fn reach(past: &mut [f64], usual: f64, latest: f64, run_length: usize) -> f64 {
    let scale = (latest - usual).recip();
    past.iter_mut().for_each(|value| *value = ((*value - usual) * scale).clamp(-SPIKE_CLIP, SPIKE_CLIP));
    let width = run_length.min(past.len() / LEAST_STRETCHES).clamp(1, LONGEST_STRETCH);
    let mut sum: f64 = past[..width].iter().sum();
    let mut furthest = sum.max(-OPPOSITE_WEIGHT * sum);
    for (left, joined) in past.iter().zip(&past[width..]) {
        sum += joined - left;
        furthest = furthest.max(sum.max(-OPPOSITE_WEIGHT * sum));
    }
    furthest / width as f64
}
