use std::io;
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio::signal::unix::{self, SignalKind};

/// What an operator asks for.
#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    Reload,
    Stop,
}

/// From when this is made, these signals wait to be asked for instead of ending the process.
pub struct Signals {
    runtime: Runtime,
    hangup: unix::Signal,
    interrupt: unix::Signal,
    terminate: unix::Signal,
}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let catch = |kind| runtime.block_on(async { unix::signal(kind) });
        // A limit on file sizes then fails the write, as a full disk does.
        let _ = catch(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
        Ok(Self {
            hangup: catch(SignalKind::hangup())?,
            interrupt: catch(SignalKind::interrupt())?,
            terminate: catch(SignalKind::terminate())?,
            runtime,
        })
    }

    /// The next signal, if one comes within `patience`.
    pub fn wait(&mut self, patience: Duration) -> Option<Signal> {
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                _ = self.terminate.recv() => Some(Signal::Stop),
                _ = self.interrupt.recv() => Some(Signal::Stop),
                _ = self.hangup.recv() => Some(Signal::Reload),
                () = tokio::time::sleep(patience) => None,
            }
        })
    }
}
