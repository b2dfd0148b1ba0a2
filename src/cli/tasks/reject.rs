//! `git ralph reject`.

use anyhow::Result;

use super::remark::Remark;
use crate::{
    error::Problem,
    graph::{HoldKind, State, Status, Transition},
    run,
    store::{NoteKind, record::Outcome},
    ui::Ui,
};

/// Take a task's pending work out, and send the task back with a comment
///
/// The commits after it are replayed and proven again. A task whose commit no longer applies or passes is
/// reopened with its work. The next attempt starts from the rejected work, and has your comment in its prompt.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph reject 7k2 -m \"Keep the rules as they are\"")]
pub struct Args {
    /// A task that is pending, or held for approval
    #[arg(value_name = "ID")]
    task: String,
    /// What is wrong with it, or `-` to read that from stdin
    #[arg(short, long, value_name = "TEXT")]
    message: String,
    /// Give the task up instead of reopening it
    #[arg(long)]
    drop: bool,
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let (store, remark) =
        (super::store()?, Remark { task: Some(args.task.clone()), text: args.message }.read()?);
    let task = super::change(&store, "Reject a task's work", |txn| {
        let task = txn.find(&args.task)?;
        let waits_for_approval =
            matches!(&task.state, State::Held { hold } if hold.kind == HoldKind::Approval);
        // The same command may have been killed before it had replayed the line.
        let was_rejected = matches!(task.status(), Status::Open | Status::Dropped)
            && txn.attempts(task.id)?.last().is_some_and(|last| last.outcome == Outcome::Withdrawn);
        let why = run::Withdrawal::Rejected { comment: &remark.text };
        if !run::withdraw(txn, &task, why)? && !waits_for_approval && !was_rejected {
            let hint = match task.status() {
                Status::Done => "`git revert` undoes its commit".into(),
                Status::Pending => "it only waits for its subtasks; reject one of those".into(),
                _ => format!("git ralph show {}", task.id),
            };
            return Err(Problem::new(format!("'{}' is {}, with no work to reject", task.id, task.status()))
                .hint(hint)
                .into());
        }
        remark.add_to(txn, NoteKind::Answer)?;
        match task.status() {
            _ if args.drop => txn.transition(task.id, Transition::Drop { reason: Some(remark.text.clone()) }),
            // Its attempt is on a later criterion, and will find the earlier one gone.
            Status::Running => Ok(task),
            _ => txn.reopen(task.id),
        }
    })?;
    super::mend_lines(ui, &store, [&task])?;
    if args.drop {
        ui.say(format_args!("rejected and dropped {}", task.id));
    } else {
        super::released(ui, &task, "rejected");
    }
    super::report(ui, &store, &[task.id])
}
