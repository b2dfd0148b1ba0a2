//! Starting this binary again, as a watchdog or as the first step of a detached command.

use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, ExitCode, Stdio},
    sync::OnceLock,
};

use anyhow::{Context, Result};

use super::{Cmd, family, watchdog};

const WATCH: &str = "--watchdog-of=";
const DETACH: &str = "--in-new-session";

static PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// Name the `git-ralph` binary, for a program that is not it but uses this library, such as a test.
pub fn use_watchdog(binary: impl Into<PathBuf>) {
    PROGRAM.get_or_init(|| binary.into());
}

/// This binary, with the directory and environment of `cmd`, and with `cmd` after its own arguments.
pub(super) fn around(cmd: &Cmd, own: impl IntoIterator<Item = OsString>) -> Result<Command> {
    let program = match PROGRAM.get() {
        Some(program) => program.clone(),
        // This stays the same program if the binary is upgraded in the middle of a run.
        None if cfg!(target_os = "linux") => "/proc/self/exe".into(),
        None => env::current_exe()?,
    };
    let outer = Cmd { dir: cmd.dir.clone(), env: cmd.env.clone(), ..Cmd::new(program) };
    let mut command = outer.args(own).arg(&cmd.program).args(&cmd.args).command();
    command.arg0("ralph");
    Ok(command)
}

/// The argument by which a process is known as the watchdog of a repository.
pub(super) fn badge(owner: &Path) -> OsString {
    [WATCH.as_ref(), owner.as_os_str()].into_iter().collect()
}

/// Whether this process was started, however indirectly, by an agent or a gate of the repository
/// with this common directory.
pub fn inside_attempt(owner: &Path) -> bool {
    env::var_os("RALPH_INBOX").is_some() || family::ancestor_has(badge(owner).as_encoded_bytes())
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
    let served = if is_watchdog { watchdog::serve(args) } else { job(args).and_then(become_job) };
    Some(served.unwrap_or_else(|error| {
        eprintln!("git-ralph: {error:#}");
        // What a shell says of a command that it cannot find.
        ExitCode::from(127)
    }))
}

pub(super) fn job(mut args: impl Iterator<Item = OsString>) -> Result<Command> {
    let mut command = Command::new(args.next().context("there is no program to start")?);
    command.args(args);
    Ok(command)
}

fn become_job(mut job: Command) -> Result<ExitCode> {
    Err(job.exec()).with_context(|| format!("cannot start '{}'", job.get_program().display()))
}

/// Start a command that outlives this process and its terminal, and return its process id. Its
/// output replaces the contents of `log`.
pub fn detach(cmd: &Cmd, log: &Path) -> Result<u32> {
    let file = fs::create_dir_all(log.parent().unwrap_or(log)).and_then(|()| File::create(log));
    let file = file.with_context(|| format!("cannot write the log '{}'", log.display()))?;
    let mut command = around(cmd, [DETACH.into()])?;
    let child = command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file).spawn();
    let mut child = child.with_context(|| cmd.cannot_start())?;
    let pid = child.id();
    // Unreaped, it would seem to be alive for as long as we are.
    std::thread::spawn(move || child.wait());
    Ok(pid)
}
