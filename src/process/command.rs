//! A command line, and running it to its end without supervision.

use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    fmt,
    io::Write,
    path::{Path, PathBuf},
    process::{ChildStdin, Command, Stdio},
};

use anyhow::{Context, Result, ensure};

use super::spawn::SpawnedProcess;

/// What `git rev-parse --local-env-vars` lists, less the two that carry `git -c`. A hook inherits
/// these, and a child that kept them would work on the hook's repository and index.
const REPOSITORY_VARIABLES: [&str; 13] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cmd {
    pub(super) program: OsString,
    pub(super) args: Vec<OsString>,
    pub(super) dir: Option<PathBuf>,
    /// Applied in order; `None` removes the variable.
    pub(super) env: Vec<(OsString, Option<OsString>)>,
    pub(super) input: Option<Vec<u8>>,
}

/// What a command printed, and how it ended.
#[derive(Debug)]
pub struct Output {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let stderr = String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
        Self { code: output.status.code(), stdout: output.stdout, stderr }
    }
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).trim_end().to_owned()
    }

    /// What git prints with `-z`.
    pub fn records(&self) -> Vec<String> {
        let text = String::from_utf8_lossy(&self.stdout);
        text.split('\0').filter(|record| !record.is_empty()).map(Into::into).collect()
    }
}

impl Cmd {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self { program: program.as_ref().into(), ..Self::default() }
    }

    /// A command line that the user wrote for a shell.
    pub fn shell(script: &str) -> Self {
        Self::new("/bin/sh").args(["-c", script])
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    /// Also sets `PWD`, which some programs believe over their real directory.
    pub fn dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.dir = Some(dir.as_ref().into());
        self.env("PWD", dir.as_ref())
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().into(), Some(value.as_ref().into())));
        self
    }

    pub fn env_remove(mut self, name: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().into(), None));
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self
    }

    /// Look for a bare program name on our own PATH. A job's PATH starts with directories in its worktree,
    /// where an agent could have left a `git` or a `bwrap`.
    pub fn located(mut self) -> Self {
        if !self.program.as_encoded_bytes().contains(&b'/')
            && let Ok(found) = which::which(&self.program)
        {
            self.program = found.into();
        }
        self
    }

    /// Run it and collect its output, however it ends.
    pub fn output(&self) -> Result<Output> {
        match &self.input {
            Some(input) => self.output_fed(|pipe| Ok(pipe.write_all(input)?)),
            None => Ok(self.spawn(Stdio::null(), Stdio::piped(), Stdio::piped())?.wait_with_output()?.into()),
        }
    }

    fn output_fed(&self, feed: impl FnOnce(&mut ChildStdin) -> Result<()> + Send) -> Result<Output> {
        let mut spawned = self.spawn(Stdio::piped(), Stdio::piped(), Stdio::piped())?;
        let mut pipe = spawned.child.stdin.take().context("no pipe to write to")?;
        std::thread::scope(|scope| {
            // A child that stops reading says why in its exit code.
            scope.spawn(move || feed(&mut pipe));
            Ok(spawned.wait_with_output()?.into())
        })
    }

    /// Run it, and fail with what it said unless it exits 0.
    pub fn run(&self) -> Result<Output> {
        self.require_success(self.output()?)
    }

    /// As [`Self::run`], while `feed` writes its input. The command must notice if that is cut short.
    pub fn run_fed(&self, feed: impl FnOnce(&mut ChildStdin) -> Result<()> + Send) -> Result<Output> {
        self.require_success(self.output_fed(feed)?)
    }

    fn require_success(&self, output: Output) -> Result<Output> {
        ensure!(output.succeeded(), "'{self}' failed: {}", output.stderr);
        Ok(output)
    }

    /// Whether it starts and exits 0. It gets no pipe, which a process that it left behind could keep open.
    pub fn succeeds(&self) -> bool {
        let spawned = self.spawn(Stdio::null(), Stdio::null(), Stdio::null());
        spawned.is_ok_and(|mut spawned| spawned.wait().is_ok_and(|status| status.success()))
    }

    /// Run it on the user's own terminal, as for an editor. Returns whether it succeeded.
    pub fn interact(&self) -> Result<bool> {
        Ok(self.spawn(Stdio::inherit(), Stdio::inherit(), Stdio::inherit())?.wait()?.success())
    }

    /// Start it with a pipe for its stdout. Nothing waits for its input to be written, so the caller can give up.
    pub(super) fn spawn_with_input(&self, stderr: Stdio) -> Result<SpawnedProcess> {
        let stdin = if self.input.is_some() { Stdio::piped() } else { Stdio::null() };
        let mut spawned = self.spawn(stdin, Stdio::piped(), stderr)?;
        if let Some((mut pipe, input)) = spawned.child.stdin.take().zip(self.input.clone()) {
            std::thread::Builder::new().spawn(move || pipe.write_all(&input))?;
        }
        Ok(spawned)
    }

    pub(super) fn spawn(&self, stdin: Stdio, stdout: Stdio, stderr: Stdio) -> Result<SpawnedProcess> {
        SpawnedProcess::start(self.command().stdin(stdin).stdout(stdout).stderr(stderr))
            .with_context(|| self.cannot_start())
    }

    pub(super) fn cannot_start(&self) -> String {
        format!("cannot start '{}'", self.program.display())
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args);
        if let Some(dir) = &self.dir {
            command.current_dir(dir);
        }
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        for (name, value) in &self.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    /// Every variable that it starts with.
    pub(super) fn environment(&self) -> Vec<(OsString, OsString)> {
        let command = self.command();
        let mut all: BTreeMap<_, _> = env::vars_os().map(|(name, value)| (name, Some(value))).collect();
        all.extend(command.get_envs().map(|(name, value)| (name.into(), value.map(Into::into))));
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

impl fmt::Display for Cmd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.program.display())?;
        self.args.iter().try_for_each(|arg| write!(f, " {}", arg.display()))
    }
}
