//! What a stream counts, and logs as it does.

use std::fmt;

use prometheus::{IntCounter, IntCounterVec, Opts, Registry};

use super::classes::{ClassCounters, ClassFamilies};
use crate::daemon::throttle::Throttle;
use regimed_data::DropReason;
use regimed_engine::{Plan, Totals};

/// The counters of one stream. They start at 0 with the process, and a replay does not count its rows again.
pub struct Counters {
    pub observations: IntCounter,
    announcements: IntCounter,
    refits: IntCounter,
    evicted: IntCounter,
    ignored_values: IntCounter,
    pub checkpoints: IntCounter,
    pub classes: ClassCounters,
    gap: IntCounter,
    /// In the order of [`DropReason::ALL`].
    dropped: Vec<(IntCounter, Throttle)>,
    stream: String,
}

/// The families that each stream has its counters in.
pub struct Families {
    plain: [IntCounterVec; 6],
    dropped: IntCounterVec,
    classes: ClassFamilies,
}

impl Families {
    pub fn register(registry: &Registry) -> Self {
        let family = |name: &str, help: &str, labels: &[&str]| {
            let family = IntCounterVec::new(Opts::new(name, help), labels).expect("the names are valid");
            registry.register(Box::new(family.clone())).expect("the names differ");
            family
        };
        let plain = [
            ("regimed_observations_total", "Rows observed."),
            ("regimed_stream_changes_total", "Changes of regime announced, over all keys."),
            ("regimed_refits_total", "Model updates: Baum-Welch refits and new hidden states."),
            ("regimed_evicted_keys_total", "Idle keys that made room for others."),
            ("regimed_ignored_values_total", "Values in columns that their key's first observation did not have."),
            ("regimed_checkpoints_total", "Checkpoints written."),
        ];
        Self {
            classes: ClassFamilies::register(family),
            plain: plain.map(|(name, help)| family(name, help, &["stream"])),
            dropped: family(
                "regimed_dropped_total",
                "Rows and messages that were not observed.",
                &["stream", "reason"],
            ),
        }
    }

    pub fn of_stream(&self, plan: &Plan) -> Counters {
        let stream = plan.stream.as_str();
        let [observations, announcements, refits, evicted, ignored_values, checkpoints] =
            self.plain.each_ref().map(|family| family.with_label_values(&[stream]));
        let of_reason = |reason| self.dropped.with_label_values(&[stream, reason]);
        Counters {
            observations,
            announcements,
            refits,
            evicted,
            ignored_values,
            checkpoints,
            classes: self.classes.of_stream(stream, &plan.settings),
            gap: of_reason("gap"),
            dropped: DropReason::ALL.iter().map(|reason| (of_reason(reason.label()), Throttle::default())).collect(),
            stream: stream.to_owned(),
        }
    }
}

impl Counters {
    /// Adds what an engine has counted since `counted`, but for its drops.
    pub fn catch_up(&self, counted: &mut Totals, totals: &Totals) {
        self.observations.inc_by(totals.observations - counted.observations);
        self.announcements.inc_by(totals.changes - counted.changes);
        self.refits.inc_by(totals.model_updates - counted.model_updates);
        self.evicted.inc_by(totals.evicted - counted.evicted);
        self.ignored_values.inc_by(totals.ignored_values - counted.ignored_values);
        counted.clone_from(totals);
    }

    /// Each reason for which something was dropped, and how much.
    pub fn drops(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let counts =
            DropReason::ALL.iter().zip(&self.dropped).map(|(reason, (count, _))| (reason.label(), count.get()));
        counts.chain([("gap", self.gap.get())]).filter(|&(_, count)| count > 0)
    }

    pub fn count_drop(&self, reason: DropReason, detail: fmt::Arguments) {
        let (counter, throttle) = &self.dropped[reason as usize];
        counter.inc();
        if reason != DropReason::Unselected && throttle.admits() {
            let detail = detail.to_string().replace(char::is_control, " ");
            tracing::warn!(
                stream = self.stream,
                reason = reason.label(),
                so_far = counter.get(),
                "dropped: {detail:.300}"
            );
        }
    }

    /// Reports that a log no longer had the position `from`, and is read on from `to`.
    pub fn count_jump(&self, from: u64, to: u64) {
        if to >= from {
            self.gap.inc_by(to - from);
            tracing::error!("a gap: entries {from} to {to} were deleted before they were read");
        } else {
            tracing::error!("the log has been replaced or cut back before entry {from}, and is read again from {to}");
        }
    }
}
