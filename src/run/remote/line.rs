//! Keeping a feature's line and its branch the same here and on the remote.
//!
//! The remote has a ref for the end of the line even when nothing waits. Every landing swaps it, so two
//! machines cannot land side by side, one on the branch and one beyond it.

use anyhow::Result;

use super::coordinator::{Coordinator, Swap};
use crate::{
    error::Problem,
    graph::FeatureName,
    hash::Oid,
    run::{
        branch::Branch,
        pending::{has_pending_work, supersedes},
    },
};

impl Coordinator {
    /// The remote's branch, as last fetched.
    fn their_branch(&self, branch: &Branch) -> Result<Option<Oid>> {
        self.runner.repo.read_ref(&format!("refs/remotes/{}/{}", self.remote.name, branch.feature.branch()))
    }

    /// The end of the remote's line. A person who pushes to the branch leaves the other ref behind.
    fn their_end(&self, branch: &Branch) -> Result<Option<Oid>> {
        let (repo, theirs) = (&self.runner.repo, self.their_branch(branch)?);
        let Some(end) = self.remote.fetched_line(&branch.feature)? else { return Ok(theirs) };
        let counts = match theirs {
            Some(theirs) if repo.is_ancestor(end, theirs)? => false,
            Some(theirs) if repo.is_ancestor(theirs, end)? => true,
            _ => self.has_pending_work(branch)?,
        };
        Ok(if counts { Some(end) } else { theirs })
    }

    /// The features whose branch on the remote is short of the end of its line, as it is until a run
    /// learns of an approval.
    pub fn lagging(&self) -> Result<Vec<FeatureName>> {
        let mut lagging = Vec::new();
        for feature in self.runner.store.read()?.features()? {
            let branch = Branch::new(&self.runner.repo, &feature.name);
            lagging.extend((self.their_end(&branch)? != self.their_branch(&branch)?).then_some(feature.name));
        }
        Ok(lagging)
    }

    fn has_pending_work(&self, branch: &Branch) -> Result<bool> {
        has_pending_work(&self.runner.store.read()?, branch)
    }

    /// Move our line to the remote's, unless that would drop commits that only we have.
    pub fn follow(&self, branch: &Branch) -> Result<()> {
        let (repo, view) = (&self.runner.repo, self.runner.store.read()?);
        loop {
            let (ours, Some(theirs)) = (branch.find_tip()?, self.their_end(branch)?) else { return Ok(()) };
            match ours {
                Some(ours) if ours == theirs => return Ok(()),
                Some(ours) if !supersedes(&view, branch, theirs, ours)? => {
                    if supersedes(&view, branch, ours, theirs)? {
                        return Ok(());
                    } else if repo
                        .branches_containing(ours)?
                        .iter()
                        .all(|name| *name == branch.feature.branch_ref())
                    {
                        let (name, remote) = (branch.feature.branch(), &self.remote.name);
                        let diverged = Problem::new(format!("'{name}' here and on '{remote}' have diverged"));
                        return Err(diverged.hint(format!("git rebase {remote}/{name} {name}")).into());
                    }
                }
                _ => {}
            }
            if branch.advance(ours, theirs, Some(theirs) != self.their_branch(branch)?)? {
                return Ok(());
            }
        }
    }

    /// Push our line, which has followed the remote's. Returns false if that moved meanwhile.
    pub fn publish(&self, branch: &Branch) -> Result<bool> {
        let (ours, theirs, view) = (branch.tip()?, self.their_end(branch)?, self.runner.store.read()?);
        if theirs == Some(ours) {
            return Ok(true);
        } else if !theirs.map_or(Ok(true), |theirs| supersedes(&view, branch, ours, theirs))? {
            return Ok(false);
        }
        self.push_code(&self.swaps_to(
            branch,
            ours,
            !branch.is_waiting()? || theirs.is_none() && !self.has_pending_work(branch)?,
        )?)
    }

    /// Move the remote's branch along the line. If another machine gets there first, that is as good.
    pub fn publish_branch(&self, branch: &Branch, cleared: Oid) -> Result<()> {
        let (repo, theirs) = (&self.runner.repo, self.their_branch(branch)?);
        let may_move = match theirs {
            // A commit that a person has pushed there is not ours to drop.
            Some(theirs) => !repo.is_ancestor(cleared, theirs)? && repo.is_merged(theirs, branch.tip()?)?,
            None => true,
        };
        let swap = Swap { name: branch.feature.branch_ref(), old: theirs, new: Some(cleared) };
        may_move.then(|| self.push_code(&[swap])).transpose().map(drop)
    }

    /// Returns false if the remote's line no longer ends at `old`.
    pub fn replace_line(&self, branch: &Branch, old: Oid, new: Oid) -> Result<bool> {
        self.landing(branch, old, new, true)?.map_or(Ok(false), |swaps| self.push_code(&swaps))
    }

    /// The swaps that land `new`, unless the remote's line no longer ends at `old`.
    pub(super) fn landing(
        &self,
        branch: &Branch,
        old: Oid,
        new: Oid,
        must_wait: bool,
    ) -> Result<Option<Vec<Swap>>> {
        if self.their_end(branch)? != Some(old) {
            return Ok(None);
        }
        let is_clear =
            !must_wait && self.their_branch(branch)? == Some(old) && !self.has_pending_work(branch)?;
        self.swaps_to(branch, new, is_clear).map(Some)
    }

    fn swaps_to(&self, branch: &Branch, new: Oid, with_branch: bool) -> Result<Vec<Swap>> {
        let (feature, new) = (&branch.feature, Some(new));
        let of_branch = Swap { name: feature.branch_ref(), old: self.their_branch(branch)?, new };
        let of_line =
            Swap { name: self.remote.line_ref(feature), old: self.remote.fetched_line(feature)?, new };
        Ok(with_branch.then_some(of_branch).into_iter().chain([of_line]).collect())
    }

    fn push_code(&self, swaps: &[Swap]) -> Result<bool> {
        Ok(self.run_hook(swaps)? && self.swap(swaps)?)
    }
}
