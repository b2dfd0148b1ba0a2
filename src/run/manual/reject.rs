//! Taking any task's work out, wherever it has got to.
//!
//! Work beyond the branch needs only its records changed, and the line is then replayed without it. Work on
//! the branch becomes such work when the branch is moved back. Only what others may have is [reverted](super::revert).

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::{decide::add_note, replay::replay, revert::Reversal};
use crate::{
    audit::{Commit, Reverts, base_tip, review::change_of},
    config::Flags,
    error::Problem,
    git::Repo,
    graph::{Hold, HoldKind, State, Status, Task, TaskId, Transition},
    hash::Oid,
    process::Timeout,
    run::{
        branch::Branch,
        context::Runner,
        pending::{Line, LineEntry, Withdrawal, reopen_lost, settle, unwanted, withdraw_attempts},
    },
    store::{
        NoteKind, Txn, View,
        record::{Attempt, Outcome},
    },
};

/// How long a remote has to say whether it has the branch.
const REMOTE_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub enum Rejection<'a> {
    /// The task is reopened with its work and this comment.
    SendBack(&'a str),
    /// The task ends, for this reason.
    Drop(&'a str),
}

impl<'a> Rejection<'a> {
    fn comment(self) -> &'a str {
        let (Self::SendBack(comment) | Self::Drop(comment)) = self;
        comment
    }
}

#[derive(Serialize)]
pub struct Rejected {
    /// As it now is.
    pub task: Task,
    /// The commit that undoes its work, and why that was not simply taken out.
    pub revert: Option<(Oid, String)>,
    /// The ref that keeps the line as it was.
    pub old_tip: Option<String>,
}

/// Take a task's work out, and prove again all that came after it. This may run the gates many times.
pub fn reject(runner: &Runner, id: TaskId, rejection: Rejection) -> Result<Rejected> {
    let rejected = reject_without_replay(runner, id, rejection)?;
    replay(runner, &rejected.task.feature, &Flags::default())?;
    Ok(rejected)
}

/// As [`reject`], but later commits wait beyond the branch for [`replay`], which can serve several rejections
/// at once. A run and `finish` call that too.
pub fn reject_without_replay(runner: &Runner, id: TaskId, rejection: Rejection) -> Result<Rejected> {
    let (store, repo, comment) = (&runner.store, &runner.repo, rejection.comment());
    store.refuse_in_attempt()?;
    let branch = Branch::new(repo, &store.read()?.task(id)?.feature);
    let (still, view) = (branch.lock()?, store.read()?);
    let task = view.task(id)?;
    let attempts = to_reject(&view, &task)?;
    let record = |txn: &mut Txn| record(txn, id, &attempts, rejection);
    // Whatever the records would refuse is found before any ref moves.
    store.rehearse(record)?;

    let (removal, tip) = (Removal::of(runner, &view, &branch, &task, &attempts)?, branch.find_tip()?);
    let old_tip = attempts.last().zip(tip).map_or(Ok(None), |(last, tip)| keep(&view, last, tip))?;
    let message = format!("Reject the work of {id}");
    let (task, revert) = match removal {
        Removal::Replay => {
            let task = store.transact(&message, record)?;
            drop(still);
            (task, None)
        }
        Removal::Rewind { to } => {
            // If this is as far as it gets, nothing is withdrawn, so the branch catches up again.
            branch.rewind(to)?;
            let task = store.transact(&message, |txn| {
                unsettle_unchanged(txn, &task, &attempts)?;
                record(txn)
            })?;
            drop(still);
            (task, None)
        }
        Removal::Revert { because } => {
            drop(still);
            // If this is as far as it gets, it is like a revert by hand, which the same command records.
            let Reversal { commit, lost } = Reversal::make(runner, &task, &attempts, comment)?;
            let task = store.transact(&message, |txn| {
                lost.iter().try_for_each(|it| reopen_lost(txn, &it.task, it.attempts.clone(), &it.why))?;
                record(txn)
            })?;
            lost.iter()
                .for_each(|it| runner.events.notice(format!("{} is open again: {}", it.task.id, it.why)));
            (task, Some((commit, because)))
        }
    };
    settle(store, &task.feature)?;
    Ok(Rejected { task, revert, old_tip })
}

/// The attempts whose work is to go, oldest first. Work that waits for approval before it lands has none.
fn to_reject(view: &View, task: &Task) -> Result<Vec<Attempt>> {
    let mut attempts = view.attempts(task.id)?;
    let has_not_landed = |hold: &Hold| hold.kind == HoldKind::Approval && hold.commit.is_none();
    if matches!(&task.state, State::Held { hold } if has_not_landed(hold)) {
        return Ok(Vec::new());
    }
    attempts.retain(|it| matches!(it.outcome, Outcome::Proven | Outcome::Withdrawn));
    // The same command may have been killed halfway, or another clone may have rejected what is here.
    let proven = attempts.iter().rposition(|it| it.outcome == Outcome::Proven).map_or(0, |last| last + 1);
    let attempts = match attempts.split_off(proven) {
        withdrawn if withdrawn.is_empty() => unwanted(task, attempts),
        withdrawn => withdrawn,
    };
    let is_by_subtasks = task.state.has_landed() && task.state.commit().is_none();
    if !attempts.is_empty() && !is_by_subtasks {
        return Ok(attempts);
    }
    let hint = match task.status() {
        _ if !view.children(task.id)?.is_empty() => {
            format!("reject one of its subtasks: git ralph list --all --parent {}", task.id)
        }
        Status::Done => format!("to have it done afresh: git ralph reopen {}", task.id),
        _ => format!("git ralph show {}", task.id),
    };
    Err(Problem::new(format!("'{}' is {}, with no work to reject", task.id, task.status())).hint(hint).into())
}

fn record(txn: &mut Txn, id: TaskId, attempts: &[Attempt], rejection: Rejection) -> Result<Task> {
    let (task, comment) = (txn.task(id)?, rejection.comment());
    add_note(txn, id, NoteKind::Answer, comment)?;
    let mut current = txn.attempts(id)?;
    current.retain(|now| attempts.iter().any(|it| it.id == now.id));
    withdraw_attempts(txn, &task, current, Withdrawal::Rejected { comment })?;
    match (rejection, task.status()) {
        (Rejection::Drop(reason), _) => txn.transition(id, Transition::Drop { reason: Some(reason.into()) }),
        // Its attempt is on a later criterion, and will find the earlier one gone.
        (_, Status::Running) => txn.task(id),
        _ => txn.reopen(id),
    }
}

/// Tasks that changed nothing have no commit on the line by which to be found. Those that were proven with
/// the rejected work must wait too, so that the replay reopens them.
fn unsettle_unchanged(txn: &mut Txn, rejected: &Task, attempts: &[Attempt]) -> Result<()> {
    for task in txn.tasks_of(&rejected.feature)?.iter().filter(|task| task.status() == Status::Done) {
        let last = txn.attempts(task.id)?.pop();
        let is_later = last.zip(attempts.first()).is_some_and(|(last, first)| last.ended > first.ended);
        if let Some(commit) = task.state.commit().filter(|_| is_later) {
            txn.transition(task.id, Transition::Wait { commit })?;
        }
    }
    Ok(())
}

/// The ref under which the line's old end stays, unless the attempt changed nothing. An earlier try at the
/// same rejection has the older end.
fn keep(view: &View, attempt: &Attempt, tip: Oid) -> Result<Option<String>> {
    if change_of(view, attempt)?.is_none_or(|(from, to)| from == to) {
        return Ok(None);
    }
    let name = format!("refs/ralph/rejected/{}-{}", attempt.id.task, attempt.id.number);
    view.store().repo().swap_ref(&name, None, Some(tip))?;
    Ok(Some(name))
}

enum Removal {
    /// The work is beyond the branch, or is gone already.
    Replay,
    /// It is on the branch, which nobody else has.
    Rewind {
        to: Oid,
    },
    Revert {
        because: String,
    },
}

impl Removal {
    fn of(runner: &Runner, view: &View, branch: &Branch, task: &Task, attempts: &[Attempt]) -> Result<Self> {
        let (repo, name) = (&runner.repo, task.feature.branch());
        let (Some(first), Some(tip)) = (attempts.first(), view.history_of(&task.feature)?) else {
            return Ok(Self::Replay);
        };
        let (feature, position) = (view.feature(&task.feature)?, branch.position()?);
        let history = Line::since(view, &task.feature, tip, first.started)?;
        let (reverts, base) = (Reverts::since(view, first.started)?, base_tip(repo, &feature)?);
        let mut on_branch = None;
        for attempt in attempts.iter().filter(|attempt| reverts.of(attempt).is_none()) {
            let Some(entry @ LineEntry { parent, commit, .. }) = &history.locate(view, attempt)? else {
                require_commit(repo, task, attempt)?;
                continue;
            };
            let has_it =
                |tip: Option<Oid>| tip.map_or(Ok(false), |tip| has_work(repo, *parent, *commit, tip));
            if has_it(base)? {
                let base = feature.base.and_then(|base| base.branch).unwrap_or_else(|| "its base".into());
                return Ok(Self::Revert { because: format!("it is merged into '{base}'") });
            }
            let is_waiting = attempt.outcome == Outcome::Withdrawn || task.state.is_pending();
            if has_it(position)? || position.is_none() && !is_waiting {
                if let Some(place) = shared_as(runner, branch, entry, attempt)? {
                    return Ok(Self::Revert { because: format!("'{place}' has it") });
                }
                on_branch = on_branch.or(position.map(|position| (*parent, *commit, position)));
            }
        }
        let Some((to, commit, position)) = on_branch else { return Ok(Self::Replay) };
        // A commit that a person amended or picked from another feature has trailers too.
        let (view, mut are_ours) = (runner.store.read()?, repo.is_ancestor(commit, position)?);
        are_ours &= repo.is_ancestor(position, branch.tip()?)?;
        for later in repo.commits_and_merges_between(&[to], position)? {
            let later = Commit::read(repo, later)?;
            let task = match &later.trailers()[..] {
                [only] if later.parents.len() == 1 => view.try_task(only.task)?,
                _ => None,
            };
            are_ours &= task.is_some_and(|task| task.feature == branch.feature);
        }
        if !are_ours {
            return Ok(Self::Revert { because: format!("'{name}' has commits of yours from there on") });
        } else if branch.is_checked_out()? {
            let busy = Problem::new(format!("'{name}' is checked out, so no commit can be taken out of it"))
                .hint("switch to another branch, then try again")
                .hint(format!("or first undo it there with `git revert {}`", commit.short()));
            return Err(busy.into());
        }
        Ok(Self::Rewind { to })
    }
}

/// Whether `tip` has got a change, by any kind of merge, and has not lost all of it since.
fn has_work(repo: &Repo, from: Oid, to: Oid, tip: Oid) -> Result<bool> {
    Ok((repo.is_ancestor(to, tip)? || repo.has_change(from, to, tip)?)
        && !repo.holds_change(to, from, tip)?)
}

/// Pending work can be rejected from its records alone, but work on a branch needs that branch.
fn require_commit(repo: &Repo, task: &Task, attempt: &Attempt) -> Result<()> {
    if task.status() == Status::Done && attempt.commit.is_some_and(|commit| !repo.has(commit)) {
        let away = Problem::new(format!("the commit of '{}' is not in this clone", task.id))
            .hint(format!("fetch '{}', or reject it in the clone that has it", task.feature.branch()));
        return Err(away.into());
    }
    Ok(())
}

/// Another branch, a tag or a remote that has the work, as it is now or as it first landed.
fn shared_as(
    runner: &Runner,
    branch: &Branch,
    entry: &LineEntry,
    attempt: &Attempt,
) -> Result<Option<String>> {
    let (repo, own) = (&runner.repo, branch.feature.branch());
    let first = entry.red.as_ref().map_or(entry.commit, |red| red.commit);
    let copies: Vec<_> = [first].into_iter().chain(attempt.commit.filter(|&it| repo.has(it))).collect();
    if let Some(name) = repo.names_containing(&copies)?.into_iter().find(|name| *name != own) {
        return Ok(Some(name));
    }
    // A push from another clone, or to an address, leaves no trace here. A remote that does not answer has
    // to be judged by those traces alone.
    let limit = Timeout { limit: REMOTE_TIME, cancel: runner.cancel.clone() };
    for remote in repo.gix().remote_names().iter().map(ToString::to_string) {
        if let Some(tip) = repo.tip_on(&remote, &branch.feature.branch_ref(), &limit)?
            && (!repo.has(tip) || repo.is_ancestor(first, tip)?)
        {
            return Ok(Some(format!("{remote}/{own}")));
        }
    }
    Ok(None)
}
