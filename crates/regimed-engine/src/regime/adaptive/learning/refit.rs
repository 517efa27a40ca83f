//! MAP Baum-Welch on recent rows, started from the live model, with each state's archive as its prior.

use super::replay::Replay;
use crate::regime::adaptive::model::{
    AdaptiveHmm, HiddenState, StayCounts, SufficientStatistics, WeightedRow, scored_columns, transition_matrix,
};
use crate::regime::ring::RowSlice;
use crate::regime::tuning::{ARCHIVE_ROWS, NEGLIGIBLE_BELIEF, Tuning};
use regimed_models::chain::{Chain, Grid, Transitions, Trellis, ln_all};
use regimed_models::model::Em;

/// The smoothed probability that a row belongs to a state, by whether it was there the row before.
#[derive(Clone, Copy, Debug, Default)]
pub struct Responsibility {
    pub stayed: f64,
    pub entered: f64,
}

#[derive(Debug, Default)]
pub struct RefitScratch {
    /// The states that have been seen in the rows. The others cost nothing.
    pub active: Vec<usize>,
    /// For each row, one for each active state.
    pub responsibilities: Vec<Responsibility>,
    /// The likeliest state at each row.
    pub path: Vec<usize>,
    /// For each state and column, the statistics of the archive and of the open rows together.
    pub totals: Vec<Vec<SufficientStatistics>>,
    pub replay: Replay,
    pub numbers: Vec<f64>,
    pub stay: Grid,
    pub transitions: Transitions,
    pub trellis: Trellis,
    enter: Grid,
    /// For each active state and row, the log scores of staying and of entering.
    scores: Vec<[f64; 2]>,
    samples: Vec<WeightedRow>,
}

/// A model with the rows that it is being fitted to.
pub struct Refit<'a> {
    pub hmm: &'a mut AdaptiveHmm,
    pub rows: RowSlice<'a>,
    pub tuning: &'a Tuning,
    pub scratch: &'a mut RefitScratch,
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
        let RefitScratch { active, replay, numbers, scores, stay, enter, .. } = &mut *self.scratch;
        let length = self.rows.len();
        scores.clear();
        scores.resize(active.len() * length, [0.0; 2]);
        for (&state, scores) in active.iter().zip(scores.chunks_exact_mut(length)) {
            for column in scored_columns(&self.hmm.columns, &self.hmm.order) {
                let predictor = &self.hmm.states[state].predictors[column.0];
                numbers.clear();
                numbers.resize(2 * length, 1.0);
                let ((pairs, _), entry) = (numbers.as_chunks_mut(), predictor.entry(column.1.floor()));
                replay.run(predictor, column, self.rows, |time, forecast, value| {
                    pairs[time] =
                        [forecast.density(value), entry.density(value)].map(|density| density + f64::MIN_POSITIVE);
                });
                ln_all(numbers);
                scores.as_flattened_mut().iter_mut().zip(&*numbers).for_each(|(score, column)| *score += column);
            }
        }
        stay.reshape(length, active.len());
        enter.reshape(length, active.len());
        let clip = self.tuning.thresholds.clip.ln();
        let larger = |a: f64, b: f64| if a > b { a } else { b };
        for time in 0..length {
            let pairs = scores[time..].iter().step_by(length);
            let least = pairs.clone().fold(f64::MIN, |best, pair| larger(best, larger(pair[0], pair[1]))) + clip;
            for ((stay, enter), pair) in stay.row_mut(time).iter_mut().zip(enter.row_mut(time)).zip(pairs) {
                [*stay, *enter] = pair.map(|score| larger(score, least));
            }
        }
    }

    fn smooth(&mut self) -> f64 {
        let RefitScratch { active, responsibilities, path, numbers, stay, enter, transitions, trellis, .. } =
            &mut *self.scratch;
        numbers.clear();
        numbers.resize(active.len(), (active.len() as f64).recip());
        numbers.extend(transition_matrix(active.iter().map(|&state| self.hmm.states[state].stays)));
        let (start, matrix) = numbers.split_at(active.len());
        transitions.set_stay_or_enter(start, matrix);
        let log_likelihood = trellis.smooth(Chain::stay_or_enter(transitions, stay, enter), None);

        responsibilities.resize(self.rows.len() * active.len(), Responsibility::default());
        for (time, responsibilities) in responsibilities.chunks_exact_mut(active.len()).enumerate() {
            let all = trellis.posteriors().row(time);
            // The first row continues a stay that began before it.
            let stayed = if time == 0 { all } else { trellis.stayed().row(time) };
            for ((responsibility, all), &stayed) in responsibilities.iter_mut().zip(all).zip(stayed) {
                *responsibility = Responsibility { stayed, entered: (all - stayed).abs() };
            }
            path.push(active[(1..all.len()).fold(0, |best, at| if all[at] > all[best] { at } else { best })]);
        }
        log_likelihood
    }

    /// Gives each row wholly to its state in the path, in place of an expectation.
    pub fn follow_path(&mut self) {
        let RefitScratch { active, responsibilities, path, .. } = &mut *self.scratch;
        responsibilities.clear();
        responsibilities.resize(path.len() * active.len(), Responsibility::default());
        for (time, responsibilities) in responsibilities.chunks_exact_mut(active.len()).enumerate() {
            let stayed = f64::from(path[time] == path[time.saturating_sub(1)]);
            for (responsibility, _) in
                responsibilities.iter_mut().zip(&*active).filter(|(_, state)| **state == path[time])
            {
                *responsibility = Responsibility { stayed, entered: 1.0 - stayed };
            }
        }
    }

    /// Solves each active state from its archive and its responsibilities. The first `archived` rows join the archives.
    pub fn maximise_and_archive(&mut self, archived: usize) {
        let RefitScratch { active, responsibilities, totals, samples, replay, .. } = &mut *self.scratch;
        let AdaptiveHmm { columns, order, states, .. } = &mut *self.hmm;
        totals.clear();
        totals.extend(states.iter().map(|state| state.archive.clone()));
        for (at, &state) in active.iter().enumerate() {
            let HiddenState { predictors, archive, stays, archived_stays, .. } = &mut states[state];
            let responsibility = |time: usize| responsibilities[time * active.len() + at];
            for (index, column) in scored_columns(columns, order) {
                samples.clear();
                let mut archived_samples = 0;
                predictors[index].lags =
                    replay.run(&predictors[index], (index, column), self.rows, |time, forecast, value| {
                        if responsibility(time).stayed > NEGLIGIBLE_BELIEF {
                            samples.push(WeightedRow::new(
                                responsibility(time).stayed * forecast.weight(value),
                                &forecast.inputs,
                                value,
                            ));
                            archived_samples += usize::from(time < archived);
                        }
                    });
                archive[index].add(&samples[..archived_samples]);
                archive[index].limit(ARCHIVE_ROWS);
                let total = &mut totals[state][index];
                total.clone_from(&archive[index]);
                total.add(&samples[archived_samples..]);
                total.solve(&mut predictors[index], column.floor());
            }

            let count = |Responsibility { stayed, entered }| StayCounts { rows: stayed + entered, entries: entered };
            (0..archived).for_each(|time| archived_stays.add(count(responsibility(time))));
            archived_stays.limit(ARCHIVE_ROWS);
            *stays = *archived_stays;
            (archived..self.rows.len()).for_each(|time| stays.add(count(responsibility(time))));
        }
    }

    /// The first row of the stay in which the path ends, if that is a stay in `state`.
    pub(super) fn start_of_last_stay(&self, state: usize) -> Option<u64> {
        let length = self.scratch.path.iter().rev().take_while(|&&at| at == state).count();
        (length > 0).then(|| self.rows.end() - length as u64)
    }
}
