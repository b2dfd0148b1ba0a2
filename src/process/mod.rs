//! The only place that starts a process.
//!
//! [`Cmd`] runs programs that we trust to end. Agents, gates and anything else that runs an agent's
//! code go through [`supervise`], under a watchdog that lets no descendant outlive them. A
//! [`ProcessObserver`] hears of both kinds.

mod awake;
mod cancel;
mod command;
mod dialogue;
mod launcher;
mod lines;
mod log;
mod peer;
mod piped;
mod reexec;
mod restriction;
mod scope;
mod signals;
mod spawn;
mod stopwatch;
mod supervise;
mod timeout;
mod trace;
mod tree;
mod watchdog;

pub use awake::{SLEEP_INHIBITOR, WakeLock};
pub use cancel::{Cancel, Cancelled};
pub use command::{Cmd, Output};
pub use dialogue::Dialogue;
pub use launcher::Launcher;
pub use log::BoundedLog;
pub use peer::is_own_connection;
pub use piped::{Streamed, pager};
pub use reexec::{detach, discard_later, use_watchdog};
pub use restriction::{ROOT_CAPABILITIES, Restriction};
pub use rustix::process::Signal;
pub use scope::{AfterJob, Scope};
pub use signals::{is_running, signal};
pub use stopwatch::Stopwatch;
pub use supervise::{Ended, Flow, Limits, Stream, converse, supervise};
pub use timeout::Timeout;
pub use trace::{ProcessObserver, ProcessRecord};
pub use watchdog::{WatchdogCache, inside_attempt, serve_as_helper};
