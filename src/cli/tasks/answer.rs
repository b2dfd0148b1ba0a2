//! `git ralph answer`.

use anyhow::Result;

use super::remark::Remark;
use crate::{error::Problem, graph::Status, run, store::NoteKind, ui::Ui};

/// Answer a held task, and release it
///
/// The answer is in the task's next prompt. Answering a task that waits for approval sends its work back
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
    let (store, remark) = (super::store()?, Remark { task: Some(task), text }.read()?);
    let (task, was_withdrawn) = super::change(&store, "Answer a held task", |txn| {
        let task = remark.add_to(txn, NoteKind::Answer)?;
        if task.status() != Status::Held {
            let problem =
                Problem::new(format!("'{}' is {}, and waits for no answer", task.id, task.status()));
            return Err(problem.hint(format!("git ralph note {} TEXT", task.id)).into());
        }
        let was_withdrawn = task.state.is_pending() && run::withdraw(txn, &task, run::Withdrawal::Answered)?;
        Ok((txn.reopen(task.id)?, was_withdrawn))
    })?;
    super::mend_lines(ui, &store, was_withdrawn.then_some(&task))?;
    super::released(ui, &task, "answered");
    super::report(ui, &store, &[task.id])
}
