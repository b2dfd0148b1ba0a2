//! The only place that starts a process.

mod command;

pub use command::{Cmd, Output};

/// If this process was started to watch over another, do that and return how it ended.
pub fn serve_as_watchdog() -> Option<std::process::ExitCode> {
    None
}
