//! Starting this binary again, as a watchdog or as the first step of a detached command.

use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    io,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, ExitCode, Stdio},
    sync::OnceLock,
};

use anyhow::{Context, Result};

use super::{
    Cmd, Launcher, Scope,
    family::{self, FORCE_PORTABLE},
    watchdog,
};

const WATCH: &str = "--watchdog-of=";
const DETACH: &str = "--in-new-session";

static PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// Name the `git-ralph` binary, for a program that is not it but uses this library, such as a test.
pub fn use_watchdog(binary: impl Into<PathBuf>) {
    PROGRAM.get_or_init(|| binary.into());
}

/// This binary. On Linux it stays the same program if the file is replaced in the middle of a run.
fn program() -> io::Result<PathBuf> {
    match PROGRAM.get() {
        Some(program) => Ok(program.clone()),
        None if cfg!(target_os = "linux") => Ok("/proc/self/exe".into()),
        None => env::current_exe(),
    }
}

/// A watchdog for the scope's jobs, each of which will have `mark` in its environment.
pub(super) fn as_watchdog(scope: &Scope, mark: &str) -> io::Result<Command> {
    let mut command;
    if let Launcher::AroundWatchdog { prefix, .. } = &scope.launcher {
        // No path to this binary is sure to hold in there, so it is started from an open file.
        command = prefix.clone().arg("/proc/self/fd/1").in_new_session()?.command();
        command.stdout(File::open(program()?)?);
    } else {
        command = Command::new(program()?);
        command.arg0("ralph").stdout(Stdio::null());
    }
    let portable = env::var_os(FORCE_PORTABLE).map(|value| (FORCE_PORTABLE, value));
    command.arg(badge(&scope.owner)).arg(mark).env_clear().envs(portable);
    Ok(command)
}

/// The argument by which a process is known as the watchdog of a repository.
fn badge(owner: &Path) -> OsString {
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
    let served = if is_watchdog { watchdog::serve(args) } else { become_job(args) };
    Some(
        served
            .inspect_err(|error| eprintln!("git-ralph: {error:#}"))
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS),
    )
}

fn become_job(mut args: impl Iterator<Item = OsString>) -> Result<()> {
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
    let mut command = cmd.in_new_session()?.command();
    let child = command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file).spawn();
    let mut child = child.with_context(|| cmd.cannot_start())?;
    let pid = child.id();
    // Unreaped, it would seem to be alive for as long as we are.
    std::thread::spawn(move || child.wait());
    Ok(pid)
}
