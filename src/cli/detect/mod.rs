//! `regimed detect`: a backtest on a file.
//!
//! One thread reads and batches rows ([`feed`]), one for each core runs an engine on its share of the keys
//! ([`shard`]), and the main thread prints their output in the order of the input ([`pipeline`]).

mod drops;
mod feed;
mod history;
mod labels;
mod picture;
mod pipeline;
mod report;
mod shard;
mod source;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;

use crate::engine::Plan;
use crate::format::Layout;
use crate::regime::{Options, Settings};
use shard::{Emit, Wanted};

const EXAMPLES: &str = "\
Examples:
  regimed detect cpu.csv --plot cpu.svg
  regimed detect hosts.csv --key host --columns latency_ms,errors
  regimed detect meeting.wav --model words.json
  tail -f metrics.jsonl | regimed detect - --emit changes";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A table such as CSV, JSON, line protocol or WAV, gzipped or not; - is standard input
    file: PathBuf,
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
    /// The stream's name in records
    #[arg(long, value_name = "NAME", default_value = "default")]
    stream: String,
    #[command(flatten)]
    layout: Layout,
    #[command(flatten)]
    detector: Options,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let settings = Settings::load(args.detector)?;
    let plan =
        Plan { stream: args.stream, layout: args.layout, settings, hindsight: args.hindsight, ..Plan::default() };
    plan.check_sound().map_err(anyhow::Error::msg)?;
    let is_classifier = plan.settings.classifying().is_some();
    anyhow::ensure!(!is_classifier || args.plot.is_none(), "--plot draws regimes, and the model is a classifier");
    let name = if args.file == *"-" { "standard input".into() } else { args.file.display().to_string() };
    let source = source::file(&args.file, &plan).with_context(|| name.clone())?;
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
