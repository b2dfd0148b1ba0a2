//! Measuring time in a way that leaves out a suspension.
//!
//! The system's clocks go on while a process is stopped by Ctrl-Z, a frozen container or a paused
//! virtual machine. So a thread looks at the clock several times a second, and a long gap between two
//! looks is taken for time during which we were not running.

use std::{
    sync::{LazyLock, Mutex},
    thread,
    time::{Duration, Instant},
};

use crate::threads::Locked;

const TICK: Duration = Duration::from_millis(100);
/// The most that one gap counts for. It leaves room for a busy machine to wake the thread late.
const LONGEST_GAP: Duration = Duration::from_millis(400);

/// Counts the time for which this process has been running. Every time limit is measured with one.
#[derive(Clone, Copy, Debug)]
pub struct Stopwatch(Duration);

impl Stopwatch {
    pub fn start() -> Self {
        Self(running_time())
    }

    pub fn elapsed(self) -> Duration {
        running_time().saturating_sub(self.0)
    }
}

fn running_time() -> Duration {
    static LAST_LOOK: LazyLock<Mutex<(Instant, Duration)>> = LazyLock::new(|| {
        // If no thread is to be had, those who wait still look often enough.
        let _ = thread::Builder::new().spawn(|| {
            loop {
                thread::sleep(TICK);
                running_time();
            }
        });
        Mutex::new((Instant::now(), Duration::ZERO))
    });
    let (last, total) = &mut *LAST_LOOK.locked();
    let now = Instant::now();
    *total += now.duration_since(std::mem::replace(last, now)).min(LONGEST_GAP);
    *total
}
