//! Saving all that was done in a worktree, and nothing that is no part of the work.

use std::{fmt, fs, path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use gix::objs::tree::EntryKind;

use super::{
    refused,
    root::WorkspaceRoot,
    worktree::{Condition, Workspace, side_dir},
};
use crate::{
    git::{Entry, Worktree},
    hash::Oid,
};

/// Marks an error after which the work is in this worktree and nowhere else.
#[derive(Debug)]
pub struct Unsaved(pub PathBuf);

impl fmt::Display for Unsaved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the work in '{}' cannot be saved yet, and stays there", self.0.display())
    }
}

impl Workspace {
    /// Everything in the worktree as one commit on `start`, which folds in any that were made there.
    /// The second value tells of work that cannot land. Whatever the commit cannot hold is set aside under
    /// a ref that its message names.
    pub fn snapshot(&mut self, start: Oid) -> Result<(Oid, Option<String>)> {
        let (snapshot, complaint) = self.save(start).with_context(|| Unsaved(self.worktree.path().into()))?;
        self.condition = if complaint.is_some() { Condition::PartlySaved } else { Condition::Used };
        Ok((snapshot, complaint))
    }

    /// What a snapshot of the worktree called `name` would be now. An agent may be at work there, so neither
    /// its files nor its index are changed.
    pub fn peek(root: &Arc<WorkspaceRoot>, name: &str, start: Oid) -> Result<(Oid, Option<String>)> {
        let worktree = Worktree::find(root.repo(), &root.dir.join(name)).context("the worktree is gone")?;
        let worktree = worktree.with_index_copy(side_dir(root, name).join("index-copy"))?;
        let mut onlooker = Self::new(root, name, worktree, 0, start)?;
        let (staged, complaint) = match onlooker.stage_or_start_afresh(start) {
            Ok(staged) => staged,
            Err(error) => return Ok((start, Some(format!("{error:#}")))),
        };
        let (_, tree) = onlooker.only_work(start, staged)?;
        Ok((root.repo().write_snapshot(tree, start)?, complaint))
    }

    fn save(&mut self, start: Oid) -> Result<(Oid, Option<String>)> {
        let repo = self.root.repo().clone();
        let mut notes = Vec::new();
        let (staged, complaint) = match self.stage_or_start_afresh(start) {
            Ok(staged) => staged,
            // A person's files are not ours to move.
            Err(error) if self.start().is_some() => return Err(error),
            Err(error) => {
                let said = format!("{error:#}");
                notes = refused::set_aside(&repo, &self.worktree, start, &self.excludes()?).context(error)?;
                (self.stage(start)?.0, Some(said))
            }
        };
        let (staged, tree) = self.only_work(start, staged)?;
        self.holds = complaint.is_none().then_some(staged);

        let excludes = self.excludes()?;
        let mut left_out = self.worktree.store_submodule_work(start, staged, &excludes)?;
        if complaint.is_some() && self.start().is_none() {
            let mut unstaged = self.worktree.unstaged(&excludes)?;
            unstaged.retain(|path| !self.worktree.path().join(path).is_dir());
            left_out.extend(refused::store(&self.worktree, &unstaged)?);
        }
        notes.extend(refused::keep(&repo, &left_out)?);
        if notes.is_empty() {
            return Ok((repo.write_snapshot(tree, start)?, complaint));
        }
        let notes = notes.join("\n");
        let snapshot =
            repo.write_commit(tree, &[start], &format!("Snapshot of part of an attempt\n\n{notes}\n"))?;
        Ok((snapshot, complaint.map(|said| format!("{notes}\n\n{said}"))))
    }

    /// What is staged in the end, and the part of that which is work.
    fn only_work(&mut self, start: Oid, mut staged: Oid) -> Result<(Oid, Oid)> {
        let repo = self.root.repo().clone();
        // What a new test set-up generates is known only now that there is one.
        if self.stack.gates.is_empty() {
            self.stack = self.root.stack(staged)?;
            self.worktree.unstage(start)?;
            staged = self.stage(start)?.0;
        }
        // A changed .gitignore must not be able to get `.env` committed.
        let added = if self.root.included.is_empty() { Vec::new() } else { repo.changes(start, staged)? };
        let is_included = |path: &[u8]| {
            let matches = |name: &String| {
                if name.ends_with('/') { path.starts_with(name.as_bytes()) } else { path == name.as_bytes() }
            };
            self.root.included.iter().any(matches)
        };
        let leaked = added.into_iter().filter(|change| change.old.is_none() && is_included(&change.path));
        Ok((staged, repo.edit_tree(staged, leaked.map(|change| (change.path, None)))?))
    }

    /// Git does not sync the index, so a power cut can leave it unreadable.
    fn stage_or_start_afresh(&self, start: Oid) -> Result<(Oid, Option<String>)> {
        self.stage(start).or_else(|_| self.worktree.unstage(start).and_then(|()| self.stage(start)))
    }

    /// Scaffolders run `git init`. Git would stage such a folder as a link to a commit that nobody
    /// else has, or refuse it if it has no commit, and either way stage none of its files.
    fn stage(&self, start: Oid) -> Result<(Oid, Option<String>)> {
        let repo = self.root.repo();
        loop {
            let (staged, complaint) = self.worktree.snapshot(&self.excludes()?)?;
            let is_link = |entry: Option<Entry>| entry.is_some_and(|entry| entry.kind == EntryKind::Commit);
            let added =
                repo.changes(start, staged)?.into_iter().filter(|it| is_link(it.new) && !is_link(it.old));
            let declared = repo.read_text(staged, ".gitmodules")?.unwrap_or_default();
            let refused = complaint.iter().flat_map(|said| said.lines()).filter_map(|line| {
                Some(
                    line.strip_prefix("error: '")?
                        .strip_suffix("/' does not have a commit checked out")?
                        .into(),
                )
            });
            let stray = added.map(|change| change.path.to_string()).chain(refused).find(|path| {
                !declared.contains(path)
                    && fs::symlink_metadata(self.worktree.path().join(path).join(".git")).is_ok()
            });
            match stray {
                None => return Ok((staged, complaint)),
                // A person's history is not ours to delete.
                Some(path) if self.start().is_some() => {
                    return Ok((
                        staged,
                        Some(format!("'{path}' is a repository of its own, and no submodule")),
                    ));
                }
                Some(path) => self.worktree.dissolve(&path)?,
            }
        }
    }

    /// A file of patterns for what is no part of the work, to stand in for the user's global one.
    fn excludes(&self) -> Result<PathBuf> {
        let mut patterns = self.root.repo().global_excludes()?;
        for pattern in self.stack.generated.iter().chain(&self.kept()) {
            patterns.extend([b"\n", pattern.as_bytes()].concat());
        }
        let file = self.side.join("excludes");
        fs::write(&file, patterns)?;
        Ok(file)
    }
}
