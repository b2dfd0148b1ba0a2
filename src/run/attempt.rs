//! One attempt, from the claim on its task to the record of how it ended.

use std::{fs, path::PathBuf};

use anyhow::Result;

use super::{
    Event, Held,
    course::{Course, Finished, Part, brief},
    lane::Lane,
    lease::Lease,
    watch::Tampered,
};
use crate::{
    agent::AgentResult,
    error::Hint,
    files,
    files::remove_all,
    gate::Objection,
    graph::{Claim, Hold, HoldKind, State, Task},
    process::Cancelled,
    store::{
        PROMPT_FILE,
        record::{self, Outcome, Usage},
    },
    workflow::Role,
    workspace::Unsaved,
};

/// The agent's result. It is in an attempt's log only if the agent finished.
pub(super) const REPORT_FILE: &str = "report.json";
/// The record so far, for recovery. The leading dot keeps it out of the log.
pub(super) const DRAFT_FILE: &str = ".attempt.json";

pub(super) struct Attempt<'a> {
    pub lane: &'a Lane,
    /// As it was when claimed, so that nothing an agent does to the state can ease its terms.
    pub task: Task,
    pub role: &'a Role,
    pub course: Course,
    pub record: record::Attempt,
    pub report: AgentResult,
    /// Holds the prompt, the transcript and the gates' output.
    pub dir: PathBuf,
    pub claim: Claim,
    pub lease: Option<&'a Lease>,
}

/// What the scheduler needs to know of a finished attempt.
#[derive(Debug)]
pub(super) struct Ended {
    pub outcome: Outcome,
    pub usage: Usage,
    pub held: Option<HoldKind>,
    /// The error that ended it, and must end the run too.
    pub fatal: Option<anyhow::Error>,
}

impl<'a> Attempt<'a> {
    /// An attempt that has not begun: nothing is written yet.
    pub fn new(lane: &'a Lane, task: Task, course: Course, worktree: String) -> Result<Self> {
        let record = record::Attempt::blank(&task, course.role.clone(), course.start)?;
        let (id, now, clone) = (record.id, record.started, lane.store().clone_id()?);
        Ok(Self {
            role: lane.catalog.role(&course.role)?,
            dir: lane.task_dir(task.id).join(id.number.to_string()),
            claim: Claim { by_person: false, clone, worktree, start: course.start, since: now },
            report: AgentResult::default(),
            lease: None,
            lane,
            task,
            course,
            record,
        })
    }

    /// Claim the task. Returns false if someone changed it since it was picked.
    pub fn begin(&mut self, slot: usize, template: Option<&str>) -> Result<bool> {
        let id = self.record.id;
        remove_all(&self.dir)?;
        fs::create_dir_all(&self.dir)?;
        self.save_draft()?;
        let is_ours = self.lane.store().transact(&format!("Start {id}"), |txn| {
            if txn.task(id.task)? != self.task {
                return Ok(false);
            }
            template.map(|template| txn.put_prompt(template)).transpose()?;
            txn.update(id.task, |task| {
                task.state = State::Running { claim: self.claim.clone() };
                task.attempts = id.number;
            })?;
            Ok(true)
        })?;
        if is_ours {
            let (title, role) = (self.task.title.clone(), self.record.role.clone());
            self.lane.emit(Event::TaskStart { task: id.task, title, attempt: id.number, role, slot });
        }
        Ok(is_ours)
    }

    /// Take over work that needs only judging. Returns false if an agent is needed.
    pub fn adopt_finished_work(&mut self) -> bool {
        if matches!(self.course.part, Part::Checks) {
            self.record.snapshot = Some(self.course.start);
            return true;
        }
        let (Some((report, _)), Some(previous)) = (&self.course.finished, &self.course.previous) else {
            return false;
        };
        self.report = report.clone();
        let record::Attempt { id, started, ended, usage, outcome, .. } = self.record;
        let fresh = record::Attempt { id, started, ended, usage, outcome, reason: None, ..previous.clone() };
        self.record = record::Attempt { commit: None, proof: None, evidence: None, ..fresh };
        true
    }

    /// Keep the result, after which a crash costs no second call to the agent.
    pub fn mark_finished(&mut self) -> Result<()> {
        if let Some((_, Some(prompt))) = &self.course.finished {
            fs::write(self.dir.join(PROMPT_FILE), prompt)?;
        }
        self.save_draft()?;
        let finished = Finished { brief: brief(&self.task), report: self.report.clone() };
        Ok(fs::write(self.dir.join(REPORT_FILE), serde_json::to_vec(&finished)?)?)
    }

    pub fn save_draft(&self) -> Result<()> {
        files::replace(&self.dir.join(DRAFT_FILE), &serde_json::to_vec(&self.record)?)
    }

    /// Record whatever kept the attempt from landing. An [`Objection`] or a cancel ends only the
    /// attempt; any other error ends the run too.
    pub fn conclude(mut self, result: Result<Ended>) -> Result<Ended> {
        let error = match result.map_err(anyhow::Error::downcast::<Objection>) {
            Ok(ended) => return Ok(ended),
            Err(Ok(objection)) => return self.fail(objection),
            // It may be on the branch already, which is for recovery to find out.
            Err(Err(error)) if self.record.outcome == Outcome::Proven => return Err(error),
            // While the task is claimed nothing touches its worktree, and recovery tries again.
            Err(Err(error))
                if error.is::<Unsaved>() && !self.claim.by_person && self.record.snapshot.is_none() =>
            {
                return Err(error).hint("mend this, and `git ralph run` takes the work up");
            }
            Err(Err(error)) => error,
        };
        if error.is::<Tampered>() {
            remove_all(&self.dir.join(REPORT_FILE))?;
        }
        if error.is::<Cancelled>() {
            return self.fail(Objection::new(Outcome::Interrupted, "the attempt was cancelled", ""));
        }
        // If this fails too, the next run recovers the attempt, and the first error is the cause.
        let ended = self.fail(Objection::new(Outcome::Interrupted, format!("{error:#}"), ""));
        match ended {
            Ok(ended) => Ok(Ended { fatal: Some(error), ..ended }),
            Err(_) => Err(error),
        }
    }
}

impl Lane {
    /// Hold a task that is not running, unless a person has changed it since it was picked.
    pub fn hold(&self, task: &Task, hold: Hold) -> Result<()> {
        let state = State::Held { hold: hold.clone() };
        let held = self.store().transact(&format!("Hold {}", task.id), |txn| {
            (txn.task(task.id)? == *task).then(|| txn.update(task.id, |task| task.state = state)).transpose()
        })?;
        if held.is_some() {
            self.announce_hold(task, hold);
        }
        Ok(())
    }

    pub fn announce_hold(&self, task: &Task, mut hold: Hold) {
        hold.reason = crate::store::redact(&hold.reason).into_owned();
        self.emit(Event::Hold(Held { task: task.id, title: task.title.clone(), hold }));
    }
}
