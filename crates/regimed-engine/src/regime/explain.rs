//! Says what differs between two regimes, in the user's units.

use super::tuning::{
    DRIFTING_PERSISTENCE, FLAT_RATIO, LISTED_SHARE, MENTIONED_SHARE, MOST_CORRELATION, MOST_MENTIONED, PLAIN_NATS,
    RESOLUTION,
};
use crate::preprocess::Preprocessor;
use regimed_data::{ColumnChange, rounded};

/// What one column looks like in one regime.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Profile {
    pub mean: f64,
    /// The standard deviation.
    pub spread: f64,
    /// The correlation of each value with the one before.
    pub persistence: f64,
    /// Another column, and the correlation with it.
    pub correlation: Option<(usize, f64)>,
}

impl Profile {
    /// Independent values.
    pub fn plain(mean: f64, spread: f64) -> Self {
        Self { mean, spread, persistence: 0.0, correlation: None }
    }

    /// Turns profiles of the preprocessed columns into profiles of the key's own.
    pub fn of_key_columns(preprocessor: &Preprocessor, preprocessed: Vec<Self>) -> Vec<Self> {
        if !preprocessor.is_windowed() {
            return preprocessed;
        }
        preprocessed.chunks_exact(2).map(|pair| Self::plain(pair[0].mean, pair[1].mean.hypot(pair[0].spread))).collect()
    }
}

/// A column as summaries name it.
#[derive(Clone, Copy)]
pub struct ColumnName<'a> {
    pub name: &'a str,
    /// For a counter, what its rate is per.
    pub per: Option<&'a str>,
}

impl<'a> ColumnName<'a> {
    pub fn all(preprocessor: &Preprocessor, columns: &'a [String]) -> Vec<Self> {
        columns.iter().enumerate().map(|(at, name)| Self { name, per: preprocessor.rate_unit(at) }).collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Aspect {
    Level,
    Spread,
    Rhythm,
    Correlation,
}

/// How far apart two profiles are in each aspect, roughly in nats a row.
pub fn distances(old: &Profile, new: &Profile) -> [(Aspect, f64); 4] {
    let gap = (new.mean - old.mean).abs();
    let least = (RESOLUTION * gap.max(old.spread).max(new.spread)).max(1e-150);
    let [narrow, wide] = [old.spread.min(new.spread), old.spread.max(new.spread)].map(|spread| spread.max(least));
    let fisher_z = |correlation: f64| correlation.clamp(-MOST_CORRELATION, MOST_CORRELATION).atanh();
    let apart = |a: f64, b: f64| 0.5 * (fisher_z(b) - fisher_z(a)).powi(2);
    let correlation = old.correlation.zip(new.correlation).map_or(0.0, |(old, new)| apart(old.1, new.1));
    let drifts = old.persistence.min(new.persistence) > DRIFTING_PERSISTENCE;
    let rhythm = if wide < FLAT_RATIO * narrow { apart(old.persistence, new.persistence) } else { 0.0 };
    [
        (Aspect::Level, gap * gap / (narrow * narrow + wide * wide)),
        (Aspect::Spread, if drifts { 0.0 } else { (0.5 * (wide / narrow + narrow / wide)).ln() }),
        (Aspect::Rhythm, rhythm),
        (Aspect::Correlation, correlation),
    ]
    .map(|(aspect, distance)| (aspect, if distance.is_finite() { distance } else { 0.0 }))
}

/// Whether a distance of so many `nats` is worth a mention, in a difference of `total` nats.
pub fn is_notable(nats: f64, total: f64) -> bool {
    nats >= PLAIN_NATS.min(MENTIONED_SHARE * total)
}

/// The columns that moved, by descending share, and a sentence about the main ones.
pub fn explain(names: &[ColumnName], before: &[Profile], after: &[Profile]) -> (Vec<ColumnChange>, String) {
    let distance = |column: usize| distances(&before[column], &after[column]).iter().map(|(_, nats)| nats).sum::<f64>();
    let present = (0..before.len()).filter(|&column| !(before[column].mean + after[column].mean).is_nan());
    let mut ranked: Vec<_> = present.map(|column| (column, distance(column) + f64::MIN_POSITIVE)).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let total: f64 = ranked.iter().map(|(_, distance)| distance).sum();

    let (mut columns, mut clauses) = (Vec::new(), Vec::new());
    for (rank, &(column, distance)) in ranked.iter().enumerate() {
        let (old, new, share) = (&before[column], &after[column], distance / total);
        let [(_, level), ..] = distances(old, new);
        let is_mentioned = rank == 0 || share >= MENTIONED_SHARE || is_notable(level, total);
        if is_mentioned || share >= LISTED_SHARE {
            let name = names[column].name.to_owned();
            columns.push(ColumnChange { name, mean: [old.mean, new.mean], spread: [old.spread, new.spread], share });
        }
        if rank < MOST_MENTIONED && is_mentioned {
            clauses.push(clause(names, column, old, new));
        }
    }
    (columns, clauses.join("; "))
}

fn clause(names: &[ColumnName], column: usize, old: &Profile, new: &Profile) -> String {
    let ColumnName { name, per } = names[column];
    let (name, unit) =
        per.map_or((name.to_owned(), String::new()), |per| (format!("the rate of {name}"), format!(" per {per}")));
    let span =
        |from: f64, to: f64, precision: f64| format!("from {} to {}", rounded(from, precision), rounded(to, precision));
    let moved = |from: f64, to: f64| if to > from { "rose" } else { "fell" };

    let distances = distances(old, new);
    // A level that plainly moved is what anyone would mention, whatever else changed with it.
    let weight =
        |&(aspect, nats): &(Aspect, f64)| if aspect == Aspect::Level && nats > PLAIN_NATS { f64::MAX } else { nats };
    let main =
        distances.iter().rev().max_by(|a, b| weight(a).total_cmp(&weight(b))).map_or(Aspect::Level, |main| main.0);
    match (main, old.correlation.zip(new.correlation)) {
        (Aspect::Spread, _) if new.spread == 0.0 => {
            format!("{name} is stuck at {}{unit}", rounded(new.mean, old.spread))
        }
        (Aspect::Spread, _) => {
            let precision =
                [old.spread, new.spread].into_iter().filter(|&spread| spread > 0.0).fold(f64::MAX, f64::min);
            format!(
                "the spread of {name} {} {}{unit}",
                moved(old.spread, new.spread),
                span(old.spread, new.spread, precision)
            )
        }
        (Aspect::Rhythm, _) => {
            let pace = if new.persistence < old.persistence { "faster" } else { "more slowly" };
            format!(
                "{name} swings {pace}: its autocorrelation went from {:.2} to {:.2}",
                old.persistence, new.persistence
            )
        }
        (Aspect::Correlation, Some(((other, from), (_, to)))) => {
            format!(
                "the correlation of {name} with {} {} from {from:.2} to {to:.2}",
                names[other].name,
                moved(from, to)
            )
        }
        _ => {
            let gap = (new.mean - old.mean).abs();
            let precision = [old.spread, new.spread, gap].into_iter().filter(|&size| size > 0.0).fold(gap, f64::min);
            format!(
                "{name} {} {}{unit}",
                moved(old.mean, new.mean),
                span(old.mean, new.mean, precision.max(RESOLUTION * gap))
            )
        }
    }
}
