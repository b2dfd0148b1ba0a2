//! Starting this binary again, as a watchdog, as the first step of a detached command, or to delete a folder.

use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    io,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::OnceLock,
};

use anyhow::{Context, Result};

use super::{command::Cmd, spawn::SpawnedProcess};
use crate::files;

pub(super) const DETACH: &str = "--in-new-session";
pub(super) const DISCARD: &str = "--discard-folder";

static PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// Name the `git-ralph` binary, for a program that is not it but uses this library, such as a test.
pub fn use_watchdog(binary: impl Into<PathBuf>) {
    PROGRAM.get_or_init(|| binary.into());
}

/// This binary. On Linux it stays the same program if the file is replaced in the middle of a run.
pub(super) fn program() -> io::Result<PathBuf> {
    match PROGRAM.get() {
        Some(program) => Ok(program.clone()),
        None if cfg!(target_os = "linux") => Ok("/proc/self/exe".into()),
        None => env::current_exe(),
    }
}

/// The second step of [`Cmd::in_new_session`].
pub(super) fn become_job(mut args: impl Iterator<Item = OsString>) -> Result<()> {
    let program = args.next().context("there is no program to start")?;
    Err(Command::new(&program).args(args).exec()).with_context(|| Cmd::new(program).cannot_start())
}

impl Cmd {
    /// The command, out of reach of the terminal. A process group of its own would not do: Ctrl-Z can stop a
    /// child just as it moves there, where `fg` does not wake it, and starting it would never return.
    pub fn in_new_session(&self) -> io::Result<Self> {
        let first = Self { dir: self.dir.clone(), env: self.env.clone(), ..Self::new(program()?) };
        Ok(first.arg(DETACH).arg(&self.program).args(&self.args))
    }
}

/// Start a command that outlives this process and its terminal, and return its process id. Its
/// output replaces the contents of `log`.
pub fn detach(cmd: &Cmd, log: &Path) -> Result<u32> {
    let file = fs::create_dir_all(log.parent().unwrap_or(log)).and_then(|()| File::create(log));
    let file = file.with_context(|| format!("cannot write the log '{}'", log.display()))?;
    Ok(let_go(cmd.in_new_session()?.spawn(Stdio::null(), file.try_clone()?.into(), file.into())?))
}

/// Have [`files::discard`] called on a folder, in a process that outlives this one. `rm` would not do, since
/// it stops at a read-only folder.
pub fn discard_later(dir: &Path) -> Result<()> {
    let cmd = Cmd::new(program()?).arg(DISCARD).arg(dir);
    let_go(cmd.spawn(Stdio::null(), Stdio::null(), Stdio::null())?);
    Ok(())
}

/// The second step of [`discard_later`].
pub(super) fn discard(mut args: impl Iterator<Item = OsString>) -> Result<()> {
    files::discard(Path::new(&args.next().context("there is no folder to delete")?)).map(drop)
}

fn let_go(mut spawned: SpawnedProcess) -> u32 {
    let pid = spawned.child.id();
    // Unreaped, it would seem to be alive for as long as we are.
    std::thread::spawn(move || spawned.wait());
    pid
}
