//! What a stream counts, and logs as it does.

use std::fmt;

use prometheus::IntCounter;

use super::throttle::Throttle;
use regimed_data::DropReason;
use regimed_engine::Totals;

/// The counters of one stream. They start at 0 with the process, and a replay does not count its rows again.
pub struct Counters {
    pub observations: IntCounter,
    pub announcements: IntCounter,
    pub alerts: IntCounter,
    pub pages: IntCounter,
    pub refits: IntCounter,
    pub evicted: IntCounter,
    pub ignored_values: IntCounter,
    pub checkpoints: IntCounter,
    pub classes: ClassCounters,
    pub gap: IntCounter,
    /// In the order of [`DropReason::ALL`].
    pub dropped: Vec<(IntCounter, Throttle)>,
    pub stream: String,
}

impl Counters {
    /// Adds what an engine has counted since `counted`, but for its drops.
    pub fn catch_up(&self, counted: &mut Totals, totals: &Totals) {
        self.observations.inc_by(totals.observations - counted.observations);
        self.announcements.inc_by(totals.changes - counted.changes);
        self.alerts.inc_by(totals.alerts - counted.alerts);
        self.pages.inc_by(totals.pages - counted.pages);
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
        if to > from {
            self.gap.inc_by(to - from);
            tracing::error!("a gap: entries {from} to {to} were deleted before they were read");
        } else if to < from {
            tracing::error!("the log has been replaced or cut back: reading goes on from entry {to}, and not {from}");
        }
    }
}

/// A counter for each label, and one for no label. A stream without a classifier has none.
pub struct ClassCounters(pub Vec<(Option<String>, IntCounter)>);

impl ClassCounters {
    /// A replay under an earlier model may give a label that has no counter.
    pub fn count(&self, label: Option<&str>) {
        self.0.iter().filter(|(own, _)| own.as_deref() == label).for_each(|(_, counter)| counter.inc());
    }
}
