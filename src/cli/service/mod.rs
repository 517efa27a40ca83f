//! The commands that run and check the daemon.

mod check;
mod demo;
mod logging;
mod run;
mod signals;
mod systemd;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum ServiceCommand {
    /// Watch simulated services through an embedded Kafka, with no set-up
    Demo(demo::Args),
    /// Run the daemon
    ///
    /// SIGHUP reloads the configuration. SIGTERM and SIGINT checkpoint and stop.
    Run(run::Args),
    /// Check a configuration, and say how each stream will run and how much memory it may take
    ///
    /// Exits with 0 if the configuration is good, and with 78 if it is not.
    Check(check::Args),
}

pub fn run(command: ServiceCommand) -> Result<()> {
    // Left to librdkafka, OpenSSL would be freed at exit, under the threads of any client that could not be closed.
    openssl_sys::init();
    match command {
        ServiceCommand::Demo(args) => demo::run(args),
        ServiceCommand::Run(args) => run::run(args),
        ServiceCommand::Check(args) => check::run(args),
    }
}
