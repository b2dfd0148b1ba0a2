//! Making a worktree ready for a commit. It is set up once, and again whenever a manifest changes.

use std::{collections::BTreeSet, fs, path::Path};

use anyhow::{Result, ensure};

use super::{
    include::include,
    setup::{FoundService, SetupFailed, SetupRecord},
    snapshot::Unsaved,
    worktree::{Condition, Workspace},
};
use crate::{
    config,
    files::{UNDELETABLE, discard, empty, has_foreign_files},
    hash::Oid,
    paths::folder,
    process::Cancelled,
    stack::goes_stale,
    store::secrets,
};

/// One for another user's files, and one for a service that was not known to be one.
const RESTARTS: usize = 2;

/// What to tell the user of a feature's folder in which something has been put aside.
pub fn undeletable_notice(dir: &Path) -> String {
    let dir = dir.to_string_lossy();
    let quoted = shlex::try_quote(&dir).unwrap_or_default();
    format!(
        "a job left files of another user, as Docker does; to free their space: sudo rm -r {quoted}/{UNDELETABLE}*"
    )
}

impl Workspace {
    /// Make it a clean checkout of `commit` with set-up done, for an agent or a person to work in.
    pub fn prepare(&mut self, commit: Oid) -> Result<Result<(), SetupFailed>> {
        self.make_ready(commit, |workspace| workspace.install(commit))
    }

    /// Have `install` lay out the commit and run the lasting part of set-up, and then start the services.
    pub(super) fn make_ready(
        &mut self,
        commit: Oid,
        install: impl Fn(&mut Self) -> Result<Result<(), SetupFailed>>,
    ) -> Result<Result<(), SetupFailed>> {
        ensure!(self.condition != Condition::Unsaved, Unsaved(self.worktree.path().into()));
        self.forget_removals()?;
        self.root.siblings();
        let try_once = |workspace: &mut Self| {
            if !workspace.worktree.is_persons() {
                workspace.stop_services();
            }
            workspace.stack = workspace.root.stack(commit)?;
            workspace.parts = workspace.setup_parts();
            workspace.expect_teardown()?;
            match install(workspace)? {
                Ok(()) => workspace.start_services(commit),
                // An agent may yet work here, to fix that, and what set-up has left so far is not its work.
                failed => workspace.list_setup_files(workspace.worktree.untracked()?, None).map(|()| failed),
            }
        };
        let mut ready = try_once(self);
        for _ in 0..RESTARTS {
            match &ready {
                Err(error) if error.is::<FoundService>() => {}
                Err(error) if !error.is::<Cancelled>() && self.has_foreign_files() => self.replace(commit)?,
                _ => break,
            }
            ready = try_once(self);
        }
        ready
    }

    fn has_foreign_files(&self) -> bool {
        !self.worktree.is_persons() && [self.worktree.path(), &self.side].into_iter().any(has_foreign_files)
    }

    /// Go on in a new worktree at the same path.
    fn replace(&mut self, commit: Oid) -> Result<()> {
        self.delete()?;
        let new = Self::open(&self.root, &self.name(), self.slot, commit)?;
        *self = Self { watchdog: self.watchdog.clone(), ..new };
        Ok(())
    }

    pub fn remove(mut self) -> Result<()> {
        self.delete()
    }

    fn delete(&mut self) -> Result<()> {
        self.stop_services();
        let left = [self.root.repo().remove_worktree(self.worktree.path())?, discard(&self.side)?];
        left.iter().flatten().for_each(|dir| self.tell_of_undeletable(dir));
        Ok(())
    }

    fn tell_of_undeletable(&self, dir: &Path) {
        self.root.tell(&undeletable_notice(dir.parent().unwrap_or(dir)));
    }

    fn install(&mut self, commit: Oid) -> Result<Result<(), SetupFailed>> {
        self.seed_build_caches(commit)?;
        if !self.must_set_up(commit)? {
            return self.lay_out(commit, false);
        }
        self.install_anew(commit)?
            .map_or_else(|failed| Ok(Err(failed)), |(done, _)| self.keep_record(done).map(Ok))
    }

    /// Throw away whatever an agent that only looks has left here, and go back to `commit`.
    pub fn discard(&mut self, commit: Oid) -> Result<()> {
        self.condition = Condition::Used;
        self.stop_services();
        self.paused_at = Some(commit);
        // If that cannot be checked out, or another user's files are in the way, the next `prepare` sees to it.
        let undone =
            self.discard_work_among_setup().and_then(|()| self.clean()).and_then(|()| self.check_out(commit));
        undone.map(drop).or_else(|error| if self.has_foreign_files() { Ok(()) } else { Err(error) })
    }

    /// Check out `commit`, clean, and copy the included files. What set-up made stays unless it is to run again.
    pub(super) fn lay_out(&mut self, commit: Oid, for_setup: bool) -> Result<Result<(), SetupFailed>> {
        if for_setup {
            self.set_up = None;
            SetupRecord::forget(&self.side)?;
        }
        empty(&self.scratch())?;
        self.worktree.forget_job_staging()?;
        if let Err(failed) = self.check_out(commit)? {
            return Ok(Err(failed));
        }
        if for_setup || self.condition != Condition::Clean {
            self.clean()?;
        }
        let Some(checkout) = self.root.repo().checkout() else { return Ok(Ok(())) };
        let mut has_copied = false;
        for path in &self.root.included {
            has_copied |= include(checkout, self.worktree.path(), Path::new(path.trim_end_matches('/')))?;
        }
        if has_copied {
            // The user may have changed a password since the run began.
            secrets::learn_included(self.root.repo())?;
        }
        Ok(Ok(()))
    }

    /// Make the tracked files those of `commit`, and leave the others.
    pub(super) fn check_out(&mut self, commit: Oid) -> Result<Result<(), SetupFailed>> {
        let tree = self.root.repo().tree_of(commit)?;
        if self.holds.take() == Some(tree) {
            self.worktree.set_head(commit)?;
        } else {
            // An untracked `.gitattributes` applies too, and may be all that is wrong.
            let mut written = self.worktree.check_out(commit)?;
            if written.is_err() {
                self.clean()?;
                self.condition = Condition::Used;
                written = self.worktree.check_out(commit)?;
            }
            // Work that cannot be checked out has failed, and the run has not.
            let failure = match written {
                Err(said) => Some(("git checkout", said)),
                Ok(()) => self
                    .worktree
                    .check_out_submodules(commit)
                    .err()
                    .map(|error| ("git submodule update", format!("{error:#}"))),
            };
            if let Some((command, said)) = failure {
                let log = self.side.join("setup.log");
                fs::write(&log, said + "\n")?;
                return Ok(Err(SetupFailed { command: command.into(), log }));
            }
        }
        self.holds = Some(tree);
        Ok(Ok(()))
    }

    pub(super) fn must_set_up(&self, commit: Oid) -> Result<bool> {
        let repo = self.root.repo();
        match &self.set_up {
            None => Ok(!self.installs().is_empty()),
            Some(done) if done.steps != self.installs() || done.is_disturbed || !repo.has(done.tree) => {
                Ok(true)
            }
            Some(done) => {
                let changes = repo.changes(done.tree, commit)?;
                let matters = |path: String| {
                    config::is_manifest(&path)
                        || done.made.iter().any(|made| Path::new(&path).starts_with(made))
                };
                Ok(changes.iter().any(|change| matters(change.path.to_string()))
                    || self.loses_a_folder(done.tree, commit)?)
            }
        }
    }

    /// A set-up such as `mkdir -p uploads` leaves no trace on a tree that has the folder, and must run on one that
    /// lacks it. A detected set-up only installs.
    pub(super) fn loses_a_folder(&self, old: Oid, new: Oid) -> Result<bool> {
        if !self.root.settings.setup_is_stated || self.installs().is_empty() {
            return Ok(false);
        }
        let repo = self.root.repo();
        let deleted = repo.changes(old, new)?.into_iter().filter(|change| change.new.is_none());
        for dir in BTreeSet::from_iter(deleted.map(|change| folder(&change.path.to_string()).to_owned())) {
            if repo.names_in(new, &dir)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Undo set-up's changes to tracked files, and see what else it left.
    pub(super) fn record_setup(&mut self, commit: Oid) -> Result<Result<SetupRecord, SetupFailed>> {
        if let Err(failed) = self.check_out(commit)? {
            return Ok(Err(failed));
        }
        let mut made = self.worktree.untracked()?;
        made.retain(|path| !goes_stale(path));
        let (steps, tree) = (self.installs().to_vec(), self.root.repo().tree_of(commit)?);
        Ok(Ok(SetupRecord { steps, tree, made, has_seed: false, is_disturbed: false, checks: None }))
    }

    pub(super) fn keep_record(&mut self, done: SetupRecord) -> Result<()> {
        done.save(&self.side)?;
        self.set_up = Some(done);
        Ok(())
    }
}
