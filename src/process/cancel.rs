//! Asking work in other threads to stop.

use std::{
    fmt,
    fs::{File, TryLockError},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::command::Cmd;
use crate::error::{Exit, Problem};

/// How soon anything that waits notices that it was cancelled.
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(20);

const LIVE: usize = 0;
const ASKED: usize = usize::MAX;

/// A flag that all its clones share.
#[derive(Clone, Debug, Default)]
pub struct Cancel {
    /// `LIVE`, `ASKED`, or the number of a signal.
    state: Arc<AtomicUsize>,
    parent: Option<Arc<Self>>,
}

impl Cancel {
    /// A flag that INT, TERM and HUP set, instead of ending the process.
    ///
    /// A second signal does no more than the first: `git` passes on the Ctrl-C that it gets, so
    /// one key press arrives twice.
    pub fn on_signals() -> Result<Self> {
        let cancel = Self::default();
        let hangup = (!under_nohup()).then_some(SIGHUP);
        for signal in [SIGINT, SIGTERM].into_iter().chain(hangup) {
            signal_hook::flag::register_usize(signal, cancel.state.clone(), signal.try_into()?)?;
        }
        Ok(cancel)
    }

    /// A flag that is cancelled with this one, and can also be cancelled alone.
    pub fn child(&self) -> Self {
        Self { state: Arc::default(), parent: Some(Arc::new(self.clone())) }
    }

    pub fn cancel(&self) {
        // A signal that came first stays the reason.
        let _ = self.state.compare_exchange(LIVE, ASKED, SeqCst, SeqCst);
    }

    pub fn is_cancelled(&self) -> bool {
        self.states().any(|state| state != LIVE)
    }

    /// The signal that cancelled it, if one did.
    pub fn signal(&self) -> Option<u8> {
        self.states().filter(|&state| state != LIVE).find_map(|state| state.try_into().ok())
    }

    /// Returns true if it slept for the whole time, and false if it was cancelled.
    pub fn sleep(&self, duration: Duration) -> bool {
        let started = Instant::now();
        while !self.is_cancelled() {
            match duration.checked_sub(started.elapsed()) {
                Some(left) => thread::sleep(left.min(POLL_INTERVAL)),
                None => return true,
            }
        }
        false
    }

    /// Wait for the lock on a file, which a blocking call would go on doing after a signal.
    pub fn lock(&self, file: &File) -> Result<()> {
        loop {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => self.pause()?,
                other => return Ok(other?),
            }
        }
    }

    /// Sleep between two looks at something that is waited for. It fails if cancelled.
    pub fn pause(&self) -> Result<()> {
        if self.sleep(POLL_INTERVAL) {
            return Ok(());
        }
        let exit = self.signal().map_or(Exit::Error, Exit::Signal);
        Err(anyhow::Error::new(Cancelled).context(Problem::new("stopped waiting").exit(exit)))
    }

    fn states(&self) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self), |cancel| cancel.parent.as_deref()).map(|one| one.state.load(SeqCst))
    }
}

/// Work was stopped from outside, which says nothing about its quality.
#[derive(Clone, Copy, Debug)]
pub struct Cancelled;

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the command was interrupted")
    }
}

impl std::error::Error for Cancelled {}

/// Whether we were started with HUP ignored. A child inherits that, and can safely try it out.
fn under_nohup() -> bool {
    Cmd::shell("kill -HUP $$").output().is_ok_and(|output| output.succeeded())
}
