//! Holding the done tasks whose commits a person has taken off the branch, until they say what is to happen.

use anyhow::Result;

use super::{
    settle::closing_of,
    withdraw::{Withdrawal, withdraw_attempts},
};
use crate::{
    audit::{LostWork, RemainingWork},
    graph::{FeatureName, HoldKind, State, Status, Task, Transition},
    run::context::Runner,
    store::{View, record::Outcome},
};

/// Hold the tasks whose work is gone, and close again those whose work is back. With no feature, it looks at
/// all that have a branch.
pub fn hold_lost_work(runner: &Runner, feature: Option<&FeatureName>) -> Result<()> {
    let view = runner.store.read()?;
    let lost = match feature {
        Some(name) => LostWork::of(&view, &view.feature(name)?)?,
        None => LostWork::on_any_branch(&view)?,
    };
    let mut changes = returned_work(&view, feature)?;
    for work in lost.into_iter().filter(|work| work.landed_here) {
        let hold = work.hold();
        runner.events.notice(format!("{} is held: {}", work.task.id, hold.reason));
        changes.push((work.task, Transition::hold(hold)));
    }
    for (task, transition) in changes {
        runner.store.transact(&format!("Follow the branch of {}", task.id), |txn| {
            (txn.task(task.id)? == task).then(|| txn.transition(task.id, transition)).transpose()
        })?;
    }
    feature.map_or(Ok(()), |feature| redo_lost_criteria(runner, feature))
}

/// A task that goes one criterion at a time counts its proven attempts, and would end without those that are gone.
fn redo_lost_criteria(runner: &Runner, feature: &FeatureName) -> Result<()> {
    let view = runner.store.read()?;
    let lost = LostWork::of_unfinished(&view, &view.feature(feature)?)?;
    for LostWork { task, attempt, commit, .. } in lost.into_iter().filter(|work| work.landed_here) {
        runner.store.transact(&format!("Follow the branch of {}", task.id), |txn| {
            let mut gone = txn.attempts(task.id)?;
            gone.retain(|it| it.outcome == Outcome::Proven && it.id.number >= attempt);
            withdraw_attempts(txn, &task, gone, Withdrawal::TakenOff)
        })?;
        let (id, commit, branch) = (task.id, commit.short(), feature.branch());
        runner.events.notice(format!(
            "{id} goes back to an earlier criterion: its commit {commit} is no longer on '{branch}'"
        ));
    }
    Ok(())
}

fn returned_work(view: &View, feature: Option<&FeatureName>) -> Result<Vec<(Task, Transition)>> {
    let (graph, mut returned) = (view.graph()?, Vec::new());
    let held = graph.nodes().filter(|node| node.status == Status::Held && !node.is_pending);
    for node in held.filter(|node| feature.is_none_or(|name| *name == node.feature)) {
        let task = view.task(node.id)?;
        if !matches!(&task.state, State::Held { hold } if hold.kind == HoldKind::Lost) {
            continue;
        }
        let remaining = RemainingWork::of(view.store().repo(), &view.feature(&task.feature)?)?;
        let (mut landed, mut is_back) = (view.attempts(task.id)?, true);
        landed.retain(|attempt| attempt.outcome == Outcome::Proven);
        for attempt in &landed {
            is_back &= remaining.has(task.id, attempt.id.number, attempt.commit.unwrap_or(attempt.start))?;
        }
        let closing = landed.last().filter(|_| is_back).map(closing_of);
        returned.extend(closing.map(|closing| (task, Transition::Close(closing))));
    }
    Ok(returned)
}
