//! Where a backtest's rows come from.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use jiff::SignedDuration;

use super::batcher::{Batcher, NO_LINE};
use crate::config::{self, StreamConfig};
use crate::sources::prometheus::{Cursor, Pager};
use regimed_engine::Plan;
use regimed_formats::{FileReader, Input};

/// A shorter file is read before a bar could be.
const BYTES_WORTH_A_BAR: u64 = 16 << 20;
const RETRIES: u32 = 5;

/// Pushes all its rows into a batcher, on a thread of its own.
pub type BacktestSource = Box<dyn FnOnce(&mut Batcher) -> anyhow::Result<()> + Send>;

/// The rows of a file. The names in the plan's `counters` and `page_on` take the spelling of a table's columns.
pub fn file(path: &Path, plan: &mut Plan) -> anyhow::Result<BacktestSource> {
    let length = path.metadata().ok().filter(|file| file.is_file() && path != "-").map(|file| file.len());
    let bar = length.filter(|&length| length >= BYTES_WORTH_A_BAR).map_or_else(ProgressBar::hidden, progress_bar);
    let watcher = bar.clone();
    let input = Input::open_watched(path, plan.layout.format, move |bytes| watcher.inc(bytes as u64))?;
    let mut reader = FileReader::new(input, &plan.decoding())?;
    for counter in plan.settings.counters_mut() {
        *counter = reader.observed_name(counter)?;
    }
    let page_on = plan.settings.page_on_mut();
    for (name, conditions) in std::mem::take(page_on) {
        let name = reader.observed_name(&name)?;
        anyhow::ensure!(page_on.insert(name.clone(), conditions).is_none(), "`page_on` names `{name}` twice");
    }
    let mut unseen: BTreeSet<_> = page_on.keys().cloned().collect();
    unseen.extend(plan.columns().iter().chain(plan.settings.counters()).cloned());
    bar.suspend(|| eprintln!("regimed: {}", reader.description()));
    Ok(Box::new(move |batcher| {
        while reader.read_some(|line, row| {
            if let Ok(row) = row
                && !unseen.is_empty()
            {
                unseen.retain(|name| row.sound.is_none() && !row.columns.contains(name));
            }
            batcher.push(line, row);
        })? {
            if length.is_some() { batcher.flush_if_full()? } else { batcher.flush()? }
        }
        bar.finish_and_clear();
        if let Some(warning) = reader.warning() {
            eprintln!("regimed: warning: {warning}");
        }
        for name in unseen {
            eprintln!("regimed: warning: no usable row has the field `{name}`");
        }
        Ok(())
    }))
}

/// What a daemon that was started `span` ago would have had from Prometheus: its backfill, and every step since.
pub fn history(stream: &StreamConfig, plan: &Plan, span: SignedDuration) -> anyhow::Result<BacktestSource> {
    let config::Source::Prometheus(source) = &stream.source else {
        anyhow::bail!("--since needs a Prometheus source; for any other, name a FILE of its rows");
    };
    let mut pager = Pager::new(source, plan)?;
    let (first, last) = pager.recent(span);
    // Hindsight labels every row that it is given, and takes no account of their spacing.
    let has_backfill = !plan.hindsight;
    Ok(Box::new(move |batcher| {
        let start = if has_backfill { pager.start(first) } else { Cursor::live(first) };
        let (bar, mut cursor, mut failures) = (progress_bar((last - start.step) as u64), start, 0);
        let (mut warned, mut is_empty) = (BTreeSet::new(), true);
        while cursor.step < last {
            let end = if cursor.step < first { first } else { last };
            let (mut page, after) = match pager.next(cursor, end, || false) {
                Ok(page) => page.expect("it is never given up"),
                // A server that has answered before deserves patience.
                Err(error) if failures == RETRIES || cursor == start && failures > 0 => return Err(error),
                Err(_) => {
                    std::thread::sleep(Duration::from_millis(500 << failures));
                    failures += 1;
                    continue;
                }
            };
            for warning in page.warnings.difference(&warned) {
                bar.suspend(|| eprintln!("regimed: Prometheus warns: {warning:?}"));
            }
            warned.append(&mut page.warnings);
            is_empty &= cursor.step < first || page.points() == 0;
            page.rows(cursor.stamp(), |row| batcher.push(NO_LINE, row));
            (cursor, failures) = (after, 0);
            batcher.flush()?;
            bar.set_position((cursor.step - start.step) as u64);
        }
        anyhow::ensure!(!is_empty, "the queries match no series in that time");
        Ok(())
    }))
}

fn progress_bar(length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left").expect("the template is valid");
    ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear)
}
