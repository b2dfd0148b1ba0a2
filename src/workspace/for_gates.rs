//! Making a worktree for gates behave as a fresh clone would, while redoing as little as possible.
//!
//! Two kinds of thing outlive a checkout. What set-up made is kept while its inputs and its seal are
//! unchanged. Build caches keep what was written for the commits that the next one builds on.

use anyhow::Result;

use super::{
    build_caches::BuildCaches,
    seal::{Seal, SealedArea},
    setup::{SetupChecks, SetupFailed},
    setup_inputs::SetupInputs,
    worktree::{Condition, Workspace},
};
use crate::{
    files::{despite_permissions, empty, entries, remove_all},
    hash::Oid,
    stack::holds_packages,
};

impl Workspace {
    /// Make it a clean checkout of `commit` with set-up done, in which nothing from an earlier tree can
    /// make a gate pass.
    pub(super) fn prepare_for_gates(
        &mut self,
        commit: Oid,
        from_nothing: bool,
    ) -> Result<Result<(), SetupFailed>> {
        self.make_ready(commit, |workspace| {
            if from_nothing {
                workspace.start_over()?;
            }
            workspace.install_for_gates(commit)
        })
    }

    fn install_for_gates(&mut self, commit: Oid) -> Result<Result<(), SetupFailed>> {
        // These come before the checkout, which puts back any tracked file that they delete.
        let mut checks = self.set_up.as_mut().and_then(|done| done.checks.take());
        let seal = checks.as_mut().map(|checks| &mut checks.seal);
        let is_whole = seal.unwrap_or(&mut Seal::default()).remove_changes(&self.sealed_area(self.made()))?;
        self.seed_build_caches(commit)?;
        let has_lost_build = self.build_caches().hand_over_to(commit)?;
        self.holds = None;

        if self.installs().is_empty() && self.root.included.is_empty() {
            return self.lay_out(commit, self.set_up.is_some());
        }
        if let Some(mut checks) = checks
            && !has_lost_build
            && !self.is_outdated(&checks.inputs, commit)?
        {
            if let Err(failed) = self.lay_out(commit, false)? {
                return Ok(Err(failed));
            }
            // An included file that a gate had changed has been copied again by now.
            if (is_whole || checks.seal.is_whole(&self.sealed_area(self.made()))?)
                && let Some(done) = &mut self.set_up
            {
                done.checks = Some(checks);
                return Ok(Ok(()));
            }
        }
        self.set_up_again(commit)
    }

    /// Delete every file, so that the next checkout starts from nothing.
    fn start_over(&mut self) -> Result<()> {
        let top = self.worktree.path();
        let mut all = entries(top).into_iter().filter(|path| !path.ends_with(".git"));
        all.try_for_each(|path| despite_permissions(top, || remove_all(&path)))?;
        empty(&self.unshared_caches())?;
        (self.set_up, self.holds, self.condition) = (None, None, Condition::Used);
        Ok(())
    }

    fn is_outdated(&self, inputs: &SetupInputs, commit: Oid) -> Result<bool> {
        let (repo, Some(done), false) = (self.root.repo(), &self.set_up, self.must_set_up(commit)?) else {
            return Ok(true);
        };
        let changes = repo.changes(done.tree, commit)?;
        changes.iter().try_fold(false, |any, change| Ok(any || inputs.include(repo, done.tree, change)?))
    }

    fn set_up_again(&mut self, commit: Oid) -> Result<Result<(), SetupFailed>> {
        let (mut done, inputs) = match self.install_anew(commit)? {
            Ok(installed) => installed,
            Err(failed) => return Ok(Err(failed)),
        };
        done.checks = Some(SetupChecks { inputs, seal: Seal::of(&self.sealed_area(&done.made))? });
        self.keep_record(done).map(Ok)
    }

    fn sealed_area(&self, made: &[String]) -> SealedArea<'_> {
        let packages = self.stack.caches.iter().filter(|cache| holds_packages(cache));
        let roots = made.iter().chain(packages).chain(&self.root.included).cloned().collect();
        SealedArea {
            top: self.worktree.path(),
            roots,
            skipped: self.build_caches().folders,
            side: &self.side,
        }
    }

    pub(super) fn build_caches(&self) -> BuildCaches<'_> {
        let folders = self.stack.caches.iter().filter(|cache| !holds_packages(cache)).cloned().collect();
        BuildCaches { repo: self.root.repo(), top: self.worktree.path(), side: &self.side, folders }
    }
}
