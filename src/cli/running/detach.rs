//! `git ralph run --detach`: the same command again in the background, watched until it is under way.

use std::{collections::BTreeMap, env, fs, thread, time::Duration};

use anyhow::Result;
use serde::Serialize;

use crate::{
    clock::Time,
    config::Settings,
    error::{Exit, Problem},
    git::Repo,
    process::{self, Cmd},
    run::{self, Event, Feed, Stamped},
    ui::{Ui, run::Display},
};

/// Set for the process in the background.
const DETACHED: &str = "RALPH_DETACHED";

/// How the line starts in which a run gives the address of its page.
pub const PAGE_LINE: &str = "the page is at ";

/// How long to wait for word that the machine stays awake. The run itself is not held up.
const WAKE_LOCK_WAIT: Duration = Duration::from_secs(2);

#[derive(Serialize)]
struct Detached {
    run: String,
    pid: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
}

pub fn is_detached() -> bool {
    env::var_os(DETACHED).is_some()
}

pub fn detach(ui: &Ui, repo: &Repo, settings: &Settings) -> Result<Exit> {
    fs::create_dir_all(run::events_dir(repo)?)?;
    let log = tempfile::Builder::new().prefix("detached-").tempfile_in(run::events_dir(repo)?)?;
    let older = run::event_files(repo)?;
    let again = Cmd::new(env::current_exe()?).args(env::args_os().skip(1)).env(DETACHED, "1");
    let pid = process::detach(&again, log.path())?;
    let output = || fs::read(log.path()).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    // The events of each new run, since other runs may start at the same moment as ours.
    let mut newer = BTreeMap::<_, (Feed, Vec<Stamped>)>::new();
    loop {
        let is_alive = process::is_running(pid);
        for file in run::event_files(repo)?.into_iter().filter(|file| !older.contains(file)) {
            let (feed, said) = newer.entry(file).or_insert_with_key(|file| (Feed::open(file), Vec::new()));
            said.extend(feed);
            let start =
                said.iter().find(|it| matches!(it.event, Event::RunStart { pid: it, .. } if it == pid));
            // Someone who is about to walk away must hear if the machine may sleep.
            let awaits_wake_lock = settings.keep_awake
                && is_alive
                && !said.iter().any(|it| matches!(it.event, Event::KeepAwake { .. }));
            if start.is_some_and(|start| !awaits_wake_lock || Time::now().since(start.time) > WAKE_LOCK_WAIT)
                && let Some(exit) = report(ui, said, pid, &output()?)?
            {
                return Ok(exit);
            }
        }
        if !is_alive {
            let output = output()?;
            let said: Vec<_> = output.trim().lines().filter(|line| !line.starts_with(PAGE_LINE)).collect();
            return Err(Problem::new(said.join("\n").trim_start_matches("error: ")).into());
        }
        thread::sleep(Duration::from_millis(20));
    }
}

/// Show what the run has said, if it is under way or has ended.
fn report(ui: &Ui, said: &[Stamped], pid: u32, output: &str) -> Result<Option<Exit>> {
    if let Some(Event::RunEnd(summary)) = said.last().map(|last| &last.event) {
        let mut display = Display::new(ui);
        said.iter().try_for_each(|stamped| display.show(stamped))?;
        return Ok(Some(Exit::from_code(summary.exit)));
    }
    let started = said.iter().find(|it| matches!(it.event, Event::FeatureStart(_) | Event::Wait { .. }));
    let Some(started) = started else { return Ok(None) };
    let mut display = Display::plain(ui);
    said.iter().try_for_each(|stamped| display.show(stamped))?;
    let url = output.lines().find_map(|line| line.strip_prefix(PAGE_LINE)).map(String::from);
    url.iter().for_each(|url| ui.tell(format_args!("{PAGE_LINE}{url}")));
    ui.result(&Detached { run: started.run.clone(), pid, url }, |out| {
        Ok(writeln!(out, "run {} goes on in the background, as process {pid}", started.run)?)
    })?;
    ui.hint("watch it with `git ralph tail`, or end it with `git ralph cancel`");
    Ok(Some(Exit::Done))
}
