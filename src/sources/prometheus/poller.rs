//! The worker that polls a stream's queries into its journal.
//!
//! A page's rows and the cursor after it are one write, so no crash can miss a step or take one twice.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::Pager;
use super::cursor::{Cursor, Phase};
use crate::config::PrometheusSource;
use crate::runtime::{Control, Stream, Throttle, Worker, Workers, versioned};
use regimed_data::{Stamp, counted};
use regimed_engine::Plan;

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
    let append = |entry, cursor: Cursor| stream.append(vec![entry], Some(cursor.packed()));
    let mut cursor = match stream.journal()?.cursor()? {
        Some(packed) => Cursor::unpack(packed),
        None => {
            let cursor = pager.start(pager.latest_step());
            append(versioned::new_entry(), cursor).map(|()| cursor)?
        }
    };
    let warnings = Throttle::default();
    while !control.stopping() {
        let (latest, wait) = (pager.latest_step(), pager.wait_after(cursor.step));
        if !wait.is_zero() {
            cursor.phase = Phase::Live;
            control.report(None);
            control.sleep(wait.min(source.step.unsigned_abs()));
            continue;
        }
        let Some((page, after)) = pager.next(cursor, latest, || control.stopping())? else { break };
        if !page.warnings.is_empty() && warnings.admits() {
            tracing::warn!("Prometheus warns: {:?}", page.warnings);
        }
        let mut entry = versioned::new_entry();
        page.rows(cursor.stamp(), |row| match row {
            Ok(row) => row.write(&mut entry),
            Err(refusal) => stream.counters.count_drop(refusal.reason, format_args!("{refusal}")),
        });
        cursor = after;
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
    let (step, latest) = pager.recent(source.step);
    let (page, _) = pager.next(Cursor::live(step), latest, || false)?.context("no answer")?;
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
