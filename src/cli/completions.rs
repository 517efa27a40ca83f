//! `regimed completions`: a script for the user's shell.

use std::io::{self, Write};

use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub fn run(args: Args, mut cli: clap::Command) -> Result<()> {
    // The generator panics if a write fails, as it does on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut cli, "regimed", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
