//! Undoing a task's work with a new commit, where its own may not be rewritten.

use anyhow::Result;

use super::open::open;
use crate::{
    audit::{Commit, verify::LandedWork},
    error::{Exit, Hint, Problem},
    gate::{self, Goal, Terms},
    graph::{Status, Task},
    hash::Oid,
    run::{
        attempt::{commit_with_hooks, message},
        context::{RunOptions, Runner},
        feature::{FeatureSession, OpenedFor, Pinned},
        pending::{Line, LineEntry},
        status::lock_feature,
    },
    store::record::{Attempt, Outcome, Pins},
};

/// A proven commit on the feature's branch that undoes a task's work.
pub struct Reversal {
    pub commit: Oid,
    /// Later tasks that cannot stand without that work, and that it undoes too.
    pub lost: Vec<LostTask>,
}

pub struct LostTask {
    pub task: Task,
    pub attempts: Vec<Attempt>,
    pub why: String,
}

/// An attempt that landed after the rejected one. It has no entry if it changed nothing.
struct LaterWork {
    task: Task,
    attempt: Attempt,
    entry: Option<LineEntry>,
}

impl Reversal {
    /// Pending commits are replayed on top of it. If no such commit can be proven, nothing changes.
    pub fn make(runner: &Runner, task: &Task, attempts: &[Attempt], comment: &str) -> Result<Self> {
        let _lock = lock_feature(runner, &task.feature)
            .hint("others may have this work, so it must be reverted, which needs the feature to itself")?;
        let options = RunOptions::default();
        let mut session = open(runner, &task.feature, &options, OpenedFor::Command)?;
        session.update(&options)?;
        let line = Line::ending_at(&runner.store.read()?, &session.branch, session.branch.tip()?)?;
        let reverter = Reverter::new(&session, task, attempts, line.after(0), comment)?;

        let reversal = match reverter.alone()? {
            Some(commit) => Self { commit, lost: Vec::new() },
            None => reverter.with_what_rests_on_it()?,
        };
        if !session.replay_onto(&line, 0, reversal.commit)? {
            let moved = Problem::new(format!("'{}' moved meanwhile", task.feature.branch()));
            return Err(moved.hint("try again").into());
        }
        Ok(reversal)
    }
}

struct Reverter<'a> {
    session: &'a FeatureSession,
    task: &'a Task,
    comment: &'a str,
    /// The commit that the revert goes on top of.
    tip: Oid,
    /// Both are oldest first.
    unwanted: Vec<LineEntry>,
    later: Vec<LaterWork>,
}

impl<'a> Reverter<'a> {
    fn new(
        session: &'a FeatureSession,
        task: &'a Task,
        attempts: &[Attempt],
        tip: Oid,
        comment: &'a str,
    ) -> Result<Self> {
        let view = session.store().read()?;
        let began = attempts.iter().map(|it| it.started).min().unwrap_or(task.created);
        let landed = attempts.iter().map(|it| it.ended).min().unwrap_or(began);
        let history = Line::since(&view, &task.feature, tip, began)?;
        let (mut unwanted, mut later) = (Vec::new(), Vec::new());
        for attempt in attempts {
            unwanted.extend(history.locate(&view, attempt)?);
        }
        for other in view.tasks_of(&task.feature)?.iter().filter(|it| it.status() == Status::Done) {
            for attempt in view.attempts(other.id)? {
                if other.id != task.id && attempt.outcome == Outcome::Proven && attempt.ended > landed {
                    let entry = history.locate(&view, &attempt)?;
                    later.push(LaterWork { task: other.clone(), attempt, entry });
                }
            }
        }
        later.sort_by_key(|work| work.attempt.ended);
        Ok(Self { session, task, comment, tip, unwanted, later })
    }

    /// A revert of nothing else, if it applies and if the gates and the later tasks' own checks pass on it.
    fn alone(&self) -> Result<Option<Oid>> {
        let Ok(undone) = self.undo_unwanted(self.tip)? else { return Ok(None) };
        let Ok(commit) = self.commit(undone, &[])? else { return Ok(None) };
        for work in &self.later {
            if self.failed_check(work, commit)?.is_some() {
                return Ok(None);
            }
        }
        Ok(Some(commit))
    }

    /// Undo the later work too, put back each commit that passes without the unwanted work, and revert the rest.
    fn with_what_rests_on_it(&self) -> Result<Reversal> {
        let (repo, mut bottom, mut lifted) = (self.session.repo(), self.tip, Vec::new());
        for work in self.later.iter().rev() {
            // What a person has built on or undone stays as it is.
            if let Some(entry) = &work.entry
                && let Ok(undone) = self.undo(entry, bottom)?
                && repo.tree_of(undone)? != repo.tree_of(bottom)?
            {
                bottom = undone;
                lifted.push((work, entry));
            }
        }
        let bottom = self.undo_unwanted(bottom)?.map_err(|why| self.impossible(&why))?;
        let mut end = Pinned { commit: bottom, pins: Pins::default() };
        let (mut lost, mut reverted) = (Vec::new(), Vec::new());
        for (work, entry) in lifted.into_iter().rev() {
            match self.session.replay(entry, &end)? {
                Ok(replayed) => end = replayed.end,
                Err(why) => {
                    lose(&mut lost, work, why);
                    reverted.push(entry);
                }
            }
        }
        let commit = self.commit(end.commit, &reverted)?.map_err(|why| self.impossible(&why))?;
        for work in self.later.iter().filter(|work| work.entry.is_none()) {
            self.failed_check(work, commit)?.into_iter().for_each(|why| lose(&mut lost, work, why));
        }
        Ok(Reversal { commit, lost })
    }

    fn undo_unwanted(&self, mut onto: Oid) -> Result<Result<Oid, String>> {
        for entry in self.unwanted.iter().rev() {
            match self.undo(entry, onto)? {
                Ok(undone) => onto = undone,
                conflict => return Ok(conflict),
            }
        }
        Ok(Ok(onto))
    }

    /// A scratch commit on `onto` without an entry's change, or why there can be none.
    fn undo(&self, entry: &LineEntry, onto: Oid) -> Result<Result<Oid, String>> {
        let repo = self.session.repo();
        let merged = repo.apply(entry.commit, entry.parent, onto)?;
        if !merged.conflicts.is_empty() {
            return Ok(Err(format!(
                "later commits change the same lines of {}",
                merged.conflicts.join(", ")
            )));
        }
        repo.write_snapshot(merged.tree, onto).map(Ok)
    }

    /// The tree of `undone` as a proven commit on the tip, or why it does not pass.
    fn commit(&self, undone: Oid, also: &[&LineEntry]) -> Result<Result<Oid, String>> {
        let (session, repo, mut reverted) = (self.session, self.session.repo(), Vec::new());
        if repo.tree_of(undone)? == repo.tree_of(self.tip)? {
            let absent = format!("'{}' here lacks the work of '{}'", session.name().branch(), self.task.id);
            let update = format!("pull it, or rebase it with `git ralph run {} --update`", session.name());
            return Err(Problem::new(absent).hint(update).into());
        }
        for entry in self.unwanted.iter().rev().chain(also.iter().copied()) {
            reverted.extend(Commit::between(repo, &[entry.parent], entry.commit)?.into_iter().rev());
        }
        let messages = message::of_revert(&reverted, self.comment);
        let commit = match commit_with_hooks(session, undone, self.tip, &messages)? {
            Ok(commit) => commit,
            refused => return Ok(refused),
        };
        repo.sync_commits([commit])?;
        match session.prove_tip(commit) {
            Ok(_) => Ok(Ok(commit)),
            Err(error) if Problem::of(&error).exit == Exit::NotProven => Ok(Err(format!("{error:#}"))),
            Err(error) => Err(error),
        }
    }

    /// Why a later task's own checks do not pass on a commit, if they do not.
    fn failed_check(&self, work: &LaterWork, commit: Oid) -> Result<Option<String>> {
        if work.task.checks.is_empty() {
            return Ok(None);
        }
        let (session, view) = (self.session, self.session.store().read()?);
        let proof = work.attempt.proof.map(|key| view.proof(key)).transpose()?.flatten();
        let (task, attempt) = (work.task.clone(), Some(work.attempt.clone()));
        let unchanged = LandedWork { commit, parent: commit, task, attempt, proof };
        let terms = unchanged.terms(&view, session.settings(), session.base, Goal::StillGreen)?;
        let judged = gate::prove(&session.gates, commit, &Terms { log_dir: session.log_dir()?, ..terms })?;
        Ok(judged.err().map(|failure| format!("it no longer passes: {}", failure.reason)))
    }

    fn impossible(&self, why: &str) -> Problem {
        let (id, branch) = (self.task.id, self.task.feature.branch());
        let commit = self.unwanted.last().map(|entry| entry.commit.short()).unwrap_or_default();
        Problem::new(format!("the work of '{id}' cannot be reverted: {}", why.trim_end()))
            .hint(format!("undo it on '{branch}' with `git revert {commit}`, then reject it again"))
            .hint(format!("or have it fixed in place: git ralph add TITLE --feature {}", self.task.feature))
            .exit(Exit::NotProven)
    }
}

fn lose(lost: &mut Vec<LostTask>, work: &LaterWork, why: String) {
    match lost.iter_mut().find(|lost| lost.task.id == work.task.id) {
        Some(known) => known.attempts.push(work.attempt.clone()),
        None => lost.push(LostTask { task: work.task.clone(), attempts: vec![work.attempt.clone()], why }),
    }
}
