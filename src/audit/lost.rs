//! Done tasks whose commits a person has taken off their feature's branch, by a rebase, a reset or deleting it.
//!
//! The records name the last commit that landed. Unless a branch has that one, each commit under it is looked
//! for, by its trailers and by its content, so that rewording, reordering and squashing lose nothing.

use std::collections::HashSet;

use anyhow::Result;

use super::{Commit, unmerged::base_tip};
use crate::{
    git::Repo,
    graph::{ClosedBy, FeatureName, Hold, HoldKind, State, Task, TaskId, Transition},
    hash::Oid,
    store::{
        View,
        record::{Attempt, Feature, Outcome},
    },
};

pub struct LostWork {
    /// As its record has it.
    pub task: Task,
    /// The number of its first attempt whose commit is gone.
    pub attempt: u32,
    pub commit: Oid,
    /// False if the commit came from another clone. Then this clone's branch may only be behind.
    pub landed_here: bool,
}

impl LostWork {
    /// What this clone has taken off any branch that it still has. A feature whose branch is gone was
    /// usually merged long ago, perhaps with edits, so it is only asked about when it is used again.
    pub fn on_any_branch(view: &View) -> Result<Vec<Self>> {
        let mut lost = Vec::new();
        for feature in view.features()? {
            if !line_tips(view.store().repo(), &feature.name)?.is_empty() {
                lost.extend(Self::of(view, &feature)?.into_iter().filter(|work| work.landed_here));
            }
        }
        Ok(lost)
    }

    /// Oldest first, with one entry for each task.
    pub fn of(view: &View, feature: &Feature) -> Result<Vec<Self>> {
        Self::among(
            view,
            feature,
            |task| matches!(&task.state, State::Done(closed) if closed.closed_by == ClosedBy::Proof),
        )
    }

    /// The same for the tasks that have landed some of their criteria, and have more to come.
    pub fn of_unfinished(view: &View, feature: &Feature) -> Result<Vec<Self>> {
        Self::among(view, feature, |task| {
            let is_held_as_lost = matches!(&task.state, State::Held { hold } if hold.kind == HoldKind::Lost);
            task.is_stepwise() && !task.status().has_ended() && !task.state.is_pending() && !is_held_as_lost
        })
    }

    fn among(view: &View, feature: &Feature, is_wanted: fn(&Task) -> bool) -> Result<Vec<Self>> {
        let (repo, mut lost) = (view.store().repo(), Vec::<Self>::new());
        let range = feature.base.as_ref().map(|base| base.commit).zip(feature.landed);
        let Some((base, landed)) = range.filter(|&(base, landed)| repo.has(base) && repo.has(landed)) else {
            return Ok(lost);
        };
        if is_whole(repo, feature, landed)? {
            return Ok(lost);
        }
        let (mut remaining, commits) =
            (RemainingWork::of(repo, feature)?, Commit::between(repo, &[base], landed)?);
        // A branch that was only moved back has no copy of a later commit, and each search takes processes.
        let is_on_line =
            |tip| tip == base || commits.iter().any(|it| it.id == tip && it.trailers().len() == 1);
        remaining.tips.retain(|&tip| !is_on_line(tip));
        let has_landed_all = view.store().has_landed_here(landed)?;
        for commit in commits {
            let [named] = &commit.trailers()[..] else { continue };
            let attempts = view.attempts(named.task)?;
            let is_its = |it: &Attempt| it.id.number == named.attempt && it.outcome == Outcome::Proven;
            if !attempts.iter().any(is_its) || lost.iter().any(|work| work.task.id == named.task) {
                continue;
            }
            let task = view.task(named.task)?;
            if is_wanted(&task)
                && task.feature == feature.name
                && !remaining.has(task.id, named.attempt, commit.id)?
            {
                let landed_here = has_landed_all || view.store().has_landed_here(commit.id)?;
                lost.push(Self { task, attempt: named.attempt, commit: commit.id, landed_here });
            }
        }
        Ok(lost)
    }

    pub fn hold(&self) -> Hold {
        let (id, commit, branch) = (self.task.id, self.commit.short(), self.task.feature.branch());
        let reason = format!(
            "its commit {commit} is no longer on '{branch}'. Put it back, or have the task done again, or give it \
             up with `git ralph drop {id}`"
        );
        Hold::new(HoldKind::Lost, reason)
    }

    /// The task as it really stands.
    pub fn held_task(&self) -> Task {
        let mut task = self.task.clone();
        task.apply(Transition::hold(self.hold()));
        task
    }
}

/// The work that a feature's branch, the end of its line and its base branch have now.
pub struct RemainingWork<'a> {
    repo: &'a Repo,
    tips: Vec<Oid>,
    /// The attempts that their commits name.
    named: HashSet<(TaskId, u32)>,
}

impl<'a> RemainingWork<'a> {
    pub fn of(repo: &'a Repo, feature: &Feature) -> Result<Self> {
        let (tips, mut named) = (tips_of(repo, feature)?, HashSet::new());
        let base = Vec::from_iter(feature.base.iter().map(|base| base.commit).filter(|&base| repo.has(base)));
        for &tip in &tips {
            let commits = Commit::between(repo, &base, tip)?;
            named.extend(commits.iter().flat_map(Commit::trailers).map(|it| (it.task, it.attempt)));
        }
        Ok(Self { repo, tips, named })
    }

    /// Whether the work that an attempt landed as `commit` is among it.
    pub fn has(&self, task: TaskId, attempt: u32, commit: Oid) -> Result<bool> {
        if self.named.contains(&(task, attempt)) {
            return Ok(true);
        }
        let parent = if self.repo.has(commit) { self.repo.parent_of(commit)? } else { None };
        let Some(parent) = parent else { return Ok(false) };
        for &tip in &self.tips {
            if self.repo.is_merged(commit, tip)? || self.repo.has_change(parent, commit, tip)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether all that the feature has landed is in one place. A branch that is gone may only have been renamed.
fn is_whole(repo: &Repo, feature: &Feature, landed: Oid) -> Result<bool> {
    for tip in tips_of(repo, feature)? {
        if repo.is_merged(landed, tip)? {
            return Ok(true);
        }
    }
    if line_tips(repo, &feature.name)?.is_empty() {
        for (_, tip) in [repo.refs_under("refs/heads/")?, repo.refs_under("refs/remotes/")?].concat() {
            if repo.is_ancestor(landed, tip)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn line_tips(repo: &Repo, feature: &FeatureName) -> Result<Vec<Oid>> {
    Ok([repo.read_ref(&feature.waiting_ref())?, repo.read_ref(&feature.branch_ref())?]
        .into_iter()
        .flatten()
        .collect())
}

/// Where a feature's work may be: at the end of its line, on its branch, or on its base branch.
pub(super) fn tips_of(repo: &Repo, feature: &Feature) -> Result<Vec<Oid>> {
    Ok(line_tips(repo, &feature.name)?.into_iter().chain(base_tip(repo, feature)?).collect())
}
