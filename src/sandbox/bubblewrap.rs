//! Bubblewrap, which enforces a policy with mounts in a namespace of its own.

use std::sync::LazyLock;

use super::policy::Policy;
use crate::process::{Cmd, Launcher};

/// Whether bubblewrap is installed and may make namespaces here.
pub(super) fn works() -> bool {
    static WORKS: LazyLock<bool> = LazyLock::new(|| {
        let trial = command(&Policy::default()).args(["/bin/sh", "-c", ":"]);
        // If Ctrl-C ended bubblewrap as it starts, its child would wait for it for ever.
        trial.in_new_session().is_ok_and(|trial| trial.succeeds())
    });
    *WORKS
}

pub(super) fn launcher(policy: &Policy) -> Launcher {
    let depends_on = policy.mounts.iter().map(|mount| mount.source.clone()).collect();
    Launcher::AroundWatchdog { prefix: command(policy), depends_on }
}

/// The program that is appended becomes process 1. Nothing inside can stop or kill that one, and when
/// it ends the kernel kills the rest.
fn command(policy: &Policy) -> Cmd {
    static PROGRAM: LazyLock<Cmd> = LazyLock::new(|| Cmd::new("bwrap").located());
    let base = PROGRAM
        .clone()
        .args(["--dev-bind", "/", "/", "--unshare-pid", "--as-pid-1", "--proc", "/proc", "--chdir", "/"])
        // Root would otherwise keep the right to undo the mounts, and to take over the watchdog.
        .args(["--cap-drop", "CAP_SYS_ADMIN", "--cap-drop", "CAP_SYS_PTRACE"]);
    policy.mounts.iter().fold(base, |cmd, mount| {
        cmd.arg(if mount.writable { "--bind" } else { "--ro-bind-try" }).args([&mount.source, &mount.target])
    })
}
