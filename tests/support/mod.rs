//! A world for one test: real git and real processes, an empty environment and a HOME of its own.

pub mod formats;
pub mod night;
pub mod runs;
pub mod wait;

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fmt, fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::{Arc, LazyLock},
};

use git_ralph::{
    process::{self, Signal},
    sandbox,
};
use serde_json::Value;

pub use wait::eventually;

pub const BINARY: &str = env!("CARGO_BIN_EXE_git-ralph");

/// `ralph.sandbox` for every test that does not choose: `RALPH_TEST_SANDBOX`, or else whatever lets a run start.
static SANDBOX: LazyLock<Option<String>> = LazyLock::new(|| {
    process::use_watchdog(BINARY);
    let fallback = || match sandbox::first_that_works(&sandbox::native_backends()) {
        Ok(backend) => backend.gap().map(|_| backend.to_string()),
        Err(_) => Some("off".into()),
    };
    std::env::var("RALPH_TEST_SANDBOX").ok().or_else(fallback)
});

/// A directory to run commands in, usually a repository.
#[derive(Clone)]
pub struct Project {
    root: Arc<tempfile::TempDir>,
    pub dir: PathBuf,
    pub env: BTreeMap<String, OsString>,
}

impl Project {
    /// An empty directory that is not yet a repository.
    pub fn nothing() -> Self {
        let root = Arc::new(tempfile::Builder::new().prefix("ralph-test-").tempdir().unwrap());
        let top = root.path().canonicalize().unwrap();
        let (dir, home) = (top.join("project"), top.join("home"));
        fs::create_dir(&dir).unwrap();
        fs::create_dir(&home).unwrap();
        let config = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n";
        fs::write(home.join(".gitconfig"), config).unwrap();

        if let Some(sandbox) = &*SANDBOX {
            fs::create_dir_all(home.join(".config/git")).unwrap();
            fs::write(home.join(".config/git/config"), format!("[ralph]\nsandbox = {sandbox}\n")).unwrap();
        }

        let inherited = std::env::var_os("PATH").unwrap();
        let own = Path::new(BINARY).parent().unwrap().to_owned();
        let path = std::env::join_paths([own].into_iter().chain(std::env::split_paths(&inherited))).unwrap();
        let env = [
            ("PATH", path),
            ("HOME", home.into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            // Scripts leave marks in HOME and beside it.
            ("RALPH_ALLOW_WRITE", top.clone().into()),
            ("GIT_CEILING_DIRECTORIES", top.into()),
            // It sets in when the gates are slow, so on a busy machine the order of calls would vary.
            ("RALPH_SPECULATE", "false".into()),
            // No test may reach this machine's own power management, or its browser.
            ("RALPH_KEEP_AWAKE", "false".into()),
            ("BROWSER", "none".into()),
            ("TZ", "UTC".into()),
        ];
        Self { root, dir, env: env.into_iter().map(|(name, value)| (name.into(), value)).collect() }
    }

    /// A repository with one commit of these files.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self::nothing();
        project.git(&["init", "-q"]);
        for (path, text) in files {
            project.write(path, text);
        }
        project.commit("Start");
        project
    }

    /// A repository whose gate passes unless there is a file `broken`, and whose agent runs `script`.
    pub fn with_agent(script: &str) -> Self {
        let project = Self::with(&[("README.md", "A project.\n")]);
        project.config("ralph.gate", "test ! -e broken");
        project.agent(script);
        project
    }

    /// Make a shell script the agent.
    pub fn agent(&self, script: &str) {
        self.config("ralph.agentCommand", script);
    }

    pub fn config(&self, key: &str, value: &str) {
        self.git(&["config", key, value]);
    }

    /// A path outside the repository, for scripts to leave marks in.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.root.path().canonicalize().unwrap().join(name)
    }

    /// The same world, seen from another directory.
    pub fn at(&self, dir: impl AsRef<Path>) -> Self {
        Self { dir: self.dir.join(dir), ..self.clone() }
    }

    pub fn with_env(&self, name: &str, value: impl Into<OsString>) -> Self {
        let mut project = self.clone();
        project.env.insert(name.into(), value.into());
        project
    }

    /// With the default of starting the next task while the gates run.
    pub fn speculating(mut self) -> Self {
        self.env.remove("RALPH_SPECULATE");
        self
    }

    /// Write a file. One that starts with `#!` is made executable.
    pub fn write(&self, path: impl AsRef<Path>, text: &str) {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        if text.starts_with("#!") {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap()
    }

    pub fn commit(&self, message: &str) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
    }

    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.dir).env_clear().envs(&self.env);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, program: &str, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(program, args))
    }

    /// Run git, which must succeed, and return its trimmed output.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.run("git", args).ok().out()
    }

    pub fn ralph(&self, args: &[&str]) -> Ran {
        self.run(BINARY, args)
    }

    /// Run a command with `--json`, which must succeed.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.ralph(&[args, &["--json"]].concat()).ok().json()
    }

    /// Add a task and return its id.
    #[track_caller]
    pub fn add(&self, args: &[&str]) -> String {
        self.ralph(&[&["add"], args].concat()).ok().out()
    }

    #[track_caller]
    pub fn status_of(&self, id: &str) -> String {
        self.json(&["show", id])["status"].as_str().unwrap().to_owned()
    }
}

/// A finished command.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// Run a command from [`Project::command`] to its end.
    pub fn of(command: &mut Command) -> Self {
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        let pid = child.id();
        let Some(output) = wait::in_time(|| child.wait_with_output().unwrap()) else {
            process::signal(pid, Signal::KILL);
            panic!("gave up waiting for {command:?}");
        };
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    #[track_caller]
    pub fn stdout_says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} on stdout{self}");
        self
    }

    #[track_caller]
    pub fn stderr_says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} on stderr{self}");
        self
    }

    pub fn out(&self) -> String {
        self.stdout.trim().to_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in:\n{}", self.stdout))
    }
}

impl fmt::Display for Ran {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\nstdout:\n{}\nstderr:\n{}", self.stdout, self.stderr)
    }
}
