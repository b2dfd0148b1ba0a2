//! `git ralph answer`.

use anyhow::Result;

use super::remark::Remark;
use crate::{cli::running, run, ui::Ui};

/// Answer a held task's question, so that the next run takes it up
///
/// The answer goes into the task's next prompt. If the task waits for approval, answering sends its work back
/// with your comments, and approves nothing.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph answer 7k2 \"Use UTC everywhere\"")]
pub struct Args {
    /// The task
    #[arg(value_name = "ID")]
    task: String,

    /// The answer, or `-` to read it from stdin
    text: String,
}

pub fn run(Args { task, text }: Args, ui: &Ui) -> Result<()> {
    let (view, remark) = (super::view()?, Remark { task: None, text }.read()?);
    let store = view.store();
    let task = run::answer(&running::runner(ui, store.repo())?, view.find(&task)?.id, &remark.text)?;
    super::released(ui, &task, "answered");
    super::report(ui, store, &[task.id])
}
