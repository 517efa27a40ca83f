use std::io::{self, IsTerminal};
use std::{env, fmt};

use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

/// How log lines look.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum LogFormat {
    /// A message and its fields on one line
    #[default]
    Text,
    /// One JSON object a line
    Json,
}

/// Logs to standard error from `level` up, unless `RUST_LOG` says otherwise.
pub fn start(format: LogFormat, level: LevelFilter) {
    let asked = env::var("RUST_LOG").ok().filter(|text| !text.is_empty()).and_then(|text| text.parse().ok());
    let filter = asked.unwrap_or_else(|| Targets::new().with_default(level));
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false);
    let lines = lines.with_ansi(io::stderr().is_terminal());
    let lines = match (format, goes_to_journald()) {
        (LogFormat::Text, false) => lines.boxed(),
        (LogFormat::Text, true) => lines.without_time().with_level(false).map_event_format(WithPriority).boxed(),
        (LogFormat::Json, journald) => {
            let lines = lines.json().flatten_event(true).with_span_list(false);
            if journald { lines.map_event_format(WithPriority).boxed() } else { lines.boxed() }
        }
    };
    tracing_subscriber::registry().with(lines).with(filter).init();
}

/// The variable is inherited by processes whose output goes elsewhere, so it names the stream that it is about.
fn goes_to_journald() -> bool {
    let own = rustix::fs::fstat(io::stderr()).map(|stream| format!("{}:{}", stream.st_dev, stream.st_ino));
    own.is_ok_and(|own| env::var("JOURNAL_STREAM") == Ok(own))
}

/// Starts each line with its syslog priority, which journald takes off and files it under.
struct WithPriority<F>(F);

impl<S, N, F> FormatEvent<S, N> for WithPriority<F>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
    F: FormatEvent<S, N>,
{
    fn format_event(&self, context: &FmtContext<S, N>, mut writer: Writer, event: &Event) -> fmt::Result {
        writer.write_str(match *event.metadata().level() {
            Level::ERROR => "<3>",
            Level::WARN => "<4>",
            Level::INFO => "<6>",
            _ => "<7>",
        })?;
        self.0.format_event(context, writer, event)
    }
}
