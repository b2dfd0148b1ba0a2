//! Keeping a supervised process from writing to the repository and to other checkouts.

use std::{
    ffi::{OsStr, OsString},
    path::PathBuf,
    sync::LazyLock,
};

use anyhow::Result;

use super::{Cmd, Scope, myself};
use crate::error::Problem;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Confinement {
    #[default]
    None,
    Bubblewrap,
    /// A shell command line, to which the program and its arguments are appended.
    Wrapper(String),
}

/// What a confined process sees at `target`. A read-only mount whose source is missing is left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mount {
    pub source: PathBuf,
    pub target: PathBuf,
    pub writable: bool,
}

impl Mount {
    pub fn read_only(path: impl Into<PathBuf>) -> Self {
        let source = path.into();
        Self { target: source.clone(), source, writable: false }
    }

    pub fn writable(path: impl Into<PathBuf>) -> Self {
        Self { writable: true, ..Self::read_only(path) }
    }
}

static BUBBLEWRAP: LazyLock<OsString> = LazyLock::new(|| located("bwrap".as_ref()));

impl Confinement {
    /// Whether bubblewrap is installed and may make namespaces here.
    pub fn bubblewrap_works() -> bool {
        static WORKS: LazyLock<bool> = LazyLock::new(|| {
            bubblewrap(&[]).args(["/bin/sh", "-c", ":"]).output().is_ok_and(|output| output.succeeded())
        });
        *WORKS
    }
}

/// The command as it is really started: in the scope's directory, environment and confinement.
pub(super) fn confine(cmd: &Cmd, scope: &Scope) -> Result<Cmd> {
    let dir = cmd.dir.as_ref().unwrap_or(&scope.dir);
    let mut outer = match &scope.confinement {
        Confinement::None => Cmd::new(located(&cmd.program)),
        Confinement::Bubblewrap => bubblewrap(&scope.mounts)
            // The watchdog is out of sight in there, so bubblewrap's own arguments carry its badge.
            .args(["--setenv".into(), "RALPH_WATCHDOG".into(), myself::badge(&scope.owner)])
            .args(["--chdir".as_ref(), dir.as_os_str(), "--".as_ref(), &located(&cmd.program)]),
        // A wrapper may be a container, with a PATH of its own.
        Confinement::Wrapper(line) => wrapper(line, &scope.mounts)?.arg(&cmd.program),
    }
    .args(&cmd.args);
    outer.env.extend(scope.env.iter().cloned());
    outer = outer.dir(dir);
    outer.env.extend(cmd.env.iter().cloned());
    Ok(outer)
}

fn bubblewrap(mounts: &[Mount]) -> Cmd {
    let base = Cmd::new(&*BUBBLEWRAP)
        .args(["--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "--die-with-parent"])
        // Root would otherwise keep the right to undo the mounts.
        .args(["--cap-drop", "CAP_SYS_ADMIN"]);
    mounts.iter().fold(base, |cmd, mount| {
        cmd.arg(if mount.writable { "--bind" } else { "--ro-bind-try" }).args([&mount.source, &mount.target])
    })
}

fn wrapper(line: &str, mounts: &[Mount]) -> Result<Cmd> {
    let line = line.trim();
    let (program, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let program = match which::which(program) {
        Ok(path) => shlex::try_quote(&path.to_string_lossy())?.into_owned(),
        Err(_) => program.to_owned(),
    };
    let paths = |writable| {
        let targets = mounts.iter().filter(|mount| mount.writable == writable).map(|mount| &mount.target);
        std::env::join_paths(targets).map_err(|_| {
            Problem::new("a path with ':' in it cannot be passed to the sandbox wrapper")
                .hint("move the clone, or unset the wrapper with `git config --unset ralph.sandbox`")
        })
    };
    Ok(Cmd::shell(&format!("{program} {rest} \"$@\""))
        .arg("ralph.sandbox")
        .env("RALPH_READ_ONLY", paths(false)?)
        .env("RALPH_WRITABLE", paths(true)?))
}

/// A bare name as found on our own PATH. The job's PATH starts with directories in its worktree,
/// where an agent could have left a `git` or a `bwrap`.
fn located(program: &OsStr) -> OsString {
    let is_bare = !program.as_encoded_bytes().contains(&b'/');
    is_bare.then(|| which::which(program).ok()).flatten().map_or_else(|| program.into(), Into::into)
}
