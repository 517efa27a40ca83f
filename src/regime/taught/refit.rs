//! MAP Baum-Welch on recent rows, started from the live model, with each state's archive as its prior.

use super::column::Column;
use super::evidence::Evidence;
use super::hmm::{Hmm, State, Stays, awake, transition_matrix};
use super::predictor::{Forecast, Lags, Predictor};
use super::ring::Rows;
use crate::chain::{Chain, Grid, Transitions, Trellis, ln_all};
use crate::model::Em;

/// No state scores more nats than this below the best on one row, so that a spike does not pick the widest.
const CLIP_NATS: f64 = 7.0;
/// An archive fades to so many rows, so that a state can follow a slow drift.
const ARCHIVE_ROWS: f64 = 500.0;
/// A smaller share of a row is not worth learning from.
const LEAST_SHARE: f64 = 0.01;

/// The share of a row that a state has, by whether it was there the row before.
#[derive(Clone, Copy, Debug, Default)]
pub struct Share {
    pub stayed: f64,
    pub entered: f64,
}

#[derive(Debug, Default)]
pub struct Scratch {
    /// The states that have been seen in the rows. The others cost nothing.
    pub active: Vec<usize>,
    /// For each row, one for each active state.
    pub shares: Vec<Share>,
    /// The likeliest state at each row.
    pub path: Vec<usize>,
    /// For each state and column, the archive and the state's share of the rows together.
    pub totals: Vec<Vec<Evidence>>,
    pub lags: Vec<Lags>,
    pub numbers: Vec<f64>,
    pub stay: Grid,
    pub enter: Grid,
    pub transitions: Transitions,
    pub trellis: Trellis,
}

/// A model with the rows that it is being fitted to.
pub struct Refit<'a> {
    pub hmm: &'a mut Hmm,
    pub rows: Rows<'a>,
    pub scratch: &'a mut Scratch,
}

/// Runs one state's predictors over `rows`, and shows `visit` the row, column, forecast and value of all that have a past.
#[inline]
pub fn replay(
    predictors: &[Predictor],
    columns: &[Column],
    rows: Rows,
    lags: &mut Vec<Lags>,
    mut visit: impl FnMut(usize, usize, &Forecast, f64),
) {
    lags.clear();
    lags.extend((0..columns.len()).map(|at| predictors[at].first_lags(rows.column(at).next(), columns[at].floor())));
    for (time, row) in rows.iter().enumerate() {
        for (index, column) in awake(columns) {
            let (predictor, floor, value) = (&predictors[index], column.floor(), row[index]);
            let partner = column.partner.map_or(0.0, |partner| lags[partner].innovation);
            let forecast = predictor.point_forecast(&lags[index], partner, floor);
            if time > 0 && !value.is_nan() {
                visit(time, index, &forecast, value);
            }
            lags[index] = predictor.advanced(&lags[index], &forecast, value, floor);
        }
    }
}

impl Em for Refit<'_> {
    fn expect(&mut self) -> f64 {
        let (states, leader) = (&self.hmm.states, self.hmm.leader());
        let seen = |&state: &usize| states[state].last_seen >= self.rows.start || state == leader;
        self.scratch.active.clear();
        self.scratch.active.extend((0..states.len()).filter(seen));
        self.scratch.path.clear();
        if self.scratch.active.len() == 1 {
            self.scratch.path.resize(self.rows.len(), leader);
            self.follow_path();
            return 0.0;
        }
        self.score();
        self.smooth()
    }

    fn maximise(&mut self) {
        self.maximise_and_archive(0);
    }
}

impl Refit<'_> {
    fn score(&mut self) {
        let Scratch { active, lags, numbers, stay, enter, .. } = &mut *self.scratch;
        let (columns, rows) = (&self.hmm.columns, self.rows);
        stay.reshape(rows.len(), active.len());
        enter.reshape(rows.len(), active.len());
        for (at, &state) in active.iter().enumerate() {
            let predictors = &self.hmm.states[state].predictors;
            numbers.clear();
            numbers.resize(2 * rows.values.len(), 1.0);
            let (pairs, _) = numbers.as_chunks_mut();
            replay(predictors, columns, rows, lags, |time, index, forecast, value| {
                let densities =
                    [forecast.density(value), predictors[index].entry_density(value, columns[index].floor())];
                pairs[time * rows.width + index] = densities.map(|density| density.max(f64::MIN_POSITIVE));
            });
            ln_all(numbers);
            for (time, pairs) in numbers.as_chunks::<2>().0.chunks_exact(rows.width).enumerate() {
                stay.row_mut(time)[at] = pairs.iter().map(|pair| pair[0]).sum();
                enter.row_mut(time)[at] = pairs.iter().map(|pair| pair[1]).sum();
            }
        }
        for time in 0..rows.len() {
            let (stay, enter) = (stay.row_mut(time), enter.row_mut(time));
            let least = stay.iter().chain(&*enter).copied().fold(f64::MIN, f64::max) - CLIP_NATS;
            stay.iter_mut().chain(enter).for_each(|score| *score = score.max(least));
        }
    }

    fn smooth(&mut self) -> f64 {
        let Scratch { active, shares, path, numbers, stay, enter, transitions, trellis, .. } = &mut *self.scratch;
        numbers.clear();
        numbers.resize(active.len(), (active.len() as f64).recip());
        numbers.extend(transition_matrix(active.iter().map(|&state| self.hmm.states[state].stays)));
        let (start, matrix) = numbers.split_at(active.len());
        transitions.set_stay_or_enter(start, matrix);
        let log_likelihood = trellis.smooth(Chain::stay_or_enter(transitions, stay, enter), None);

        shares.clear();
        for time in 0..self.rows.len() {
            let all = trellis.posteriors().row(time);
            // The first row continues a stay that began before it.
            let stayed = if time == 0 { all } else { trellis.stayed().row(time) };
            shares.extend(
                all.iter().zip(stayed).map(|(all, &stayed)| Share { stayed, entered: (all - stayed).max(0.0) }),
            );
            path.push(active[(1..all.len()).fold(0, |best, at| if all[at] > all[best] { at } else { best })]);
        }
        log_likelihood
    }

    /// Gives each row wholly to its state in the path, in place of an expectation.
    pub fn follow_path(&mut self) {
        let Scratch { active, shares, path, .. } = &mut *self.scratch;
        shares.clear();
        for (time, &here) in path.iter().enumerate() {
            let stayed = here == path[time.saturating_sub(1)];
            let share =
                |is_here: bool| Share { stayed: f64::from(is_here && stayed), entered: f64::from(is_here && !stayed) };
            shares.extend(active.iter().map(|&state| share(state == here)));
        }
    }

    /// Solves each active state from its archive and its shares. The first `leaving` rows join the archives.
    pub fn maximise_and_archive(&mut self, leaving: usize) {
        let Scratch { active, shares, totals, lags, .. } = &mut *self.scratch;
        let Hmm { columns, states, .. } = &mut *self.hmm;
        totals.clear();
        totals.extend(states.iter().map(|state| state.archive.clone()));
        for (at, &state) in active.iter().enumerate() {
            let State { predictors, archive, stays, archived_stays, .. } = &mut states[state];
            let (total, share) = (&mut totals[state], |time: usize| shares[time * active.len() + at]);
            total.fill(Evidence::guess(0.0));
            replay(predictors, columns, self.rows, lags, |time, index, forecast, value| {
                if share(time).stayed > LEAST_SHARE {
                    let evidence = if time < leaving { &mut archive[index] } else { &mut total[index] };
                    evidence.add(&forecast.inputs, value, share(time).stayed * forecast.weight(value));
                }
            });
            for (index, column) in awake(columns) {
                archive[index].limit(ARCHIVE_ROWS);
                total[index].merge(&archive[index]);
                total[index].solve(&mut predictors[index], column.floor());
                predictors[index].lags = lags[index];
            }

            let count = |Share { stayed, entered }| Stays { rows: stayed + entered, entries: entered };
            (0..leaving).for_each(|time| archived_stays.add(count(share(time))));
            archived_stays.limit(ARCHIVE_ROWS);
            *stays = *archived_stays;
            (leaving..self.rows.len()).for_each(|time| stays.add(count(share(time))));
        }
    }

    /// The first row of the stay in which the path ends, if that is a stay in `state`.
    pub fn start_of_last_stay(&self, state: usize) -> Option<u64> {
        let length = self.scratch.path.iter().rev().take_while(|&&at| at == state).count();
        (length > 0).then(|| self.rows.end() - length as u64)
    }
}
