//! Running a program that we trust, but that may wait for ever on another machine or on a person.
//!
//! Unlike a supervised job it keeps the terminal, where it may ask for a password, and what it leaves
//! running on purpose, such as a shared ssh connection, lives on.

use std::{
    process::Stdio,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use anyhow::Result;

use super::{
    Signal,
    cancel::{Cancel, POLL_INTERVAL},
    command::{Cmd, Output},
    stopwatch::Stopwatch,
    tree,
};

/// Enough to tell a remote that we are leaving, if it answers at all.
const AFTER_CANCEL: Duration = Duration::from_secs(10);

/// How long to wait for a program.
#[derive(Clone, Debug)]
pub struct Timeout {
    pub limit: Duration,
    /// Once this is cancelled, the limit is a few seconds.
    pub cancel: Cancel,
}

impl Cmd {
    /// Run it, and collect its output. `None` if it had to be stopped.
    pub fn output_within(&self, timeout: &Timeout) -> Result<Option<Output>> {
        let spawned = self.spawn_with_input(Stdio::piped())?;
        let (pid, started, (sender, ended)) = (spawned.child.id(), Stopwatch::start(), mpsc::channel());
        thread::Builder::new().spawn(move || sender.send(spawned.wait_with_output()))?;
        while started.elapsed() < timeout.limit
            && (started.elapsed() < AFTER_CANCEL || !timeout.cancel.is_cancelled())
        {
            match ended.recv_timeout(POLL_INTERVAL) {
                Err(RecvTimeoutError::Timeout) => {}
                output => return Ok(Some(output??.into())),
            }
        }
        // Git removes its lock files if it is asked first.
        for signal in [Signal::TERM, Signal::KILL] {
            tree::signal_from(pid, signal);
            if ended.recv_timeout(Duration::from_secs(3)).is_ok() {
                break;
            }
        }
        Ok(None)
    }
}
