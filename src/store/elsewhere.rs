//! Dependencies in other features, which count only once their work is in this feature's history.

use std::{
    collections::{BTreeMap, HashMap, HashSet, btree_map::Entry},
    sync::{Mutex, PoisonError},
};

use anyhow::Result;

use super::View;
use crate::{
    graph::{Closed, FeatureName, Graph, State, Task, TaskId},
    hash::Oid,
};

/// Whether a task's commit is in a tip's history, which never changes but may take processes to tell.
pub type Memo = Mutex<HashMap<(TaskId, Oid, Oid), bool>>;

/// A long run asks about each new tip, and never again about the old ones.
const MEMO_SIZE: usize = 10_000;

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
            let memo = || self.store.merged.lock().unwrap_or_else(PoisonError::into_inner);
            let known = memo().get(&(task.id, commit, tip)).copied();
            let is_merged = known.map_or_else(|| self.is_merged(task, commit, tip), Ok)?;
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

    fn is_merged(&self, task: &Task, commit: Oid, tip: Oid) -> Result<bool> {
        let repo = &self.store.repo;
        if repo.is_ancestor(commit, tip)? {
            return Ok(true);
        }
        let (is_here, tip_hex, hex) = (repo.has(commit), tip.to_string(), commit.to_string());
        let range = if is_here { format!("{hex}..{tip}") } else { tip_hex.clone() };
        if repo.last_naming(task.id.as_str(), &[&range])?.is_some() {
            return Ok(true);
        }
        let parent = if is_here { repo.parent_of(commit)? } else { None };
        let Some(parent) = parent.filter(|&parent| repo.has(parent)) else { return Ok(false) };
        if repo.git(["cherry", &tip_hex, &hex, &parent.to_string()]).run()?.text().starts_with('-') {
            return Ok(true);
        }
        self.was_squashed(task, commit, parent, tip)
    }

    /// Whether a commit of the tip has the patch-id of the task's whole feature, as one that was squashed
    /// and given a new message does. `Repo::is_merged` would write objects, and this serves reading commands.
    fn was_squashed(&self, task: &Task, commit: Oid, parent: Oid, tip: Oid) -> Result<bool> {
        let repo = &self.store.repo;
        let landed = self.feature(&task.feature)?.landed.filter(|&landed| repo.has(landed));
        let Some(landed) = landed else { return Ok(false) };
        let Some(fork) = repo.merge_base(parent, tip)? else { return Ok(false) };
        if !repo.is_ancestor(commit, landed)? {
            return Ok(false);
        }
        let patch_ids = |command: &str, what: &[&str]| {
            let options =
                [command, "-p", "-U0", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames"];
            let patches = repo.git(options).args(what).run()?.stdout;
            anyhow::Ok(repo.git(["patch-id", "--stable"]).input(patches).run()?.text())
        };
        let whole = patch_ids("diff", &[&fork.to_string(), &landed.to_string()])?;
        let since = patch_ids("log", &["--format=commit %H", "-1000", &format!("{fork}..{tip}")])?;
        Ok(whole
            .split(' ')
            .next()
            .is_some_and(|id| !id.is_empty() && since.lines().any(|line| line.starts_with(id))))
    }
}
