//! The fixed detector, behind the settings `model` and `states`.
//!
//! An HMM's forward filter, or a tagger, gives a belief in each state, and the likeliest state is announced. Unlike the
//! adaptive detector, it groups nothing and makes no allowance for outliers.

mod filter;
mod hindsight;
mod refit;
mod scratch;
mod tuning;

use serde::{Deserialize, Serialize};

use self::filter::ForwardFilter;
pub use self::hindsight::FixedHindsight;
use self::refit::Refits;
pub use self::scratch::FixedScratch;
use self::tuning::{FITTED_ODDS, LOW_SENSITIVITY_ODDS};
use super::explain::Profile;
use super::ring::{RING_ROWS, Ring};
use super::step::{RecentRegimes, Stay, Step, Switch};
use crate::plan::{Sensitivity, Settings};
use regimed_models::chain::likeliest;
use regimed_models::model::{Expectation, Hmm, Model};

/// One key's place in a model. It holds a model of its own only once it has refitted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FixedDetector {
    filter: ForwardFilter,
    refits: Refits,
    ring: Ring,
    /// The announced stays that cover the ring.
    stays: Vec<Stay>,
    /// Under `states`, how many have been announced.
    announced: u32,
}

impl FixedDetector {
    pub fn new(width: usize) -> Self {
        Self {
            filter: ForwardFilter::default(),
            refits: Refits::default(),
            ring: Ring::new(width),
            stays: Vec::new(),
            announced: 1,
        }
    }

    /// An estimate from above.
    pub fn most_bytes(settings: &Settings, width: usize) -> usize {
        let (histories, parameters) = match settings.model() {
            Some(Model::Hmm(hmm)) => (hmm.histories(), hmm.parameters()),
            Some(model) => (model.names().len(), 0),
            None => settings.states().map_or((0, 0), |states| (states, states * (states + 2 * width))),
        };
        // A model keeps each parameter in several layouts, padded to whole vectors.
        let own = if settings.refits() { 4096 + 256 * width + 64 * parameters } else { 0 };
        RING_ROWS * (width * size_of::<f64>() + size_of::<Stay>()) + 16 * histories + own
    }

    pub fn version(&self) -> u64 {
        self.refits.version()
    }

    /// Takes a row, and leaves the belief in each state in `scratch`. A tagger also reads the `later` rows.
    pub fn step(
        &mut self,
        settings: &Settings,
        columns: &[String],
        row: &[f64],
        later: &[f64],
        scratch: &mut FixedScratch,
    ) -> Step {
        if settings.refits() && self.refits.run_if_due(settings, columns, self.ring.rows(), &mut scratch.model) {
            let hmm = self.refits.hmm(settings).expect("it has just been fitted");
            self.filter.catch_up(hmm, self.ring.rows(), scratch);
        }
        let (index, hmm) = (self.ring.end(), self.refits.hmm(settings));
        self.ring.push(row);
        let mut step = match (hmm, settings.model()) {
            (Some(hmm), _) => self.filter.step(hmm, index, row, scratch),
            (_, Some(Model::Tagger(tagger))) => self.filter.tag(tagger, self.ring.rows(), later, scratch),
            _ => {
                scratch.beliefs.splice(.., [1.0]);
                Step::default()
            }
        };
        let (to, from) = (likeliest(&scratch.beliefs), self.stays.last().map(|stay| stay.regime as usize));
        if from.is_none_or(|from| scratch.beliefs[to] > odds(settings) * scratch.beliefs[from]) {
            let earliest = self.stays.last().map_or(0, |stay| stay.since + 1);
            let since = self.filter.entered(to).unwrap_or(index).max(earliest);
            let novel = settings.states().is_some() && to as u32 >= self.announced;
            step.switch = Some(switch(hmm, from, to, since, novel));
            self.announced = self.announced.max(to as u32 + 1);
            self.stays.push(Stay { since, regime: to as u32 });
            let covering = self.stays.partition_point(|stay| stay.since <= self.ring.rows().start);
            self.stays.drain(..covering.saturating_sub(1));
        }
        scratch.beliefs.resize(scratch.beliefs.len().max(settings.states().unwrap_or(0)), 0.0);
        self.refits.note(step.surprise);
        step
    }

    /// The HMM that this key follows, if it is one.
    pub fn hmm<'a>(&'a self, settings: &'a Settings) -> Option<&'a Hmm> {
        self.refits.hmm(settings)
    }

    pub fn recent(&self, settings: &Settings) -> RecentRegimes<'_> {
        let (rows, hmm) = (self.ring.rows(), self.hmm(settings));
        let regime = |state: usize| {
            let stay = hmm.map_or(0.0, |hmm| hmm.transitions(hmm.history_of(state))[state]);
            let mut profiles = profiles(hmm, state);
            profiles.resize(rows.width, Profile::plain(f64::NAN, f64::NAN));
            (state as u32, (1.0 - stay).max(f64::EPSILON).recip(), profiles)
        };
        let states = hmm.map_or(settings.model().map_or(0, |model| model.names().len()), Hmm::states);
        let values = if settings.reads_symbols() { &[] } else { rows.values };
        RecentRegimes { start: rows.start, values, stays: &self.stays, regimes: (0..states).map(regime).collect() }
    }
}

/// How many times likelier than the announced state another must be to be announced.
fn odds(settings: &Settings) -> f64 {
    match (settings.options().sensitivity.unwrap_or_default(), settings.model()) {
        (Sensitivity::Low, _) => LOW_SENSITIVITY_ODDS,
        (Sensitivity::Normal, None) => FITTED_ODDS,
        _ => 1.0,
    }
}

/// A move into `to`. One from nowhere is a key's first state.
fn switch(hmm: Option<&Hmm>, from: Option<usize>, to: usize, since: u64, novel: bool) -> Switch {
    Switch { to: to as u32, novel, since, before: profiles(hmm, from.unwrap_or(to)), after: profiles(hmm, to) }
}

/// Each column in `state`, where the model describes numbers.
fn profiles(hmm: Option<&Hmm>, state: usize) -> Vec<Profile> {
    let Some(hmm) = hmm.filter(|hmm| !hmm.reads_symbols()) else { return Vec::new() };
    let Expectation::Numbers(moments) = hmm.expectation_in(state) else { return Vec::new() };
    let profile = |(column, &mean): (usize, &f64)| Profile::plain(mean, moments.variance(column).sqrt());
    moments.mean().iter().enumerate().map(profile).collect()
}
