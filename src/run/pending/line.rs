//! The commits between a feature's branch and the end of its line, with what the records say of each.

use anyhow::Result;

use crate::{
    audit::verify::LandedWork,
    gate::Goal,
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
pub struct LineEntry {
    pub parent: Oid,
    pub red: Option<LandedWork>,
    pub commit: Oid,
    /// `None` for a commit that is no task's of this feature.
    pub work: Option<LandedWork>,
}

impl Line {
    pub fn ending_at(view: &View, branch: &Branch, end: Oid) -> Result<Self> {
        let repo = view.store().repo();
        let base = view.feature(&branch.feature)?.base.map(|base| base.commit).filter(|&base| repo.has(base));
        let reached: Vec<_> = branch.position()?.into_iter().chain(base).collect();
        if reached.is_empty() || reached.contains(&end) {
            return Ok(Self { end, entries: Vec::new() });
        }
        let (mut entries, mut red) = (Vec::new(), None::<LandedWork>);
        for commit in repo.commits_between(&reached, end)? {
            let work = LandedWork::of(view, commit)?.filter(|work| work.task.feature == branch.feature);
            if work.as_ref().is_some_and(LandedWork::is_red) {
                red = work;
                continue;
            }
            let parent = red.as_ref().map_or(repo.parent_of(commit)?, |red| Some(red.parent));
            entries.push(LineEntry { parent: parent.unwrap_or(commit), red: red.take(), commit, work });
        }
        Ok(Self { end, entries })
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
        self.attempt().is_some_and(|attempt| attempt.outcome == Outcome::Withdrawn)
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

/// The commit that an attempt made, if this clone has it. One that changed nothing names another's.
pub(super) fn own_commit(repo: &Repo, attempt: &Attempt) -> Result<Option<Oid>> {
    let Some(commit) = attempt.commit.filter(|&commit| repo.has(commit)) else { return Ok(None) };
    let named = Trailers::find_all(&repo.message_of(commit)?);
    Ok(named.iter().any(|it| (it.task, it.attempt) == (attempt.id.task, attempt.id.number)).then_some(commit))
}

/// The two commits between which an attempt's work lies, if this clone has them.
pub fn change_of(view: &View, attempt: &Attempt) -> Result<Option<(Oid, Oid)>> {
    let repo = view.store().repo();
    let Some(commit) = attempt.commit.filter(|&commit| repo.has(commit)) else {
        return Ok(attempt.snapshot.filter(|&work| repo.has(work)).map(|work| (attempt.start, work)));
    };
    let work = LandedWork::of(view, commit)?
        .filter(|work| work.attempt.as_ref().is_some_and(|own| own.id == attempt.id));
    let Some(work) = work else { return Ok(Some((commit, commit))) };
    let from = match work.goal(view)? {
        Goal::GreenAfterRed { red } => repo.parent_of(red)?.unwrap_or(red),
        _ => work.parent,
    };
    Ok(Some((from, commit)))
}
