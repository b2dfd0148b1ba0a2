//! Making sure that a workflow's reviews have seen all the code on its branch.
//!
//! A task may be added beside the steps at any time. A judge of the code lets such tasks go first, and
//! judges again if one lands all the same.

use anyhow::Result;

use super::outside::OutsideEvidence;
use crate::{
    graph::{Closed, ClosedBy, FeatureName, HoldKind, State, Task, Transition},
    hash::Oid,
    store::{Txn, View},
    workflow::{Catalog, Stage, role::PromptInput, step_tasks},
};

impl Catalog {
    /// Whether a task should not start yet, given the others of its feature that are ready or under way.
    pub fn gives_way(&self, task: &Task, others: impl Iterator<Item = Result<Task>>) -> Result<bool> {
        if self.judges_code(task) {
            for other in others {
                if self.is_beside_steps(&other?) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Whether a step of the feature's workflow will read this task's change, so that no critic need.
    /// `open_steps` are the feature's steps that have not ended.
    pub fn will_review(&self, view: &View, task: &Task, open_steps: &[Task]) -> Result<bool> {
        let reads_diff = |other: &Task| {
            self.judges_code(other) && self.role(&other.role).is_ok_and(|role| role.sees(PromptInput::Diff))
        };
        // A review that has passed is made again only for a task beside its steps.
        let passed = if self.is_beside_steps(task) { view.feature(&task.feature)?.judges } else { [].into() };
        let passed = passed.into_iter().map(|id| view.task(id)).collect::<Result<Vec<_>>>()?;
        Ok(open_steps.iter().filter(|step| !step.state.has_landed()).chain(&passed).any(reads_diff))
    }

    /// Whether this step reviews the feature's code. The review of a phase does not count, since it
    /// covers only the work before it.
    fn judges_code(&self, task: &Task) -> bool {
        step_tasks::is_step(task)
            && self.role(&task.role).is_ok_and(|role| {
                role.judges()
                    && role.writes_nothing()
                    && (role.sees(PromptInput::Diff) || role.sees(PromptInput::EndToEnd))
            })
    }

    pub fn judges_end_to_end(&self, task: &Task) -> bool {
        self.role(&task.role).is_ok_and(|role| role.judges() && role.sees(PromptInput::EndToEnd))
    }

    fn is_beside_steps(&self, task: &Task) -> bool {
        task.step.is_none() && !self.role(&task.role).is_ok_and(|role| role.writes_nothing())
    }
}

/// Call this when a task is done. A code review is recorded, and new code reopens the reviews that have
/// not seen it.
pub(super) fn track_reviews(txn: &mut Txn, stage: &Stage) -> Result<()> {
    let mut feature = txn.feature(&stage.task.feature)?;
    if stage.catalog.is_beside_steps(stage.task) {
        return reopen_reviews(txn, &stage.task.feature);
    } else if has_missed_failures(txn, stage)? {
        return txn.update(stage.task.id, |judge| reopen(judge, 0)).map(drop);
    } else if !stage.catalog.judges_code(stage.task) {
        return Ok(());
    } else if has_missed_code(txn, stage, feature.landed.unwrap_or(stage.tip))? {
        return txn.update(stage.task.id, |judge| reopen(judge, 0)).map(drop);
    }
    feature.judges.insert(stage.task.id);
    txn.put_feature(&feature)
}

/// The feature's code has changed, so the reviews that passed it must be made again.
pub fn reopen_reviews(txn: &mut Txn, feature: &FeatureName) -> Result<()> {
    let mut feature = txn.feature(feature)?;
    for judge in std::mem::take(&mut feature.judges) {
        txn.update(judge, |judge| {
            if has_passed(judge) {
                reopen(judge, 0);
            }
        })?;
    }
    txn.put_feature(&feature)
}

/// A review that a person has overruled does not count, and so is never reopened.
fn has_passed(judge: &Task) -> bool {
    judge.state.is_pending() || matches!(judge.state, State::Done(Closed { closed_by: ClosedBy::Proof, .. }))
}

/// What new results from outside do to a judge of end-to-end evidence.
#[derive(Clone, Copy, PartialEq)]
pub enum ResultsEffect {
    /// They were made on other code than the feature has now.
    Stale,
    /// It was waiting for them, or had passed code that they fail.
    Reopened,
    Unchanged,
}

/// Call this for each such judge, once results that were made on `commit` are stored.
pub fn heed_results(txn: &mut Txn, stage: &Stage, commit: Oid) -> Result<ResultsEffect> {
    if !stage.has_same_code(commit, stage.tip)? {
        return Ok(ResultsEffect::Stale);
    }
    let judge = stage.task;
    if matches!(&judge.state, State::Held { hold } if hold.kind == HoldKind::BlockedEnv) {
        txn.reopen(judge.id)?;
    } else if has_passed(judge) && fails_outside(txn, stage)? {
        txn.update(judge.id, |judge| reopen(judge, 0))?;
    } else {
        return Ok(ResultsEffect::Unchanged);
    }
    Ok(ResultsEffect::Reopened)
}

/// Whether a judge has passed code that results from outside fail, as when they came in while it worked.
fn has_missed_failures(txn: &Txn, stage: &Stage) -> Result<bool> {
    Ok(stage.catalog.judges_end_to_end(stage.task)
        && txn.attempts(stage.task.id)?.pop().is_some_and(|attempt| !attempt.is_by_person())
        && fails_outside(txn, stage)?)
}

fn fails_outside(txn: &Txn, stage: &Stage) -> Result<bool> {
    Ok(OutsideEvidence::current(stage, txn)?.is_some_and(|evidence| evidence.has_failures()))
}

pub(super) fn reopen(task: &mut Task, round: u32) {
    task.apply(Transition::Reopen);
    task.step.iter_mut().for_each(|step| step.round = round);
}

/// Whether more than documents has landed since the judge began.
fn has_missed_code(txn: &Txn, stage: &Stage, landed: Oid) -> Result<bool> {
    let Some(attempt) = txn.attempts(stage.task.id)?.pop() else { return Ok(false) };
    let [seen, landed] = [attempt.start, landed].map(|it| if stage.repo.has(it) { it } else { stage.tip });
    Ok(!stage.code_changes(seen, landed)?.is_empty())
}
