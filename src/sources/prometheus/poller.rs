//! The worker that polls a stream's queries into its journal.
//!
//! A page's rows and the cursor after it are one write, so no crash can miss a step or take one twice.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::Pager;
use crate::config::PrometheusSource;
use crate::runtime::{Control, Stream, Throttle, Worker, Workers, versioned};
use regimed_data::{Stamp, counted};
use regimed_engine::Plan;

/// How far a stream has been polled.
#[derive(Clone, Copy)]
struct PollCursor {
    /// The last step in the journal.
    step: i64,
    /// The stream has never yet caught up with the clock.
    is_backfilling: bool,
}

/// The journal keeps one number.
impl PollCursor {
    fn packed(self) -> i64 {
        self.step << 1 | i64::from(self.is_backfilling)
    }

    fn unpack(packed: i64) -> Self {
        Self { step: packed >> 1, is_backfilling: packed & 1 == 1 }
    }
}

/// Starts the poller of `stream`.
pub fn start(source: &PrometheusSource, stream: &Arc<Stream>, workers: &Workers) -> Worker {
    let (source, stream) = (source.clone(), stream.clone());
    // It outlives failures, so that a page that was too long for the server is shorter the next time.
    let mut pager = None;
    Worker::spawn(workers, format!("poller {}", stream.config.name), move |control| {
        let pager = match &mut pager {
            Some(pager) => pager,
            none => none.insert(Pager::new(&source, &stream.config.plan)?),
        };
        poll(pager, &source, &stream, control)
    })
}

fn poll(pager: &mut Pager, source: &PrometheusSource, stream: &Stream, control: &Control) -> Result<()> {
    let append = |entry, cursor: PollCursor| stream.append(entry, Some(cursor.packed()));
    let mut cursor = match stream.journal()?.cursor()? {
        Some(packed) => PollCursor::unpack(packed),
        None => {
            let cursor = PollCursor { step: pager.recent(source.backfill).0, is_backfilling: true };
            append(versioned::new_entry(), cursor).map(|()| cursor)?
        }
    };
    let warnings = Throttle::default();
    while !control.stopping() {
        let (latest, wait) = (pager.latest_step(), pager.wait_after(cursor.step));
        if !wait.is_zero() {
            cursor.is_backfilling = false;
            control.report(None);
            control.sleep(wait.min(source.step.unsigned_abs()));
            continue;
        }
        let Some(page) = pager.next(cursor.step, latest, || control.stopping())? else { break };
        if !page.warnings.is_empty() && warnings.admits() {
            tracing::warn!("Prometheus warns: {:?}", page.warnings);
        }
        let stamp = if cursor.is_backfilling { Stamp::Backfilled } else { Stamp::Stated };
        cursor = PollCursor { step: page.last_step, is_backfilling: cursor.is_backfilling && page.last_step < latest };
        let mut entry = versioned::new_entry();
        page.rows(stamp, |row| match row {
            Ok(row) => row.write(&mut entry),
            Err(refusal) => stream.counters.count_drop(refusal.reason, format_args!("{refusal}")),
        });
        append(entry, cursor)?;
        if control.report(None) {
            tracing::info!("Prometheus answers");
        }
    }
    Ok(())
}

/// Asks for the latest step, and says what came of it. A series that would be dropped is an error.
pub fn try_queries(source: &PrometheusSource, plan: &Plan) -> Result<Vec<String>> {
    let mut pager = Pager::new(source, plan)?;
    let (cursor, latest) = pager.recent(source.step);
    let page = pager.next(cursor, latest, || false)?.context("no answer")?;
    let mut notes: Vec<_> = page.warnings.iter().map(|warning| format!("Prometheus warns: {warning:?}")).collect();
    let (mut keys, mut with_gaps, mut refusal) = (0, 0, None);
    page.rows(Stamp::Stated, |row| match row {
        Ok(row) => (keys, with_gaps) = (keys + 1, with_gaps + u64::from(row.values.iter().any(|value| value.is_nan()))),
        Err(fault) => refusal = Some(fault),
    });
    notes.push(format!(
        "Prometheus has {} at the latest step, {with_gaps} of them with a value missing",
        counted(keys, "key")
    ));
    refusal.map_or(Ok(notes), |refusal| Err(refusal.into()))
}
