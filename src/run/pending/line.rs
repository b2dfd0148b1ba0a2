//! The commits between a feature's branch and the end of its line, with what the records say of each.

use anyhow::Result;

use crate::{
    audit::{History, Reverts, review::change_of, verify::LandedWork},
    clock::Time,
    git::{Repo, Trailers},
    graph::{FeatureName, Status, Task},
    hash::Oid,
    run::branch::Branch,
    store::{
        View,
        record::{Attempt, Outcome},
    },
};

pub struct Line {
    pub end: Oid,
    /// Oldest first.
    pub entries: Vec<LineEntry>,
}

/// One commit or, for test-first work, the two that stand or fall together.
#[derive(Clone)]
pub struct LineEntry {
    pub parent: Oid,
    pub red: Option<LandedWork>,
    pub commit: Oid,
    /// `None` for a commit that is no task's of this feature.
    pub work: Option<LandedWork>,
    /// It was withdrawn, and a later commit of the line undoes it, so both stay.
    is_reverted: bool,
}

impl Line {
    pub fn ending_at(view: &View, branch: &Branch, end: Oid) -> Result<Self> {
        let repo = view.store().repo();
        let base = view.feature(&branch.feature)?.base.map(|base| base.commit).filter(|&base| repo.has(base));
        let reached: Vec<_> = branch.position()?.into_iter().chain(base).collect();
        if reached.is_empty() || reached.contains(&end) {
            return Ok(Self { end, entries: Vec::new() });
        }
        let mut line = Self::of(view, &branch.feature, repo.commits_between(&reached, end)?, end)?;
        if line.has_withdrawn() {
            let reverts = Reverts::between(view, &reached, end)?;
            for entry in &mut line.entries {
                entry.is_reverted = entry.attempt().is_some_and(|attempt| reverts.of(attempt).is_some());
            }
        }
        Ok(line)
    }

    /// The tasks' commits in the history of `end` from a time on, merged ones too.
    pub fn since(view: &View, feature: &FeatureName, end: Oid, time: Time) -> Result<Self> {
        let mut commits = History::since(view.store().repo(), &[end], time)?;
        commits.retain(|commit| commit.trailers().len() == 1);
        Self::of(view, feature, commits.iter().map(|commit| commit.id).collect(), end)
    }

    fn of(view: &View, feature: &FeatureName, commits: Vec<Oid>, end: Oid) -> Result<Self> {
        let (repo, mut entries, mut red) = (view.store().repo(), Vec::new(), None::<LandedWork>);
        for commit in commits {
            let work = LandedWork::of(view, commit)?.filter(|work| work.task.feature == *feature);
            if work.as_ref().is_some_and(LandedWork::is_red) {
                red = work;
                continue;
            }
            let parent = red.as_ref().map_or(repo.parent_of(commit)?, |red| Some(red.parent));
            let parent = parent.unwrap_or(commit);
            entries.push(LineEntry { parent, red: red.take(), commit, work, is_reverted: false });
        }
        Ok(Self { end, entries })
    }

    /// An attempt's commits here or, as after a squash, those that it first landed as. `None` if it changed
    /// nothing, or if this clone lacks them.
    pub fn locate(&self, view: &View, attempt: &Attempt) -> Result<Option<LineEntry>> {
        if let Some(at) = self.position_of(attempt) {
            return Ok(Some(self.entries[at].clone()));
        }
        let is_its = |&(from, to): &(Oid, Oid)| from != to && attempt.commit == Some(to);
        let Some((parent, commit)) = change_of(view, attempt)?.filter(is_its) else { return Ok(None) };
        let commits = view.store().repo().commits_between(&[parent], commit)?;
        let entry = Self::of(view, &attempt.feature, commits, commit)?.entries.pop();
        Ok(entry.map(|entry| LineEntry { parent, ..entry }))
    }

    /// The commit that the line has reached after this many entries.
    pub fn after(&self, entries: usize) -> Oid {
        self.entries.get(entries).map_or(self.end, |next| next.parent)
    }

    pub fn position_of(&self, attempt: &Attempt) -> Option<usize> {
        self.entries.iter().position(|entry| entry.attempt().is_some_and(|own| own.id == attempt.id))
    }

    pub fn has_withdrawn(&self) -> bool {
        self.entries.iter().any(LineEntry::is_withdrawn)
    }
}

impl LineEntry {
    pub fn attempt(&self) -> Option<&Attempt> {
        self.work.as_ref()?.attempt.as_ref()
    }

    /// Whether it is to be taken out. Nobody will approve the work of a task that was dropped.
    pub fn is_withdrawn(&self) -> bool {
        let is_dropped = self.work.as_ref().is_some_and(|work| work.task.status() == Status::Dropped);
        self.attempt().is_some_and(|attempt| attempt.outcome == Outcome::Withdrawn && !self.is_reverted)
            || is_dropped && self.has_open_concern()
    }

    pub fn has_open_concern(&self) -> bool {
        self.work
            .as_ref()
            .zip(self.attempt())
            .is_some_and(|(work, attempt)| attempt.open_concerns(&work.task).next().is_some())
    }
}

/// The tasks whose work has landed on the line, and has not reached the branch.
pub fn pending_tasks(view: &View, feature: &FeatureName) -> Result<Vec<Task>> {
    let graph = view.graph()?;
    graph
        .nodes()
        .filter(|node| node.is_pending && node.feature == *feature)
        .map(|node| view.task(node.id))
        .collect()
}

/// Whether any of the line waits for a person. A task that goes one criterion at a time is still open
/// while its earlier commits wait, so the tasks' states do not show all of it.
pub fn has_pending_work(view: &View, branch: &Branch) -> Result<bool> {
    Ok(!pending_tasks(view, &branch.feature)?.is_empty()
        || branch.is_waiting()?
            && Line::ending_at(view, branch, branch.tip()?)?.entries.iter().any(LineEntry::has_open_concern))
}

/// The commit that an attempt made, if this clone has it. One that changed nothing names another's.
pub(super) fn own_commit(repo: &Repo, attempt: &Attempt) -> Result<Option<Oid>> {
    let Some(commit) = attempt.commit.filter(|&commit| repo.has(commit)) else { return Ok(None) };
    let named = Trailers::find_all(&repo.message_of(commit)?);
    Ok(named.iter().any(|it| (it.task, it.attempt) == (attempt.id.task, attempt.id.number)).then_some(commit))
}
