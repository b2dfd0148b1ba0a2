//! Recording how an attempt ended, and what becomes of its task.

use anyhow::Result;

use super::{
    claim::Claimed,
    journal::Phase,
    landing::Landed,
    plan::pending_criteria,
    policy::{Circumstances, Decision, decide},
    stop::Stop,
};
use crate::{
    clock::Time,
    error::Hint,
    files::remove_all,
    graph::{Closed, ClosedBy, Hold, HoldKind, State, Task, Transition},
    run::{
        event::{AttemptEnd, Event, Held},
        feature::{FeatureSession, Pinned},
    },
    store::{
        Txn,
        record::{Attempt, Outcome, Usage},
        redact,
    },
    workflow::stage,
};

/// What the scheduler needs to know of an attempt that has ended.
#[derive(Debug)]
pub struct AttemptSummary {
    pub outcome: Outcome,
    pub usage: Usage,
    pub held: Option<HoldKind>,
    /// The error that ended it, and must end the run too.
    pub fatal: Option<anyhow::Error>,
}

/// An error here leaves the task claimed, for the next run to recover.
pub fn end(mut attempt: Claimed, reached: Result<Landed, Stop>) -> Result<AttemptSummary> {
    let stop = match (reached, &attempt.journal.phase) {
        (Ok(Landed), _) => return close(&attempt),
        // The commit may be on the branch already, which is for recovery to find out.
        (Err(Stop::Error(error)), Phase::Proven(_)) => return Err(error),
        (Err(Stop::Interrupted(_)), Phase::Proven(_)) => return Err(crate::process::Cancelled.into()),
        // While the task is claimed, nothing touches its worktree.
        (Err(Stop::Unsaved(error)), _) => {
            return Err(error).hint("mend this, and `git ralph run` takes the work up");
        }
        (Err(stop), _) => stop,
    };
    let recorded = record_stop(&mut attempt, &stop);
    match (stop, recorded) {
        (Stop::Error(error), Ok(summary)) => Ok(AttemptSummary { fatal: Some(error), ..summary }),
        // The first error is the cause.
        (Stop::Error(error), Err(_)) => Err(error),
        (_, recorded) => recorded,
    }
}

fn record_stop(attempt: &mut Claimed, stop: &Stop) -> Result<AttemptSummary> {
    let (store, planned) = (attempt.session.store(), &attempt.planned);
    let given = Circumstances {
        task: &planned.task,
        previous: planned.plan.previous.as_ref(),
        max_attempts: planned.session.settings().max_attempts,
        by_person: planned.by_person,
    };
    let Decision { outcome, reason, feedback, concerns, approval, transition } = decide(stop, &given);
    let draft = attempt.journal.record.clone();
    let mut record = Attempt { outcome, reason, concerns, approval, ended: Time::now(), ..draft };
    // With no snapshot of its own, what it started from is still the best there is.
    if let (None, Some((start, work))) = (record.snapshot, planned.plan.inherited()) {
        (record.start, record.snapshot) = (start, Some(work));
    }
    if let Stop::Red { commit, proof } = stop {
        (record.snapshot, record.commit, record.proof) =
            (commit.or(record.snapshot), *commit, Some(proof.key()));
    }
    attempt.journal.record = record;
    attempt.journal.keep_feedback(feedback.as_deref())?;
    attempt.journal.save_log(store)?;

    let record = &attempt.journal.record;
    let task = store.transact(&format!("End {}: {outcome}", record.id), |txn| {
        txn.put(record)?;
        if let Stop::Red { proof, .. } = stop {
            txn.put(&**proof)?;
        }
        // A person may have dropped the task meanwhile.
        let is_ours = attempt.owns(&txn.task(record.id.task)?.state);
        is_ours.then(|| txn.transition(record.id.task, transition)).transpose()
    })?;
    let hold = task.and_then(|task| if let State::Held { hold } = task.state { Some(hold) } else { None });
    Ok(announce(attempt, hold))
}

/// The commit is on the branch, so end the task. Doing this twice does no harm.
fn close(attempt: &Claimed) -> Result<AttemptSummary> {
    let (session, record) = (attempt.session, &attempt.journal.record);
    write_notes(session, record)?;
    let advanced = session.store().transact(&format!("Close {}", record.id.task), |txn| {
        move_feature(txn, record)?;
        let attempts = txn.attempts(record.id.task)?;
        if !attempt.by_person && !pending_criteria(session.settings(), &attempt.task, &attempts).is_empty() {
            return txn.transition(record.id.task, Transition::Reopen).map(|_| None);
        }
        let Attempt { commit, evidence, .. } = *record;
        let closed =
            Closed { closed_by: ClosedBy::Proof, closed: Time::now(), commit, evidence, reason: None };
        let task = txn.transition(record.id.task, Transition::Close(closed))?;
        let view = session.store().read()?;
        let result = attempt.journal.finished().filter(|_| !attempt.by_person).map(|work| &work.result);
        stage::advance(txn, &session.stage(&view, &task, commit.unwrap_or(record.start)), result).map(Some)
    })?;
    remove_all(&session.task_dir(record.id.task))?;
    advanced.iter().flat_map(|it| &it.refused).for_each(|why| session.runner.events.notice(why));
    Ok(announce(attempt, advanced.and_then(|advanced| advanced.hold)))
}

/// Attempts close in any order, so the feature follows the branch and not this attempt.
fn move_feature(txn: &mut Txn, record: &Attempt) -> Result<()> {
    let (mut feature, Some(commit)) = (txn.feature(&record.feature)?, record.commit) else { return Ok(()) };
    if feature.landed.map_or(Ok(false), |landed| txn.store().repo().is_ancestor(commit, landed))? {
        return Ok(());
    }
    feature.landed = Some(commit);
    feature.pins = txn.record::<Pinned>(&commit.to_string())?.map(|pinned| pinned.pins).unwrap_or_default();
    txn.put_feature(&feature)
}

/// A note for the commit, and for its red partner. A commit that has one keeps it.
fn write_notes(session: &FeatureSession, record: &Attempt) -> Result<()> {
    let (repo, view) = (session.repo(), session.store().read()?);
    let attempts = view.attempts(record.id.task)?;
    let red = attempts.iter().rfind(|attempt| attempt.outcome == Outcome::Red);
    let mut notes = Vec::new();
    for attempt in red.into_iter().chain([record]) {
        if let (Some(commit), Some(key)) = (attempt.commit, attempt.proof)
            && repo.read_note(commit)?.is_none()
            && commit != session.base
        {
            notes.extend(view.proof(key)?.map(|proof| (commit, proof.note())));
        }
    }
    if notes.is_empty() { Ok(()) } else { repo.write_notes(&notes) }
}

fn announce(attempt: &Claimed, hold: Option<Hold>) -> AttemptSummary {
    let (session, record) = (attempt.session, &attempt.journal.record);
    session.emit(Event::TaskEnd(AttemptEnd {
        task: record.id.task,
        title: attempt.task.title.clone(),
        attempt: record.id.number,
        outcome: record.outcome,
        reason: record.reason.as_deref().map(|reason| redact(reason).into_owned()),
        commit: record.commit,
        evidence: record.evidence,
        usage: record.usage,
        seconds: record.ended.since(record.started).as_secs_f64(),
    }));
    let held = hold.as_ref().map(|hold| hold.kind);
    hold.into_iter().for_each(|hold| announce_hold(session, &attempt.task, hold));
    AttemptSummary { outcome: record.outcome, usage: record.usage, held, fatal: None }
}

/// Hold a task before any attempt, unless a person has changed it since it was picked.
pub fn hold(session: &FeatureSession, task: &Task, hold: Hold) -> Result<()> {
    let held = session.store().transact(&format!("Hold {}", task.id), |txn| {
        (txn.task(task.id)? == *task)
            .then(|| txn.transition(task.id, Transition::hold(hold.clone())))
            .transpose()
    })?;
    held.into_iter().for_each(|task| announce_hold(session, &task, hold.clone()));
    Ok(())
}

fn announce_hold(session: &FeatureSession, task: &Task, mut hold: Hold) {
    hold.reason = redact(&hold.reason).into_owned();
    session.emit(Event::Hold(Held { task: task.id, title: task.title.clone(), hold }));
}
