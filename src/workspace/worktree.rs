//! A worktree that is kept and reused: cleaned for each commit, and set up only when it must be.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};

use super::{
    root::WorkspaceRoot,
    setup::{SetUp, SetupFailed},
    snapshot::Unsaved,
};
use crate::{
    config::{self, Tooling},
    files::{empty, remove_all},
    git::{PrivateGitDir, Worktree},
    hash::Oid,
    process::{Scope, WatchdogCache},
    sandbox::Backend,
};

pub struct Workspace {
    pub(super) root: Arc<WorkspaceRoot>,
    pub worktree: Worktree,
    /// Holds what belongs to the worktree but must not be in it.
    pub(super) side: PathBuf,
    slot: usize,
    pub(super) stack: Tooling,
    pub(super) set_up: Option<SetUp>,
    /// The tree that the index and the files are known to hold.
    pub(super) holds: Option<Oid>,
    pub(super) condition: Condition,
    pub watchdog: WatchdogCache,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Condition {
    /// Nothing has run in it since untracked files were last removed.
    Clean,
    Used,
    /// An agent has run in it, and no snapshot has been taken since.
    Unsaved,
    /// The snapshot had to leave something out.
    PartlySaved,
}

impl Condition {
    /// A submodule that the next commit lacks would be left behind as untracked.
    fn with_nothing_untracked(has_submodules: bool) -> Self {
        if has_submodules { Self::Used } else { Self::Clean }
    }
}

impl Workspace {
    /// The worktree called `name`, as it was left, if there is one.
    pub fn find(root: &Arc<WorkspaceRoot>, name: &str, slot: usize, commit: Oid) -> Result<Option<Self>> {
        let Some(worktree) = Worktree::find(root.repo(), &root.dir.join(name)) else { return Ok(None) };
        let side = root.dir.join(format!("{name}.side"));
        fs::create_dir_all(side.join("scratch"))?;
        Ok(Some(Self {
            root: root.clone(),
            worktree,
            set_up: SetUp::load(&side),
            side,
            slot,
            stack: root.stack(commit)?,
            holds: None,
            condition: Condition::Used,
            watchdog: WatchdogCache::default(),
        }))
    }

    pub fn open(root: &Arc<WorkspaceRoot>, name: &str, slot: usize, commit: Oid) -> Result<Self> {
        if let Some(found) = Self::find(root, name, slot, commit)? {
            return Ok(found);
        }
        remove_all(&root.dir.join(format!("{name}.side")))?;
        Worktree::create(root.repo(), &root.dir.join(name), commit)?;
        let made = Self::find(root, name, slot, commit)?.context("a new worktree vanished")?;
        let has_submodules = root.repo().entry(commit, ".gitmodules")?.is_some();
        Ok(Self { condition: Condition::with_nothing_untracked(has_submodules), ..made })
    }

    pub fn remove(self) -> Result<()> {
        self.root.repo().remove_worktree(self.worktree.path())?;
        remove_all(&self.side)
    }

    /// Keep the commit that a person's work starts from, which outlasts any one claim.
    pub fn remember_start(&self, start: Oid) -> Result<()> {
        Ok(fs::write(self.side.join("start"), start.to_string())?)
    }

    pub fn start(&self) -> Option<Oid> {
        fs::read_to_string(self.side.join("start")).ok()?.parse().ok()
    }

    /// Where a confined process may write besides the worktree. Each `prepare` empties it.
    pub fn scratch(&self) -> PathBuf {
        self.side.join("scratch")
    }

    /// Make it a clean checkout of `commit`, with set-up done.
    pub fn prepare(&mut self, commit: Oid) -> Result<Result<(), SetupFailed>> {
        ensure!(self.condition != Condition::Unsaved, Unsaved(self.worktree.path().into()));
        self.stack = self.root.stack(commit)?;
        let must_set_up = self.must_set_up(commit)?;
        if must_set_up {
            self.forget_setup()?;
        }
        empty(&self.scratch())?;
        if let Err(failed) = self.check_out(commit)? {
            return Ok(Err(failed));
        }
        if must_set_up || self.condition != Condition::Clean {
            self.clean()?;
        }
        for path in &self.root.included {
            self.include(Path::new(path.trim_end_matches('/')))?;
        }
        if must_set_up { self.run_setup(commit) } else { Ok(Ok(())) }
    }

    /// Whether it has been used, and holds no work that a snapshot has yet to save.
    pub fn is_spent(&self) -> bool {
        self.condition == Condition::Used
    }

    /// Remove untracked files, but for those that are kept.
    pub fn clean(&mut self) -> Result<()> {
        self.worktree.clean(&self.kept())?;
        let has_submodules = self.worktree.path().join(".gitmodules").exists();
        self.condition = Condition::with_nothing_untracked(has_submodules);
        Ok(())
    }

    /// Make the tracked files those of `commit`, and leave the others.
    pub fn check_out(&mut self, commit: Oid) -> Result<Result<(), SetupFailed>> {
        let tree = self.root.repo().tree_of(commit)?;
        if self.holds.take() == Some(tree) {
            self.worktree.set_head(commit)?;
        } else {
            self.worktree.check_out(commit)?;
            // Work that names a submodule which cannot be had has failed; the run has not.
            if let Err(error) = self.worktree.check_out_submodules(commit) {
                let log = self.side.join("setup.log");
                fs::write(&log, format!("{error:#}\n"))?;
                return Ok(Err(SetupFailed { command: "git submodule update".into(), log }));
            }
        }
        self.holds = Some(tree);
        Ok(Ok(()))
    }

    /// Run something confined to this worktree. It must not be an agent, as model keys are hidden.
    pub fn run<T>(
        &mut self,
        job: impl FnOnce(&Worktree, Scope, Option<&PrivateGitDir>) -> Result<T>,
    ) -> Result<T> {
        let root = self.root.clone();
        let result = self.run_agent(|worktree, mut scope, git_dir| {
            scope.env.extend_from_slice(root.env_without_agent());
            job(worktree, scope, git_dir)
        });
        self.condition = Condition::Used;
        result
    }

    pub fn run_agent<T>(
        &mut self,
        job: impl FnOnce(&Worktree, Scope, Option<&PrivateGitDir>) -> Result<T>,
    ) -> Result<T> {
        (self.holds, self.condition) = (None, Condition::Unsaved);
        let mut scope = self.root.scope(self.worktree.path(), &self.scratch(), self.slot, &self.stack)?;
        scope.watchdog = self.watchdog.clone();
        let git_dir = match self.root.sandbox {
            Backend::Bubblewrap => Some(PrivateGitDir::create(&self.worktree, &self.side)?),
            Backend::None | Backend::Wrapper(_) => None,
        };
        let mut policy = self.root.policy()?.with_worktree(self.worktree.path(), &self.scratch());
        policy.mounts.extend(git_dir.iter().flat_map(PrivateGitDir::mounts));
        scope.launcher = self.root.sandbox.launcher(&policy)?;
        job(&self.worktree, scope, git_dir.as_ref())
    }

    /// Patterns for the untracked paths that survive cleaning.
    pub(super) fn kept(&self) -> Vec<String> {
        let made = self.set_up.iter().flat_map(|done| &done.made);
        // Installers only add, and a package that the tree no longer asks for must not be there.
        let awaits_setup = self.set_up.is_none() && !self.stack.setup.is_empty();
        let caches = self.stack.caches.iter().filter(|path| !(awaits_setup && config::holds_packages(path)));
        let paths = caches.chain(made).chain(&self.root.included);
        paths.map(|path| config::pattern(path)).collect()
    }
}
