//! A summary of work: what needs a person, what landed and on what evidence, and what it cost.

mod comparison;

use std::{
    collections::{BTreeMap, BTreeSet, btree_map::Entry},
    rc::Rc,
};

use anyhow::Result;
pub use comparison::{AttemptGroup, By, compare};
use serde::Serialize;

use super::{
    History, LostWork, Reverts, Selection, Trail, log::LoggedAttempt, squash::SquashSearch,
    unmerged::Unmerged,
};
use crate::{
    clock::Time,
    graph::{FeatureName, HoldKind, State, Status, Task, TaskId},
    hash::Oid,
    store::{
        View,
        record::{Attempt, Outcome, Spent},
    },
};

#[derive(Debug, Serialize)]
pub struct WorkReport {
    pub feature: Option<FeatureName>,
    pub since: Option<Time>,
    /// Questions, then approvals, then failures, then proposals, however old they are.
    pub needs: Vec<Need>,
    /// Oldest first. Forced closes are among them.
    pub landed: Vec<ClosedTask>,
    /// Tasks that had landed, and whose work a person has undone by hand.
    pub reverted: Vec<RevertedTask>,
    /// Tasks that are proven, and wait behind a commit that needs approval.
    pub pending: usize,
    /// Tasks that have not ended, and are neither held nor pending.
    pub open: usize,
    pub spent: Spent,
    /// Attempts that used up one of their task's tries.
    pub failed: usize,
    pub caught_cheats: usize,
    /// Attempts that began on work that was still at the gates.
    pub speculative: usize,
    /// Those of them that were stopped, since that work did not pass. It is part of `spent`.
    pub preempted: Spent,
    /// The attempts' own times, added up.
    pub seconds: f64,
    /// From the start of the first attempt to the end of the last.
    pub period: Option<(Time, Time)>,
}

#[derive(Debug, Serialize)]
pub struct Need {
    pub kind: NeedKind,
    pub task: TaskId,
    pub title: String,
    pub feature: FeatureName,
    pub reason: String,
    pub command: String,
    /// The number of the attempt that failed, to be read before deciding.
    pub attempt: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum NeedKind {
    Question,
    Approval,
    Blocked,
    /// Only a person can do it.
    Manual,
    /// No attempts are left.
    Failed,
    /// Its last attempt failed, and the run ended before another.
    Failing,
    /// A task that an agent added, which nothing waits for.
    Proposal,
}

/// The attempt that closed a task, with the totals of all that led to it.
#[derive(Debug, Serialize)]
pub struct ClosedTask {
    #[serde(flatten)]
    pub last: LoggedAttempt,
    pub spent: Spent,
    /// Whether its feature's base branch has the work. `None` for a forced close, which names none.
    pub merged: Option<bool>,
}

#[derive(Debug, Serialize)]
pub struct RevertedTask {
    pub task: TaskId,
    pub title: String,
    pub reverted_by: Oid,
}

impl WorkReport {
    pub fn gather(view: &View, feature: Option<&FeatureName>, since: Option<Time>) -> Result<Self> {
        let trail = Trail::open(view)?;
        let (since, attempts) = attempts_reported(&trail, feature, since)?;
        let (mut landed, reverted) = closed_tasks(&trail, &attempts)?;

        let (mut needs, mut open, mut pending) = (Vec::new(), 0, 0);
        let failing: BTreeSet<_> =
            attempts.iter().filter(|it| it.outcome.is_failure()).map(|it| it.id.task).collect();
        for node in view.graph()?.nodes().filter(|node| feature.is_none_or(|name| *name == node.feature)) {
            open += usize::from(matches!(node.status, Status::Open | Status::Running));
            pending += usize::from(node.status == Status::Pending);
            if node.status == Status::Held || failing.contains(&node.id) {
                needs.extend(Need::of(&trail, view.task(node.id)?)?.map(|need| (node.order, need)));
            }
        }
        for lost in LostWork::on_any_branch(view)? {
            if feature.is_none_or(|name| *name == lost.task.feature) {
                landed.retain(|closed| closed.last.task != lost.task.id);
                needs.extend(Need::of(&trail, lost.held_task())?.map(|need| (lost.task.order(), need)));
            }
        }
        needs.sort_by_key(|(order, need)| (need.kind, *order));

        let cheats = attempts.iter().map(|attempt| comparison::is_cheat(&trail, attempt).map(usize::from));
        Ok(Self {
            feature: feature.cloned(),
            since,
            needs: needs.into_iter().map(|(_, need)| need).collect(),
            landed,
            reverted,
            open,
            pending,
            spent: attempts.iter().map(Rc::as_ref).collect(),
            failed: attempts.iter().filter(|attempt| attempt.outcome.is_failure()).count(),
            speculative: attempts.iter().filter(|attempt| attempt.began_on.is_some()).count(),
            preempted: attempts
                .iter()
                .filter(|it| it.outcome == Outcome::Preempted)
                .map(Rc::as_ref)
                .collect(),
            caught_cheats: cheats.sum::<Result<_>>()?,
            seconds: attempts.iter().fold(0.0, |sum, it| sum + it.ended.since(it.started).as_secs_f64()),
            period: attempts.iter().map(|it| it.started).min().zip(attempts.first().map(|last| last.ended)),
        })
    }
}

impl Need {
    pub fn of(trail: &Trail, task: Task) -> Result<Option<Self>> {
        let (kind, reason, command) = match task.state {
            State::Held { hold } => {
                let kind = match hold.kind {
                    HoldKind::Question => NeedKind::Question,
                    HoldKind::Approval => NeedKind::Approval,
                    HoldKind::Blocked | HoldKind::BlockedEnv | HoldKind::Lost => NeedKind::Blocked,
                    HoldKind::Manual => NeedKind::Manual,
                    HoldKind::Proposal => NeedKind::Proposal,
                    HoldKind::Attempts => NeedKind::Failed,
                };
                let command = hold.next_step(task.id);
                (kind, hold.reason, command)
            }
            State::Open if task.failures > 0 => match trail.attempts(task.id)?.last() {
                Some(last) if last.outcome.is_failure() => {
                    let reason = last.reason.clone().unwrap_or_default();
                    (NeedKind::Failing, reason, format!("git ralph run {}", task.feature))
                }
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        let attempt = matches!(kind, NeedKind::Failed | NeedKind::Failing).then_some(task.attempts);
        Ok(Some(Self {
            kind,
            task: task.id,
            title: task.title,
            feature: task.feature,
            reason,
            command,
            attempt,
        }))
    }
}

/// The tasks that these attempts closed, oldest first, and apart from them those that were reverted since.
fn closed_tasks(trail: &Trail, attempts: &[Rc<Attempt>]) -> Result<(Vec<ClosedTask>, Vec<RevertedTask>)> {
    let (view, mut closing, mut seen) = (trail.view, Vec::new(), BTreeSet::new());
    for attempt in attempts.iter().filter(|it| matches!(it.outcome, Outcome::Proven | Outcome::Forced)) {
        if seen.insert(attempt.id.task) && view.task(attempt.id.task)?.status() == Status::Done {
            closing.push(attempt);
        }
    }
    let reverts = closing.last().map(|first| Reverts::since(view, first.started)).transpose()?;
    let (mut landed, mut reverted, mut features) = (Vec::new(), Vec::new(), BTreeMap::new());
    for attempt in closing.into_iter().rev() {
        let last = LoggedAttempt::of(trail, attempt)?;
        if let Some(reverted_by) = reverts.as_ref().and_then(|reverts| reverts.of(attempt)) {
            reverted.push(RevertedTask { task: last.task, title: last.title, reverted_by });
            continue;
        }
        let unmerged = match features.entry(&attempt.feature) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(Unmerged::of(view, &attempt.feature)?),
        };
        let merged = attempt.commit.map(|_| unmerged.is_merged(view, attempt)).transpose()?;
        let spent = trail.attempts(attempt.id.task)?.iter().map(Rc::as_ref).collect();
        landed.push(ClosedTask { last, spent, merged });
    }
    Ok((landed, reverted))
}

/// When a report's period begins, and its attempts, newest first. A feature whose branch has unmerged work is
/// reported from where that work began, since a name is used again after a merge.
pub fn attempts_reported(
    trail: &Trail,
    feature: Option<&FeatureName>,
    since: Option<Time>,
) -> Result<(Option<Time>, Vec<Rc<Attempt>>)> {
    let since = match (feature, since) {
        (Some(feature), None) => start_of_unmerged(trail, feature)?,
        _ => since,
    };
    Ok((since, select(trail, feature, since)?))
}

/// Newest first.
fn select(trail: &Trail, feature: Option<&FeatureName>, since: Option<Time>) -> Result<Vec<Rc<Attempt>>> {
    let mut attempts = Vec::new();
    for attempt in trail.timeline(u64::MAX) {
        let attempt = attempt?;
        if since.is_some_and(|since| attempt.ended < since) {
            break;
        }
        attempts.extend(feature.is_none_or(|name| *name == attempt.feature).then_some(attempt));
    }
    Ok(attempts)
}

/// Just after the last landing that is not among the commits on top of the feature's base.
fn start_of_unmerged(trail: &Trail, name: &FeatureName) -> Result<Option<Time>> {
    let (repo, feature) = (trail.repo(), trail.view.feature(name)?);
    let range = feature.base.map(|base| base.commit).zip(feature.landed);
    let Some((base, tip)) = range.filter(|&(base, tip)| repo.has(base) && repo.has(tip)) else {
        return Ok(None);
    };
    let mut ends = Vec::new();
    for commit in History::of(repo, &Selection::between(base, tip))? {
        let ties = trail.trace(commit?, SquashSearch::Nowhere)?.ties;
        ends.extend(ties.iter().filter_map(|tie| Some(tie.attempt()?.ended)));
    }
    let Some(first) = ends.into_iter().min() else { return Ok(None) };
    for attempt in trail.timeline(super::index::millis(first)) {
        let attempt = attempt?;
        let changed = attempt.commit.is_some_and(|commit| commit != attempt.start);
        if attempt.feature == *name && attempt.ended < first && attempt.outcome == Outcome::Proven && changed
        {
            return Ok(Some(attempt.ended + std::time::Duration::from_millis(1)));
        }
    }
    Ok(None)
}
