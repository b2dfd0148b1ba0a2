//! `git ralph take`

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use crate::{error::Exit, graph::TaskId, run, ui::Ui};

/// Take a task to do yourself, and print the path of a worktree for it
///
/// The worktree starts from the feature's newest commit, with the work of the last failed attempt, if any. No
/// run picks the task up until you close or reopen it.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  cd \"$(git ralph take 7k2m)\"")]
pub struct Args {
    /// The task
    #[arg(value_name = "ID")]
    id: String,
}

#[derive(Serialize)]
struct Taken {
    task: TaskId,
    worktree: PathBuf,
}

pub fn run(ui: &Ui, args: Args) -> Result<Exit> {
    let runner = super::runner(ui, &crate::cli::repo()?)?;
    let task = runner.store.read()?.find(&args.id)?;
    let taken = Taken { task: task.id, worktree: run::take(&runner, &task)? };
    ui.result(&taken, |out| Ok(writeln!(out, "{}", taken.worktree.display())?))?;
    ui.hint(format_args!("when it is done: git ralph close {}", task.id));
    Ok(Exit::Done)
}
