//! `regimed run`: the daemon.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result};
use tracing::level_filters::LevelFilter;

use super::logging::{self, LogFormat};
use super::signals::{Signal, Signals};
use super::systemd::Systemd;
use crate::cli::exit::BadConfiguration;
use crate::config::{Config, Source};
use crate::daemon::Daemon;

#[derive(clap::Args)]
pub struct Args {
    /// The configuration [default: one HTTP stream named `default`]
    #[arg(long, short, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Listen here in place of the configured address [default: 127.0.0.1:9753]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// How log lines look; RUST_LOG=debug gives more of them
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT")]
    log_format: LogFormat,
}

impl Args {
    fn configuration(&self) -> Result<Config> {
        let mut config =
            self.config.as_deref().map(Config::load).transpose().context(BadConfiguration)?.unwrap_or_default();
        config.listen = self.listen.unwrap_or(config.listen);
        config.ensure_guarded(config.listen).context(BadConfiguration)?;
        Ok(config)
    }
}

pub fn run(args: Args) -> Result<()> {
    logging::start(args.log_format, LevelFilter::INFO);
    let mut signals = Signals::catch()?;
    let config = args.configuration()?;
    let mut daemon = Daemon::start(config.clone())?;
    let address = daemon.address();
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "listening on http://{address}");
    for stream in config.streams.iter().filter(|stream| matches!(stream.source, Source::Http(_))) {
        tracing::info!("POST rows to http://{address}/streams/{}/observations", stream.name);
    }
    let mut systemd = Systemd::new();
    loop {
        match signals.wait(systemd.beat(&daemon)) {
            None => {}
            Some(Signal::Stop) => break,
            Some(Signal::Reload) => {
                systemd.reloading();
                match args.configuration().and_then(|config| Ok(daemon.reload(config)?)) {
                    Ok(()) => tracing::info!("reloaded the configuration"),
                    Err(error) => tracing::error!("not reloaded, so the old settings run on: {error:#}"),
                }
            }
        }
    }
    systemd.stopping();
    tracing::info!("stopping");
    daemon.stop();
    tracing::info!("stopped");
    Ok(())
}
