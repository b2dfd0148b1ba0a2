//! Ending the attempts of a run that died, so that the same command carries on.

use std::fs;

use anyhow::Result;

use super::{
    claim::{Claimed, Planned},
    ending::{AttemptSummary, end},
    inbox::deliver,
    journal::{FinishedWork, Journal, Phase, RESULT_FILE},
    landing::Landed,
    plan::{WorkPlan, brief},
    stop::Stop,
};
use crate::{
    agent::AgentResult,
    graph::{Claim, State, Status, Task},
    run::{feature::FeatureSession, remote::Lease},
    store::record::{Attempt, Outcome, Usage},
    workspace::Workspace,
};

/// End whatever a dead run of this clone left running. The caller must hold the feature's lock.
pub fn recover_own(session: &FeatureSession) -> Result<Vec<AttemptSummary>> {
    let (view, clone, mut ended) = (session.store().read()?, session.store().clone_id()?, Vec::new());
    for node in
        view.graph()?.nodes().filter(|it| it.feature == *session.name() && it.status == Status::Running)
    {
        let task = view.task(node.id)?;
        if let State::Running { claim } = task.state.clone()
            && claim.clone == clone
            && !claim.by_person
        {
            ended.push(recover(session, task, claim, None)?);
        }
    }
    Ok(ended)
}

/// The caller must hold the feature's lock and, for another machine's claim, the task's lease.
pub fn recover(
    session: &FeatureSession,
    task: Task,
    claim: Claim,
    lease: Option<&Lease>,
) -> Result<AttemptSummary> {
    let plan = WorkPlan::next(&session.store().read()?, session.settings(), &task, session.branch.tip()?)?;
    let before_claim = Task { attempts: task.attempts.saturating_sub(1), ..task };
    let planned = Planned { by_person: claim.by_person, ..Planned::new(session, before_claim, plan, lease)? };
    let mut attempt = Claimed { journal: journal_of(&planned, &claim)?, planned, claim };
    match attempt.journal.phase {
        Phase::Claimed if attempt.journal.record.snapshot.is_none() => save_worktree(&mut attempt)?,
        Phase::Saved => read_inbox(&mut attempt)?,
        Phase::Claimed | Phase::Finished(_) => {}
        Phase::Proven(_) if attempt.journal.record.outcome == Outcome::Withdrawn || has_landed(&attempt)? => {
            return end(attempt, Ok(Landed));
        }
        Phase::Proven(_) => attempt.journal.unprove(),
    }
    end(attempt, Err(Stop::Interrupted("the run died during this attempt".into())))
}

/// The state has the record from the proof on, where any machine can read it. Before that only the
/// journal's file has it.
fn journal_of(attempt: &Planned, claim: &Claim) -> Result<Journal> {
    let (store, blank) = (attempt.session.store(), attempt.blank_record()?);
    let (task, number) = (blank.id.task, blank.id.number);
    let is_this = |record: &Attempt| record.id.number == number && record.started >= claim.since;
    let dir = attempt.session.attempt_dir(task, number);
    fs::create_dir_all(&dir)?;
    let local = Journal::read(&dir).filter(|journal| is_this(&journal.record));
    let Some(record) = store.read()?.attempts(task)?.into_iter().rfind(is_this) else {
        let record = Attempt { start: claim.start, started: claim.since, usage: Usage::UNKNOWN, ..blank };
        return Ok(local.unwrap_or(Journal::new(record, Phase::Claimed, dir)));
    };

    // The run may have died before it saved the log, or its files may have been deleted since.
    if let Some(local) = local.as_ref().filter(|local| local.finished().is_some()) {
        local.save_log(store)?;
    }
    let files = store.log_files(record.id)?;
    files.iter().try_for_each(|(name, text)| fs::write(dir.join(name), text))?;
    let work = files.get(RESULT_FILE).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_else(|| {
        let result = AgentResult {
            verdict: record.verdict,
            findings: record.findings.clone(),
            ..AgentResult::default()
        };
        FinishedWork { brief: brief(&attempt.task), result }
    });
    let has_called_critic = local.is_none_or(|local| local.has_called_critic);
    Ok(Journal { has_called_critic, ..Journal::new(record, Phase::Proven(work), dir) })
}

fn save_worktree(attempt: &mut Claimed) -> Result<()> {
    let Some(mut workspace) = worktree_of(attempt)? else { return Ok(()) };
    attempt.journal.record.snapshot = Some(workspace.snapshot(attempt.claim.start)?.0);
    attempt.journal.enter(Phase::Saved)?;
    deliver(attempt, &workspace, &AgentResult::default()).map(drop)
}

fn read_inbox(attempt: &mut Claimed) -> Result<()> {
    let Some(workspace) = worktree_of(attempt)? else { return Ok(()) };
    deliver(attempt, &workspace, &AgentResult::default()).map(drop)
}

fn worktree_of(
    Claimed { planned: Planned { session, .. }, claim, .. }: &Claimed,
) -> Result<Option<Workspace>> {
    if claim.clone != session.store().clone_id()? {
        return Ok(None);
    }
    Workspace::find(&session.root, &claim.worktree, 0, session.branch.tip()?)
}

/// Whether the proven commit is on the branch, or can be put there as it is.
fn has_landed(attempt: &Claimed) -> Result<bool> {
    let (session, record) = (attempt.session, &attempt.journal.record);
    let (repo, tip) = (session.repo(), session.branch.tip()?);
    let Some(commit) = record.commit.filter(|&commit| repo.has(commit)) else { return Ok(false) };
    let is_next = session.remote.is_none() && record.start == tip && repo.parent_of(commit)? == Some(tip);
    Ok(repo.is_merged(commit, tip)?
        || is_next
            && session.branch.advance(
                Some(tip),
                commit,
                record.open_concerns(&attempt.task).next().is_some(),
            )?)
}
