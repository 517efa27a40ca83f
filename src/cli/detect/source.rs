//! Where a backtest's rows come from.

use std::path::Path;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::feed::Feed;
use crate::engine::Plan;
use crate::format::{FileReader, Input};

/// A shorter file is read before a bar could be.
const BYTES_WORTH_A_BAR: u64 = 16 << 20;

/// Pushes all its rows into a feed, on a thread of its own.
pub type Source = Box<dyn FnOnce(&mut Feed) -> anyhow::Result<()> + Send>;

pub fn file(path: &Path, plan: &Plan) -> anyhow::Result<Source> {
    let bar = match path.metadata() {
        Ok(file) if file.len() >= BYTES_WORTH_A_BAR => progress_bar(file.len()),
        _ => ProgressBar::hidden(),
    };
    let watcher = bar.clone();
    let input = Input::open_watched(path, plan.layout.format, move |bytes| watcher.inc(bytes as u64))?;
    let mut reader = FileReader::new(input, &plan.decoding())?;
    bar.suspend(|| eprintln!("regimed: {}", reader.description()));
    Ok(Box::new(move |feed| {
        while reader.read_some(|line, row| feed.push(line, row))? {
            feed.flush()?;
        }
        bar.finish_and_clear();
        if let Some(warning) = reader.warning() {
            eprintln!("regimed: warning: {warning}");
        }
        Ok(())
    }))
}

pub fn progress_bar(length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left").expect("the template is valid");
    ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear)
}
