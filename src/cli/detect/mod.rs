//! `regimed detect`: a backtest on a file or on Prometheus's history.
//!
//! One thread reads and batches rows ([`feed`]), one for each core runs an engine on its share of the keys
//! ([`shard`]), and the main thread prints their output in the order of the input ([`pipeline`]).

mod drops;
mod feed;
mod flags;
mod history;
mod labels;
mod picture;
mod pipeline;
mod plan;
mod report;
mod shard;
mod source;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use jiff::SignedDuration;

use super::output;
use flags::{DetectorFlags, LayoutFlags};
use regimed_data::duration;
use shard::{Emit, Wanted};

const EXAMPLES: &str = "\
Examples:
  regimed detect cpu.csv --plot cpu.svg
  regimed detect hosts.csv --key host --columns latency_ms,errors
  regimed detect meeting.wav --model words.json
  regimed detect --config regimed.toml --stream nodes --since 14d
  tail -f metrics.jsonl | regimed detect - --emit changes";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A table such as CSV, JSON, line protocol or WAV, gzipped or not; - is standard input
    #[arg(required_unless_present = "since")]
    file: Option<PathBuf>,
    /// Print these records, one JSON object to a line, in place of the report
    #[arg(long, value_enum, value_name = "RECORDS")]
    emit: Option<Emit>,
    /// Also draw the columns over time, shaded by regime
    #[arg(long, value_name = "OUT.svg")]
    plot: Option<PathBuf>,
    /// Label each series with all of it known, which the daemon cannot do. Holds the input in memory
    #[arg(long)]
    hindsight: bool,
    /// Put the rows in time order first. Holds the input in memory
    #[arg(long)]
    sort: bool,
    /// Take the settings of a stream in this configuration. Flags override them
    #[arg(long, short, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The stream in the configuration, and its name in records
    #[arg(long, value_name = "NAME")]
    stream: Option<String>,
    /// Read so much of the stream's Prometheus history in place of a file, such as 14d
    #[arg(long, value_name = "DURATION", value_parser = duration::parse, requires = "config", conflicts_with = "file")]
    since: Option<SignedDuration>,
    #[command(flatten)]
    layout: LayoutFlags,
    #[command(flatten)]
    detector: DetectorFlags,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let stream = plan::configured_stream(&args)?;
    let mut plan = plan::plan(&args, stream.as_ref())?;
    let is_classifier = plan.settings.classifier().is_some();
    anyhow::ensure!(!is_classifier || args.plot.is_none(), "--plot draws regimes, and the model is a classifier");
    match args.emit {
        Some(Emit::Classes) if !is_classifier => anyhow::bail!("--emit classes needs a classifier as --model"),
        Some(Emit::States | Emit::Changes) if is_classifier => {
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
    plan.check_counters()?;
    let wanted = Wanted { records: args.emit, plot: args.plot.is_some() };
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
