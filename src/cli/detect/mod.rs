//! `regimed detect`: a backtest on a file or on Prometheus's history.
//!
//! One thread reads and batches rows ([`batcher`]), one for each core runs an engine on its share of the keys
//! ([`shard`]), and the main thread prints their output in the order of the input ([`pipeline`]).

mod alerts;
mod args;
mod batcher;
mod drops;
mod flags;
mod history;
mod labels;
mod page_on;
mod picture;
mod pipeline;
mod plan;
mod report;
mod shard;
mod source;

use std::io::{self, Write};

use anyhow::Context;

pub use args::Args;

use super::output;
use shard::{OutputOptions, RecordFilter};

pub fn run(args: Args) -> anyhow::Result<()> {
    let stream = plan::configured_stream(&args)?;
    let mut plan = plan::plan(&args, stream.as_ref())?;
    let is_classifier = plan.settings.classifier().is_some();
    anyhow::ensure!(!is_classifier || args.plot.is_none(), "--plot draws regimes, and the model is a classifier");
    match args.emit {
        Some(RecordFilter::Classes) if !is_classifier => anyhow::bail!("--emit classes needs a classifier as --model"),
        Some(RecordFilter::Alerts | RecordFilter::States | RecordFilter::Changes) if is_classifier => {
            anyhow::bail!("the model is a classifier, whose records are printed by --emit classes")
        }
        _ => {}
    }
    if let Some(plot) = &args.plot {
        picture::ensure_svg(plot)?;
        let inputs = [&args.file, &args.config, &args.detector.model];
        inputs.into_iter().flatten().try_for_each(|input| output::ensure_spares(plot, input))?;
    }
    let (name, source) = match (&args.file, stream.as_ref().zip(args.since)) {
        (Some(path), _) if path == "-" => ("standard input".into(), source::file(path, &mut plan)),
        (Some(path), _) => (path.display().to_string(), source::file(path, &mut plan)),
        (None, Some((stream, span))) => (format!("stream {}", stream.name), source::history(stream, &plan, span)),
        (None, None) => unreachable!("clap requires one of them"),
    };
    let source = source.context(name.clone())?;
    plan.check_column_names()?;
    let wanted = OutputOptions { records: args.emit, plot: args.plot.is_some() };
    let histories = pipeline::run(source, &plan, wanted, args.sort).context(name.clone())?;
    if let Some(path) = &args.plot {
        picture::write(&histories, name.rsplit('/').next().unwrap_or(&name), path)?;
    }
    if args.emit.is_none() {
        let mut out = io::BufWriter::new(io::stdout().lock());
        report::write(&histories, &plan.settings, &mut out)?;
        out.flush()?;
    }
    Ok(())
}
