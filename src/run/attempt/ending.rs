//! Recording how an attempt ended, and what becomes of its task.

use std::slice;

use anyhow::Result;

use super::{
    claim::Claimed,
    journal::{Journal, Phase},
    landing::Landed,
    plan::pending_criteria,
    policy::{Decision, decide},
    stop::Stop,
};
use crate::{
    clock::Time,
    error::Hint,
    files::remove_all,
    graph::{Author, Check, Hold, HoldKind, Node, State, Status, Task, TaskId, Transition},
    run::{
        event::{AttemptEnd, Event, Held},
        feature::{FeatureSession, Pinned},
        pending,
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
    pub task: TaskId,
    pub outcome: Outcome,
    /// No new attempt was made: work that a person approved was judged again.
    pub was_only_judged: bool,
    /// It landed one criterion of a task that has more to come.
    pub has_sequel: bool,
    pub usage: Usage,
    pub held: Option<HoldKind>,
    /// The error that ended it, and must end the run too.
    pub fatal: Option<anyhow::Error>,
}

/// An error here leaves the task claimed, for the next run to recover.
pub fn end(mut attempt: Claimed, reached: Result<Landed, Stop>) -> Result<AttemptSummary> {
    let stop = match (reached, &attempt.journal.phase) {
        (Ok(Landed), _) => return close(attempt),
        // The commit may be on the branch already, which is for recovery to find out.
        (Err(Stop::Error(error)), Phase::Proven(_)) => return Err(error),
        (Err(Stop::Interrupted(_)), Phase::Proven(_)) => return Err(crate::process::Cancelled.into()),
        // While the task is claimed, nothing touches its worktree.
        (Err(Stop::Unsaved(error)), _) => {
            return Err(error).hint("fix this, and `git ralph run` carries on from that work");
        }
        (Err(stop), _) => stop,
    };
    let asked = attempt.journal.question.clone().map(Stop::Asked);
    let recorded = record_stop(&mut attempt, asked.as_ref().unwrap_or(&stop));
    match (stop, recorded) {
        (Stop::Error(error), Ok(summary)) => Ok(AttemptSummary { fatal: Some(error), ..summary }),
        // The first error is the cause.
        (Stop::Error(error), Err(_)) => Err(error),
        (_, recorded) => recorded,
    }
}

fn record_stop(attempt: &mut Claimed, stop: &Stop) -> Result<AttemptSummary> {
    let (store, planned) = (attempt.session.store(), &attempt.planned);
    let Decision { outcome, reason, feedback, concerns, approval, transition } =
        decide(stop, &attempt.circumstances());
    let draft = attempt.journal.record.clone();
    let mut record = Attempt { outcome, reason, concerns, approval, ended: Time::now(), ..draft };
    // With no snapshot of its own, what it started from is still the best there is.
    if let (None, Some((start, work))) = (record.snapshot, planned.plan.inherited()) {
        (record.start, record.snapshot) = (start, Some(work));
    }
    if let Stop::Failed(failure) = stop {
        record.files.clone_from(&failure.files);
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
        if matches!(stop, Stop::Split) {
            // The task now ends with its subtasks, whose critics know nothing of these findings.
            let commands = attempt.plan.criticism.standing().into_iter().filter_map(|finding| finding.check);
            let checks: Vec<_> = commands.map(|command| Check { command, author: Author::Agent }).collect();
            txn.update(record.id.task, |task| {
                task.checks.retain(|check| !checks.contains(check));
                task.checks.extend(checks);
            })?;
        }
        // A person may have dropped the task meanwhile.
        let is_ours = attempt.owns(&txn.task(record.id.task)?.state);
        is_ours.then(|| txn.transition(record.id.task, transition)).transpose()
    })?;
    let hold = task.and_then(|task| if let State::Held { hold } = task.state { Some(hold) } else { None });
    Ok(announce(attempt, hold, false))
}

/// The commit is on the line, so end the task or have it wait for the branch. Doing this twice does no harm.
fn close(attempt: Claimed) -> Result<AttemptSummary> {
    let (session, record, id) = (attempt.session, &attempt.journal.record, attempt.task.id);
    let commit = record.commit.unwrap_or(record.start);
    let is_on_branch = record.outcome == Outcome::Proven
        && !session.branch.is_waiting()?
        && record.open_concerns(&attempt.task).next().is_none();
    if is_on_branch {
        pending::write_notes(&session.store().read()?, slice::from_ref(record))?;
    }
    // The feature is about to forget its earlier end, and a person may have rewritten the branch meanwhile.
    pending::hold_lost_work(&session.runner, Some(session.name()))?;
    let mut withdrawn = None;
    let advanced = session.store().transact(&format!("Close {id}"), |txn| {
        // A person may have rejected the work since it was proven.
        withdrawn =
            txn.attempts(id)?.into_iter().find(|it| it.id == record.id && it.outcome == Outcome::Withdrawn);
        if withdrawn.is_some() {
            let is_ours = attempt.owns(&txn.task(id)?.state);
            return is_ours.then(|| txn.transition(id, Transition::Reopen)).transpose().map(|_| None);
        }
        move_feature(txn, record)?;
        let attempts = txn.attempts(id)?;
        if !attempt.by_person && !pending_criteria(session.settings(), &attempt.task, &attempts).is_empty() {
            return txn.transition(id, Transition::Reopen).map(|_| None);
        }
        let transition = match is_on_branch {
            true => Transition::Close(pending::closing_of(record)),
            false => pending::waiting_state(txn, &txn.task(id)?, commit)?,
        };
        let (task, view) = (txn.transition(id, transition)?, session.store().read()?);
        let result = attempt.journal.finished().filter(|_| !attempt.by_person).map(|work| &work.result);
        stage::advance(txn, &session.stage(&view, &task, commit), result).map(Some)
    })?;
    if let Some(record) = withdrawn {
        session.replay_line()?;
        let attempt = Claimed { journal: Journal { record, ..attempt.journal }, ..attempt };
        return Ok(announce(&attempt, None, false));
    }
    // While an earlier concern is open the branch stays where it is, so a long line need not be read.
    let stops_branch =
        |node: &Node| node.is_pending && node.status == Status::Held && node.feature == record.feature;
    if !is_on_branch && !session.store().read()?.graph()?.nodes().any(stops_branch) {
        session.settle()?;
    }
    remove_all(&session.task_dir(id))?;
    advanced.iter().flat_map(|it| &it.refused).for_each(|why| session.runner.events.notice(why));
    let state = session.store().read()?.task(id)?.state;
    let is_pending = state.is_pending();
    Ok(announce(&attempt, if let State::Held { hold } = state { Some(hold) } else { None }, is_pending))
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

fn announce(attempt: &Claimed, hold: Option<Hold>, pending: bool) -> AttemptSummary {
    let was_only_judged = attempt.is_only_judged();
    let (session, record) = (attempt.session, &attempt.journal.record);
    let usage = if was_only_judged { Usage::NOTHING } else { record.usage };
    let critic_usage = attempt.journal.new_critique().map(|critique| critique.usage);
    session.emit(Event::TaskEnd(AttemptEnd {
        task: record.id.task,
        title: attempt.task.title.clone(),
        attempt: record.id.number,
        outcome: record.outcome,
        reason: record.reason.as_deref().map(|reason| redact(reason).into_owned()),
        files: record.files_in_question(),
        commit: record.commit,
        evidence: record.evidence,
        pending,
        usage,
        critic_usage,
        seconds: record.ended.since(record.started).as_secs_f64(),
    }));
    let held = hold.as_ref().map(|hold| hold.kind);
    hold.into_iter().for_each(|hold| announce_hold(session, &attempt.task, hold, record.files_in_question()));
    AttemptSummary {
        task: record.id.task,
        outcome: record.outcome,
        was_only_judged,
        has_sequel: record.outcome == Outcome::Proven && attempt.plan.has_sequel,
        usage: critic_usage.map_or(usage, |critic| usage + critic),
        held,
        fatal: None,
    }
}

/// Hold a task before any attempt, unless a person has changed it since it was picked.
pub fn hold(session: &FeatureSession, task: &Task, hold: Hold) -> Result<()> {
    let held = session.store().transact(&format!("Hold {}", task.id), |txn| {
        (txn.task(task.id)? == *task)
            .then(|| txn.transition(task.id, Transition::hold(hold.clone())))
            .transpose()
    })?;
    held.into_iter().for_each(|task| announce_hold(session, &task, hold.clone(), Vec::new()));
    Ok(())
}

fn announce_hold(session: &FeatureSession, task: &Task, mut hold: Hold, files: Vec<String>) {
    hold.reason = redact(&hold.reason).into_owned();
    session.emit(Event::Hold(Held { task: task.id, title: task.title.clone(), hold, files }));
}
