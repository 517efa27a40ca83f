//! `regimed check`: what a configuration will do.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use indicatif::HumanBytes;
use tracing::level_filters::LevelFilter;

use super::logging::{self, LogFormat};
use crate::cli::exit::BadConfiguration;
use crate::config::{Config, StreamConfig};
use crate::daemon::inspect::{self, ConnectReport, Memory};

#[derive(clap::Args)]
pub struct Args {
    /// The configuration
    #[arg(long, short, value_name = "FILE")]
    config: PathBuf,
    /// Also try the logins, topics and queries; nothing is created
    #[arg(long)]
    connect: bool,
}

pub fn run(args: Args) -> Result<()> {
    logging::start(LogFormat::Text, LevelFilter::WARN);
    let config = Config::load(&args.config).context(BadConfiguration)?;
    let (mut out, mut total, mut has_open_columns) = (io::stdout().lock(), Memory::BASE, false);
    for stream in &config.streams {
        let report = if args.connect { inspect::connect(&config, stream) } else { Ok(ConnectReport::default()) };
        let report = report.with_context(|| format!("stream {}", stream.name)).context(BadConfiguration)?;
        let memory = Memory::of(stream, report.partitions);
        total = total.saturating_add(memory.keys).saturating_add(memory.buffers);
        has_open_columns |= memory.widest_keys.is_some();
        writeln!(out, "stream {}", stream.name)?;
        for line in route_lines(&config, stream, &report)?.iter().chain(&memory_lines(stream, &memory, &report)) {
            writeln!(out, "  {line}")?;
        }
    }
    let proviso = if has_open_columns { " with one column a key where `columns` is not set" } else { "" };
    writeln!(out, "{} is valid, and its limits allow {} of memory{proviso}", args.config.display(), HumanBytes(total))?;
    Ok(())
}

fn route_lines(config: &Config, stream: &StreamConfig, report: &ConnectReport) -> Result<Vec<String>> {
    let route = stream.route(report.partitions);
    let mut lines = vec![match stream.kafka() {
        Some(_) => route.to_string(),
        None => format!("{route} in {}", config.state_folder()?.display()),
    }];
    if route.is_merged() && stream.kafka().is_some_and(|source| source.partitioned.is_none()) {
        let unless = if report.partitions.is_none() { "if the topic has one partition, or " } else { "" };
        lines.push(format!("the merge is skipped {unless}if `partitioned = true` promises that no series is spread"));
    }
    lines.extend_from_slice(&report.notes);
    Ok(lines)
}

fn memory_lines(stream: &StreamConfig, memory: &Memory, report: &ConnectReport) -> Vec<String> {
    let width = memory.widest_keys.map_or(String::new(), |widest| {
        format!(
            " of one column ({} if all had {}; naming `columns` settles it)",
            HumanBytes(widest),
            stream.limits.columns
        )
    });
    let partitions = match stream.kafka() {
        Some(_) => format!(" on {} partitions", report.partitions.unwrap_or(Memory::ASSUMED_PARTITIONS)),
        None => String::new(),
    };
    vec![
        format!("up to {} for {} keys{width}", HumanBytes(memory.keys), stream.limits.keys),
        format!("up to {} for buffers{partitions}", HumanBytes(memory.buffers)),
    ]
}
