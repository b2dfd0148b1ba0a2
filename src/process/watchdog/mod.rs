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
    reexec::{DETACH, DISCARD, become_job, discard},
    tree,
};

/// Whether this process was started, however indirectly, by an agent or a gate of the repository
/// with this common directory.
pub fn inside_attempt(owner: &Path) -> bool {
    env::var_os("RALPH_INBOX").is_some() || tree::ancestor_has(owner_argument(owner).as_encoded_bytes())
}

/// If another process of this binary started this one for a job of its own, do that and return how it ended.
pub fn serve_as_helper() -> Option<ExitCode> {
    let mut args = env::args_os().skip(1);
    let serve: fn(_) -> _ = match args.next()? {
        role if role.as_encoded_bytes().starts_with(WATCH.as_bytes()) => server::serve,
        role if role == DETACH => become_job,
        role if role == DISCARD => discard,
        _ => return None,
    };
    // Out of reach of the terminal's signals, and of any that are sent to the runner's group.
    let _ = rustix::process::setsid();
    Some(
        serve(args)
            .inspect_err(|error| eprintln!("git-ralph: {error:#}"))
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS),
    )
}
