//! The watchdog: a second process of this binary, which starts supervised jobs and outlives the runner
//! to kill whatever they started.

mod client;
mod protocol;
mod server;

use std::{env, path::Path, process::ExitCode};

pub use client::WatchdogCache;
pub(super) use client::WatchdogClient;
pub(super) use protocol::JobSpec;
use protocol::{WATCH, owner_argument};

use super::{
    reexec::{DETACH, become_job},
    tree,
};

/// Whether this process was started, however indirectly, by an agent or a gate of the repository
/// with this common directory.
pub fn inside_attempt(owner: &Path) -> bool {
    env::var_os("RALPH_INBOX").is_some() || tree::ancestor_has(owner_argument(owner).as_encoded_bytes())
}

/// If this process was started to look after another, do that and return how it ended.
pub fn serve_as_watchdog() -> Option<ExitCode> {
    let mut args = env::args_os().skip(1);
    let role = args.next()?;
    let is_watchdog = role.as_encoded_bytes().starts_with(WATCH.as_bytes());
    if !is_watchdog && role != DETACH {
        return None;
    }
    // Out of reach of the terminal's signals, and of any that are sent to the runner's group.
    let _ = rustix::process::setsid();
    let served = if is_watchdog { server::serve(args) } else { become_job(args) };
    Some(
        served
            .inspect_err(|error| eprintln!("git-ralph: {error:#}"))
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS),
    )
}
