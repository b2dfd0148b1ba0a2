//! Telling the tasks that an agent's own task needs from those that it only noticed.
//!
//! Subtasks and blockers run like any task. The rest are proposals: they are held for a person, and nothing
//! else waits for them meanwhile.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::{
    graph::{Hold, HoldKind, Link, Task, TaskId, Transition},
    store::Txn,
};

/// Hold those of the `added` tasks that `own` does not wait for. A proposal from an earlier attempt on `own`
/// is released if the task has since come to wait for it.
pub fn hold_proposals(txn: &mut Txn, own: TaskId, family: &[Task], added: &[TaskId]) -> Result<()> {
    let is_undecided = |task: &&Task| {
        added.contains(&task.id) || task.is_proposal() && task.links.contains(&Link::discovered_from(own))
    };
    let current = |task: &Task| Ok((task.id, txn.task(task.id)?));
    let undecided = family.iter().filter(is_undecided).map(current).collect::<Result<BTreeMap<_, _>>>()?;
    let needed = needed_by(&txn.task(own)?, &undecided);

    for (&id, task) in &undecided {
        let is_needed = needed.contains(&id);
        let is_parent_proposed =
            task.parent.is_some_and(|it| undecided.contains_key(&it) && !needed.contains(&it));
        txn.update(id, |task| {
            // A parent would wait for a proposal under it, and a proposal would hold back the work under it.
            task.parent = task.parent.filter(|_| is_needed != is_parent_proposed);
            if is_needed && task.is_proposal() {
                task.apply(Transition::Reopen);
            } else if !is_needed && !task.is_proposal() {
                let reason = format!("proposed by the agent that worked on {own}");
                task.apply(Transition::hold(Hold::new(HoldKind::Proposal, reason)));
            }
        })?;
    }
    Ok(())
}

/// Those of `tasks` that `own` cannot end without: its subtasks and dependencies, theirs, and so on.
fn needed_by(own: &Task, tasks: &BTreeMap<TaskId, Task>) -> BTreeSet<TaskId> {
    let (mut needed, mut pending) = (BTreeSet::new(), vec![own]);
    while let Some(waiter) = pending.pop() {
        let waits_for = |task: &Task| task.parent == Some(waiter.id) || waiter.depends_on.contains(&task.id);
        pending.extend(tasks.values().filter(|task| waits_for(task) && needed.insert(task.id)));
    }
    needed
}
