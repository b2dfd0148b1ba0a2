//! The review of an imported plan before it runs, which happens if a reviewer is configured.

use anyhow::Result;

use super::{Catalog, step_tasks};
use crate::{
    config::Settings,
    git::Repo,
    graph::{FeatureName, State, Task, TaskId, Transition},
    hash::{Digest, Oid},
    store::{Store, Txn},
};

/// The name of both the workflow and its role.
const PREFLIGHT: &str = "preflight";
const SUPERSEDED: &str = "the plan has changed";

/// Make the feature's open tasks wait for a review of `spec`. One text is reviewed once.
pub fn require(
    repo: &Repo,
    store: &Store,
    settings: &Settings,
    base: Oid,
    feature: &FeatureName,
    spec: &str,
) -> Result<()> {
    if !settings.is_routed(&PREFLIGHT.parse()?) {
        return Ok(());
    }
    let catalog = Catalog::load(repo, base)?;
    let workflow = catalog.workflow(PREFLIGHT)?;
    let run = TaskId::derived(Digest::of_all([PREFLIGHT, feature.as_str(), spec]));
    store.transact("preflight", |txn| {
        let tasks = txn.tasks_of(feature)?;
        let is_ours = |task: &Task| task.step.as_ref().is_some_and(|step| step.run == run);
        let is_stale =
            |task: &Task| !is_ours(task) && task.step.as_ref().is_some_and(|step| step.workflow == PREFLIGHT);
        withdraw(txn, &tasks, is_stale, SUPERSEDED)?;
        // The plan has been changed back to a text whose review was superseded before it ended.
        let superseded = State::Dropped { reason: Some(SUPERSEDED.into()) };
        for task in tasks.iter().filter(|task| is_ours(task) && task.state == superseded) {
            txn.reopen(task.id)?;
        }
        let tasks = txn.work_of(feature)?;
        if tasks.iter().any(|task| is_ours(task) && !task.status().has_ended()) {
            workflow.block_open_tasks(txn, run, feature)?;
        } else if !tasks.iter().any(is_ours)
            && tasks.iter().any(|task| task.step.is_none() && !task.status().has_ended())
        {
            workflow.instantiate(txn, run, feature, &super::clip(spec, step_tasks::MAX_REQUEST_BYTES))?;
        }
        Ok(())
    })
}

/// Let the feature's tasks run without their review, be it pending or failed.
pub fn skip(store: &Store, feature: &FeatureName) -> Result<()> {
    store.transact("skip the review", |txn| {
        let tasks = txn.tasks_of(feature)?;
        withdraw(txn, &tasks, is_review, "skipped with --skip-review")
    })
}

/// Whether a verdict of this task is advice on a plan, and says nothing of the work that followed.
pub fn is_review(task: &Task) -> bool {
    task.role.as_str() == PREFLIGHT
}

/// Drop reviews. Tasks that waited for a review wait for its dependencies instead.
fn withdraw(txn: &mut Txn, tasks: &[Task], chosen: impl Fn(&Task) -> bool, reason: &str) -> Result<()> {
    for review in tasks.iter().filter(|task| chosen(task) && !task.status().has_ended()) {
        txn.transition(review.id, Transition::Drop { reason: Some(reason.into()) })?;
        for waiting in tasks.iter().filter(|task| task.depends_on.contains(&review.id)) {
            txn.update(waiting.id, |task| {
                task.depends_on.remove(&review.id);
                task.depends_on.extend(&review.depends_on);
            })?;
        }
    }
    Ok(())
}
