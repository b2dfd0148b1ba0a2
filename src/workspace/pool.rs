//! Slots, and the worktrees that go with them.

use std::{
    collections::BTreeMap,
    sync::{Arc, Condvar, Mutex},
};

use anyhow::Result;

use super::{
    build_caches::is_trial, idle::IdleWorktrees, root::WorkspaceRoot, setup::SetupFailed, worktree::Workspace,
};
use crate::{hash::Oid, process::WatchdogCache, threads::Locked};

/// Numbered permits that all of a run's features share. The lowest free one goes first, so that as
/// few worktrees as possible are made.
pub struct Slots {
    /// What `RALPH_SLOT` is for the first.
    first: usize,
    /// A watchdog goes with its slot. One for each worktree would run out of open files over many features.
    free: Mutex<BTreeMap<usize, WatchdogCache>>,
    freed: Condvar,
    idle: IdleWorktrees,
}

pub struct Slot {
    slots: Arc<Slots>,
    index: usize,
    watchdog: WatchdogCache,
}

impl Slots {
    pub fn new(first: usize, count: usize) -> Arc<Self> {
        let free = (0..count).map(|index| (index, WatchdogCache::default())).collect();
        Arc::new(Self {
            first,
            free: Mutex::new(free),
            freed: Condvar::new(),
            idle: IdleWorktrees::default(),
        })
    }

    /// Free the disk that the next run's start does not need, once no job is left.
    pub fn trim_worktrees(&self) {
        self.idle.trim();
    }

    pub fn try_take(self: &Arc<Self>) -> Option<Slot> {
        self.free.locked().pop_first().map(|(index, watchdog)| Slot { slots: self.clone(), index, watchdog })
    }

    pub fn take(self: &Arc<Self>) -> Slot {
        let mut free = self.free.locked();
        loop {
            match free.pop_first() {
                Some((index, watchdog)) => return Slot { slots: self.clone(), index, watchdog },
                None => free = self.freed.wait(free).unwrap_or_else(|poisoned| poisoned.into_inner()),
            }
        }
    }
}

impl Slot {
    pub fn number(&self) -> usize {
        self.slots.first + self.index
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.slots.free.locked().insert(self.index, self.watchdog.clone());
        self.slots.freed.notify_one();
    }
}

/// A feature's worktrees of one kind, one for each slot that has needed one.
pub struct Pool {
    root: Arc<WorkspaceRoot>,
    kind: String,
    slots: Arc<Slots>,
    /// Whether gates get a worktree that is made from nothing for each commit.
    pub starts_over: bool,
    /// The user's own commit, while only the user's own gates run on it.
    base: Mutex<Option<Oid>>,
}

impl Pool {
    pub fn new(root: &Arc<WorkspaceRoot>, kind: &str, slots: &Arc<Slots>) -> Self {
        Self {
            root: root.clone(),
            kind: kind.into(),
            slots: slots.clone(),
            starts_over: false,
            base: Mutex::default(),
        }
    }

    pub fn name(&self, slot: &Slot) -> String {
        format!("{}-{}", self.kind, slot.index)
    }

    /// The feature has no more work, so other features may use its worktrees. That is not for worktrees in
    /// which a crash can leave work, since each feature looks for that in its own folder.
    pub fn offer_worktrees(&self) {
        self.slots.idle.offer(&self.root.feature);
    }

    /// The feature has no more work, and others need the disk.
    pub fn remove_worktrees(&self) {
        self.slots.idle.remove(&self.root.feature);
    }

    /// Lend the slot's worktree as it is. A new one starts at `commit`.
    pub fn lend<T>(
        &self,
        slot: &Slot,
        commit: Oid,
        job: impl FnOnce(&mut Workspace) -> Result<T>,
    ) -> Result<T> {
        let idle = self.slots.idle.take(slot.index, &self.root, &self.name(slot));
        let open = || Workspace::open(&self.root, &self.name(slot), slot.number(), commit);
        let mut workspace = idle.map_or_else(open, Ok)?;
        workspace.watchdog = slot.watchdog.clone();
        let result = job(&mut workspace);
        workspace.stop_services();
        // The next use borrows ports again, and a watchdog for each worktree would run out of open files.
        (workspace.ports, workspace.services) = Default::default();
        self.slots.idle.put(slot.index, workspace)?;
        result
    }

    /// Wait for a slot, and lend its worktree as it is.
    pub fn with_slot<T>(&self, commit: Oid, job: impl FnOnce(&mut Workspace) -> Result<T>) -> Result<T> {
        self.lend(&self.slots.take(), commit, job)
    }

    /// Wait for a slot, and lend its worktree as a clean checkout of `commit`.
    pub fn with_clean<T>(
        &self,
        commit: Oid,
        job: impl FnOnce(&mut Workspace) -> Result<T>,
    ) -> Result<Result<T, SetupFailed>> {
        self.with_slot(commit, |workspace| {
            let from_nothing = self.starts_over && !is_trial(self.root.repo(), commit)?;
            if let Err(failed) = workspace.prepare_for_gates(commit, from_nothing)? {
                return Ok(Err(failed));
            }
            workspace.restore_bytecode(commit)?;
            let result = job(workspace)?;
            if *self.base.locked() == Some(commit) {
                // Without it, later gates only compile for longer.
                let _ = workspace.keep_bytecode(commit);
            }
            Ok(Ok(result))
        })
    }

    /// Have `survey` run the gates on a feature's base, and keep what they compile. Meanwhile no command that an
    /// agent wrote may be run on that commit.
    pub fn surveying<T>(&self, base: Oid, survey: impl FnOnce() -> T) -> T {
        *self.base.locked() = Some(base);
        let found = survey();
        *self.base.locked() = None;
        found
    }
}
