//! Marking a task's pending work as no longer wanted. Replaying the line without it is a step of its own.

use anyhow::Result;

use super::line::own_commit;
use crate::{
    clock::Time,
    error::Problem,
    graph::Task,
    store::{
        Txn,
        record::{Attempt, Feature, Outcome},
    },
    workflow::stage,
};

/// What a person did to a task that has pending work.
#[derive(Clone, Copy)]
pub enum Withdrawal<'a> {
    Rejected { comment: &'a str },
    Answered,
    Reopened,
    Dropped,
}

impl Withdrawal<'_> {
    /// What the next attempt is told. It starts from the same work.
    fn feedback(self) -> String {
        match self {
            Self::Rejected { comment } => format!("A person rejected this work: {comment}"),
            Self::Answered => "A person sent this work back, with the answer above.".into(),
            Self::Reopened => "A person reopened the task.".into(),
            Self::Dropped => "A person dropped the task.".into(),
        }
    }
}

/// The task's state is the caller's to change. Returns whether there was anything to withdraw.
pub fn withdraw(txn: &mut Txn, task: &Task, why: Withdrawal) -> Result<bool> {
    let mut landed = txn.attempts(task.id)?;
    landed.retain(|attempt| attempt.outcome == Outcome::Proven);
    // A task that goes a criterion at a time has landed several, and the later ones rest on the earlier.
    let doubted = landed.iter().position(|attempt| attempt.open_concerns(task).next().is_some());
    let last = landed.len().checked_sub(1).filter(|_| task.state.has_pending_work());
    let Some(first) = doubted.or(last) else { return Ok(false) };
    refuse_if_on_branch(txn, &landed[first])?;
    for attempt in landed.drain(first..) {
        // Otherwise the same change could come back, and pass on an approval that was taken back.
        let parts = attempt.concerns.iter().flat_map(|concern| &concern.parts);
        let revoked: Vec<_> = parts.chain(&attempt.approval).copied().collect();
        txn.update(task.id, |task| task.approved.retain(|digest| !revoked.contains(digest)))?;
        let was_rejected = matches!(why, Withdrawal::Rejected { .. });
        txn.put(&Attempt { was_rejected, ..attempt.withdrawn(&why.feedback()) })?;
    }
    txn.put_feature(&Feature { last_withdrawal: Some(Time::now()), ..txn.feature(&task.feature)? })?;
    stage::reopen_reviews(txn, &task.feature)?;
    Ok(true)
}

/// Only the commits beyond the branch are ours to rewrite. One that is on it must be reverted first.
fn refuse_if_on_branch(txn: &Txn, attempt: &Attempt) -> Result<()> {
    let (repo, task) = (txn.store().repo(), attempt.id.task);
    let commit = own_commit(repo, attempt)?;
    let Some((commit, branch)) = commit.zip(repo.read_ref(&attempt.feature.branch_ref())?) else {
        return Ok(());
    };
    if repo.is_merged(commit, branch)? && !repo.is_reverted(commit, branch)? {
        let problem =
            Problem::new(format!("the work of '{task}' is on '{}' already", attempt.feature.branch()))
                .hint(format!("undo it there with `git revert {}`, then try again", commit.short()));
        return Err(problem.into());
    }
    Ok(())
}
