//! Recording how an attempt ended, and what becomes of its task.

use anyhow::Result;

use super::{
    Ending, Event,
    attempt::{Attempt, Ended},
    course::pending_criteria,
    pinned::Pinned,
};
use crate::{
    clock::Time,
    files::remove_all,
    gate::Objection,
    graph::{Closed, ClosedBy, Hold, HoldKind, State, Task},
    hash::Oid,
    store::{
        Txn,
        record::{Outcome, Proof},
        redact,
    },
    workflow::stage,
};

impl Attempt<'_> {
    /// The commit is on the branch: end the task. Doing this twice does no harm.
    pub fn close(&mut self) -> Result<Ended> {
        let (lane, record) = (self.lane, &self.record);
        self.write_notes()?;
        let advanced = lane.store().transact(&format!("Close {}", self.task.id), |txn| {
            self.move_feature(txn)?;
            let has_sequel =
                !pending_criteria(lane.settings(), &self.task, &txn.attempts(self.task.id)?).is_empty();
            let closed = Closed {
                closed_by: ClosedBy::Proof,
                closed: Time::now(),
                commit: record.commit,
                evidence: record.evidence,
                reason: None,
            };
            let state = if has_sequel && !self.claim.by_person { State::Open } else { State::Done(closed) };
            let task = txn.update(self.task.id, |task| (task.state, task.failures) = (state, 0))?;
            let view = lane.store().read()?;
            let stage = lane.stage(&view, &task, record.commit.unwrap_or(record.start));
            let report = Some(&self.report).filter(|_| !self.claim.by_person);
            task.status().has_ended().then(|| stage::advance(txn, &stage, report)).transpose()
        })?;
        remove_all(&lane.task_dir(self.task.id))?;
        advanced.iter().flat_map(|it| &it.refused).for_each(|why| lane.runner.events.notice(why));
        Ok(self.announce(advanced.and_then(|advanced| advanced.hold)))
    }

    /// Keep failing tests for their green partner. `commit` is absent if a hook would not have them.
    pub fn keep_red(&mut self, commit: Option<Oid>, proof: &Proof) -> Result<Ended> {
        self.record.outcome = Outcome::Red;
        self.record.snapshot = commit.or(self.record.snapshot);
        (self.record.commit, self.record.proof) = (commit, Some(proof.key()));
        (self.record.reason, self.record.feedback) = (None, None);
        self.store_ending(Some(proof), |task| (task.state, task.failures) = (State::Open, 0))
    }

    pub fn fail(&mut self, objection: Objection) -> Result<Ended> {
        let Objection { mut outcome, reason, feedback, approval } = objection;
        // With no snapshot of its own, what it started from is still the best there is.
        if let (None, Some((start, work))) = (self.record.snapshot, self.course.inherited()) {
            (self.record.start, self.record.snapshot) = (start, Some(work));
        }
        let previous = self.course.previous.as_ref();
        let allowed = self.lane.settings().max_attempts;
        let is_last = self.task.failures + 1 >= allowed;
        // An agent is told once. If it insists, or has no chance left to, a person decides.
        let insists = previous.is_some_and(|previous| previous.approval.is_some());
        if approval.is_some() && (insists || is_last || self.claim.by_person) {
            outcome = Outcome::NeedsApproval;
        }
        // Some endings say nothing of the work, so what was said of it before still holds.
        (self.record.feedback, self.record.approval) = match outcome {
            Outcome::Interrupted | Outcome::Unavailable => {
                previous.map(|previous| (previous.feedback.clone(), previous.approval)).unwrap_or_default()
            }
            _ => (Some(feedback), approval),
        };
        self.record.outcome = outcome;
        self.record.reason = Some(reason.clone());

        let kind = match outcome {
            Outcome::NeedsApproval => Some(HoldKind::Approval),
            Outcome::Asked => Some(HoldKind::Question),
            Outcome::Blocked => Some(HoldKind::Blocked),
            Outcome::BlockedEnv => Some(HoldKind::BlockedEnv),
            _ => (outcome.is_failure() && is_last && !self.claim.by_person).then_some(HoldKind::Attempts),
        };
        let state = match kind {
            Some(HoldKind::Attempts) => {
                let reason = format!("no attempts are left; the last one ended: {reason}");
                State::Held { hold: Hold { kind: HoldKind::Attempts, reason, digest: None } }
            }
            Some(kind) => State::Held { hold: Hold { kind, reason, digest: approval } },
            None if self.claim.by_person => self.task.state.clone(),
            None => State::Open,
        };
        let failed = u32::from(outcome.is_failure() && !self.claim.by_person);
        self.store_ending(None, |task| (task.state, task.failures) = (state, task.failures + failed))
    }

    /// The task is changed only if it is still ours: a person may have dropped it meanwhile.
    fn store_ending(&mut self, proof: Option<&Proof>, change: impl FnOnce(&mut Task)) -> Result<Ended> {
        let store = self.lane.store();
        self.record.ended = Time::now();
        store.save_log(self.record.id, self.record.snapshot, &self.dir)?;
        let task = store.transact(&format!("End {}: {}", self.record.id, self.record.outcome), |txn| {
            txn.put(&self.record)?;
            proof.map(|proof| txn.put(proof)).transpose()?;
            let is_ours = self.has_claim(&txn.task(self.task.id)?.state);
            is_ours.then(|| txn.update(self.task.id, change)).transpose()
        })?;
        Ok(self.announce(match task.map(|task| task.state) {
            Some(State::Held { hold }) => Some(hold),
            _ => None,
        }))
    }

    fn announce(&self, hold: Option<Hold>) -> Ended {
        let record = &self.record;
        self.lane.emit(Event::TaskEnd(Ending {
            task: self.task.id,
            title: self.task.title.clone(),
            attempt: record.id.number,
            outcome: record.outcome,
            reason: record.reason.as_deref().map(|reason| redact(reason).into_owned()),
            commit: record.commit,
            evidence: record.evidence,
            usage: record.usage,
            seconds: record.ended.since(record.started).as_secs_f64(),
        }));
        let held = hold.as_ref().map(|hold| hold.kind);
        hold.into_iter().for_each(|hold| self.lane.announce_hold(&self.task, hold));
        Ended { outcome: record.outcome, usage: record.usage, held, fatal: None }
    }

    /// Attempts close in any order, so the feature follows the branch and not this one.
    fn move_feature(&self, txn: &mut Txn) -> Result<()> {
        let mut feature = txn.feature(self.lane.name())?;
        let Some(commit) = self.record.commit else { return Ok(()) };
        if feature.landed.map_or(Ok(false), |landed| self.lane.repo().is_ancestor(commit, landed))? {
            return Ok(());
        }
        feature.landed = Some(commit);
        feature.pins =
            txn.record::<Pinned>(&commit.to_string())?.map(|pinned| pinned.pins).unwrap_or_default();
        txn.put_feature(&feature)
    }

    /// A note for the commit, and for its red partner. A commit that has one keeps it.
    fn write_notes(&self) -> Result<()> {
        let (repo, view) = (self.lane.repo(), self.lane.store().read()?);
        let attempts = view.attempts(self.task.id)?;
        let red = attempts.iter().rfind(|attempt| attempt.outcome == Outcome::Red);
        let mut notes = Vec::new();
        for attempt in red.into_iter().chain([&self.record]) {
            if let (Some(commit), Some(key)) = (attempt.commit, attempt.proof)
                && repo.read_note(commit)?.is_none()
                && commit != self.lane.base
            {
                notes.extend(view.proof(key)?.map(|proof| (commit, proof.note())));
            }
        }
        if notes.is_empty() { Ok(()) } else { repo.write_notes(&notes) }
    }
}
