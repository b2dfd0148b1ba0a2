//! `git ralph reject`.

use anyhow::Result;

use super::remark::Remark;
use crate::{
    cli::running,
    run::{self, Rejection},
    ui::{self, Ui},
};

/// Remove a task's commit, and have the task done again with your comment
///
/// The commits after it are replayed, and must pass the gates again. A task whose commit no longer applies or
/// passes is reopened with its work. The next attempt starts from the rejected work, and has your comment in
/// its prompt.
///
/// A commit that was pushed or merged is never rewritten. Instead, a new commit on the feature's branch
/// reverts it. Either way, the branch as it was is kept under refs/ralph/rejected/.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph reject 7k2 -m \"Keep the rules as they are\"")]
pub struct Args {
    /// A task that is done, or whose work waits for approval
    #[arg(value_name = "ID")]
    task: String,
    /// What is wrong with it, or `-` to read that from stdin
    #[arg(short, long, value_name = "TEXT")]
    message: String,
    /// Drop the task instead of reopening it
    #[arg(long)]
    drop: bool,
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let (view, remark) = (super::view()?, Remark { task: None, text: args.message }.read()?);
    let (store, id) = (view.store(), view.find(&args.task)?.id);
    let rejection = if args.drop { Rejection::Drop } else { Rejection::SendBack };
    let rejected = run::reject(&running::runner(ui, store.repo())?, id, rejection(&remark.text))?;
    ui.say(ui::tasks::describe_rejected(&rejected));
    ui::run::hint_next_step(ui, &store.read()?, &rejected.task.feature)?;
    super::report(ui, store, &[id])
}
