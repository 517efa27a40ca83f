//! The largest of something in each recent period, in a byte for each.

use serde::{Deserialize, Serialize};

use super::tuning;

/// Steps of 9%, so that the codes span nine decades.
const STEPS_AN_OCTAVE: f64 = 8.0;
const ZERO: u8 = u8::MAX - 1;
const MISSING: u8 = u8::MAX;

/// A code counts steps down from `top`, which follows the largest value. So no code depends on the column's unit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Maxima {
    /// The largest so far in the open period, or NaN if it has had nothing.
    open: f64,
    top: f64,
    /// Oldest first.
    codes: Vec<u8>,
}

impl Default for Maxima {
    fn default() -> Self {
        Self { open: f64::NAN, top: 0.0, codes: Vec::new() }
    }
}

impl Maxima {
    #[inline]
    pub fn note(&mut self, magnitude: f64) {
        self.open = self.open.max(magnitude);
    }

    pub fn open(&self) -> f64 {
        self.open
    }

    /// Ends the open period, and keeps the latest `periods`.
    pub fn close(&mut self, periods: usize) {
        self.keep(periods - 1);
        let magnitude = std::mem::replace(&mut self.open, f64::NAN);
        let code = if magnitude > 0.0 {
            self.encode(magnitude)
        } else if magnitude == 0.0 {
            ZERO
        } else {
            MISSING
        };
        self.codes.reserve_exact(periods - self.codes.len());
        self.codes.push(code);
    }

    pub fn keep(&mut self, periods: usize) {
        self.codes.drain(..self.codes.len().saturating_sub(periods));
    }

    fn encode(&mut self, magnitude: f64) -> u8 {
        let Some(&largest) = self.codes.iter().min().filter(|&&code| code < ZERO) else {
            self.top = magnitude;
            return 0;
        };
        let steps = (STEPS_AN_OCTAVE * (self.top / magnitude).log2()).round();
        let shift = steps.min(largest.into());
        let code = |steps: f64| (steps - shift).min((ZERO - 1).into()) as u8;
        if shift != 0.0 {
            self.top *= (-shift / STEPS_AN_OCTAVE).exp2();
            self.codes.iter_mut().filter(|old| **old < ZERO).for_each(|old| *old = code((*old).into()));
        }
        code(steps)
    }

    fn decode(&self, code: u8) -> f64 {
        match code {
            MISSING => f64::NAN,
            ZERO => 0.0,
            _ => self.top * (-f64::from(code) / STEPS_AN_OCTAVE).exp2(),
        }
    }

    /// Those of the periods that ended so many `ago`, where the latest is 1, and had anything.
    pub fn ranked(&self, ago: impl Iterator<Item = usize>) -> Ranked<'_> {
        let codes = ago.filter_map(|ago| self.codes.get(self.codes.len().checked_sub(ago)?).copied());
        let mut codes: smallvec::SmallVec<[u8; 64]> = codes.filter(|&code| code != MISSING).collect();
        codes.sort_unstable_by(|a, b| b.cmp(a));
        Ranked { maxima: self, codes }
    }

    pub fn all(&self) -> Ranked<'_> {
        self.ranked(1..=self.codes.len())
    }
}

/// Some maxima, smallest first.
pub struct Ranked<'a> {
    maxima: &'a Maxima,
    codes: smallvec::SmallVec<[u8; 64]>,
}

impl Ranked<'_> {
    /// NaN if there are none.
    pub fn quantile(&self, part: f64) -> f64 {
        let Some(last) = self.codes.len().checked_sub(1) else { return f64::NAN };
        let place = part * last as f64;
        let [below, above] =
            [place as usize, last.min(place as usize + 1)].map(|at| self.maxima.decode(self.codes[at]));
        below + place.fract() * (above - below)
    }

    /// What at least half of them reach, or NaN.
    pub fn majority(&self) -> f64 {
        self.codes.len().checked_sub(1).map_or(f64::NAN, |last| self.maxima.decode(self.codes[last.div_ceil(2)]))
    }

    /// The maximum of an ordinary period, pushed out by `tail` times the scatter of such maxima. NaN until there are two.
    pub fn usual_worst(&self, tail: f64) -> f64 {
        let (low, usual) = (self.quantile(tuning::LOW_QUANTILE), self.quantile(tuning::USUAL_QUANTILE));
        if self.codes.len() < 2 { f64::NAN } else { usual + tail * (usual - low) }
    }
}
