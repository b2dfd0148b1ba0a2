//! Keeping a supervised process from writing to the repository and to other checkouts.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io,
    os::unix::fs::MetadataExt,
    path::{self, Path, PathBuf},
    process::{Command, Stdio},
    sync::LazyLock,
};

use anyhow::Result;

use super::{Cmd, Scope, job::Job, myself::in_new_session};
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
            let run = |mut trial: Command| {
                trial.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status()
            };
            bubblewrap(&[], &["/bin/sh", "-c", ":"]).and_then(run).is_ok_and(|ended| ended.success())
        });
        *WORKS
    }
}

/// The command as its watchdog starts it: in the scope's directory, environment and wrapper.
pub(super) fn job(cmd: &Cmd, scope: &Scope) -> Result<Job> {
    let dir = path::absolute(cmd.dir.as_ref().unwrap_or(&scope.dir))?;
    let mut outer = match &scope.confinement {
        Confinement::None | Confinement::Bubblewrap => Cmd::new(located(&cmd.program)),
        // A wrapper may be a container, with a PATH of its own.
        Confinement::Wrapper(line) => wrapper(line, &scope.mounts)?.arg(&cmd.program),
    }
    .args(&cmd.args);
    outer.env.extend(scope.env.iter().cloned());
    outer = outer.dir(&dir);
    outer.env.extend(cmd.env.iter().cloned());
    let env = outer.environment();
    Ok(Job { program: outer.program, args: outer.args, dir: dir.into(), env })
}

/// The program becomes process 1 in there. Nothing inside can stop or kill that one, and when it ends
/// the kernel kills the rest.
pub(super) fn bubblewrap(mounts: &[Mount], program: &[&str]) -> io::Result<Command> {
    let base = Cmd::new(&*BUBBLEWRAP)
        .args(["--dev-bind", "/", "/", "--unshare-pid", "--as-pid-1", "--proc", "/proc", "--chdir", "/"])
        // Root would otherwise keep the right to undo the mounts, and to take over the watchdog.
        .args(["--cap-drop", "CAP_SYS_ADMIN", "--cap-drop", "CAP_SYS_PTRACE"]);
    let mounted = mounts.iter().fold(base, |cmd, mount| {
        cmd.arg(if mount.writable { "--bind" } else { "--ro-bind-try" }).args([&mount.source, &mount.target])
    });
    // If Ctrl-C ended bubblewrap as it starts, its child would wait for it for ever.
    in_new_session(&mounted.args(program))
}

/// A mount as it was made. It stays with the file that it was made from, so it no longer protects a
/// path whose file has been replaced, as `git config` does.
pub(super) struct Mounted {
    mount: Mount,
    identity: Option<Identity>,
    /// While it is open, no other file can get its number.
    _source: Option<File>,
}

#[derive(PartialEq)]
struct Identity {
    device: u64,
    inode: u64,
    /// A file that was unlinked and linked again has the same number, and has lost its mount.
    changed: Option<(i64, i64)>,
}

impl Identity {
    fn of(path: &Path) -> Option<Self> {
        let about = path.metadata().ok()?;
        let changed = (!about.is_dir()).then(|| (about.ctime(), about.ctime_nsec()));
        Some(Self { device: about.dev(), inode: about.ino(), changed })
    }
}

impl Mounted {
    /// Call it just before the mount is made.
    pub fn note(mount: &Mount) -> Self {
        Self {
            _source: File::open(&mount.source).ok(),
            identity: Identity::of(&mount.source),
            mount: mount.clone(),
        }
    }

    pub fn stands_for(&self, mount: &Mount) -> bool {
        self.mount == *mount && self.identity == Identity::of(&mount.source)
    }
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
