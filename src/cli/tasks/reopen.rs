//! `git ralph reopen`.

use anyhow::Result;

use crate::{
    error::Problem,
    graph::{Closed, State, Task},
    run,
    store::Txn,
    ui::Ui,
};

/// Make tasks open again, with a fresh set of attempts
///
/// It works on tasks that are held, dropped, taken or done. Finished parents are reopened too, and so are
/// subtasks that were dropped along with them. Pending commits are removed, as `reject` does. The commit of a
/// done task stays on the branch.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph note 7k2 \"Try the streaming parser\"\n  git ralph reopen 7k2")]
pub struct Args {
    /// The tasks
    #[arg(value_name = "ID", required = true)]
    tasks: Vec<String>,
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let store = super::store()?;
    let (mut withdrawn, mut done) = (Vec::new(), Vec::new());
    let tasks = super::change(&store, "Reopen tasks", |txn| {
        for task in args.tasks.iter().map(|name| txn.find(name)) {
            let task = task?;
            done.extend(matches!(task.state, State::Done(Closed { commit: Some(_), .. })).then_some(task.id));
        }
        let tasks =
            args.tasks.iter().map(|name| reopen(txn, name, &mut withdrawn)).collect::<Result<Vec<_>>>()?;
        txn.settle()?;
        for Task { id, .. } in &tasks {
            let now = txn.task(*id)?;
            if now.status().has_ended() || now.state.is_pending() {
                let ended =
                    Problem::new(format!("'{id}' would end again at once, since its subtasks have ended"));
                return Err(ended
                    .hint(format!("reopen one of them, or `git ralph add TITLE --parent {id}`"))
                    .into());
            }
        }
        Ok(tasks)
    })?;
    super::replay_lines(ui, &store, &withdrawn)?;
    for id in done {
        ui.hint(format_args!("what {id} landed stays; to take it out: git ralph reject {id} -m TEXT"));
    }
    tasks.iter().for_each(|task| super::released(ui, task, "reopened"));
    super::report(ui, &store, &tasks.iter().map(|task| task.id).collect::<Vec<_>>())
}

fn reopen(txn: &mut Txn, name: &str, withdrawn: &mut Vec<Task>) -> Result<Task> {
    let task = txn.find(name)?;
    match &task.state {
        // Only the run knows where this work is, and it recovers its own claims.
        State::Running { claim } if !claim.by_person && claim.clone == txn.store().clone_id()? => {
            let busy = Problem::new(format!("'{}' belongs to a run", task.id))
                .hint("`git ralph cancel --now` stops a live run; after a crash, `git ralph run` carries on");
            return Err(busy.into());
        }
        State::Dropped { .. } => {
            for subtask in txn.descendants(task.id)?.iter().filter(|subtask| subtask.state == task.state) {
                txn.reopen(subtask.id)?;
            }
        }
        state if state.is_pending() => {
            withdrawn.extend(run::withdraw(txn, &task, run::Withdrawal::Reopened)?.then(|| task.clone()))
        }
        _ => {}
    }
    txn.reopen(task.id)
}
