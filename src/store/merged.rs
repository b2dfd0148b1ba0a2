//! Whether a task's or a feature's work is in a branch. A dependency in another feature counts only then.

use std::collections::{BTreeMap, HashSet, btree_map::Entry};

use anyhow::Result;

use super::View;
use crate::{
    git::{History, Selection},
    graph::{Closed, FeatureName, Graph, State, Task},
    hash::Oid,
    threads::Locked,
};

/// A long run asks about each new tip, and never again about the old ones.
const MEMO_SIZE: usize = 10_000;

/// How many of a branch's newest commits are compared with work whose own commits are not in this clone.
const COMPARED: usize = 200;

impl View {
    pub(super) fn mark_unmerged(&self, graph: Graph) -> Result<Graph> {
        let (mut tips, mut unmerged) = (BTreeMap::new(), HashSet::new());
        for node in graph.nodes() {
            for &other in node.elsewhere.iter().filter(|&&other| graph.node(other).is_none()) {
                let tip = match tips.entry(&node.feature) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(unknown) => *unknown.insert(self.history_of(&node.feature)?),
                };
                if !self.has_work(tip, &self.task(other)?)? {
                    unmerged.insert((node.id, other));
                }
            }
        }
        Ok(graph.with_unmerged(unmerged))
    }

    /// The commit that a feature's next task would start from.
    pub fn history_of(&self, name: &FeatureName) -> Result<Option<Oid>> {
        let repo = &self.store.repo;
        let base = self.feature(name)?.base;
        let base_branch =
            base.as_ref().and_then(|base| Some(format!("refs/heads/{}", base.branch.as_ref()?)));
        for name in [name.waiting_ref(), name.branch_ref()].into_iter().chain(base_branch) {
            if let Some(tip) = repo.read_ref(&name)? {
                return Ok(Some(tip));
            }
        }
        Ok(base.map(|base| base.commit).filter(|&commit| repo.has(commit)).or_else(|| repo.head().ok()))
    }

    /// Whether the work of a done task, and of its subtasks, is in the history of `tip`. A task that
    /// was closed with no commit, as by an import, has none to miss.
    pub fn has_work(&self, tip: Option<Oid>, task: &Task) -> Result<bool> {
        for task in [task].into_iter().chain(&self.descendants(task.id)?) {
            let State::Done(Closed { commit: Some(commit), .. }) = task.state else { continue };
            let Some(tip) = tip else { return Ok(false) };
            let memo = || self.store.merged.locked();
            let known = memo().get(&(task.id, commit, tip)).copied();
            let is_merged = known.map_or_else(|| self.has_task_commit(task, commit, tip), Ok)?;
            let mut memo = memo();
            if memo.len() >= MEMO_SIZE {
                memo.clear();
            }
            memo.insert((task.id, commit, tip), is_merged);
            if !is_merged {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether a feature's base branch has all that the feature landed.
    pub fn is_feature_merged(&self, name: &FeatureName) -> Result<bool> {
        let feature = self.feature(name)?;
        let branch = feature.base.and_then(|base| base.branch);
        let tip = branch.and_then(|branch| self.store.repo.read_ref(&format!("refs/heads/{branch}")).ok()?);
        feature.landed.zip(tip).map_or(Ok(false), |(landed, tip)| self.store.repo.is_merged(landed, tip))
    }

    /// A dependency asks for less than a merge. It is also met by its commit alone, picked without those
    /// before it, and by a commit that names the task although a reviewer has changed the work.
    fn has_task_commit(&self, task: &Task, commit: Oid, tip: Oid) -> Result<bool> {
        let repo = &self.store.repo;
        if repo.is_merged(commit, tip)? {
            return Ok(true);
        }
        let is_here = repo.has(commit);
        let range = if is_here { format!("{commit}..{tip}") } else { tip.to_string() };
        if repo.last_naming(task.id.as_str(), &[&range])?.is_some() {
            return Ok(true);
        }
        let parent = if is_here { repo.parent_of(commit)?.filter(|&parent| repo.has(parent)) } else { None };
        if parent.map_or(Ok(false), |parent| repo.has_change(parent, commit, tip))? {
            return Ok(true);
        }
        // Later tasks may have changed its lines, and then only the whole feature can be recognised.
        let landed = self.feature(&task.feature)?.landed.unwrap_or(commit);
        if is_here && repo.has(landed) {
            return Ok(landed != commit
                && repo.is_ancestor(commit, landed)?
                && repo.is_merged(landed, tip)?);
        }
        Ok(self.has_copy(commit, commit, tip)? || landed != commit && self.has_copy(commit, landed, tip)?)
    }

    /// For a clone that has only the records: whether one of the newest commits of `tip` makes the same
    /// change as the commits up to `last`, and `wanted` is among those.
    fn has_copy(&self, wanted: Oid, last: Oid, tip: Oid) -> Result<bool> {
        let (repo, series) = (&self.store.repo, self.series(last)?);
        if series.is_empty() {
            return Ok(false);
        }
        let selection = Selection { revisions: vec![tip.to_string()], paths: Vec::new() };
        for commit in History::of(repo, &selection)?.take(COMPARED) {
            let commit = commit?;
            let Some(&parent) = commit.parents.first().filter(|&&parent| repo.has(parent)) else { continue };
            let fingerprint = repo.fingerprint(&repo.changes(parent, commit.id)?)?;
            let squashed = fingerprint.and_then(|it| series.squashed_as(it)).unwrap_or_default();
            if squashed.iter().any(|change| change.commit == wanted) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
