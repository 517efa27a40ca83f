//! One key: its columns, its order, the fragments that it holds and its processor.

use serde::{Deserialize, Serialize};

use super::audio;
use super::columns::Columns;
use super::emitter::{AlignedRow, Emit, Emitter};
use super::order::{Order, digest};
use super::processor::Processor;
use super::summary::{Summary, Totals};
use crate::plan::{ClassifierSettings, Plan, Settings};
use crate::regime::{Detector, Workspace};
use regimed_data::{DropReason, Key, Observation, Sound, Stamp, Time, or_missing, prefetch};
use regimed_models::features::sound::{AudioFrontEnd, AudioWorkspace};

/// Memory that all keys share. It carries nothing from one row to the next.
#[derive(Debug, Default)]
pub(super) struct EngineScratch {
    /// The values of the row in hand, each with its place among the key's columns.
    pub places: Vec<(usize, f64)>,
    pub series: SeriesScratch,
}

#[derive(Debug, Default)]
pub(super) struct SeriesScratch {
    values: Vec<f64>,
    detector: Workspace,
    sound: AudioWorkspace,
}

/// What a series borrows from its engine.
pub(super) struct SeriesContext<'a, 'e> {
    pub plan: &'a Plan,
    pub key: &'a Key,
    pub totals: &'a mut Totals,
    pub scratch: &'a mut SeriesScratch,
    pub emit: &'a mut Emit<'e>,
}

/// All that is remembered about one key.
#[derive(Debug, Serialize, Deserialize)]
pub struct Series {
    columns: Columns,
    /// The latest time on any row sent for this key.
    pub(super) seen: Option<Time>,
    order: Order,
    /// A value for each column that has one, while a row waits for more fragments; otherwise empty.
    held: Vec<Option<f64>>,
    held_stamp: Stamp,
    /// Made for the first audio.
    front_end: Option<Box<AudioFrontEnd>>,
    /// Made for the first observation, which fixes the columns.
    processor: Option<Processor>,
    summary: Summary,
}

impl Series {
    /// The most heap that one key with so many columns takes.
    pub fn most_bytes(settings: &Settings, columns: usize) -> usize {
        settings.classifier().map_or_else(|| Detector::most_bytes(settings, columns), ClassifierSettings::bytes_per_key)
    }

    /// The columns, in the order in which the detector sees them.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// Whether its columns are exactly these, in any order.
    pub(super) fn has_columns(&self, names: &[String]) -> bool {
        names.len() == self.columns.len() && names.iter().all(|name| self.columns.find(name, 0).is_some())
    }

    /// The latest figures.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The detector, once there has been an observation.
    pub fn detector(&self) -> Option<&Detector> {
        self.processor.as_ref()?.detector()
    }

    /// The most pointers that lead from a series to something that a row needs.
    pub(super) const DEPTH: usize = 1 + Detector::DEPTH;

    /// Prefetches what lies behind `depth` pointers and one more. All that is nearer should be in the cache.
    #[inline]
    pub(super) fn prefetch(&self, depth: usize) {
        match depth {
            0 => prefetch(&*self.columns),
            1 => self.columns.iter().for_each(|name| prefetch(name.as_str())),
            _ => {}
        }
        match (self.detector(), depth) {
            (Some(detector), 0) => prefetch(detector),
            (Some(detector), _) => detector.prefetch(depth - 1),
            (None, _) => {}
        }
    }

    /// A series for `row`, unless that row could not be its first.
    pub(super) fn new(row: &Observation, plan: &Plan) -> Result<Self, DropReason> {
        let (columns, own) = (plan.columns(), if row.sound.is_some() { audio::columns(plan) } else { row.columns });
        if (if columns.is_empty() { own } else { columns }).len() > plan.limits.columns {
            return Err(DropReason::ColumnLimit);
        }
        if !own.iter().any(|name| columns.is_empty() || columns.contains(name)) {
            return Err(DropReason::NoValues);
        }
        Ok(Self {
            columns: Columns::new(columns),
            seen: None,
            order: Order::default(),
            held: Vec::new(),
            held_stamp: Stamp::Unknown,
            front_end: None,
            processor: None,
            summary: Summary::default(),
        })
    }

    pub(super) fn observe(
        &mut self,
        row: &Observation,
        places: &mut Vec<(usize, f64)>,
        context: &mut SeriesContext,
    ) -> Result<(), DropReason> {
        let outcome = match row.sound {
            Some(sound) => self.observe_audio(Some(sound), row.stamp, context),
            None => self.take(row, places, context),
        };
        if row.ends_message {
            self.finish(context);
        }
        outcome
    }

    /// Observes the rows that `sound` completes or, without it, those that the front end still holds.
    fn observe_audio(
        &mut self,
        sound: Option<Sound>,
        stamp: Stamp,
        context: &mut SeriesContext,
    ) -> Result<(), DropReason> {
        let Some(mut front_end) = self.front_end.take().or_else(|| Some(audio::new_front_end(context.plan, sound?)))
        else {
            return Ok(());
        };
        let (mut workspace, mut places, mut outcome) = (std::mem::take(&mut context.scratch.sound), Vec::new(), Ok(()));
        audio::rows(&mut front_end, sound, stamp, context.plan, &mut workspace, |row| {
            outcome = self.take(row, &mut places, context)
        });
        (self.front_end, context.scratch.sound) = (Some(front_end), workspace);
        outcome
    }

    #[inline]
    fn take(
        &mut self,
        row: &Observation,
        places: &mut Vec<(usize, f64)>,
        context: &mut SeriesContext,
    ) -> Result<(), DropReason> {
        let own_time = if let Stamp::Received(_) = row.stamp { None } else { row.stamp.time() };
        if let Some(time) = own_time {
            self.order.advance(time)?;
        }
        if !row.fragment || row.stamp != self.held_stamp {
            self.release(context);
        }
        let is_open = self.processor.is_none() && context.plan.columns().is_empty();
        self.align(row, is_open, places, context)?;
        if own_time.is_some() {
            self.order.note(digest(places))?;
        }
        if row.fragment {
            self.hold(row, places, context);
        } else {
            context.scratch.values.clear();
            context.scratch.values.resize(self.columns.len(), f64::NAN);
            places.iter().for_each(|&(place, value)| context.scratch.values[place] = value);
            self.run(row.stamp, context);
        }
        Ok(())
    }

    pub(super) fn finish(&mut self, context: &mut SeriesContext) {
        self.observe_audio(None, self.seen.map_or(Stamp::Unknown, Stamp::Received), context).ok();
        self.release(context);
        if let Some(processor) = &mut self.processor {
            let SeriesContext { plan, key, totals, emit, .. } = context;
            let mut emitter = Emitter { plan, key, columns: &self.columns, summary: &mut self.summary, totals, emit };
            processor.finish(&mut emitter);
        }
    }

    /// Finds each value's column. New names are added while the columns are open, and ignored after.
    fn align(
        &mut self,
        row: &Observation,
        is_open: bool,
        places: &mut Vec<(usize, f64)>,
        context: &mut SeriesContext,
    ) -> Result<(), DropReason> {
        if !is_open {
            self.columns.settle();
        }
        places.clear();
        let (known, mut expected) = (self.columns.len(), 0);
        for (name, &value) in row.columns.iter().zip(row.values) {
            let place = match self.columns.find(name, expected) {
                Some(place) => place,
                None if !is_open => {
                    context.totals.ignored_values += u64::from(context.plan.columns().is_empty());
                    continue;
                }
                None if self.columns.len() == context.plan.limits.columns => {
                    self.columns.truncate(known);
                    return Err(DropReason::ColumnLimit);
                }
                None => self.columns.add(name),
            };
            places.push((place, or_missing(value)));
            expected = place + 1;
        }
        if places.is_empty() { Err(DropReason::NoValues) } else { Ok(()) }
    }

    fn hold(&mut self, row: &Observation, places: &[(usize, f64)], context: &mut SeriesContext) {
        // A second value for a column is a new reading, although its time is the same.
        if places.iter().any(|&(place, _)| self.held.get(place).is_some_and(Option::is_some)) {
            self.release(context);
        }
        self.held.resize(self.columns.len(), None);
        self.held_stamp = row.stamp;
        places.iter().for_each(|&(place, value)| self.held[place] = Some(value));
        let is_fixed = self.processor.is_some() || !context.plan.columns().is_empty();
        if is_fixed && self.held.iter().all(Option::is_some) {
            self.release(context);
        }
    }

    /// Observes the held row as it stands.
    #[inline]
    fn release(&mut self, context: &mut SeriesContext) {
        if self.held.is_empty() {
            return;
        }
        self.held.resize(self.columns.len(), None);
        context.scratch.values.clear();
        context.scratch.values.extend(self.held.drain(..).map(|value| value.unwrap_or(f64::NAN)));
        self.run(self.held_stamp, context);
    }

    /// Gives the processor the row whose values are in the context.
    fn run(&mut self, stamp: Stamp, context: &mut SeriesContext) {
        let SeriesContext { plan, key, totals, scratch, emit } = context;
        let processor = self.processor.get_or_insert_with(|| {
            self.summary.born = stamp.time();
            Processor::new(plan, &self.columns)
        });
        totals.observations += 1;
        let mut emitter = Emitter { plan, key, columns: &self.columns, summary: &mut self.summary, totals, emit };
        processor.observe(AlignedRow { stamp, values: &scratch.values }, &mut scratch.detector, &mut emitter);
    }
}
