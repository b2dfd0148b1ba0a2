//! `git ralph tail`

use std::time::Duration;

use anyhow::Result;

use crate::{
    error::{Exit, Problem},
    run::{self, Feed, RunInfo, Stamped},
    store::Store,
    ui::{Ui, run::Display},
};

/// Follow the output of the runs in progress, or show the last run's again
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  git ralph tail\n  git ralph tail 7k2 --json")]
pub struct Args {
    /// Only the events of this task or run
    #[arg(value_name = "ID")]
    id: Option<String>,
}

pub fn run(ui: &Ui, args: Args) -> Result<Exit> {
    let repo = crate::cli::repo()?;
    let recent = run::event_files(&repo)?;
    let named =
        recent.iter().find(|file| file.file_stem().is_some_and(|run| args.id.as_deref() == run.to_str()));
    let task = args
        .id
        .as_deref()
        .filter(|_| named.is_none())
        .map(|id| Store::open(&repo).read()?.find(id))
        .transpose()?;
    let wanted = |stamped: &Stamped| task.as_ref().is_none_or(|task| stamped.event.task() == Some(task.id));

    let mut live = RunInfo::all(&repo);
    live.retain(|run| run.is_alive(&repo) && named.is_none_or(|file| *file == run.events));
    let last =
        || named.or_else(|| recent.iter().rfind(|file| Feed::open(file).any(|stamped| wanted(&stamped))));
    let files: Vec<_> = if live.is_empty() {
        last().into_iter().collect()
    } else {
        live.iter().map(|run| &run.events).collect()
    };
    if files.is_empty() {
        return Err(Problem::new("there is no recent run to show")
            .hint("start one with `git ralph run --detach`")
            .into());
    }

    let mut feeds: Vec<_> = files.into_iter().map(|file| Feed::open(file)).collect();
    let mut display = if ui.json { Display::new(ui) } else { Display::plain(ui) };
    loop {
        // This is checked before the events are read, so that a run's last events are not missed.
        let is_over = !live.iter().any(|run| run.is_alive(&repo));
        feeds.iter_mut().flatten().filter(wanted).try_for_each(|stamped| display.show(&stamped))?;
        if is_over {
            return Ok(Exit::Done);
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}
