//! Signalling a process by its id.

use rustix::process::{Pid, Signal, kill_process, test_kill_process};

/// Send a signal. Returns whether there was such a process, and it was ours to signal.
pub fn signal(pid: u32, signal: Signal) -> bool {
    as_pid(pid).is_some_and(|pid| kill_process(pid, signal).is_ok())
}

pub fn is_running(pid: u32) -> bool {
    as_pid(pid).is_some_and(|pid| test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
}

fn as_pid(pid: u32) -> Option<Pid> {
    Pid::from_raw(pid.try_into().ok()?)
}
