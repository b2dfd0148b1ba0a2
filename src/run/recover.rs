//! Ending the attempts of a run that died, so that the same command carries on.

use std::fs;

use anyhow::Result;

use super::{
    attempt::{Attempt, DRAFT_FILE, Ended, REPORT_FILE},
    call::deliver,
    course::{Course, Finished},
    lane::Lane,
    lease::Lease,
};
use crate::{
    gate::Objection,
    graph::{Claim, State, Status, Task},
    store::record::{self, Outcome, Usage},
    workspace::Workspace,
};

/// End whatever a dead run of this clone left running. The caller must hold the feature's lock.
pub(super) fn recover_own(lane: &Lane) -> Result<Vec<Ended>> {
    let (view, clone, mut ended) = (lane.store().read()?, lane.store().clone_id()?, Vec::new());
    for node in view.graph()?.nodes().filter(|it| it.feature == *lane.name() && it.status == Status::Running)
    {
        let task = view.task(node.id)?;
        if let State::Running { claim } = task.state.clone()
            && claim.clone == clone
            && !claim.by_person
        {
            ended.push(recover(lane, task, claim, None)?);
        }
    }
    Ok(ended)
}

/// The caller must hold the feature's lock and, for another machine's claim, the task's lease.
pub(super) fn recover(lane: &Lane, task: Task, claim: Claim, lease: Option<&Lease>) -> Result<Ended> {
    let (repo, view, tip) = (lane.repo(), lane.store().read()?, lane.branch.tip()?);
    let is_local = claim.clone == lane.store().clone_id()?;
    let course = Course::of(&view, lane.settings(), &task, tip)?;
    let number = task.attempts;
    let mut attempt =
        Attempt::new(lane, Task { attempts: number.saturating_sub(1), ..task }, course, String::new())?;
    attempt.claim = claim.clone();
    attempt.lease = lease;
    fs::create_dir_all(&attempt.dir)?;

    let is_this = |record: &record::Attempt| record.id.number == number && record.started >= claim.since;
    if let Some(stored) = view.attempts(attempt.task.id)?.into_iter().rfind(is_this) {
        // The run may have died before it saved the log, or its files may have been deleted since.
        if attempt.dir.join(REPORT_FILE).exists() {
            lane.store().save_log(stored.id, stored.snapshot, &attempt.dir)?;
        }
        let files = lane.store().log_files(stored.id)?;
        files.iter().try_for_each(|(name, text)| fs::write(attempt.dir.join(name), text))?;
        attempt.report = files
            .get(REPORT_FILE)
            .and_then(|json| serde_json::from_str::<Finished>(json).ok())
            .map(|finished| finished.report)
            .unwrap_or_else(|| crate::agent::AgentResult {
                verdict: stored.verdict,
                findings: stored.findings.clone(),
                ..Default::default()
            });
        attempt.record = stored;
        if let Some(commit) = attempt.record.commit.filter(|&commit| repo.has(commit)) {
            let is_next =
                lane.remote.is_none() && attempt.record.start == tip && repo.parent_of(commit)? == Some(tip);
            if repo.is_merged(commit, tip)? || is_next && lane.watch.advance(&lane.branch, tip, commit)? {
                return attempt.close();
            }
        }
        attempt.unprove();
    } else {
        let draft =
            fs::read(attempt.dir.join(DRAFT_FILE)).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let unknown = record::Attempt {
            start: claim.start,
            started: claim.since,
            usage: Usage::UNKNOWN,
            ..attempt.record
        };
        attempt.record = draft.filter(|draft| is_local && is_this(draft)).unwrap_or(unknown);
        if is_local
            && attempt.record.snapshot.is_none()
            && let Some(mut workspace) = Workspace::find(&lane.site, &claim.worktree, 0, tip)?
        {
            attempt.record.snapshot = Some(workspace.snapshot(claim.start)?.0);
            deliver(lane, &attempt.task, &workspace, [])?;
        }
    }
    attempt.fail(Objection::new(Outcome::Interrupted, "the run died during this attempt", ""))
}
