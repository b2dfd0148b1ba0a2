//! Keeping build caches warm, without letting one tree's leftovers decide about another.
//!
//! A cache keeps only what was written for the commits that the next one builds on. What was written for any
//! other, such as a rejected attempt, is found by its change time and deleted, and the build makes it again.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::listing::{ChangeTime, Listed, is_behind_link, list};
use crate::{
    files::{self, despite_permissions, remove_all},
    git::Repo,
    hash::Oid,
    paths::file_name,
    stack::{CacheLayout, cache_layout},
};

const FILE: &str = "caches.json";

/// The message of a commit that exists only so that gates can try a variation on a candidate.
pub const TRIAL_MESSAGE: &str = "A tree to be tested\n";

pub(super) fn is_trial(repo: &Repo, commit: Oid) -> Result<bool> {
    Ok(repo.parent_of(commit)?.is_none() && repo.message_of(commit)? == TRIAL_MESSAGE)
}

/// The build caches of one worktree.
pub(super) struct BuildCaches<'a> {
    pub repo: &'a Repo,
    pub top: &'a Path,
    pub side: &'a Path,
    pub folders: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct CacheHistory {
    /// Oldest first. Each builds on those before it.
    turns: Vec<CacheTurn>,
    /// Set-up has written to a cache. It then reads only the sources that have changed.
    is_filled_by_setup: bool,
}

/// A time during which the caches were written for one commit.
#[derive(Serialize, Deserialize)]
struct CacheTurn {
    /// `None` for a trial, on which nothing ever builds.
    commit: Option<Oid>,
    since: ChangeTime,
}

impl BuildCaches<'_> {
    /// Delete what must not count for `commit`, before it is checked out. Returns whether set-up must run
    /// again to make up for that.
    pub fn hand_over_to(&self, commit: Oid) -> Result<bool> {
        if self.folders.is_empty() {
            return Ok(false);
        }
        let mut history = self.history();
        let last = history.turns.last().and_then(|turn| turn.commit);
        let is_trial = is_trial(self.repo, commit)?;
        // A trial follows its candidate, whose build it can use.
        let mut kept = history.turns.len();
        while !is_trial && kept > 0 && !self.builds_on(commit, history.turns[kept - 1].commit)? {
            kept -= 1;
        }
        let doubtful = history.turns.split_off(kept);
        let since = if kept == 0 { Some(ChangeTime::default()) } else { doubtful.first().map(|it| it.since) };
        let built_from = history.turns.last().and_then(|turn| turn.commit).filter(|_| !is_trial);

        let mut has_deleted = false;
        for cache in &self.folders {
            has_deleted |= self.prune(cache, commit, built_from, since)?;
        }
        match history.turns.last_mut() {
            // Hooks see a snapshot, and the gates the commit that was made of it.
            Some(turn) if !is_trial && self.has_same_tree(commit, turn.commit)? => turn.commit = Some(commit),
            _ => history.turns.push(CacheTurn {
                commit: (!is_trial).then_some(commit),
                since: ChangeTime::now(self.side)?,
            }),
        }
        self.save(&history)?;
        Ok(history.is_filled_by_setup && (has_deleted || !self.has_same_tree(commit, last)?))
    }

    /// The caches are empty, and are about to get what was built for `commit`.
    pub fn start_from(&self, commit: Oid) -> Result<()> {
        let turns = vec![CacheTurn { commit: Some(commit), since: ChangeTime::now(self.side)? }];
        self.save(&CacheHistory { turns, ..self.history() })
    }

    /// The commit that builds on all that they hold, if there is one.
    pub fn last_commit(&self) -> Option<Oid> {
        self.history().turns.last()?.commit
    }

    /// Take note if set-up, which began at `since`, wrote to a cache.
    pub fn after_setup(&self, since: ChangeTime) -> Result<()> {
        for cache in &self.folders {
            let is_new = |it: &Listed| !it.metadata.is_dir() && ChangeTime::of(&it.metadata) >= since;
            if list(self.top, cache, &[])?.iter().any(is_new) {
                return self.save(&CacheHistory { is_filled_by_setup: true, ..self.history() });
            }
        }
        Ok(())
    }

    pub fn are_filled_by_setup(&self) -> bool {
        self.history().is_filled_by_setup
    }

    fn builds_on(&self, commit: Oid, earlier: Option<Oid>) -> Result<bool> {
        let Some(id) = earlier else { return Ok(false) };
        Ok(self.has_same_tree(commit, earlier)? || self.repo.is_ancestor(id, commit)?)
    }

    fn has_same_tree(&self, commit: Oid, other: Option<Oid>) -> Result<bool> {
        let other = other.filter(|&other| self.repo.has(other)).map(|other| self.repo.tree_of(other));
        Ok(other.transpose()? == Some(self.repo.tree_of(commit)?))
    }

    /// Delete what was written from `since` on, and what the compiler would not know to be stale. Returns
    /// whether there was any.
    fn prune(
        &self,
        cache: &str,
        commit: Oid,
        built_from: Option<Oid>,
        since: Option<ChangeTime>,
    ) -> Result<bool> {
        let layout = cache_layout(self.repo, commit, cache)?;
        let since = match layout.zip(built_from) {
            Some((layout, old)) if self.changes_a_script(layout, old, commit)? => Some(ChangeTime::default()),
            _ => since,
        };
        if layout.is_none() && since.is_none() {
            return Ok(false);
        }
        let (mut has_deleted, mut has_strays) = (false, false);
        for file in list(self.top, cache, &[])?.iter().rev() {
            let inner = Path::new(&file.name).strip_prefix(cache).unwrap_or(Path::new(""));
            let is_stray = layout.is_some_and(|layout| !(layout.is_checked)(&inner.to_string_lossy()));
            let is_doubtful = since.is_some_and(|since| ChangeTime::of(&file.metadata) >= since);
            if file.metadata.is_dir() {
                // This fails unless it is empty. A compiler counts on its own folders even then.
                let _ = (is_stray || is_doubtful && layout.is_none()).then(|| fs::remove_dir(&file.path));
            } else if is_stray || is_doubtful {
                despite_permissions(file.path.parent().unwrap_or(self.top), || remove_all(&file.path))?;
                has_deleted = true;
                // A program that the compiler has linked into place is linked there again.
                has_strays |= is_stray && file.metadata.nlink() == 1;
            }
        }
        if let Some(layout) = layout.filter(|_| has_strays) {
            self.have_scripts_run_again(layout, commit)?;
        }
        Ok(has_deleted)
    }

    /// What the old script generated would stay where the new code can include it.
    fn changes_a_script(&self, layout: &CacheLayout, old: Oid, new: Oid) -> Result<bool> {
        let changes = self.repo.changes(old, new)?;
        Ok(changes
            .iter()
            .any(|it| it.old.is_some() && file_name(&it.path.to_string()) == layout.build_script))
    }

    /// A build script may have made the stray files. Checking it out again makes it newer than its results.
    fn have_scripts_run_again(&self, layout: &CacheLayout, commit: Oid) -> Result<()> {
        let tracked =
            self.repo.files(commit, "")?.into_iter().map(|(path, _)| PathBuf::from(path.to_string()));
        tracked
            .filter(|path| path.ends_with(layout.build_script) && !is_behind_link(self.top, path))
            .try_for_each(|path| remove_all(&self.top.join(path)))
    }

    /// Without one, nothing in the caches is believed.
    fn history(&self) -> CacheHistory {
        let json = fs::read(self.side.join(FILE)).unwrap_or_default();
        serde_json::from_slice(&json).unwrap_or_default()
    }

    fn save(&self, history: &CacheHistory) -> Result<()> {
        files::replace(&self.side.join(FILE), &serde_json::to_vec(history)?)
    }
}
