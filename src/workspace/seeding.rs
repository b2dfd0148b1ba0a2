//! Installing once for all worktrees: the first to need a set-up runs it, and the others copy its seed.
//!
//! A seed passes from a gate's worktree to an agent's and never the other way, since an agent's set-up
//! runs with caches that agents can write.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::{
    bytecode::is_bytecode,
    confine::is_script,
    listing::{ChangeTime, Listed, list},
    seeds::{Seed, SeedUsers, Seeds},
    setup::{SetupFailed, SetupRecord},
    setup_inputs::{ReadWatch, SetupInputs},
    worktree::Workspace,
};
use crate::{
    files::{Size, entries},
    hash::{Digest, Oid},
    paths::folder,
    stack::{goes_stale, holds_packages, is_manifest, may_install_outside, tool_caches},
};

/// A set-up that names one of these variables does something else in each worktree.
const OWN_VARIABLES: [&str; 4] = ["RALPH_SLOT", "RALPH_PORT", "RALPH_FEATURE", "COMPOSE_PROJECT_NAME"];
const LARGEST_SCRIPT: Size = Size::megabytes(1);

/// What a set-up left, and what it read.
type Installed = Result<(SetupRecord, SetupInputs), SetupFailed>;

impl Workspace {
    /// Lay out `commit` with nothing of an earlier set-up, and give it what the lasting steps make.
    pub(super) fn install_anew(&mut self, commit: Oid) -> Result<Installed> {
        if let Err(failed) = self.lay_out(commit, true)? {
            return Ok(Err(failed));
        }
        let Some(key) = self.seed_key(commit)? else { return self.run_installs(commit, !self.is_for_work()) };
        let seeds = Seeds::of(self.root.repo())?;
        let (mut found, mut turn) = (self.find_seed(&seeds, key, commit)?, None);
        if found.is_none() {
            turn = self.wait_for_turn(&seeds, key, commit)?;
            found = self.find_seed(&seeds, key, commit)?;
        }
        if let Some((path, seed)) = found {
            turn = None;
            if seeds.plant(&path, &seed, self.worktree.path()).is_ok() {
                let record = self.record_setup(commit)?;
                return Ok(
                    record.map(|done| (SetupRecord { tree: seed.tree, has_seed: true, ..done }, seed.inputs))
                );
            } else if let Err(failed) = self.lay_out(commit, true)? {
                return Ok(Err(failed));
            }
        }

        let is_watched = !self.is_for_work() || turn.is_some();
        let mut installed = self.run_installs(commit, is_watched)?;
        if is_watched && let Ok((done, inputs)) = &mut installed {
            // Whatever keeps a seed from being taken, such as a full disk, this worktree is ready.
            done.has_seed = self.take_seed(&seeds, key, done, inputs).unwrap_or(false);
            if !done.has_seed {
                let _ = seeds.mark_unshared(key);
            }
        }
        Ok(installed)
    }

    /// What it read is known only if it `is_watched`.
    fn run_installs(&mut self, commit: Oid, is_watched: bool) -> Result<Installed> {
        let (steps, mut inputs) = (0..self.parts.repeated, SetupInputs::Nothing);
        let ran = if is_watched && !steps.is_empty() {
            let watch = ReadWatch::begin(self.root.repo(), &self.worktree, commit, &self.side)?;
            let since = ChangeTime::now(&self.side)?;
            let ran = self.run_setup(steps);
            inputs = watch.end(&self.worktree, || self.has_built())?;
            self.build_caches().after_setup(since)?;
            ran?
        } else {
            self.run_setup(steps)?
        };
        match ran {
            Ok(()) => Ok(self.record_setup(commit)?.map(|done| (done, inputs))),
            Err(failed) => Ok(Err(failed)),
        }
    }

    /// Whether set-up left anything but included files and what the project's tools always generate.
    fn has_built(&self) -> Result<bool> {
        let generated = self.generated();
        Ok(!self.worktree.untracked()?.iter().all(|path| goes_stale(path) || generated.cover(path)))
    }

    /// A digest of what set-up depends on, but for the sources that it reads. `None` if it must run here.
    fn seed_key(&self, commit: Oid) -> Result<Option<Digest>> {
        let (root, repo) = (&self.root, self.root.repo());
        if self.installs().is_empty()
            || self.installs().iter().any(|step| names_own_variable(step.command.as_bytes()))
            || !self.may_share()
            // What set-up leaves inside a submodule is not listed.
            || repo.entry(commit, ".gitmodules")?.is_some()
        {
            return Ok(None);
        }
        let mut parts = vec![
            format!("{:?}", (self.installs(), &self.stack.caches, root.sandbox.denies_by_default())),
            // Another `PATH` may lead to another interpreter.
            format!("{:?}", env::var_os("PATH")),
            // The links to these are in the feature's folder.
            format!("{:?}", root.siblings().iter().map(|it| (&root.dir, it)).collect::<Vec<_>>()),
        ];
        let manifests = repo.files(commit, "")?.into_iter().filter(|(path, _)| is_manifest(path));
        parts.extend(manifests.map(|manifest| format!("{manifest:?}")));
        for path in &root.included {
            let copies =
                list(self.worktree.path(), path, &[])?.into_iter().filter(|it| it.metadata.is_file());
            parts.extend(
                copies.map(|it| format!("{:?}", (it.name, it.metadata.len(), it.metadata.modified()))),
            );
        }
        // The user may edit a script that is kept outside the project.
        parts
            .extend(self.outside_scripts().iter().map(|it| format!("{:?}", read_script(it).map(Digest::of))));
        parts.sort();
        Ok(Some(Digest::of_all(parts)))
    }

    /// Whether it may give seeds and take them. One that has started over believes nothing that another has made.
    pub(super) fn may_share(&self) -> bool {
        !self.worktree.is_persons() && !self.root.is_on_trial && !self.unshared_caches().is_dir()
    }

    fn outside_scripts(&self) -> Vec<PathBuf> {
        let words = self.installs().iter().filter_map(|step| shlex::split(&step.command)).flatten();
        words.map(PathBuf::from).filter(|path| path.is_absolute() && is_script(path)).collect()
    }

    /// The seeds under a key that this kind of worktree may have.
    pub(super) fn allowed_seeds(&self, seeds: &Seeds, key: Digest) -> impl Iterator<Item = (PathBuf, Seed)> {
        let own = self.seed_users();
        seeds.under(key).filter(move |(_, seed)| [own, SeedUsers::All].contains(&seed.serves))
    }

    /// The kind of worktree that this is.
    pub(super) fn seed_users(&self) -> SeedUsers {
        if self.is_for_work() { SeedUsers::Agents } else { SeedUsers::Gates }
    }

    fn find_seed(&self, seeds: &Seeds, key: Digest, commit: Oid) -> Result<Option<(PathBuf, Seed)>> {
        for (path, seed) in self.allowed_seeds(seeds, key) {
            if seed.fits(self.root.repo(), commit)? && !self.loses_a_folder(seed.tree, commit)? {
                return Ok(Some((path, seed)));
            }
        }
        Ok(None)
    }

    /// Wait while another worktree runs a set-up whose seed may fit. Others then wait for the lock that is
    /// returned. There is none where waiting is known to gain nothing.
    fn wait_for_turn(&self, seeds: &Seeds, key: Digest, commit: Oid) -> Result<Option<File>> {
        let wait = |name: String| {
            let lock = |kind| seeds.lock(&format!("{name}-{kind}"), &self.root.cancel);
            let agents = self.is_for_work().then(|| lock("agents")).transpose()?;
            // A gate has no use for an agent's seed, so it never waits for one.
            anyhow::Ok(agents.or(Some(lock("gates")?)))
        };
        if seeds.is_unshared(key) {
            return Ok(None);
        }
        let first = wait(key.to_string())?;
        if seeds.is_unshared(key) {
            return Ok(None);
        } else if self.allowed_seeds(seeds, key).next().is_none() {
            return Ok(first);
        }
        // The sources differ from those of every seed so far, and set-ups of different trees can run at once.
        drop(first);
        wait(format!("{key}-{}", self.root.repo().tree_of(commit)?))
    }

    /// Returns false if set-up installed no packages here, or did more than its files can pass on.
    fn take_seed(
        &self,
        seeds: &Seeds,
        key: Digest,
        done: &SetupRecord,
        inputs: &SetupInputs,
    ) -> Result<bool> {
        let (top, caches) = (self.worktree.path(), self.build_caches());
        let skipped = [caches.folders.as_slice(), &self.root.included].concat();
        let mut listed = Vec::new();
        for path in &done.made {
            listed.extend(list(top, path, &skipped)?);
        }
        let folders = listed.iter().filter(|it| it.metadata.is_dir()).map(|it| it.name.as_str());
        let packages: Vec<_> = folders.filter(|name| holds_packages(name)).collect();
        let is_own = |script: Vec<u8>| names_own_variable(&script) || may_install_outside(&script, &packages);
        if packages.is_empty() || caches.are_filled_by_setup() || self.scripts(done.tree, inputs)?.any(is_own)
        {
            return Ok(false);
        }
        let serves = match self.is_for_work() {
            true => SeedUsers::Agents,
            false if self.has_more_in_caches() || self.is_tied_to_caches(&listed) => SeedUsers::Gates,
            false => SeedUsers::All,
        };
        // Bytecode names the path of its source, but the interpreter corrects that as it loads it.
        let is_movable = is_bytecode;
        let (tree, made, inputs, taken) = (done.tree, done.made.clone(), inputs.clone(), SystemTime::now());
        seeds
            .add(key, top, &listed, is_movable, |files| Seed { tree, inputs, made, serves, taken, files })
            .map(|()| true)
    }

    /// Set-up's commands, and every text that may have had more of them in it.
    fn scripts(&self, tree: Oid, inputs: &SetupInputs) -> Result<impl Iterator<Item = Vec<u8>>> {
        let tracked = self.root.repo().files(tree, "")?.into_iter().map(|(path, _)| path.to_string());
        let read = tracked.filter(|path| is_manifest(path) || inputs.may_have(path));
        let paths = read.map(|path| self.worktree.path().join(path)).chain(self.outside_scripts());
        let commands = self.installs().iter().map(|step| step.command.clone().into_bytes());
        Ok(commands.chain(paths.filter_map(|path| read_script(&path))))
    }

    /// Whether packages lead to these caches, or their manager has noted where its store is, as pnpm does.
    /// It would refuse them in a worktree that has other caches.
    fn is_tied_to_caches(&self, listed: &[Listed]) -> bool {
        let caches = self.caches();
        listed.iter().any(|file| match fs::read_link(&file.path) {
            Ok(target) => target.starts_with(&caches),
            Err(_) => {
                let notes = holds_packages(folder(&file.name)).then(|| read_script(&file.path)).flatten();
                notes.is_some_and(|notes| notes.contains_str(caches.as_os_str().as_encoded_bytes()))
            }
        })
    }

    /// Whether the tools' caches hold something that set-up may have fetched and did not copy to the worktree.
    fn has_more_in_caches(&self) -> bool {
        tool_caches()
            .any(|cache| !cache.only_feeds_installs && !entries(&self.caches().join(cache.name)).is_empty())
    }
}

fn names_own_variable(text: &[u8]) -> bool {
    OWN_VARIABLES.iter().any(|name| text.contains_str(name))
}

fn read_script(path: &Path) -> Option<Vec<u8>> {
    path.metadata().ok().filter(|about| about.is_file() && about.len() <= LARGEST_SCRIPT.0)?;
    fs::read(path).ok()
}
