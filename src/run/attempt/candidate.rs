//! From a snapshot to the commit that would land.

use std::path::Path;

use anyhow::{Context, Result};
use gix::objs::tree::EntryKind;

use super::{
    claim::{Claimed, Planned},
    hooks::{self, Hooked},
    journal::Journal,
    message,
    plan::Part,
    snapshot::Snapshot,
    stop::Stop,
};
use crate::{
    agent::AgentResult,
    gate::{self, Failure, Goal, Raised, RoleWork, Terms},
    git::{Entry, Repo},
    hash::Oid,
    run::event::Event,
    store::{
        record::{Attempt, Concern, ConcernKind, Critique, Outcome, Pins},
        redact,
    },
    workflow::stage::{self, Reviewed},
};

#[derive(Clone, Debug)]
pub struct Candidate {
    pub parent: Oid,
    pub red: Option<RedCommit>,
    /// The same as `parent` if nothing changed.
    pub commit: Oid,
    /// False for tests written first that a hook rejected. They are kept, and land with their code.
    pub is_committed: bool,
    pub is_flagged: bool,
    /// Whether its diff alone raises a concern. The gates may raise more.
    pub shows_concern: bool,
    pub critique: Option<Box<Critique>>,
    /// What the role wrote itself, as a tree.
    work: Oid,
    /// The paths that the runner wrote from the agent's result.
    documents: Vec<String>,
}

/// Tests that were written first, as a commit on the candidate's parent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RedCommit {
    pub commit: Oid,
    /// False where a hook rejected it, so that the pair lands as one commit.
    pub lands: bool,
}

impl Candidate {
    /// Commits that exist already, taken as they are.
    pub fn existing(parent: Oid, commit: Oid) -> Self {
        Self {
            parent,
            red: None,
            commit,
            is_committed: true,
            is_flagged: false,
            shows_concern: false,
            critique: None,
            work: commit,
            documents: Vec::new(),
        }
    }

    /// The commits that would be new on the branch.
    pub fn commits(&self) -> Vec<Oid> {
        let red = self.red.filter(|red| red.lands).map(|red| red.commit);
        red.into_iter().chain([self.commit]).filter(|&commit| commit != self.parent).collect()
    }

    /// The same change on top of `onto`, or the paths that conflict.
    pub fn rebased(&self, repo: &Repo, onto: Oid) -> Result<Result<Self, Vec<String>>> {
        let mut red = self.red;
        if let Some(red) = &mut red {
            match repo.replay(red.commit, onto)? {
                Ok(commit) => red.commit = commit,
                Err(paths) => return Ok(Err(paths)),
            }
        }
        let under = red.filter(|red| red.lands).map_or(onto, |red| red.commit);
        let commit =
            match if self.commit == self.parent { Ok(onto) } else { repo.replay(self.commit, under)? } {
                Ok(commit) => commit,
                Err(paths) => return Ok(Err(paths)),
            };
        let is_empty = repo.tree_of(commit)? == repo.tree_of(onto)?;
        let (red, commit) = if is_empty { (None, onto) } else { (red, commit) };
        Ok(Ok(Self { parent: onto, red, commit, ..self.clone() }))
    }

    /// What this attempt's work is held to, given the pins at its parent.
    pub fn terms(&self, attempt: &Planned, pins: &Pins, log_dir: &Path) -> Result<Terms> {
        let goal = match (&attempt.plan.part, self.red) {
            _ if !attempt.role.gated => Goal::Documents,
            (Part::Red, _) => Goal::Red,
            (Part::Checks, _) => Goal::StillGreen,
            (_, Some(red)) => Goal::GreenAfterRed { red: red.commit },
            (_, None) => Goal::Green,
        };
        let mut task = attempt.task.clone();
        // The task's own checks are for all of it, so they wait for its last pair.
        task.checks.retain(|_| !attempt.plan.has_sequel);
        let mut rejected = attempt.session.store().read()?.attempts(task.id)?;
        rejected.retain(|earlier| earlier.was_rejected && !attempt.by_person);
        Ok(Terms {
            rejected,
            role: Some(RoleWork {
                access: attempt.role.access.clone(),
                start: attempt.plan.start,
                work: self.work,
            }),
            documents: self.documents.clone(),
            is_flagged: self.is_flagged,
            critique: self.critique.clone(),
            file_limits: (!attempt.by_person).then(|| attempt.session.settings().file_limits.clone()),
            ..attempt.session.terms(self.parent, self.commit, pins, log_dir)?.for_task(task, goal)
        })
    }
}

/// Check the agent's result, add the documents that follow from it, and commit.
pub fn make_candidate(attempt: &mut Claimed, snapshot: Snapshot) -> Result<Candidate, Stop> {
    let Reviewed { documents, approval } = review(attempt, &snapshot.result)?;
    let mut candidate = uncommitted(attempt, snapshot.commit, &documents)?;
    candidate.is_flagged = !attempt.journal.record.flags.is_empty();
    let is_unchanged = candidate.commit == candidate.parent;
    // What the diff alone fails is not worth a run of the hooks, a signature or a place in the queue.
    preview(attempt, &mut candidate)?;
    if let Some(approval) = approval.filter(|approval| !attempt.task.approved.contains(approval)) {
        // The person reads the snapshot, so it must have the documents.
        attempt.journal.record.snapshot = Some(candidate.commit);
        let paths: Vec<_> = documents.into_iter().map(|(path, _)| path).collect();
        let reason = format!("{} waits for approval", paths.join(", "));
        let concern = Concern::new(ConcernKind::Plan, &reason, paths, [approval]);
        return Err(Stop::Concerns(vec![Raised { concern, detail: String::new() }]));
    }
    attempt.journal.record.approval = approval;
    if is_unchanged {
        return Ok(candidate);
    }
    let (repo, previewed) = (attempt.session.repo(), candidate.commit);
    let mut candidate = committed(attempt, &attempt.journal, candidate)?;
    if repo.tree_of(candidate.commit)? != repo.tree_of(previewed)? {
        preview(attempt, &mut candidate)?;
    }
    Ok(candidate)
}

/// Hold a candidate to the rules that need no gate.
fn preview(attempt: &Claimed, candidate: &mut Candidate) -> Result<(), Stop> {
    let terms = candidate.terms(attempt, &attempt.session.line_end()?.pins, &attempt.journal.dir)?;
    let preview = gate::preview(attempt.session.repo(), candidate.commit, &terms)??;
    candidate.shows_concern = !preview.concerns.is_empty();
    Ok(())
}

/// Make the real commit, with the user's hooks.
pub fn committed(attempt: &Planned, journal: &Journal, mut candidate: Candidate) -> Result<Candidate, Stop> {
    let under = candidate.red.filter(|red| !red.lands).map_or(attempt.plan.start, |_| candidate.parent);
    let messages = message::of_attempt(attempt, &journal.record)?;
    match hooks::try_messages(attempt.session, candidate.commit, under, &messages, &journal.dir)? {
        Hooked::Made(commit) => (candidate.commit, candidate.is_committed) = (commit, true),
        // A hook that runs the tests is bound to reject those that are written first.
        Hooked::ChangeRejected(_) if matches!(attempt.plan.part, Part::Red) => {}
        Hooked::ChangeRejected(rejection) => return Err(rejection.into()),
        // This is for `check`, and the agent has yet to give its subject.
        Hooked::MessageRefused(_) if journal.finished().is_none() => {}
        Hooked::MessageRefused(said) => return Err(refused_message(attempt, &journal.record, &said)),
    }
    Ok(candidate)
}

/// An agent that words its own subject may try once more. A hook that wants what it cannot know would
/// otherwise use up the attempts of every task.
fn refused_message(attempt: &Planned, record: &Attempt, said: &str) -> Stop {
    const REASON: &str = "the commit-msg hook refused the message";
    let has_tried = attempt.plan.previous.as_ref().is_some_and(|it| it.reason.as_deref() == Some(REASON));
    let cause = attempt.session.root.likely_cause("", "", said).filter(|cause| cause.is_evident);
    let Some(subject) = record.subject.as_ref().filter(|_| !has_tried && cause.is_none()) else {
        return hooks::refusal(said, cause.as_ref());
    };
    let advice =
        format!("{said}\n\nYour subject was: {subject}\nLeave the work as it is, and give one that passes.");
    Failure::new(Outcome::HookRejected, REASON, advice).into()
}

/// The snapshot with the runner's documents written over it, before any hook has seen it.
pub fn uncommitted(attempt: &Planned, snapshot: Oid, documents: &[(String, String)]) -> Result<Candidate> {
    let (repo, start) = (attempt.session.repo(), attempt.plan.start);
    let (parent, red) = match &attempt.plan.part {
        Part::Green(tests) => {
            let parent = repo.parent_of(start)?.context("the red commit has no parent")?;
            (parent, Some(RedCommit { commit: start, lands: tests.commit.is_some() }))
        }
        _ => (start, None),
    };
    let before = |(path, _): &(String, String)| Ok((path.as_str().into(), repo.entry(start, path.as_str())?));
    let after = |(path, text): &(String, String)| {
        let id = repo.write_blob(redact(text).as_bytes())?;
        Ok((path.as_str().into(), Some(Entry { kind: EntryKind::Blob, id })))
    };
    let work = repo.edit_tree(snapshot, documents.iter().map(before).collect::<Result<Vec<_>>>()?)?;
    let whole = repo.edit_tree(work, documents.iter().map(after).collect::<Result<Vec<_>>>()?)?;
    // Documents alone are no work for a role that is there to change the code.
    if (if attempt.role.wants_report { whole } else { work }) == repo.tree_of(start)? {
        return Ok(Candidate { work, ..Candidate::existing(parent, parent) });
    }
    let commit = if documents.is_empty() { snapshot } else { repo.write_snapshot(whole, start)? };
    let documents = documents.iter().map(|(path, _)| path.clone()).collect();
    Ok(Candidate { red, is_committed: false, work, documents, ..Candidate::existing(parent, commit) })
}

/// Hold the agent's result to what its role owes.
fn review(attempt: &Planned, result: &AgentResult) -> Result<Reviewed, Stop> {
    let (session, task) = (attempt.session, &attempt.task);
    if let Some(verdict) = result.verdict.filter(|_| attempt.role.judges()) {
        let (role, mut findings) = (attempt.role.name.clone(), result.findings.clone());
        for text in findings.iter_mut().flat_map(|finding| [&mut finding.title, &mut finding.detail]) {
            *text = redact(text).into_owned();
        }
        session.emit(Event::Review { task: task.id, role, verdict, findings });
    }
    if attempt.by_person || matches!(attempt.plan.part, Part::Checks) {
        return Ok(Reviewed::default());
    }
    let reviewed =
        stage::review(&session.stage(&session.store().read()?, task, attempt.plan.start), result)??;
    // The developer's documents come with the green commit.
    Ok(if matches!(attempt.plan.part, Part::Red) { Reviewed::default() } else { reviewed })
}
