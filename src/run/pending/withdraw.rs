//! Marking a task's landed work as no longer wanted. Replaying the line without it is a step of its own.

use anyhow::Result;

use super::line::own_commit;
use crate::{
    audit::Reverts,
    clock::Time,
    error::Problem,
    graph::{Task, Transition},
    hash::Oid,
    store::{
        Store, Txn,
        record::{Attempt, Feature, Outcome},
    },
    workflow::stage,
};

/// What a person did to a task that has landed work.
#[derive(Clone, Copy)]
pub enum Withdrawal<'a> {
    Rejected { comment: &'a str },
    Answered,
    Reopened,
    Dropped,
    RevertedBy(Oid),
    TakenOff,
}

impl Withdrawal<'_> {
    /// What the next attempt is told. It starts from the same work.
    fn feedback(self) -> String {
        match self {
            Self::Rejected { comment } => format!("A person rejected this work: {comment}"),
            Self::Answered => "A person sent this work back, with the answer above.".into(),
            Self::Reopened => "A person reopened the task.".into(),
            Self::TakenOff => "A person took this work, or work under it, off the branch.".into(),
            Self::Dropped => "A person dropped the task.".into(),
            Self::RevertedBy(commit) => format!("A person reverted this work, in {}.", commit.short()),
        }
    }
}

/// Withdraw a task's pending work. The task's state is the caller's to change. Returns whether there was any.
pub fn withdraw(txn: &mut Txn, task: &Task, why: Withdrawal) -> Result<bool> {
    let mut landed = txn.attempts(task.id)?;
    landed.retain(|attempt| attempt.outcome == Outcome::Proven);
    let last = landed.len().checked_sub(1).filter(|_| task.state.has_pending_work());
    let Some(first) = first_doubted(task, &landed).or(last) else { return Ok(false) };
    refuse_if_on_branch(txn, &landed[first])?;
    withdraw_attempts(txn, task, landed.split_off(first), why).map(|()| true)
}

/// Those of a task's proven attempts that a rejection is about. One that goes a criterion at a time is
/// rejected whole. Any other has several only if it was reopened, and then the earlier ones were accepted.
pub fn unwanted(task: &Task, mut attempts: Vec<Attempt>) -> Vec<Attempt> {
    attempts.retain(|attempt| attempt.outcome == Outcome::Proven);
    let first = if task.is_stepwise() { Some(0) } else { first_doubted(task, &attempts) };
    attempts.split_off(first.unwrap_or(attempts.len().saturating_sub(1)))
}

/// A task's later attempts rest on its earlier ones, so they go along with the first that has an open concern.
fn first_doubted(task: &Task, landed: &[Attempt]) -> Option<usize> {
    landed.iter().position(|attempt| attempt.open_concerns(task).next().is_some())
}

pub fn withdraw_attempts(txn: &mut Txn, task: &Task, attempts: Vec<Attempt>, why: Withdrawal) -> Result<()> {
    if attempts.is_empty() {
        return Ok(());
    }
    for attempt in attempts {
        // Otherwise the same change could come back, and pass on an approval that was taken back.
        let parts = attempt.concerns.iter().flat_map(|concern| &concern.parts);
        let revoked: Vec<_> = parts.chain(&attempt.approval).copied().collect();
        txn.update(task.id, |task| task.approved.retain(|digest| !revoked.contains(digest)))?;
        let was_rejected = matches!(why, Withdrawal::Rejected { .. });
        txn.put(&Attempt { was_rejected, ..attempt.withdrawn(&why.feedback()) })?;
    }
    txn.put_feature(&Feature { last_withdrawal: Some(Time::now()), ..txn.feature(&task.feature)? })?;
    // A workflow does not review a person's own commits.
    if matches!(why, Withdrawal::RevertedBy(_)) { Ok(()) } else { stage::reopen_reviews(txn, &task.feature) }
}

/// Reopen a task that cannot stand without work that was taken out. Its attempts that are `lost` are withdrawn
/// or, for a task that had no commit, its last one.
pub fn reopen_lost(txn: &mut Txn, task: &Task, mut lost: Vec<Attempt>, why: &str) -> Result<()> {
    if lost.is_empty() {
        lost.extend(txn.attempts(task.id)?.pop().filter(|last| last.outcome == Outcome::Proven));
    }
    let why =
        format!("Work that this was built on was taken out, and may be back by now. Without that, {why}");
    lost.into_iter().try_for_each(|attempt| txn.put(&attempt.withdrawn(&why)))?;
    if txn.task(task.id)?.state.has_landed() {
        txn.reopen(task.id)?;
    }
    Ok(())
}

/// Drop the done tasks whose commits a person has reverted between `base` and `tip`. Then nothing builds on
/// work that is gone, and the records stay true when a squash has hidden the revert.
pub fn record_reverts(store: &Store, base: Oid, tip: Oid) -> Result<()> {
    let reverts = Reverts::between(&store.read()?, &[base], tip)?;
    for (&id, &revert) in reverts.tasks() {
        store.transact(&format!("Drop {id}, which was reverted"), |txn| {
            let (task, mut undone) = (txn.task(id)?, txn.attempts(id)?);
            undone.retain(|attempt| attempt.outcome == Outcome::Proven && reverts.of(attempt).is_some());
            withdraw_attempts(txn, &task, undone, Withdrawal::RevertedBy(revert))?;
            txn.transition(id, Transition::Restore(reverts.correct(task).state))
        })?;
    }
    Ok(())
}

/// Only `reject` touches the branch itself.
fn refuse_if_on_branch(txn: &Txn, attempt: &Attempt) -> Result<()> {
    let (repo, task) = (txn.store().repo(), attempt.id.task);
    let commit = own_commit(repo, attempt)?;
    let Some((commit, branch)) = commit.zip(repo.read_ref(&attempt.feature.branch_ref())?) else {
        return Ok(());
    };
    if repo.is_merged(commit, branch)? && !repo.is_reverted(commit, branch)? {
        let problem =
            Problem::new(format!("the work of '{task}' is on '{}' already", attempt.feature.branch()))
                .hint(format!("take it out with `git ralph reject {task} -m TEXT`"));
        return Err(problem.into());
    }
    Ok(())
}
