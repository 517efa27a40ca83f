//! The names under which each stream's counters are exported.

use prometheus::{IntCounterVec, Opts, Registry};

use super::classes::ClassFamilies;
use crate::runtime::{Counters, Throttle};
use regimed_data::DropReason;
use regimed_engine::Plan;

/// The families that each stream has its counters in.
pub struct CounterFamilies {
    plain: [IntCounterVec; 8],
    dropped: IntCounterVec,
    classes: ClassFamilies,
}

impl CounterFamilies {
    pub fn register(registry: &Registry) -> Self {
        let family = |name: &str, help: &str, labels: &[&str]| {
            let family = IntCounterVec::new(Opts::new(name, help), labels).expect("the names are valid");
            registry.register(Box::new(family.clone())).expect("the names differ");
            family
        };
        let plain = [
            ("regimed_observations_total", "Rows observed."),
            ("regimed_stream_changes_total", "Changes of regime announced, over all keys."),
            ("regimed_alerts_total", "Alerts that have begun, over all keys."),
            ("regimed_pages_total", "Alerts that have paged, over all keys."),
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
        let [observations, announcements, alerts, pages, refits, evicted, ignored_values, checkpoints] =
            self.plain.each_ref().map(|family| family.with_label_values(&[stream]));
        let of_reason = |reason| self.dropped.with_label_values(&[stream, reason]);
        Counters {
            observations,
            announcements,
            alerts,
            pages,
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
