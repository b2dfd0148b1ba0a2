//! Running a program that we trust, but that may wait for ever on another machine or on a person.
//!
//! Unlike a supervised job it keeps the terminal, where it may ask for a password, and what it leaves
//! running on purpose, such as a shared ssh connection, lives on.

use std::{
    process::Stdio,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};

use super::{Cancel, Cmd, Output, Signal, cancel::REACTION, family};

/// Enough to tell a remote that we are leaving, if it answers at all.
const IN_A_HURRY: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub struct Patience {
    pub limit: Duration,
    /// Once this is cancelled, the limit is a few seconds.
    pub hurry: Cancel,
}

impl Cmd {
    /// Run it with no input, and collect its output. `None` if it had to be stopped.
    pub fn output_within(&self, patience: &Patience) -> Result<Option<Output>> {
        let child = self.command().stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let child = child.with_context(|| self.cannot_start())?;
        let (pid, started, (sender, ended)) = (child.id(), Instant::now(), mpsc::channel());
        thread::Builder::new().spawn(move || sender.send(child.wait_with_output()))?;
        while started.elapsed() < patience.limit
            && (started.elapsed() < IN_A_HURRY || !patience.hurry.is_cancelled())
        {
            match ended.recv_timeout(REACTION) {
                Err(RecvTimeoutError::Timeout) => {}
                output => return Ok(Some(output??.into())),
            }
        }
        // Git removes its lock files if it is asked first.
        for signal in [Signal::TERM, Signal::KILL] {
            family::signal_from(pid, signal);
            if ended.recv_timeout(Duration::from_secs(3)).is_ok() {
                break;
            }
        }
        Ok(None)
    }
}
