//! Keeping the machine from sleeping, through `caffeinate` or `systemd-inhibit`.
//!
//! Both hold their lock for as long as a command of our choice runs. We choose `cat`, on a pipe from this
//! process. Its echo shows that the lock was granted, and it ends when this process does, however that ends.

use std::{
    io::{self, Read, Write},
    process::{ChildStdin, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use anyhow::{Context, Result, anyhow};

use super::{Signal, command::Cmd, spawn::SpawnedProcess, tree::signal_from};

pub const SLEEP_INHIBITOR: &str = if cfg!(target_os = "macos") { "caffeinate" } else { "systemd-inhibit" };

const ARGUMENTS: &[&str] = if cfg!(target_os = "macos") {
    &["-i", "-s", "cat"]
} else {
    &["--what=idle:sleep", "--mode=block", "--who=git ralph", "--why=A run is under way", "cat"]
};

/// How long the program gets to end by itself, once its lock is no longer wanted.
const GRACE: Duration = Duration::from_millis(500);

/// A request that the machine stay awake until this is dropped.
pub struct WakeLock {
    pid: u32,
    pipe: Option<ChildStdin>,
    is_released: Arc<AtomicBool>,
    /// It disconnects when the program has ended, and the listener has heard all.
    ended: Receiver<()>,
}

impl WakeLock {
    /// Ask for the lock, and wait for no answer. `listener` hears that it is granted, and why it is refused
    /// or later lost. Returns `None` if there was nobody to ask.
    pub fn request(listener: impl Fn(Result<()>) + Send + 'static) -> Option<Self> {
        let mut spawned = start().map_err(|error| listener(Err(error))).ok()?;
        let (pid, mut pipe) = (spawned.child.id(), spawned.child.stdin.take());
        // If it has ended already, its stderr says why.
        let _ = pipe.as_mut().map(|pipe| pipe.write_all(b"\n"));
        let (is_released, (following, ended)) = (Arc::new(AtomicBool::new(false)), mpsc::channel());
        let is_unwanted = is_released.clone();
        thread::spawn(move || {
            let is_granted =
                spawned.child.stdout.as_mut().is_some_and(|echo| echo.read_exact(&mut [0]).is_ok());
            if is_granted {
                listener(Ok(()));
            }
            let (why, was_killed) = last_words(spawned);
            // A refusal counts even if it comes after a short run has ended.
            if !(is_unwanted.load(SeqCst) && (is_granted || was_killed)) {
                listener(Err(why));
            }
            drop(following);
        });
        Some(Self { pid, pipe, is_released, ended })
    }

    /// Whether a lock can be had now.
    pub fn try_out(patience: Duration) -> Result<()> {
        let (answer, answers) = mpsc::channel();
        let _lock = Self::request(move |granted| drop(answer.send(granted)));
        answers.recv_timeout(patience).unwrap_or_else(|_| Err(anyhow!("{SLEEP_INHIBITOR} does not answer")))
    }
}

impl Drop for WakeLock {
    fn drop(&mut self) {
        self.is_released.store(true, SeqCst);
        self.pipe = None;
        if self.ended.recv_timeout(GRACE) == Err(RecvTimeoutError::Timeout) {
            signal_from(self.pid, Signal::KILL);
            let _ = self.ended.recv_timeout(GRACE);
        }
    }
}

/// In a session of its own, it gets no Ctrl-C and cannot ask for a password at the terminal.
fn start() -> Result<SpawnedProcess> {
    let program =
        which::which(SLEEP_INHIBITOR).ok().with_context(|| format!("{SLEEP_INHIBITOR} is not on PATH"))?;
    Cmd::new(program).args(ARGUMENTS).in_new_session()?.spawn(Stdio::piped(), Stdio::piped(), Stdio::piped())
}

/// Wait for the program to end. Returns why it did, and whether a signal ended it.
fn last_words(mut spawned: SpawnedProcess) -> (anyhow::Error, bool) {
    let said =
        spawned.child.stderr.take().and_then(|stderr| io::read_to_string(stderr).ok()).unwrap_or_default();
    let code = spawned.wait().ok().and_then(|status| status.code());
    let why = match (said.trim().lines().last(), code) {
        (Some(line), _) => anyhow!("{SLEEP_INHIBITOR} says \"{line}\""),
        (None, Some(code)) => anyhow!("{SLEEP_INHIBITOR} exited with code {code}"),
        (None, None) => anyhow!("{SLEEP_INHIBITOR} was killed"),
    };
    (why, code.is_none())
}
