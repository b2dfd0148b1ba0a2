//! A worktree that is kept and reused: cleaned for each commit, and set up only when it must be.

mod include;
mod setup;
mod snapshot;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use setup::SetUp;
pub(super) use snapshot::Unsaved;

use super::site::Site;
use crate::{
    config::{self, Tooling},
    files::{empty, remove_all},
    gate::SetupFailed,
    git::{Shadow, Worktree},
    hash::Oid,
    process::{Confinement, Kennel, Scope},
};

pub(super) struct Workspace {
    site: Arc<Site>,
    pub worktree: Worktree,
    /// Holds what belongs to the worktree but must not be in it.
    side: PathBuf,
    slot: usize,
    stack: Tooling,
    set_up: Option<SetUp>,
    /// The tree that the index and the files are known to hold.
    holds: Option<Oid>,
    condition: Condition,
    pub kennel: Kennel,
}

#[derive(Clone, Copy, PartialEq)]
enum Condition {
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
    pub fn find(site: &Arc<Site>, name: &str, slot: usize, commit: Oid) -> Result<Option<Self>> {
        let Some(worktree) = Worktree::find(site.repo(), &site.dir.join(name)) else { return Ok(None) };
        let side = site.dir.join(format!("{name}.side"));
        fs::create_dir_all(side.join("scratch"))?;
        Ok(Some(Self {
            site: site.clone(),
            worktree,
            set_up: SetUp::load(&side),
            side,
            slot,
            stack: site.stack(commit)?,
            holds: None,
            condition: Condition::Used,
            kennel: Kennel::default(),
        }))
    }

    pub fn open(site: &Arc<Site>, name: &str, slot: usize, commit: Oid) -> Result<Self> {
        if let Some(found) = Self::find(site, name, slot, commit)? {
            return Ok(found);
        }
        remove_all(&site.dir.join(format!("{name}.side")))?;
        Worktree::create(site.repo(), &site.dir.join(name), commit)?;
        let made = Self::find(site, name, slot, commit)?.context("a new worktree vanished")?;
        let has_submodules = site.repo().entry(commit, ".gitmodules")?.is_some();
        Ok(Self { condition: Condition::with_nothing_untracked(has_submodules), ..made })
    }

    pub fn remove(self) -> Result<()> {
        self.site.repo().remove_worktree(self.worktree.path())?;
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
    pub fn prepare(&mut self, commit: Oid) -> Result<()> {
        ensure!(self.condition != Condition::Unsaved, Unsaved(self.worktree.path().into()));
        self.stack = self.site.stack(commit)?;
        let must_set_up = self.must_set_up(commit)?;
        if must_set_up {
            self.forget_setup()?;
        }
        empty(&self.scratch())?;
        self.check_out(commit)?;
        if must_set_up || self.condition != Condition::Clean {
            self.clean()?;
        }
        for path in &self.site.included {
            self.include(Path::new(path.trim_end_matches('/')))?;
        }
        if must_set_up { self.run_setup(commit) } else { Ok(()) }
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
    pub fn check_out(&mut self, commit: Oid) -> Result<()> {
        let tree = self.site.repo().tree_of(commit)?;
        if self.holds.take() == Some(tree) {
            self.worktree.set_head(commit)?;
        } else {
            self.worktree.check_out(commit)?;
            // Work that names a submodule which cannot be had has failed; the run has not.
            if let Err(error) = self.worktree.check_out_submodules(commit) {
                let log = self.side.join("setup.log");
                fs::write(&log, format!("{error:#}\n"))?;
                return Err(SetupFailed { command: "git submodule update".into(), log }.into());
            }
        }
        self.holds = Some(tree);
        Ok(())
    }

    /// Run something confined to this worktree. It must not be an agent, as model keys are hidden.
    pub fn run<T>(&mut self, job: impl FnOnce(&Worktree, Scope, Option<&Shadow>) -> Result<T>) -> Result<T> {
        let site = self.site.clone();
        let result = self.run_agent(|worktree, mut scope, shadow| {
            scope.env.extend_from_slice(site.env_without_agent());
            job(worktree, scope, shadow)
        });
        self.condition = Condition::Used;
        result
    }

    pub fn run_agent<T>(
        &mut self,
        job: impl FnOnce(&Worktree, Scope, Option<&Shadow>) -> Result<T>,
    ) -> Result<T> {
        (self.holds, self.condition) = (None, Condition::Unsaved);
        let mut scope = self.site.scope(self.worktree.path(), &self.scratch(), self.slot, &self.stack)?;
        scope.kennel = self.kennel.clone();
        let shadow = match scope.confinement {
            Confinement::Bubblewrap => Some(Shadow::cast(&self.worktree, &self.side)?),
            Confinement::None | Confinement::Wrapper(_) => None,
        };
        scope.mounts.extend(shadow.iter().flat_map(Shadow::mounts));
        job(&self.worktree, scope, shadow.as_ref())
    }

    /// Patterns for the untracked paths that survive cleaning.
    fn kept(&self) -> Vec<String> {
        let made = self.set_up.iter().flat_map(|done| &done.made);
        // Installers only add, and a package that the tree no longer asks for must not be there.
        let awaits_setup = self.set_up.is_none() && !self.stack.setup.is_empty();
        let caches = self.stack.caches.iter().filter(|path| !(awaits_setup && config::holds_packages(path)));
        let paths = caches.chain(made).chain(&self.site.included);
        paths.map(|path| config::pattern(path)).collect()
    }
}
