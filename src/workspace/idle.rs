//! The worktrees of one kind that no job is using: who gets each next, and which are worth their disk.

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
};

use anyhow::Result;
use rayon::prelude::*;

use super::{
    root::WorkspaceRoot,
    setup::SetupRecord,
    worktree::{Condition, Workspace},
};
use crate::{files::TRASH, graph::FeatureName, process::discard_later, threads::Locked};

#[derive(Default)]
pub(super) struct IdleWorktrees(Mutex<Vec<IdleWorktree>>);

struct IdleWorktree {
    slot: usize,
    path: PathBuf,
    /// The feature that used it last, until that has no more work.
    user: Option<FeatureName>,
    /// It is cleaned on a thread of its own, while the attempt goes on elsewhere.
    cleaning: JoinHandle<Workspace>,
}

impl IdleWorktrees {
    pub fn put(&self, slot: usize, mut workspace: Workspace) -> Result<()> {
        let (path, user) = (workspace.worktree.path().into(), Some(workspace.root.feature.clone()));
        let cleaning = thread::Builder::new().spawn(move || {
            // Without a seed, other worktrees only compile for longer.
            let _ = workspace.take_build_seed();
            // If this fails it is done again, and reported, before the next use.
            let _ = workspace.needs_cleaning().then(|| workspace.clean());
            workspace
        })?;
        self.0.locked().push(IdleWorktree { slot, path, user, cleaning });
        Ok(())
    }

    /// The slot's worktree for a feature: the one that it used last, or its own called `name`, or else one
    /// that another feature has no more use for.
    pub fn take(&self, slot: usize, root: &Arc<WorkspaceRoot>, name: &str) -> Option<Workspace> {
        let own = root.dir.join(name);
        // The folders beside the checkout are linked beside a feature's own worktrees.
        let may_borrow = || !own.exists() && root.siblings().is_empty();
        let rank = |it: &IdleWorktree| match &it.user {
            _ if it.slot != slot => None,
            Some(user) if *user == root.feature => Some(0),
            _ if it.path == own => Some(1),
            None if may_borrow() => Some(2),
            _ => None,
        };
        let mut idle = self.0.locked();
        let (_, best) = idle.iter().enumerate().filter_map(|(at, it)| Some((rank(it)?, at))).min()?;
        let found = idle.swap_remove(best);
        drop(idle);
        let mut workspace = found.cleaning.join().ok()?;
        if !Arc::ptr_eq(&workspace.root, root) {
            // A set-up that has no seed may have been for that feature alone.
            workspace.set_up.take_if(|done| !done.has_seed);
            (workspace.root, workspace.condition) = (root.clone(), Condition::Used);
        }
        Some(workspace)
    }

    /// Let any feature have the worktrees that this one used last.
    pub fn offer(&self, feature: &FeatureName) {
        self.0.locked().iter_mut().for_each(|it| drop(it.user.take_if(|user| user == feature)));
    }

    pub fn remove(&self, feature: &FeatureName) {
        self.put_away(|it| it.user.as_ref() == Some(feature), |_| false);
    }

    /// Keep only those of the first slot, with which every run starts.
    pub fn trim(&self) {
        self.put_away(|_| true, |slot| slot == 0);
    }

    /// What cannot be deleted now is left for `gc`.
    fn put_away(&self, is_chosen: impl Fn(&IdleWorktree) -> bool, is_kept: fn(usize) -> bool) {
        let chosen: Vec<_> = self.0.locked().extract_if(.., |it| is_chosen(it)).collect();
        let cleaned = chosen.into_iter().filter_map(|it| Some((it.slot, it.cleaning.join().ok()?)));
        let unused: Vec<_> = cleaned.filter(|(_, workspace)| !workspace.may_hold_work()).collect();
        unused.into_par_iter().for_each(|(slot, workspace)| {
            drop(if is_kept(slot) { workspace.drop_seeded_files() } else { workspace.remove_checkout() });
        });
    }
}

impl Drop for IdleWorktrees {
    fn drop(&mut self) {
        self.0.locked().drain(..).for_each(|it| drop(it.cleaning.join()));
    }
}

impl Workspace {
    fn may_hold_work(&self) -> bool {
        matches!(self.condition, Condition::Unsaved | Condition::PartlySaved)
    }

    /// The checkout and the build caches stay, and the next use copies the rest from a seed.
    fn drop_seeded_files(mut self) -> Result<()> {
        if self.set_up.take_if(|done| done.has_seed).is_some() {
            SetupRecord::forget(&self.side)?;
            self.clean()?;
        }
        Ok(())
    }

    /// Deleting a large checkout can take longer than its tasks did, so nobody waits for that. The folder
    /// beside it stays, since messages have named the logs in it.
    fn remove_checkout(self) -> Result<()> {
        SetupRecord::forget(&self.side)?;
        let path = self.worktree.path();
        let trash = path.with_file_name(format!("{TRASH}{:08x}", fastrand::u32(..)));
        fs::rename(path, &trash)?;
        self.root.repo().remove_worktree(path)?;
        discard_later(&trash)
    }
}
