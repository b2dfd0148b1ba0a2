//! Saving all that was done in a worktree, and nothing that is no part of the work.

use std::{
    fmt, fs,
    path::{Component, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use gix::objs::tree::EntryKind;

use super::{
    junk::{Junk, junk_in, may_be_built},
    left_out::{Complaint, IgnoredSource},
    listing::is_behind_link,
    refused,
    root::WorkspaceRoot,
    setup_files::WorkAmongSetup,
    worktree::{Condition, Workspace, side_dir},
};
use crate::{
    git::{Entry, JobStaging, Repo, Worktree, WorktreeStatus},
    hash::Oid,
};

/// How the message starts of a snapshot that could not hold everything.
const PARTIAL: &str = "Snapshot of part of an attempt\n\n";

/// Marks an error after which the work is in this worktree and nowhere else.
#[derive(Debug)]
pub struct Unsaved(pub PathBuf);

impl fmt::Display for Unsaved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the work in '{}' cannot be saved yet, and stays there", self.0.display())
    }
}

/// The worktree as git sees it before anything is staged.
#[derive(Default)]
struct Unstaged {
    status: WorktreeStatus,
    staging: JobStaging,
    bulk: Vec<Junk>,
    among_setup: WorkAmongSetup,
}

impl Workspace {
    /// Everything in the worktree as one commit on `start`, which folds in any that were made there.
    /// The second value tells of work that cannot land. Whatever the commit cannot hold is set aside, and
    /// the body of its message says where.
    pub fn snapshot(&mut self, start: Oid) -> Result<(Oid, Option<Complaint>)> {
        // Git is not confined, so nothing that an agent can steer may be alive while it reads the files.
        if !self.worktree.is_persons() {
            self.stop_services();
        }
        let (snapshot, complaint) = self.save(start).with_context(|| Unsaved(self.worktree.path().into()))?;
        self.condition = if complaint.is_some() { Condition::PartlySaved } else { Condition::Used };
        Ok((snapshot, complaint))
    }

    /// What a snapshot of the worktree called `name` would be now. An agent may be at work there, so neither
    /// its files nor its index are changed.
    pub fn peek(root: &Arc<WorkspaceRoot>, name: &str, start: Oid) -> Result<(Oid, Option<Complaint>)> {
        let worktree = Worktree::find(root.repo(), &root.dir.join(name)).context("the worktree is gone")?;
        let worktree = worktree.with_index_copy(side_dir(root, name).join("index-copy"))?;
        let mut onlooker = Self::new(root, name, worktree, 0, start)?;
        let Unstaged { status, staging, bulk, .. } = onlooker.unstaged(start)?;
        if !bulk.is_empty() {
            return Ok((start, Complaint::of(bulk)));
        }
        let (staged, said) = match onlooker.stage_or_start_afresh(start, &staging) {
            Ok(staged) => staged,
            Err(error) => return Ok((start, Some(Complaint::by_git(format!("{error:#}"))))),
        };
        let (_, tree) = onlooker.only_work(start, staged, &staging)?;
        let ignored = onlooker.ignored_sources(&status.ignored, start, tree)?;
        Ok((root.repo().write_snapshot(tree, start)?, onlooker.complaint(start, tree, said, bulk, &ignored)?))
    }

    fn save(&mut self, start: Oid) -> Result<(Oid, Option<Complaint>)> {
        let repo = self.root.repo().clone();
        let Unstaged { status, staging, bulk, among_setup } = self.unstaged(start)?;
        self.note_disturbance(&among_setup)?;
        self.move_out(&bulk)?;
        let (staged, said) = match self.stage_or_start_afresh(start, &staging) {
            Ok(staged) => staged,
            // A person's files are not ours to move.
            Err(error) if self.start().is_some() => return Err(error),
            Err(error) => {
                let said = format!("{error:#}");
                let on_removal = &|note| self.note_removal(note);
                refused::set_aside(&repo, &self.worktree, start, &self.excludes()?, on_removal)
                    .context(error)?;
                (self.stage(start, &staging)?.0, Some(said))
            }
        };
        let (staged, tree) = self.only_work(start, staged, &staging)?;
        self.holds = said.is_none().then_some(staged);

        let excludes = self.excludes()?;
        let mut left_out = self.worktree.store_submodule_work(start, staged, &excludes)?;
        if said.is_some() && self.start().is_none() {
            let mut unstaged = self.worktree.unstaged(&excludes)?;
            unstaged.retain(|path| !self.worktree.path().join(path).is_dir());
            left_out.extend(refused::store(&self.worktree, &unstaged)?);
        }
        let mut notes = self.notes_of_removals();
        notes.extend(refused::keep(&repo, &left_out)?);
        let ignored = self.ignored_sources(&status.ignored, start, tree)?;
        let paths = ignored.iter().map(|source| source.path.clone()).collect();
        for (paths, why) in [
            (paths, "git ignores new files, which are therefore in no commit"),
            (among_setup.edited, "files that set-up makes were edited, and the edits are in no commit"),
        ] {
            if let Some(kept) = refused::keep(&repo, &refused::store(&self.worktree, &paths)?)? {
                let note = format!("{why}. {kept}");
                self.root.tell(&note);
                notes.push(note);
            }
        }

        let mut complaint = self.complaint(start, tree, said, bulk, &ignored)?;
        if notes.is_empty() {
            return Ok((repo.write_snapshot(tree, start)?, complaint));
        }
        let notes = notes.join("\n");
        complaint
            .iter_mut()
            .for_each(|complaint| complaint.detail = format!("{notes}\n\n{}", complaint.detail));
        Ok((repo.write_commit(tree, &[start], &format!("{PARTIAL}{notes}\n"))?, complaint))
    }

    /// What was left out of a snapshot, and where that is.
    pub fn left_out_of(repo: &Repo, snapshot: Oid) -> Result<Option<String>> {
        Ok(repo.message_of(snapshot)?.strip_prefix(PARTIAL).map(|notes| notes.trim().into()))
    }

    /// A person stages in the real index and decides what is too large, and what a hook leaves is no work.
    fn unstaged(&self, start: Oid) -> Result<Unstaged> {
        if !self.is_for_work() {
            return Ok(Unstaged::default());
        }
        let (status, among_setup) = (self.worktree.status(&self.excludes()?)?, self.work_among_setup()?);
        let is_agents = !self.worktree.is_persons();
        let mut staging = if is_agents { self.job_staging(start, &status)? } else { JobStaging::default() };
        staging.forced.extend(among_setup.added.iter().cloned());
        let bulk = if is_agents { self.bulk(start, &status, &staging)? } else { Vec::new() };
        Ok(Unstaged { status, staging, bulk, among_setup })
    }

    /// What the job staged, less what its `git add --all` took only for want of our patterns.
    fn job_staging(&self, start: Oid, status: &WorktreeStatus) -> Result<JobStaging> {
        let mut staging = self.worktree.job_staging(start, status)?;
        if staging.forced.is_empty() && staging.untracked.is_empty() {
            return Ok(staging);
        }
        let (generated, mut changed) = (self.generated(), status.new.iter().chain(&status.modified));
        // Output that was staged first and ignored afterwards is meant to be ignored.
        let has_new_patterns = changed.any(|path| path.ends_with(".gitignore"));
        staging.forced.retain(|path| {
            let name = path.to_string_lossy();
            let is_generated = generated.cover(&name) || has_new_patterns && may_be_built(&name);
            path.components().all(|part| matches!(part, Component::Normal(_)))
                && !is_behind_link(self.worktree.path(), path)
                && !is_generated
        });
        staging.untracked.retain(|path| !generated.cover(&path.to_string_lossy()));
        Ok(staging)
    }

    /// The rules would find the rest of the junk only once this is fixed, so it is all told at once.
    fn complaint(
        &self,
        start: Oid,
        tree: Oid,
        git_said: Option<String>,
        mut junk: Vec<Junk>,
        ignored: &[IgnoredSource],
    ) -> Result<Option<Complaint>> {
        let (repo, limits) = (self.root.repo(), &self.root.settings.file_limits);
        if git_said.is_some() || self.worktree.is_persons() {
            return Ok(git_said.map(Complaint::by_git));
        }
        junk.extend(ignored.iter().filter(|source| source.is_needed).map(IgnoredSource::as_junk));
        if !junk.is_empty() {
            junk.extend(junk_in(repo, start, tree, &repo.changes(start, tree)?, limits)?);
        }
        Ok(Complaint::of(junk))
    }

    /// What is staged in the end, and the part of that which is work.
    fn only_work(&mut self, start: Oid, mut staged: Oid, staging: &JobStaging) -> Result<(Oid, Oid)> {
        let repo = self.root.repo().clone();
        // What a new test set-up generates is known only now that there is one.
        if self.stack.gates.is_empty() {
            self.stack = self.root.stack(staged)?;
            self.worktree.unstage(start)?;
            staged = self.stage(start, staging)?.0;
        }
        let changes = repo.changes(start, staged)?;
        let is_included = |path: &[u8]| {
            let matches = |name: &String| {
                if name.ends_with('/') { path.starts_with(name.as_bytes()) } else { path == name.as_bytes() }
            };
            self.root.included.iter().any(matches)
        };
        let mut edits = Vec::new();
        for (path, kind) in &staging.modes {
            let file = repo.entry(staged, path)?.filter(|file| file.is_file());
            edits.extend(file.map(|file| (path.clone(), Some(Entry { kind: *kind, ..file }))));
        }
        // Work on the attributes may well mean to normalise the files.
        let has_new_attributes = changes.iter().any(|change| change.path.ends_with(b".gitattributes"));
        for change in changes {
            // A changed .gitignore must not be able to get `.env` committed.
            let is_leaked = change.old.is_none() && is_included(&change.path);
            if is_leaked || !has_new_attributes && self.worktree.is_only_normalised(&change)? {
                edits.push((change.path, change.old));
            }
        }
        Ok((staged, repo.edit_tree(staged, edits)?))
    }

    /// Git does not sync the index, so a power cut can leave it unreadable.
    fn stage_or_start_afresh(&self, start: Oid, staging: &JobStaging) -> Result<(Oid, Option<String>)> {
        let stage = || self.stage(start, staging);
        stage().or_else(|_| self.worktree.unstage(start).and_then(|()| stage()))
    }

    /// Scaffolders run `git init`. Git would stage such a folder as a link to a commit that nobody
    /// else has, or refuse it if it has no commit, and either way stage none of its files.
    fn stage(&self, start: Oid, staging: &JobStaging) -> Result<(Oid, Option<String>)> {
        let repo = self.root.repo();
        self.worktree.follow(staging)?;
        loop {
            let (staged, complaint) = self.worktree.snapshot(&self.excludes()?)?;
            let is_link = |entry: Option<Entry>| entry.is_some_and(|entry| entry.kind == EntryKind::Commit);
            let added =
                repo.changes(start, staged)?.into_iter().filter(|it| is_link(it.new) && !is_link(it.old));
            let declared = repo.submodule_paths(staged)?;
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

    /// A file of patterns for what is no part of the work.
    fn excludes(&self) -> Result<PathBuf> {
        self.write_excludes("excludes", self.generated_patterns())
    }
}
