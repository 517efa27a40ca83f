//! The one place where errors are printed and exit codes chosen.

use std::io;
use std::process::ExitCode;

/// `EX_CONFIG` of sysexits.h, on which systemd is told not to restart.
const BAD_CONFIGURATION: u8 = 78;

/// Context that makes an error exit with [`BAD_CONFIGURATION`].
#[derive(Debug, thiserror::Error)]
#[error("bad configuration")]
pub struct BadConfiguration;

pub fn report(outcome: anyhow::Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if is_closed_pipe(&error) {
        return ExitCode::SUCCESS;
    }
    eprintln!("regimed: {error:#}");
    if error.is::<BadConfiguration>() { BAD_CONFIGURATION.into() } else { ExitCode::FAILURE }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>()).any(|io| io.kind() == io::ErrorKind::BrokenPipe)
}
