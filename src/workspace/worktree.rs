//! A worktree that is kept and reused: cleaned for each commit, and set up only when it must be.

use std::{collections::BTreeSet, fs, path::PathBuf, sync::Arc};

use anyhow::Result;

use super::{
    ports::Ports,
    root::WorkspaceRoot,
    setup::{SetupFiles, SetupParts, SetupRecord},
};
use crate::{
    config::{self, Tooling},
    files::discard,
    git::Worktree,
    hash::Oid,
    paths::Patterns,
    process::WatchdogCache,
    sandbox::TempFolder,
};

pub struct Workspace {
    pub(super) root: Arc<WorkspaceRoot>,
    pub worktree: Worktree,
    /// Holds what belongs to the worktree but must not be in it.
    pub(super) side: PathBuf,
    pub(super) slot: usize,
    pub(super) stack: Tooling,
    pub(super) parts: SetupParts,
    pub(super) set_up: Option<SetupRecord>,
    /// The tree that the index and the files are known to hold.
    pub(super) holds: Option<Oid>,
    pub(super) condition: Condition,
    /// The base on which the gates compiled bytecode here, and the files that were kept of that.
    pub(super) bytecode: Option<(Oid, Vec<String>)>,
    pub watchdog: WatchdogCache,
    /// The watchdog under which set-up's services live.
    pub(super) services: WatchdogCache,
    /// The commit for which the services are to start again, if another agent is called.
    pub(super) paused_at: Option<Oid>,
    /// Borrowed for the first job of each use.
    pub(super) ports: Option<Ports>,
    /// Made for the first confined job.
    pub(super) temp: Option<TempFolder>,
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
    /// How the names of agents' worktrees start.
    pub const FOR_AGENTS: &str = "agent";
    /// A critic is an agent too, and so shares no cache with the gates.
    pub const FOR_CRITICS: &str = "agent-critic";

    /// The worktree called `name` with all its files as they were left, if there is one.
    pub fn find(root: &Arc<WorkspaceRoot>, name: &str, slot: usize, commit: Oid) -> Result<Option<Self>> {
        let path = root.dir.join(name);
        let worktree = match Worktree::find(root.repo(), &path) {
            Some(worktree) => worktree,
            // `git worktree prune` makes git forget it, but the work is still there.
            None if path.is_dir() => Worktree::register_again(root.repo(), &path, commit)?,
            None => return Ok(None),
        };
        worktree.relink()?;
        Self::new(root, name, worktree, slot, commit).map(Some)
    }

    /// The worktree called `name`, which is made at `commit` if git knows of none.
    pub fn open(root: &Arc<WorkspaceRoot>, name: &str, slot: usize, commit: Oid) -> Result<Self> {
        let path = root.dir.join(name);
        if let Some(worktree) = Worktree::find(root.repo(), &path) {
            return Self::new(root, name, worktree, slot, commit);
        }
        discard(&side_dir(root, name))?;
        let made = Self::new(root, name, Worktree::create(root.repo(), &path, commit)?, slot, commit)?;
        let has_submodules = root.repo().entry(commit, ".gitmodules")?.is_some();
        Ok(Self { condition: Condition::with_nothing_untracked(has_submodules), ..made })
    }

    pub(super) fn new(
        root: &Arc<WorkspaceRoot>,
        name: &str,
        worktree: Worktree,
        slot: usize,
        commit: Oid,
    ) -> Result<Self> {
        let side = side_dir(root, name);
        fs::create_dir_all(side.join("scratch"))?;
        Ok(Self {
            root: root.clone(),
            worktree,
            set_up: SetupRecord::load(&side),
            side,
            slot,
            stack: root.stack(commit)?,
            holds: None,
            bytecode: None,
            condition: Condition::Used,
            watchdog: WatchdogCache::default(),
            services: WatchdogCache::default(),
            parts: SetupParts::default(),
            paused_at: None,
            ports: None,
            temp: None,
        })
    }

    pub(super) fn name(&self) -> String {
        self.worktree.path().file_name().unwrap_or_default().to_string_lossy().into()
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

    /// Whether it has been used, and holds no work that a snapshot has yet to save.
    pub fn needs_cleaning(&self) -> bool {
        self.condition == Condition::Used
    }

    /// Remove untracked files, but for those that are kept.
    pub fn clean(&mut self) -> Result<()> {
        self.worktree.clean(&self.kept())?;
        let has_submodules = self.worktree.path().join(".gitmodules").exists();
        self.condition = Condition::with_nothing_untracked(has_submodules);
        Ok(())
    }

    /// Whether work is done in it, by an agent or by a person.
    pub(super) fn is_for_work(&self) -> bool {
        self.name().starts_with(Self::FOR_AGENTS) || self.worktree.is_persons()
    }

    /// The untracked paths that the lasting part of set-up left.
    pub(super) fn made(&self) -> &[String] {
        self.set_up.as_ref().map_or(&[], |done| &done.made)
    }

    /// Patterns for what the project's tools generate, its caches, and the included files.
    pub(super) fn tool_patterns(&self) -> Vec<String> {
        let paths = self.stack.caches.iter().chain(&self.root.included).map(|path| config::pattern(path));
        self.stack.generated.iter().cloned().chain(paths).collect()
    }

    /// Patterns for the untracked paths that are nobody's work.
    pub(super) fn generated_patterns(&self) -> Vec<String> {
        let of_setup =
            BTreeSet::from_iter([self.made().to_vec(), SetupFiles::load(&self.side).paths].concat());
        self.tool_patterns().into_iter().chain(of_setup.iter().map(|path| config::pattern(path))).collect()
    }

    /// Write a file beside the worktree that has these patterns, to stand in for the user's global one.
    pub(super) fn write_excludes(&self, name: &str, patterns: Vec<String>) -> Result<PathBuf> {
        let (file, global) = (self.side.join(name), self.root.repo().global_excludes()?);
        fs::write(&file, [&global[..], b"\n", patterns.join("\n").as_bytes()].concat())?;
        Ok(file)
    }

    pub(super) fn generated(&self) -> Patterns {
        Patterns::new(self.generated_patterns())
    }

    /// Patterns for the untracked paths that survive cleaning.
    fn kept(&self) -> Vec<String> {
        // Installers only add, and a package that the tree no longer asks for must not be there.
        let awaits_setup = self.set_up.is_none() && !self.stack.setup.is_empty();
        let caches = self.stack.caches.iter().filter(|path| !(awaits_setup && config::holds_packages(path)));
        let paths = caches.chain(self.made()).chain(&self.root.included);
        paths.map(|path| config::pattern(path)).collect()
    }
}

pub(super) fn side_dir(root: &WorkspaceRoot, name: &str) -> PathBuf {
    root.dir.join(format!("{name}.side"))
}
