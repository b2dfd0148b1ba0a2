//! `git ralph run --detach`: the same command again in the background, watched until it is under way.

use std::{collections::BTreeMap, env, fs, thread, time::Duration};

use anyhow::Result;
use serde::Serialize;

use crate::{
    error::{Exit, Problem},
    git::Repo,
    process::{self, Cmd},
    run::{self, Event, Feed, Stamped},
    ui::{Ui, run::Display},
};

/// Set for the process in the background.
const DETACHED: &str = "RALPH_DETACHED";

#[derive(Serialize)]
struct Detached {
    run: String,
    pid: u32,
}

pub fn is_detached() -> bool {
    env::var_os(DETACHED).is_some()
}

pub fn detach(ui: &Ui, repo: &Repo) -> Result<Exit> {
    fs::create_dir_all(run::events_dir(repo)?)?;
    let log = tempfile::Builder::new().prefix("detached-").tempfile_in(run::events_dir(repo)?)?;
    let older = run::event_files(repo)?;
    let again = Cmd::new(env::current_exe()?).args(env::args_os().skip(1)).env(DETACHED, "1");
    let pid = process::detach(&again, log.path())?;
    // The events of each new run, since other runs may start at the same moment as ours.
    let mut newer = BTreeMap::<_, (Feed, Vec<Stamped>)>::new();
    loop {
        let is_alive = process::is_running(pid);
        for file in run::event_files(repo)?.into_iter().filter(|file| !older.contains(file)) {
            let (feed, said) = newer.entry(file).or_insert_with_key(|file| (Feed::open(file), Vec::new()));
            said.extend(feed);
            if said.iter().any(|it| matches!(it.event, Event::RunStart { pid: it, .. } if it == pid))
                && let Some(exit) = report(ui, said, pid)?
            {
                return Ok(exit);
            }
        }
        if !is_alive {
            return Err(
                Problem::new(fs::read_to_string(log.path())?.trim().trim_start_matches("error: ")).into()
            );
        }
        thread::sleep(Duration::from_millis(20));
    }
}

/// Show what the run has said, if it is under way or has ended.
fn report(ui: &Ui, said: &[Stamped], pid: u32) -> Result<Option<Exit>> {
    if let Some(Event::RunEnd(summary)) = said.last().map(|last| &last.event) {
        let mut display = Display::new(ui);
        said.iter().try_for_each(|stamped| display.show(stamped))?;
        return Ok(Some(Exit::from_code(summary.exit)));
    }
    let started = said.iter().find(|it| matches!(it.event, Event::FeatureStart(_) | Event::Wait { .. }));
    let Some(started) = started else { return Ok(None) };
    let mut display = Display::plain(ui);
    said.iter().try_for_each(|stamped| display.show(stamped))?;
    ui.result(&Detached { run: started.run.clone(), pid }, |out| {
        Ok(writeln!(out, "run {} goes on in the background, as process {pid}", started.run)?)
    })?;
    ui.hint("watch it with `git ralph tail`, or end it with `git ralph cancel`");
    Ok(Some(Exit::Done))
}
