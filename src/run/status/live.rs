//! Runs as other processes see them: who is alive, who holds a feature, and what they have said.
//!
//! A run holds the lock `runs/<id>` for as long as it lives, and deletes it when it ends in order.
//! So a file that is there and free is a crash.

use std::{
    collections::BTreeSet,
    fs::{self, File, TryLockError},
    io::Write,
    path::{Path, PathBuf},
    sync::Mutex,
    time::{Duration, Instant},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::recap::Recap;
use crate::{
    clock::Time,
    error::{Exit, Problem},
    files::remove_all,
    git::Repo,
    graph::FeatureName,
    process::{self, Signal},
    run::{
        context::Runner,
        event::{Event, Stamped},
    },
    threads::Locked,
};

/// How many runs' events are kept for `tail`.
const KEPT_RUNS: usize = 20;

/// How long a dead run's agent may take to die. Its watchdog holds the feature until then.
const DYING: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunInfo {
    pub run: String,
    pub pid: u32,
    pub started: Time,
    pub events: PathBuf,
}

impl RunInfo {
    /// Every run that is alive or has crashed, oldest first.
    pub fn all(repo: &Repo) -> Vec<Self> {
        let files = fs::read_dir(repo.lock_path("runs")).into_iter().flatten().flatten();
        let mut all: Vec<Self> =
            files.filter_map(|file| serde_json::from_slice(&fs::read(file.path()).ok()?).ok()).collect();
        all.sort_by_key(|run| run.started);
        all
    }

    /// The live run that works on a feature.
    pub fn holding(repo: &Repo, feature: &FeatureName) -> Option<Self> {
        let holder: Self =
            serde_json::from_slice(&fs::read(repo.lock_path(&feature_lock(feature))).ok()?).ok()?;
        holder.is_alive(repo).then_some(holder)
    }

    pub fn is_alive(&self, repo: &Repo) -> bool {
        File::open(self.lock(repo))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Ask it to start no further attempt or, if `now`, to stop its agents too.
    pub fn cancel(&self, repo: &Repo, now: bool) -> Result<()> {
        fs::write(self.lock(repo).with_extension("cancel"), "")?;
        if now && self.is_alive(repo) {
            process::signal(self.pid, Signal::TERM);
        }
        Ok(())
    }

    pub fn is_asked_to_stop(&self, repo: &Repo) -> bool {
        self.lock(repo).with_extension("cancel").exists()
    }

    pub fn recap(&self) -> Recap {
        Recap::read(&recap_of(&self.events), &self.events)
    }

    fn lock(&self, repo: &Repo) -> PathBuf {
        repo.lock_path("runs").join(&self.run)
    }
}

/// The event files of recent runs, oldest first.
pub fn event_files(repo: &Repo) -> Result<Vec<PathBuf>> {
    let files = fs::read_dir(events_dir(repo)?).into_iter().flatten().flatten().map(|file| file.path());
    let mut files: Vec<_> = files.filter(|file| file.extension().is_some_and(|it| it == "jsonl")).collect();
    files.sort();
    Ok(files)
}

/// Why the last run left work undone. There is nothing to tell while a run is live or has crashed.
pub fn last_stops(repo: &Repo) -> BTreeSet<String> {
    let last = event_files(repo).unwrap_or_default().pop().filter(|_| RunInfo::all(repo).is_empty());
    last.map(|events| Recap::read(&recap_of(&events), &events).stops).unwrap_or_default()
}

fn recap_of(events: &Path) -> PathBuf {
    events.with_extension("recap")
}

/// No feature's name starts with a dot.
pub fn events_dir(repo: &Repo) -> Result<PathBuf> {
    Ok(repo.state_dir()?.join(".runs"))
}

/// This process's own entry among the runs.
pub struct Presence {
    pub info: RunInfo,
    lock: (PathBuf, File),
    events: Mutex<(File, Recap)>,
}

impl Presence {
    pub fn announce(repo: &Repo) -> Result<Self> {
        let (started, pid) = (Time::now(), std::process::id());
        // It sorts by time, and two machines are unlikely to share one.
        let run = format!("{:011x}{:04x}", started.0.unix_timestamp_nanos() / 1_000_000, fastrand::u16(..));
        let info = RunInfo { events: events_dir(repo)?.join(format!("{run}.jsonl")), run, pid, started };

        let (alive, crashed): (Vec<_>, Vec<_>) =
            RunInfo::all(repo).into_iter().partition(|run| run.is_alive(repo));
        crashed.iter().try_for_each(|run| remove_all(&run.lock(repo)))?;
        let old = event_files(repo)?.into_iter().rev().skip(KEPT_RUNS);
        old.filter(|file| alive.iter().all(|run| run.events != *file))
            .flat_map(|file| [recap_of(&file), file.with_extension("log"), file])
            .try_for_each(|file| remove_all(&file))?;

        fs::create_dir_all(events_dir(repo)?)?;
        let events = Mutex::new((File::create(&info.events)?, Recap::default()));
        let mut lock = repo.lock(&format!("runs/{}", info.run))?;
        lock.write_all(&serde_json::to_vec(&info)?)?;
        Ok(Self { lock: (info.lock(repo), lock), info, events })
    }

    /// Stamp an event, and keep it for `tail` and `status`.
    pub fn record(&self, event: Event) -> Stamped {
        let stamped = Stamped { event, time: Time::now(), run: self.info.run.clone() };
        if let Ok(mut line) = serde_json::to_vec(&stamped) {
            line.push(b'\n');
            // Live output is a convenience, and no reason to stop the work.
            let (file, recap) = &mut *self.events.locked();
            if file.write_all(&line).is_ok() {
                recap.keep_up(stamped.clone(), line.len() as u64, &recap_of(&self.info.events));
            }
        }
        stamped
    }

    /// Take a feature for as long as the file is open, here or in a watchdog.
    pub fn hold(&self, runner: &Runner, feature: &FeatureName) -> Result<File> {
        let mut file = lock_feature(runner, feature)?;
        file.set_len(0)?;
        file.write_all(&serde_json::to_vec(&self.info)?)?;
        Ok(file)
    }

    /// Say that the run ended in order.
    pub fn leave(&self) {
        let _ = fs::remove_file(self.lock.0.with_extension("cancel"));
        let _ = fs::remove_file(&self.lock.0);
    }
}

pub fn lock_feature(Runner { repo, cancel, .. }: &Runner, feature: &FeatureName) -> Result<File> {
    let file = repo.lock_file(&feature_lock(feature))?;
    let held = |by: String| Problem::new(format!("feature '{feature}' is locked by {by}")).exit(Exit::Locked);
    let asked = Instant::now();
    while let Err(error) = file.try_lock() {
        match (error, RunInfo::holding(repo, feature)) {
            (TryLockError::Error(error), _) => return Err(error.into()),
            (_, Some(RunInfo { run, pid, started, .. })) => {
                let held = held(format!("run {run} (process {pid}, started {started})"));
                return Err(held
                    .hint("watch it with `git ralph tail`, or end it with `git ralph cancel`")
                    .into());
            }
            _ if asked.elapsed() > DYING => {
                return Err(held("another command".into()).hint("try again later").into());
            }
            _ => cancel.pause()?,
        }
    }
    Ok(file)
}

fn feature_lock(feature: &FeatureName) -> String {
    format!("features/{feature}")
}
