//! The arguments of `regimed detect`.

use std::path::PathBuf;

use jiff::SignedDuration;

use super::flags::{DetectorFlags, LayoutFlags};
use super::shard::RecordFilter;
use regimed_data::duration;

const EXAMPLES: &str = "\
Examples:
  regimed detect cpu.csv --plot cpu.svg
  regimed detect hosts.csv --key host --columns latency_ms,errors
  regimed detect api.csv --timezone Europe/Berlin --page-on errors=up,above=5
  regimed detect meeting.wav --model words.json
  regimed detect --config regimed.toml --stream nodes --since 14d
  tail -f metrics.jsonl | regimed detect - --emit alerts";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A table such as CSV, JSON, line protocol or WAV, gzipped or not; - is standard input
    #[arg(required_unless_present = "since")]
    pub(super) file: Option<PathBuf>,
    /// Print these records, one JSON object to a line, in place of the report
    #[arg(long, value_enum, value_name = "RECORDS")]
    pub(super) emit: Option<RecordFilter>,
    /// Also draw the columns over time, with their expected band, alerts and regimes
    #[arg(long, value_name = "OUT.svg")]
    pub(super) plot: Option<PathBuf>,
    /// Label each series with all of it known, which the daemon cannot do. Holds the input in memory
    #[arg(long)]
    pub(super) hindsight: bool,
    /// Put the rows in time order first. Holds the input in memory
    #[arg(long)]
    pub(super) sort: bool,
    /// Take the settings of a stream in this configuration. Flags override them
    #[arg(long, short, value_name = "FILE")]
    pub(super) config: Option<PathBuf>,
    /// The stream in the configuration, and its name in records
    #[arg(long, value_name = "NAME")]
    pub(super) stream: Option<String>,
    /// Read so much of the stream's Prometheus history in place of a file, such as 14d, after its backfill
    #[arg(long, value_name = "DURATION", value_parser = duration::parse, requires = "config", conflicts_with = "file")]
    pub(super) since: Option<SignedDuration>,
    #[command(flatten)]
    pub(super) layout: LayoutFlags,
    #[command(flatten)]
    pub(super) detector: DetectorFlags,
}
