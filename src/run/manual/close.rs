//! Closing a task that a person did, through the same stages as an agent's work.

use anyhow::Result;

use super::{
    head::work_at_head,
    open::open,
    take::{by_hand, require_free, require_unblocked, taken, worktree_name},
};
use crate::{
    agent::AgentResult,
    clock::Time,
    error::{Exit, Problem},
    gate,
    graph::{Closed, ClosedBy, State, Task, Transition},
    hash::Oid,
    run::{
        attempt::{self, AttemptSummary, Candidate, Part, Planned, Snapshot, Stop},
        context::{RunOptions, Runner},
        feature::{OpenedFor, require_proof},
    },
    store::record::{self, Outcome},
};

#[derive(Debug, serde::Serialize)]
pub struct Closing {
    pub outcome: Outcome,
    pub reason: Option<String>,
    /// What the gate had to say.
    pub detail: Option<String>,
    pub commit: Option<Oid>,
}

impl Closing {
    fn of(
        runner: &Runner,
        task: &Task,
        AttemptSummary { outcome, fatal, .. }: AttemptSummary,
    ) -> Result<Self> {
        fatal.map_or(Ok(()), Err)?;
        let record = runner.store.read()?.attempts(task.id)?.pop();
        let detail = record.as_ref().map(|it| runner.store.feedback(it)).transpose()?.flatten();
        let (reason, commit) = record.map(|it| (it.reason, it.commit)).unwrap_or_default();
        Ok(Self { outcome, reason, detail, commit })
    }

    pub fn exit(&self) -> Exit {
        match self.outcome {
            Outcome::Proven | Outcome::Forced => Exit::Done,
            Outcome::NeedsApproval | Outcome::BlockedEnv => Exit::Waiting,
            _ => Exit::NotProven,
        }
    }
}

/// Gate the work in the task's worktree, or else the commits at HEAD, and close the task if it passes.
pub fn close(runner: &Runner, task: &Task, dry_run: bool) -> Result<Closing> {
    require_free(runner, task)?;
    let session = open(
        runner,
        &task.feature,
        &RunOptions::default(),
        if dry_run { OpenedFor::DryRun } else { OpenedFor::Command },
    )?;
    require_unblocked(runner, task)?;
    let (repo, tip, view) = (&runner.repo, session.branch.tip()?, runner.store.read()?);
    if let Some(command) = view.untrusted(task)?.first() {
        let foreign =
            Problem::new(format!("the command '{command}' came from another clone")).exit(Exit::Waiting);
        return Err(foreign.hint(format!("see and allow it with `git ralph approve {}`", task.id)).into());
    }
    // An earlier `close` may have died between the branch and the status.
    if let (State::Running { claim }, Some(last), false) =
        (&task.state, view.attempts(task.id)?.pop(), dry_run)
        && last.started >= claim.since
        && last.commit.map_or(Ok(false), |commit| repo.is_ancestor(commit, tip))?
    {
        return Closing::of(runner, task, attempt::recover(&session, task.clone(), claim.clone(), None)?);
    }
    let mut workspace = taken(&session, task)?;
    let (start, work) = match &mut workspace {
        Some((workspace, start)) => match workspace.snapshot(*start)? {
            (work, None) => (*start, work),
            (_, Some(complaint)) => {
                let left_out = Problem::new(format!("{}: {}", complaint.reason, complaint.detail.trim()));
                return Err(left_out.hint("fix, move or ignore them, then close it again").into());
            }
        },
        None => work_at_head(repo, task, tip)?,
    };
    let mut planned = by_hand(&session, task, start)?;
    require_proof(repo, &session.root.stack(work)?.gates, task, planned.role, work)?;
    let is_unchanged = repo.tree_of(start)? == repo.tree_of(work)?;
    if is_unchanged && !task.checks.is_empty() && view.subtasks_are_done(task.id)? {
        planned.plan.part = Part::Checks;
    }
    let as_it_is = Candidate::existing(start, if is_unchanged { start } else { work });
    if dry_run {
        return try_out(&planned, &as_it_is);
    }

    let record = record::Attempt {
        agent: record::Attempt::PERSON.into(),
        snapshot: Some(work),
        ..planned.blank_record()?
    };
    let Some(mut claimed) = planned.claim(record, worktree_name(task), 0, None)? else {
        return Err(Problem::new(format!("task '{}' changed just now", task.id)).hint("try again").into());
    };
    // Commits that the feature has already are proven where they stand.
    let is_in_place = workspace.is_none() && repo.is_ancestor(work, tip)?;
    let landed =
        Snapshot::of(&mut claimed, work, AgentResult::default()).map_err(Stop::from).and_then(|snapshot| {
            if is_in_place {
                return attempt::land_in_place(&mut claimed, &as_it_is);
            }
            let candidate = attempt::make_candidate(&mut claimed, snapshot)?;
            attempt::land(&mut claimed, candidate, None)
        });
    let closing = Closing::of(runner, task, attempt::end(claimed, landed)?)?;
    // Last, since this command may have been started in it.
    if let (Outcome::Proven, Some((mut workspace, _))) = (closing.outcome, workspace) {
        let (now, left_out) = workspace.snapshot(start)?;
        if left_out.is_none() && repo.tree_of(now)? == repo.tree_of(work)? {
            workspace.remove()?;
        } else {
            let path = workspace.worktree.path().display();
            runner.events.notice(format!("'{path}' changed while the gates ran, so it is kept"));
        }
    }
    Ok(closing)
}

/// Judge commits as they are, without recording anything.
fn try_out(planned: &Planned, candidate: &Candidate) -> Result<Closing> {
    let session = planned.session;
    let terms = candidate.terms(planned, &session.line_end()?.pins, &session.log_dir()?)?;
    let (outcome, said) = match gate::prove(&session.gates, candidate.commit, &terms)? {
        Err(failure) => (failure.outcome, Some((failure.reason, failure.feedback))),
        Ok(passed) => match passed.concerns.into_iter().next() {
            Some(raised) => (Outcome::NeedsApproval, Some((raised.concern.reason, raised.detail))),
            None => (Outcome::Proven, None),
        },
    };
    let (reason, detail) = said.unzip();
    Ok(Closing { outcome, reason, detail, commit: None })
}

/// Close a task with no proof, which its record says for ever.
pub fn force(runner: &Runner, task: &Task, reason: &str) -> Result<Closing> {
    let (head, now) = (runner.repo.head()?, Time::now());
    runner.store.transact(&format!("Force {} closed", task.id), |txn| {
        let task = txn.task(task.id)?;
        require_free(runner, &task)?;
        let mut record = record::Attempt::blank(&task, task.role.clone(), head)?;
        (record.agent, record.outcome, record.reason) =
            (record::Attempt::PERSON.into(), Outcome::Forced, Some(reason.into()));
        txn.put(&record)?;
        let closed = Closed {
            closed_by: ClosedBy::Force,
            closed: now,
            commit: None,
            evidence: None,
            reason: record.reason,
        };
        txn.update(task.id, |task| task.attempts = record.id.number)?;
        txn.transition(task.id, Transition::Close(closed))
    })?;
    Ok(Closing { outcome: Outcome::Forced, reason: Some(reason.into()), detail: None, commit: None })
}
