//! Telling observers of each subprocess as it ends: what it was, how long it took, and how it ended.

use std::{
    ffi::OsStr,
    fmt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, Weak},
    time::{Duration, Instant},
};

use crate::threads::Locked;

type Callback = dyn Fn(&ProcessRecord) + Send + Sync;

static OBSERVERS: Mutex<Vec<Weak<Callback>>> = Mutex::new(Vec::new());

/// A subprocess that has ended. Its text is raw, so it may hold secrets and control characters.
#[derive(Debug)]
pub struct ProcessRecord {
    pub command: String,
    pub dir: Option<PathBuf>,
    /// Such as "exit 0" or "timed out".
    pub ending: String,
    pub elapsed: Duration,
}

/// Has its callback called for every subprocess that ends, on any thread, until it is dropped.
#[must_use]
pub struct ProcessObserver {
    _callback: Arc<Callback>,
}

impl ProcessObserver {
    pub fn new(callback: impl Fn(&ProcessRecord) + Send + Sync + 'static) -> Self {
        let callback: Arc<Callback> = Arc::new(callback);
        let mut observers = OBSERVERS.locked();
        observers.retain(|observer| observer.strong_count() > 0);
        observers.push(Arc::downgrade(&callback));
        Self { _callback: callback }
    }
}

/// A subprocess whose end is yet to be reported.
pub(super) struct Trace {
    command: String,
    dir: Option<PathBuf>,
    started: Instant,
}

impl Trace {
    pub fn start<'a>(program: &'a OsStr, args: impl Iterator<Item = &'a OsStr>, dir: Option<&Path>) -> Self {
        let words: Vec<_> = [program].into_iter().chain(args).map(OsStr::to_string_lossy).collect();
        Self { command: words.join(" "), dir: dir.map(Into::into), started: Instant::now() }
    }

    pub fn end(self, ending: impl fmt::Display) {
        let Self { command, dir, started } = self;
        let record = ProcessRecord { command, dir, ending: ending.to_string(), elapsed: started.elapsed() };
        // The lock is let go first, since a callback may wait for the terminal.
        let observers: Vec<_> = OBSERVERS.locked().iter().filter_map(Weak::upgrade).collect();
        observers.iter().for_each(|observer| observer(&record));
    }
}
