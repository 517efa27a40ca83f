//! The command line: each command parses, calls the library and prints.

mod choices;
mod completions;
mod detect;
mod exit;
mod models;
mod output;
mod service;
mod table;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Watches streams of numbers: which regime each series is in, and whether it is as expected at this time.
#[derive(Parser)]
#[command(name = "regimed", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Service(service::ServiceCommand),
    /// Find the alerts and regimes in a file, exactly as the daemon would have
    Detect(Box<detect::Args>),
    #[command(flatten)]
    Models(models::ModelCommand),
    /// Print the completions for a shell, as in `source <(regimed completions bash)`
    Completions(completions::Args),
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    exit::report(match Cli::parse().command {
        Command::Service(command) => service::run(command),
        Command::Detect(args) => detect::run(*args),
        Command::Models(command) => models::run(command),
        Command::Completions(args) => completions::run(args, Cli::command()),
    })
}
