//! Passing a run's events to a command of the user's.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::Result;

use crate::{
    config::EventKind,
    process::{Cancel, Cmd, Ended, Flow, Limits, Scope, supervise},
    run::event::Stamped,
    store::secrets::redact_json,
};

const LIMITS: Limits = Limits { wall: Duration::from_secs(30), silence: None };
/// How long the command may go on with events that are not urgent, after a run has ended or was interrupted.
const CATCH_UP: Duration = Duration::from_secs(60);
const CATCH_UP_INTERRUPTED: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(50);

/// The command runs on a thread of its own, one event at a time and in order, so a slow one holds up no work.
pub struct Notifier {
    wanted: Vec<EventKind>,
    events: Sender<Stamped>,
    /// Cancelled when only urgent events are still to be passed on.
    hurry: Cancel,
    /// It disconnects when the thread ends.
    ended: Receiver<()>,
    thread: JoinHandle<Undelivered>,
}

/// Counts of the events that the command did not take.
#[derive(Default)]
pub struct Undelivered {
    pub failed: usize,
    pub skipped: usize,
}

impl Notifier {
    /// `failure_log` gets the output of the last call that failed.
    pub fn start(command: String, wanted: Vec<EventKind>, failure_log: PathBuf) -> Result<Self> {
        let ((events, queue), (working, ended)) = (mpsc::channel::<Stamped>(), mpsc::channel());
        let mut scope = Scope { dir: std::env::current_dir()?, ..Scope::default() };
        let log = failure_log.with_extension("out");
        let hurry = Cancel::default();
        let is_late = hurry.clone();
        let thread = thread::Builder::new().spawn(move || {
            let mut undelivered = Undelivered::default();
            for stamped in queue {
                let is_urgent = EventKind::URGENT.contains(&stamped.event.kind());
                scope.cancel = if is_urgent { Cancel::default() } else { is_late.clone() };
                match deliver(&command, &stamped, &scope, &log) {
                    Ok(Ended::Exited(0)) => {}
                    Ok(Ended::Cancelled) => undelivered.skipped += 1,
                    _ => {
                        undelivered.failed += 1;
                        let _ = fs::copy(&log, &failure_log);
                    }
                }
            }
            drop(working);
            undelivered
        })?;
        Ok(Self { wanted, events, hurry, ended, thread })
    }

    pub fn hear(&self, stamped: &Stamped) {
        if self.wanted.contains(&stamped.event.kind()) {
            let _ = self.events.send(stamped.clone());
        }
    }

    /// Wait for the command to catch up. One that hangs could take hours over all events, so after a while
    /// it gets only the urgent ones.
    pub fn finish(self, cancel: &Cancel) -> Undelivered {
        drop(self.events);
        let since = Instant::now();
        while self.ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
            if since.elapsed() > if cancel.is_cancelled() { CATCH_UP_INTERRUPTED } else { CATCH_UP } {
                self.hurry.cancel();
            }
        }
        self.thread.join().unwrap_or(Undelivered { failed: 1, skipped: 0 })
    }
}

/// The command may send the event off the machine, and an event may quote an agent or a gate.
fn deliver(command: &str, stamped: &Stamped, scope: &Scope, log: &Path) -> Result<Ended> {
    if scope.cancel.is_cancelled() {
        return Ok(Ended::Cancelled);
    }
    let mut event = serde_json::to_value(stamped)?;
    redact_json("", &mut event);
    supervise(&Cmd::shell(command).input(format!("{event}\n")), scope, LIMITS, log, &mut |_, _| {
        Flow::Continue
    })
}
