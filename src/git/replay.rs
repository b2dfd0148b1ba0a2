//! Moving changes onto another commit, without a worktree.
//!
//! Changes that need no merge are applied in this process, since a rebase would otherwise start
//! `git merge-tree` for every commit and take several times as long.

use anyhow::{Context, Result, bail};

use super::{Change, Repo};
use crate::{hash::Oid, process::Cmd};

/// With more changed files than this, git is quicker than looking each one up.
const WORTH_A_MERGE: usize = 100;

pub struct Merged {
    /// It has conflict markers in the files that conflict.
    pub tree: Oid,
    pub conflicts: Vec<String>,
}

impl Repo {
    /// Apply the change from `from` to `to` on top of `onto`.
    pub fn apply(&self, from: Oid, to: Oid, onto: Oid) -> Result<Merged> {
        if self.tree_of(from)? == self.tree_of(onto)? {
            return Ok(Merged { tree: self.tree_of(to)?, conflicts: Vec::new() });
        }
        let changes = self.changes(from, to)?;
        if self.is_clear_for(&changes, from, onto)? {
            let tree = self.edit_tree(onto, changes.into_iter().map(|change| (change.path, change.new)))?;
            return Ok(Merged { tree, conflicts: Vec::new() });
        }
        // Git 2.39 cannot be told the merge base, so give both sides that one parent.
        let side = |tip| self.write_commit(self.tree_of(tip)?, &[from], "side\n");
        self.despite_pruning(|| {
            let merged = merge_trees(self.git([]), side(onto)?, side(to)?)?;
            self.shield(&self.new_objects(onto, merged.tree)?)?;
            Ok(merged)
        })
    }

    /// Whether these changes to `from` need no merge on `onto`: it has their files as they were, and neither
    /// side can have renamed a folder that the other adds to.
    fn is_clear_for(&self, changes: &[Change], from: Oid, onto: Oid) -> Result<bool> {
        let mode = |tree, dir: &[u8]| anyhow::Ok(self.look_up(tree, dir.into())?.map(|(mode, _)| mode));
        if changes.len() > WORTH_A_MERGE || changes.iter().any(|change| change.new.is_none()) {
            return Ok(false);
        }
        for Change { path, .. } in changes {
            if self.look_up(from, path.as_ref())? != self.look_up(onto, path.as_ref())? {
                return Ok(false);
            }
            for dir in memchr::memchr_iter(b'/', path).map(|slash| &path[..slash]) {
                if mode(from, dir)? != mode(onto, dir)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Rebase one commit, keeping its author and message. Returns the conflicting paths if it cannot.
    pub fn replay(&self, commit: Oid, onto: Oid) -> Result<Result<Oid, Vec<String>>> {
        let parent = self.parent_of(commit)?.context("a root commit cannot be rebased")?;
        if parent == onto {
            return Ok(Ok(commit));
        }
        let merged = self.apply(parent, commit, onto)?;
        if !merged.conflicts.is_empty() {
            return Ok(Err(merged.conflicts));
        }
        let original = self.object(commit)?.try_into_commit()?;
        self.commit_tree(
            merged.tree,
            onto,
            original.message_raw_sloppy(),
            Some(original.author()?.to_owned()?),
        )
        .map(Ok)
    }
}

pub(super) fn merge_trees(git: Cmd, ours: Oid, theirs: Oid) -> Result<Merged> {
    let merge = git.args(["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"]);
    let output = merge.args([ours.to_string(), theirs.to_string()]).output()?;
    let mut records = output.records().into_iter();
    let (Some(0 | 1), Some(tree)) = (output.code, records.next()) else {
        bail!("cannot merge {} into {}: {}", theirs.short(), ours.short(), output.stderr);
    };
    let mut conflicts: Vec<_> = records.collect();
    if conflicts.is_empty() && !output.succeeded() {
        conflicts.push("a renamed directory".into());
    }
    Ok(Merged { tree: tree.parse()?, conflicts })
}
