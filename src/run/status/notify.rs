//! Telling a command of the user's about holds and the run's end.

use std::{
    path::PathBuf,
    sync::mpsc::{self, Sender},
    thread::{self, JoinHandle},
    time::Duration,
};

use anyhow::Result;

use crate::{
    process::{Cmd, Ended, Flow, Limits, Scope, supervise},
    run::event::{Event, Stamped},
};

const LIMITS: Limits = Limits { wall: Duration::from_secs(30), silence: None };

/// The command runs on a thread of its own, one event at a time, so a slow one holds up no work.
pub struct Notifier {
    events: Sender<Vec<u8>>,
    /// Returns whether the command always succeeded.
    thread: JoinHandle<bool>,
}

impl Notifier {
    pub fn start(command: String, log: PathBuf) -> Result<Self> {
        let (events, received) = mpsc::channel::<Vec<u8>>();
        let scope = Scope { dir: std::env::current_dir()?, ..Scope::default() };
        let tell = move |json| {
            supervise(&Cmd::shell(&command).input(json), &scope, LIMITS, &log, &mut |_, _| Flow::Continue)
        };
        let all = move || {
            received.into_iter().filter(|json| !matches!(tell(json.clone()), Ok(Ended::Exited(0)))).count()
                == 0
        };
        Ok(Self { events, thread: thread::Builder::new().spawn(all)? })
    }

    pub fn hear(&self, stamped: &Stamped) {
        if matches!(stamped.event, Event::Hold(_) | Event::RunEnd(_))
            && let Ok(json) = serde_json::to_string(stamped)
        {
            let _ = self.events.send((json + "\n").into_bytes());
        }
    }

    /// Wait until everything is told. Returns whether the command always succeeded.
    pub fn finish(self) -> bool {
        drop(self.events);
        self.thread.join().unwrap_or(false)
    }
}
