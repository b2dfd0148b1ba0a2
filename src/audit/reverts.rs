//! Which landed work has been undone since, by `reject` or by hand.
//!
//! This is read from history and not from the records, so it is true the moment that a person types `git
//! revert`, and again when they take that back.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, HashSet},
    sync::LazyLock,
};

use anyhow::Result;
use regex::Regex;

use super::{
    Commit, History, Trail,
    cache::AnswerCache,
    lost::{LostWork, tips_of},
};
use crate::{
    clock::Time,
    git::{Fingerprint, Repo, Trailers},
    graph::{Node, Status, Task, TaskId, Transition},
    hash::{Digest, Oid},
    store::{
        View,
        record::{Attempt, Outcome},
    },
};

/// How many of the newest commits are also compared by content, for a revert whose message does not say so.
const COMPARED: usize = 200;

/// How many reverts of reverts are followed.
const DEEPEST: usize = 8;

/// A task, and the number of an attempt on it.
type AttemptName = (TaskId, u32);

#[derive(Default)]
pub struct Reverts {
    /// The commit that undid each attempt's work.
    attempts: BTreeMap<AttemptName, Oid>,
    /// The same for the tasks that their records call done.
    tasks: BTreeMap<TaskId, Oid>,
    /// The done tasks whose commits are on no branch any more, as they really stand.
    lost: BTreeMap<TaskId, Task>,
}

impl Reverts {
    /// Those on any feature's line or base branch, of work that began at this time or later.
    pub fn since(view: &View, time: Time) -> Result<Self> {
        let mut tips = HashSet::new();
        for feature in view.features()?.iter().filter(|feature| feature.landed.is_some()) {
            tips.extend(tips_of(view.store().repo(), feature)?);
        }
        Self::among(view, &History::since(view.store().repo(), &Vec::from_iter(tips), time)?)
    }

    /// The commit that undoes an attempt's work, which is in `commit` and still stands in `seen`. Only what
    /// came after `seen` is read, however old the work is.
    pub fn after(view: &View, attempt: &Attempt, commit: &Commit, seen: Oid) -> Result<Option<Oid>> {
        let repo = view.store().repo();
        for tip in tips_of(repo, &view.feature(&attempt.feature)?)? {
            if !repo.is_ancestor(tip, seen)? {
                let later = Commit::between(repo, &[seen], tip)?;
                if let Some(revert) = Self::among(view, &[vec![commit.clone()], later].concat())?.of(attempt)
                {
                    return Ok(Some(revert));
                }
            }
        }
        Ok(None)
    }

    /// Those of the work of any of these tasks. It reads no history unless one of them is done.
    pub fn of_tasks<'a>(view: &View, nodes: impl IntoIterator<Item = &'a Node>) -> Result<Self> {
        let created = nodes.into_iter().filter(|node| node.status == Status::Done).map(|node| node.order.0);
        let earliest = created.min().and_then(|millis| Time::from_unix((millis / 1000).cast_signed()));
        let Some(time) = earliest else { return Ok(Self::default()) };
        let lost = LostWork::on_any_branch(view)?.iter().map(|it| (it.task.id, it.held_task())).collect();
        Ok(Self { lost, ..Self::since(view, time)? })
    }

    /// Those among the commits that `tip` has and the `others` lack.
    pub fn between(view: &View, others: &[Oid], tip: Oid) -> Result<Self> {
        Self::among(view, &Commit::between(view.store().repo(), others, tip)?)
    }

    /// `commits` are oldest first.
    pub fn among(view: &View, commits: &[Commit]) -> Result<Self> {
        let search = RevertSearch { view, trail: OnceCell::new(), paths: AnswerCache::default() };
        let mut found = Self::default();
        let recent = commits.len().saturating_sub(COMPARED);
        for (at, commit) in commits.iter().enumerate() {
            let mut effects = match commit.trailers().as_slice() {
                // Whatever an agent wrote in its message, this commit only brings its own work.
                [own] => vec![((own.task, own.attempt), true)],
                _ if REVERTS.is_match(&commit.message) => search.effects(commit, DEEPEST)?,
                _ => Vec::new(),
            };
            if effects.is_empty() && at > recent && commit.trailers().is_empty() {
                effects = search.effects_by_content(commit, &commits[recent..at])?;
            }
            for (name, is_applied) in effects {
                if is_applied {
                    found.attempts.remove(&name);
                } else {
                    found.attempts.insert(name, commit.id);
                }
            }
        }
        for (&(id, number), &revert) in &found.attempts {
            let last = view.attempts(id)?.into_iter().rfind(|attempt| attempt.outcome == Outcome::Proven);
            if last.is_some_and(|last| last.id.number == number) && view.task(id)?.status() == Status::Done {
                found.tasks.insert(id, revert);
            }
        }
        Ok(found)
    }

    /// The commit that undid an attempt's work.
    pub fn of(&self, attempt: &Attempt) -> Option<Oid> {
        self.attempts.get(&(attempt.id.task, attempt.id.number)).copied()
    }

    /// Whether this commit undoes some attempt's work.
    pub fn has(&self, revert: Oid) -> bool {
        self.attempts.values().any(|&commit| commit == revert)
    }

    /// The tasks that are on record as done although their work is gone, each with the commit that undid it.
    pub fn tasks(&self) -> &BTreeMap<TaskId, Oid> {
        &self.tasks
    }

    /// The status of a task that is on record as done, if it really has another.
    pub fn status_of(&self, task: TaskId) -> Option<Status> {
        self.tasks.get(&task).map(|_| Status::Dropped).or(self.lost.get(&task).map(Task::status))
    }

    /// A task as it really stands. It counts as dropped if a person has undone its work, and as held if they have
    /// taken its commit away.
    pub fn correct(&self, mut task: Task) -> Task {
        if let Some(revert) = self.tasks.get(&task.id) {
            task.apply(Transition::Drop { reason: Some(format!("reverted in {}", revert.short())) });
            return task;
        }
        self.lost.get(&task.id).cloned().unwrap_or(task)
    }
}

/// What `git revert` writes, also with `--reference` and in the message of a squash.
static REVERTS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"This reverts commit ([0-9a-f]{7,64})\b").expect("a valid pattern"));

struct RevertSearch<'a> {
    view: &'a View,
    /// Most histories have no revert, and so need no trail.
    trail: OnceCell<Trail<'a>>,
    paths: AnswerCache<Oid, Option<Digest>>,
}

impl RevertSearch<'_> {
    /// The attempts whose work a commit applies (true) or undoes (false).
    fn effects(&self, commit: &Commit, depth: usize) -> Result<Vec<(AttemptName, bool)>> {
        let (repo, mut effects) = (self.view.store().repo(), Vec::new());
        if depth == 0 || commit.trailers().len() == 1 || !REVERTS.is_match(&commit.message) {
            return self.work_in(commit.id);
        }
        for (_, [name]) in REVERTS.captures_iter(&commit.message).map(|found| found.extract()) {
            match repo.resolve(name)? {
                Some(target) => {
                    for undone in brought_by(repo, target)?.iter().rev() {
                        let undone = self.effects(undone, depth - 1)?;
                        effects.extend(undone.into_iter().map(|(name, is_applied)| (name, !is_applied)));
                    }
                }
                // It was rebased, and this clone has only the record of the original.
                None => {
                    let change = name.parse().ok().map(|id| self.view.landed_change(id)).transpose()?;
                    let named = change.flatten().map(|change| Trailers::find_all(&change.trailers));
                    effects.extend(named.into_iter().flatten().map(|it| ((it.task, it.attempt), false)));
                }
            }
        }
        Ok(effects)
    }

    fn work_in(&self, commit: Oid) -> Result<Vec<(AttemptName, bool)>> {
        let trail = match self.trail.get() {
            Some(trail) => trail,
            None => Trail::open(self.view).map(|opened| self.trail.get_or_init(|| opened))?,
        };
        let ties = trail.provenance(commit)?.ties;
        Ok(ties.iter().filter(|tie| tie.is_author()).map(|tie| (tie.name(), true)).collect())
    }

    /// The attempt among `earlier` whose change a commit exactly undoes, or makes again.
    fn effects_by_content(&self, commit: &Commit, earlier: &[Commit]) -> Result<Vec<(AttemptName, bool)>> {
        for other in earlier.iter().rev().filter(|it| it.trailers().len() == 1) {
            // Reading the files is the costly part, and most commits have nothing to do with each other.
            if self.paths(commit)?.is_none() || self.paths(other)? != self.paths(commit)? {
                continue;
            }
            let fingerprint =
                |it: &Commit| anyhow::Ok(self.view.landed_change(it.id)?.map(|it| it.fingerprint));
            let Some((own, theirs)) = fingerprint(commit)?.zip(fingerprint(other)?) else { continue };
            if own != Fingerprint::EMPTY && (theirs == own || theirs + own == Fingerprint::EMPTY) {
                return Ok(other
                    .trailers()
                    .iter()
                    .map(|it| ((it.task, it.attempt), theirs == own))
                    .collect());
            }
        }
        Ok(Vec::new())
    }

    /// A digest of the names of the files that a commit changes. `None` for a merge, or without its parent.
    fn paths(&self, commit: &Commit) -> Result<Option<Digest>> {
        let repo = self.view.store().repo();
        self.paths.get(commit.id, || match commit.parents[..] {
            [parent] if repo.has(parent) && repo.has(commit.tree) => {
                Ok(Some(Digest::of_all(repo.changes(parent, commit.id)?.iter().map(|it| &it.path))))
            }
            _ => Ok(None),
        })
    }
}

/// A commit or, for a merge, the commits that it brought in. Oldest first.
fn brought_by(repo: &Repo, commit: Oid) -> Result<Vec<Commit>> {
    let read = Commit::read(repo, commit)?;
    let [mainline, _, ..] = read.parents[..] else { return Ok(vec![read]) };
    Commit::between(repo, &[mainline], commit)
}
