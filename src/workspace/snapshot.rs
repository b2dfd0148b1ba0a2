//! Saving all that was done in a worktree, and nothing that is no part of the work.

use std::{fmt, fs, path::PathBuf};

use anyhow::{Context, Result};
use gix::objs::tree::EntryKind;

use super::{
    refused,
    worktree::{Condition, Workspace},
};
use crate::{git::Entry, hash::Oid};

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

    fn save(&mut self, start: Oid) -> Result<(Oid, Option<String>)> {
        let repo = self.root.repo().clone();
        let mut notes = Vec::new();
        // Git does not sync the index, so a power cut can leave it unreadable.
        let afresh = |_| self.worktree.unstage(start).and_then(|()| self.stage(start));
        let (mut staged, complaint) = match self.stage(start).or_else(afresh) {
            Ok(staged) => staged,
            // A person's files are not ours to move.
            Err(error) if self.start().is_some() => return Err(error),
            Err(error) => {
                let said = format!("{error:#}");
                notes = refused::set_aside(&repo, &self.worktree, start, &self.excludes()?).context(error)?;
                (self.stage(start)?.0, Some(said))
            }
        };
        // What a new test set-up generates is known only now that there is one.
        if self.stack.gates.is_empty() {
            self.stack = self.root.stack(staged)?;
            self.worktree.unstage(start)?;
            staged = self.stage(start)?.0;
        }
        self.holds = complaint.is_none().then_some(staged);
        // A changed .gitignore must not be able to get `.env` committed.
        let added = if self.root.included.is_empty() { Vec::new() } else { repo.changes(start, staged)? };
        let is_included = |path: &[u8]| {
            let matches = |name: &String| {
                if name.ends_with('/') { path.starts_with(name.as_bytes()) } else { path == name.as_bytes() }
            };
            self.root.included.iter().any(matches)
        };
        let leaked = added.into_iter().filter(|change| change.old.is_none() && is_included(&change.path));
        let tree = repo.edit_tree(staged, leaked.map(|change| (change.path, None)))?;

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
