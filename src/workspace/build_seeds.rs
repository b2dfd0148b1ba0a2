//! Compiling a project's dependencies once: a new worktree's build cache starts from one that has them.
//!
//! Only dependencies that were fetched are copied. The project's own code is always compiled where it is tested.
//! Agents and gates compile from separate downloads, so neither gets what the other built.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::Result;

use super::{
    listing::{Listed, list},
    seed_files::SeedFiles,
    seeds::{Seed, Seeds},
    setup_inputs::SetupInputs,
    worktree::Workspace,
};
use crate::{
    files::remove_all,
    hash::{Digest, Oid},
    stack::cache_layout,
};

impl Workspace {
    /// Fill the build caches from a seed, if it has none yet.
    pub(super) fn seed_build_caches(&self, commit: Oid) -> Result<()> {
        let (top, caches) = (self.worktree.path(), self.build_caches());
        let is_there = |folder: &String| top.join(folder).symlink_metadata().is_ok();
        if !self.may_share() || caches.folders.is_empty() || caches.folders.iter().any(is_there) {
            return Ok(());
        }
        let seeds = Seeds::of(self.root.repo())?;
        let Some((path, seed)) = self.fullest_build_seed(&seeds, commit) else { return Ok(()) };
        caches.start_from(seed.tree)?;
        match seeds.plant(&path, &seed, top) {
            Ok(()) => Ok(()),
            Err(_) => caches.folders.iter().try_for_each(|folder| remove_all(&top.join(folder))),
        }
    }

    /// Keep the dependencies that were compiled here, unless a seed has as many. No job may be running.
    pub(super) fn take_build_seed(&self) -> Result<()> {
        let caches = self.build_caches();
        if !self.may_share() || caches.folders.is_empty() {
            return Ok(());
        }
        let commit = if self.is_for_work() { self.worktree.head().ok() } else { caches.last_commit() };
        let Some(commit) = commit else { return Ok(()) };
        let listed = self.compiled_dependencies(commit)?;
        let (seeds, key) = (Seeds::of(self.root.repo())?, self.build_key());
        let seeded = || self.fullest_build_seed(&seeds, commit).map_or(0, |(_, seed)| seed.files.count());
        if listed.is_empty() || listed.len() <= seeded() {
            return Ok(());
        }
        let describe = |files: SeedFiles| Seed {
            tree: commit,
            inputs: SetupInputs::Nothing,
            made: caches.folders.clone(),
            serves: self.seed_users(),
            taken: SystemTime::now(),
            files,
        };
        // Those that use their worktree's path have been left out, so the others only have it for a debugger.
        seeds.add(key, self.worktree.path(), &listed, |_| true, describe)
    }

    /// A gate takes only what was built for a commit that `commit` builds on, as in a worktree that is reused.
    fn fullest_build_seed(&self, seeds: &Seeds, commit: Oid) -> Option<(PathBuf, Seed)> {
        let is_trusted = |seed: &Seed| self.root.repo().is_ancestor(seed.tree, commit).unwrap_or(false);
        let allowed = self.allowed_seeds(seeds, self.build_key());
        let trusted = allowed.filter(|(_, seed)| self.is_for_work() || is_trusted(seed));
        trusted.max_by_key(|(_, seed)| seed.files.count())
    }

    /// The compiler checks the rest itself, such as its own version and each dependency's.
    fn build_key(&self) -> Digest {
        Digest::of(format!("{:?}", (self.build_caches().folders, self.root.sandbox.denies_by_default())))
    }

    /// Their files, after the folders that hold them.
    fn compiled_dependencies(&self, commit: Oid) -> Result<Vec<Listed>> {
        let (top, mut listed) = (self.worktree.path(), Vec::new());
        for cache in &self.build_caches().folders {
            let Some(layout) = cache_layout(self.root.repo(), commit, cache)? else { continue };
            let found = (layout.dependencies)(&top.join(cache));
            if found.is_empty() {
                continue;
            }
            let wanted: HashSet<&Path> = found.iter().map(PathBuf::as_path).collect();
            let above: HashSet<&Path> = found.iter().flat_map(|path| path.ancestors()).collect();
            let is_wanted =
                |path: &Path| above.contains(path) || path.ancestors().any(|it| wanted.contains(it));
            listed.extend(list(top, cache, &[])?.into_iter().filter(|file| is_wanted(&file.path)));
        }
        Ok(listed)
    }
}
