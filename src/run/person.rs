//! The same gates, for work that a person does.

use std::path::PathBuf;

use anyhow::Result;

use super::{
    Options, Runner,
    attempt::{Attempt, Ended},
    beside::open,
    candidate::Candidate,
    course::{Course, Part},
    head::work_at_head,
    lane::{Lane, Use, explain_setup},
    recover::recover,
};
use crate::{
    clock::Time,
    error::{Exit, Problem},
    gate::{self, Objection},
    git::TAKEN,
    graph::{Claim, Closed, ClosedBy, State, Task},
    hash::Oid,
    store::record::{self, Outcome},
    workspace::Workspace,
};

fn worktree_name(task: &Task) -> String {
    format!("{}{}", TAKEN, task.id)
}

/// Claim a task, and return a worktree to do it in. Taking it again returns the same one, untouched.
pub fn take(runner: &Runner, task: &Task) -> Result<PathBuf> {
    require_free(runner, task)?;
    let lane = open(runner, &task.feature, &Options::default(), Use::Command)?;
    require_unblocked(runner, task)?;
    let (name, tip) = (worktree_name(task), lane.branch.tip()?);
    let (workspace, start) = match taken(&lane, task)? {
        Some(found) => found,
        None => {
            let mut workspace = Workspace::open(&lane.site, &name, 0, tip)?;
            let mut attempt = by_hand(&lane, task, tip)?;
            if let Err(error) = attempt.lay_out(&mut workspace) {
                workspace.remove()?;
                return Err(explain_setup(error));
            }
            workspace.remember_start(tip)?;
            (workspace, tip)
        }
    };
    let claim =
        Claim { by_person: true, clone: runner.store.clone_id()?, worktree: name, start, since: Time::now() };
    runner.store.transact(&format!("Take {}", task.id), |txn| {
        require_free(runner, &txn.task(task.id)?)?;
        txn.update(task.id, |task| task.state = State::Running { claim })
    })?;
    Ok(workspace.worktree.path().into())
}

/// The worktree that was taken for a task, and the commit that it started from.
fn taken(lane: &Lane, task: &Task) -> Result<Option<(Workspace, Oid)>> {
    let found = Workspace::find(&lane.site, &worktree_name(task), 0, lane.branch.tip()?)?;
    Ok(found.and_then(|workspace| workspace.start().map(|start| (workspace, start))))
}

#[derive(Debug, serde::Serialize)]
pub struct Closing {
    pub outcome: Outcome,
    pub reason: Option<String>,
    /// What the gate had to say.
    pub detail: Option<String>,
    pub commit: Option<Oid>,
}

impl Closing {
    fn of(runner: &Runner, task: &Task, Ended { outcome, fatal, .. }: Ended) -> Result<Self> {
        fatal.map_or(Ok(()), Err)?;
        let record = runner.store.read()?.attempts(task.id)?.pop();
        let (reason, detail, commit) =
            record.map(|it| (it.reason, it.feedback, it.commit)).unwrap_or_default();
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
    let lane =
        open(runner, &task.feature, &Options::default(), if dry_run { Use::DryRun } else { Use::Command })?;
    require_unblocked(runner, task)?;
    let (repo, tip, view) = (&runner.repo, lane.branch.tip()?, runner.store.read()?);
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
        return Closing::of(runner, task, recover(&lane, task.clone(), claim.clone(), None)?);
    }
    let mut workspace = taken(&lane, task)?;
    let (start, work) = match &mut workspace {
        Some((workspace, start)) => match workspace.snapshot(*start)? {
            (work, None) => (*start, work),
            (_, Some(said)) => {
                let left_out = Problem::new(format!("some files cannot be committed: {}", said.trim()));
                return Err(left_out.hint("mend, move or ignore them, then close it again").into());
            }
        },
        None => work_at_head(repo, task, tip)?,
    };
    let mut attempt = by_hand(&lane, task, start)?;
    super::terms::require_proof(repo, &lane.site.stack(work)?.gates, task, attempt.role, work)?;
    attempt.record.snapshot = Some(work);
    let is_unchanged = repo.tree_of(start)? == repo.tree_of(work)?;
    if is_unchanged && !task.checks.is_empty() && view.subtasks_are_done(task.id)? {
        attempt.course.part = Part::Checks;
    }
    let as_it_is = Candidate { parent: start, red: None, commit: if is_unchanged { start } else { work } };
    if dry_run {
        attempt.dir = lane.log_dir()?;
        let (outcome, objection) = match attempt.try_out(as_it_is)? {
            Ok(_) => (Outcome::Proven, None),
            Err(objection) => (objection.outcome, Some(objection)),
        };
        let (reason, detail) = objection.map(|it| (it.reason, it.feedback)).unzip();
        return Ok(Closing { outcome, reason, detail, commit: None });
    }

    if !attempt.begin(0, None)? {
        return Err(Problem::new(format!("task '{}' changed just now", task.id)).hint("try again").into());
    }
    // Commits that the feature has already are proven where they stand.
    let result = if workspace.is_none() && repo.is_ancestor(work, tip)? {
        attempt.close_in_place(as_it_is)
    } else {
        let proposed = attempt.propose();
        attempt.judge(proposed)
    };
    let closing = Closing::of(runner, task, attempt.conclude(result)?)?;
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
        txn.update(task.id, |task| (task.state, task.attempts) = (State::Done(closed), record.id.number))
    })?;
    Ok(Closing { outcome: Outcome::Forced, reason: Some(reason.into()), detail: None, commit: None })
}

fn by_hand<'a>(lane: &'a Lane, task: &Task, start: Oid) -> Result<Attempt<'a>> {
    let course = Course::by_hand(&lane.store().read()?, task, start)?;
    let mut attempt = Attempt::new(lane, task.clone(), course, worktree_name(task))?;
    attempt.claim.by_person = true;
    attempt.record.agent = record::Attempt::PERSON.into();
    Ok(attempt)
}

impl Attempt<'_> {
    /// Judge commits as they are, without recording anything.
    fn try_out(&self, candidate: Candidate) -> Result<Result<super::landing::Proofs, Objection>> {
        let (judges, pins) = (self.judges(candidate)?, self.lane.footing()?.pins);
        match gate::inspect(self.lane.repo(), &self.case(candidate, &judges, &pins))? {
            Some(objection) => Ok(Err(objection)),
            None => self.verdict(candidate, &pins),
        }
    }

    fn close_in_place(&mut self, candidate: Candidate) -> Result<Ended> {
        loop {
            let proofs = self.try_out(candidate)??;
            if self.record_proof(candidate, &proofs, &self.lane.footing()?.pins)? {
                return self.close();
            }
        }
    }
}

fn require_free(runner: &Runner, task: &Task) -> Result<()> {
    let id = task.id;
    let problem = match &task.state {
        State::Done(_) | State::Dropped { .. } => {
            Problem::new(format!("task '{id}' is {} already", task.status()))
                .hint(format!("git ralph reopen {id}"))
        }
        State::Running { claim } if claim.clone != runner.store.clone_id()? => {
            Problem::new(format!("task '{id}' is being worked on in another clone"))
                .hint(format!("if it is not: git ralph reopen {id}"))
        }
        State::Running { claim } if !claim.by_person => {
            Problem::new(format!("a run is working on task '{id}'"))
                .hint("end it with `git ralph cancel`; if it has died, `git ralph run` saves its work")
                .exit(Exit::Locked)
        }
        _ => return Ok(()),
    };
    Err(problem.into())
}

fn require_unblocked(runner: &Runner, task: &Task) -> Result<()> {
    let blockers = runner.store.read()?.graph_around(task)?.blockers(task.id);
    let Some(blocker) = blockers.first() else { return Ok(()) };
    let blocked = Problem::new(format!("task '{}' is blocked: {blocker}", task.id));
    Err(blocked.hint("see what can start with `git ralph ready`").into())
}
