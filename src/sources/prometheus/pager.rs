//! Walks along the grid of steps, in pages that are sized to what the queries give.

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use tokio::runtime::Runtime;

use super::client::{Client, QueryTooLarge};
use super::cursor::{Cursor, Phase};
use super::page::{Join, Page};
use crate::config::PrometheusSource;
use crate::runtime::TICK;
use regimed_engine::Plan;

/// Prometheus refuses over 11,000 steps.
const MAX_STEPS: i64 = 5000;
const FIRST_STEPS: i64 = 64;
/// A page of so many points is about 8 MB of JSON.
const POINTS_WANTED: i64 = 250_000;
const GROWTH: i64 = 4;
/// So much of the end of a backfill has the stream's own step, from which its noise and regimes are learned.
const FINE_SPAN: SignedDuration = SignedDuration::from_hours(24);
/// The days before it only fill the calendar, and this gives each quarter-hour three rows.
const COARSE_STEP: SignedDuration = SignedDuration::from_mins(5);

/// Fetches a stream's rows. Its times are milliseconds since 1970.
pub struct Pager {
    client: Client,
    runtime: Runtime,
    queries: Vec<String>,
    join: Join,
    step: i64,
    /// A multiple of `step`.
    coarse_step: i64,
    backfill: i64,
    delay: i64,
    /// The length of the next page.
    steps: i64,
}

impl Pager {
    /// A pager for the stream with this source and plan.
    pub fn new(source: &PrometheusSource, plan: &Plan) -> Result<Self> {
        let (columns, queries) = match &source.query {
            Some(query) => (plan.columns().iter().take(1).cloned().collect(), vec![query.clone()]),
            None => source.queries.clone().into_iter().unzip(),
        };
        let step = milliseconds(source.step);
        Ok(Self {
            client: Client::new(source)?,
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build()?,
            queries,
            join: Join { labels: plan.layout.key.clone(), columns, is_named: source.query.is_some() },
            step,
            coarse_step: step * (milliseconds(COARSE_STEP) / step).max(1),
            backfill: milliseconds(source.backfill),
            delay: milliseconds(source.delay()),
            steps: FIRST_STEPS,
        })
    }

    /// The latest step that may be asked for now.
    pub(super) fn latest_step(&self) -> i64 {
        on_grid(Timestamp::now().as_millisecond() - self.delay, self.step)
    }

    /// The step after which those of the last `span` come, and the latest of them.
    pub fn recent(&self, span: SignedDuration) -> (i64, i64) {
        let latest = self.latest_step();
        (on_grid((latest - milliseconds(span)).max(0), self.step), latest)
    }

    /// The cursor of a stream that is new at the step `latest`.
    pub fn start(&self, latest: i64) -> Cursor {
        let step = on_grid((latest - self.backfill).max(0), self.step);
        Cursor { step, phase: if step < latest { Phase::CoarseBackfill } else { Phase::Live } }
    }

    /// How long it is until there is a step after `cursor`.
    pub(super) fn wait_after(&self, cursor: i64) -> Duration {
        let due = on_grid(cursor, self.step) + self.step + self.delay;
        Duration::from_millis((due - Timestamp::now().as_millisecond()).max(0) as u64)
    }

    /// Some of the steps after `cursor` and up to `last`, at which a backfill ends, and the cursor after them. Nothing
    /// if `gives_up` says so meanwhile.
    pub fn next(&mut self, cursor: Cursor, last: i64, gives_up: impl Fn() -> bool) -> Result<Option<(Page, Cursor)>> {
        let last_coarse = on_grid(last - milliseconds(FINE_SPAN), self.coarse_step);
        // The phase that these steps are of, their length, the last of them, and the phase after that.
        let (phase, step, end, following) = match cursor.phase {
            Phase::CoarseBackfill if cursor.step < last_coarse => {
                (Phase::CoarseBackfill, self.coarse_step, last_coarse, Phase::Backfill)
            }
            Phase::CoarseBackfill | Phase::Backfill => (Phase::Backfill, self.step, last, Phase::Live),
            Phase::Live => (Phase::Live, self.step, last, Phase::Live),
        };
        let page = self.fetch_some(on_grid(cursor.step, step) + step, end, step, gives_up)?;
        Ok(page.map(|(page, step)| (page, Cursor { step, phase: if step < end { phase } else { following } })))
    }

    /// A page that begins at `first` and ends no later than `last`, and where it ends.
    fn fetch_some(
        &mut self,
        first: i64,
        last: i64,
        step: i64,
        gives_up: impl Fn() -> bool,
    ) -> Result<Option<(Page, i64)>> {
        loop {
            let steps = self.steps.min((last - first) / step + 1).max(1);
            let range = first..=first + (steps - 1) * step;
            let outcome = self.runtime.block_on(async {
                let given_up = async {
                    while !gives_up() {
                        tokio::time::sleep(TICK).await;
                    }
                };
                tokio::select! {
                    page = self.fetch(&range, step) => page.map(|page| Some((page, *range.end()))),
                    () = given_up => Ok(None),
                }
            });
            self.steps = match &outcome {
                Ok(Some((page, _))) => (POINTS_WANTED * steps / page.points().max(1) as i64).min(GROWTH * self.steps),
                // Timeouts and proxies' errors may be about size too.
                _ => steps / GROWTH,
            }
            .clamp(1, MAX_STEPS);
            if !outcome.as_ref().is_err_and(|error| error.is::<QueryTooLarge>() && steps > 1) {
                return outcome;
            }
        }
    }

    async fn fetch(&self, range: &RangeInclusive<i64>, step: i64) -> Result<Page> {
        let mut page = Page::new(&self.join);
        for (column, query) in self.queries.iter().enumerate() {
            let body = self.client.query_range(query, range, step).await;
            let added = body.and_then(|body| page.add(&body, column, range, &self.join));
            added.with_context(|| format!("the query {query:.200?}"))?;
        }
        Ok(page)
    }
}

fn on_grid(millisecond: i64, step: i64) -> i64 {
    millisecond - millisecond.rem_euclid(step)
}

fn milliseconds(span: SignedDuration) -> i64 {
    span.as_millis() as i64
}
