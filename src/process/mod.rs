//! The only place that starts a process.
//!
//! [`Cmd`] runs programs that we trust to end. Agents, gates and anything else that runs an agent's
//! code go through [`supervise`], under a watchdog that lets no descendant outlive them.

mod cancel;
mod command;
mod family;
mod job;
mod launcher;
mod leash;
mod lines;
mod log;
mod myself;
mod patience;
mod piped;
mod supervise;
mod watchdog;

pub use cancel::{Cancel, Cancelled};
pub use command::{Cmd, Output};
pub use launcher::Launcher;
pub use leash::Kennel;
pub use log::Log;
pub use myself::{detach, inside_attempt, serve_as_watchdog, use_watchdog};
pub use patience::Patience;
pub use piped::{Streamed, pager};
pub use rustix::process::Signal;
pub use supervise::{Ended, Flow, Limits, Scope, Stream, supervise};

use rustix::process::{Pid, kill_process, test_kill_process};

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
