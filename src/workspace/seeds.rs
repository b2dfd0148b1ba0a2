//! A clone's seeds: copies of installed packages and of compiled dependencies, from which worktrees are filled.
//!
//! They lie beside the features' folders, where no confined job can write. Any of them may be deleted at any
//! time, which only costs an install or a build.

use std::{
    cmp::Reverse,
    collections::HashSet,
    fs::{self, DirBuilder, File},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{listing::Listed, seed_files::SeedFiles, setup_inputs::SetupInputs};
use crate::{
    files::{self, entries, matching, remove_all},
    git::Repo,
    hash::{Digest, Oid},
    process::Cancel,
    stack::is_manifest,
};

/// A registry and a toolchain change too, and nothing tells us when.
const LIFETIME: Duration = Duration::from_hours(7 * 24);
/// Enough for the line's end and the candidates of several slots.
const MOST_SEEDS: usize = 12;

#[derive(Serialize, Deserialize)]
pub(super) struct Seed {
    /// The tree that set-up ran on, or the commit that was built.
    pub tree: Oid,
    pub inputs: SetupInputs,
    /// The untracked paths that set-up left.
    pub made: Vec<String>,
    pub serves: SeedUsers,
    pub taken: SystemTime,
    pub files: SeedFiles,
}

/// The kinds of worktree that a seed may be copied to.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum SeedUsers {
    All,
    /// Set-up also left something that it needs in the gates' caches, such as a browser.
    Gates,
    /// It was made with the agents' caches, which any agent can write.
    Agents,
}

impl Seed {
    /// Whether set-up would read the same on `commit`.
    pub fn fits(&self, repo: &Repo, commit: Oid) -> Result<bool> {
        if !repo.has(self.tree) || is_expired(self.taken) {
            return Ok(false);
        }
        for change in repo.changes(self.tree, commit)? {
            let path = change.path.to_string();
            let is_among_results = self.made.iter().any(|made| Path::new(&path).starts_with(made));
            if is_manifest(&path) || is_among_results || self.inputs.include(repo, self.tree, &change)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn load(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }
}

/// A seed is filed under a key, which stands for the commands, the manifests and their surroundings.
pub struct Seeds {
    dir: PathBuf,
}

impl Seeds {
    pub fn of(repo: &Repo) -> Result<Self> {
        Ok(Self { dir: repo.state_dir()?.join(".seeds") })
    }

    /// The seeds under a key, each with its file. The last that was used comes first.
    pub(super) fn under(&self, key: Digest) -> impl Iterator<Item = (PathBuf, Seed)> + use<> {
        self.listed(&format!("{key}-*")).into_iter().filter_map(|path| Seed::load(&path).map(|it| (path, it)))
    }

    /// Copy the files of the worktree at `top`, and keep the seed that `describe` makes of them.
    pub(super) fn add(
        &self,
        key: Digest,
        top: &Path,
        listed: &[Listed],
        is_movable: fn(&str) -> bool,
        describe: impl FnOnce(SeedFiles) -> Seed,
    ) -> Result<()> {
        let in_use = self.lock_contents()?;
        let seed = describe(SeedFiles::copy_from(top, listed, is_movable, &self.contents())?);
        let name = format!("{key}-{:08x}", fastrand::u32(..));
        files::replace(&self.dir.join("lists").join(name), &serde_json::to_vec(&seed)?)?;
        drop(in_use);
        let surplus = self.listed("*").into_iter().skip(MOST_SEEDS).collect::<Vec<_>>();
        if !surplus.is_empty() {
            surplus.iter().try_for_each(|path| remove_all(path))?;
            self.sweep()?;
        }
        Ok(())
    }

    /// Copy a seed into the worktree at `top`. One that cannot be copied is dropped.
    pub(super) fn plant(&self, path: &Path, seed: &Seed, top: &Path) -> Result<()> {
        let in_use = self.lock_contents()?;
        File::open(path)?.set_modified(SystemTime::now())?;
        let copied = seed.files.copy_to(top, &self.contents());
        drop(in_use);
        if copied.is_err() {
            remove_all(path)?;
            self.sweep()?;
        }
        copied
    }

    /// Wait for a lock of this name.
    pub(super) fn lock(&self, name: &str, cancel: &Cancel) -> Result<File> {
        let lock = File::create(self.folder("locks")?.join(name))?;
        cancel.lock(&lock)?;
        Ok(lock)
    }

    /// Whether set-up has been seen to leave nothing that another worktree could use.
    pub(super) fn is_unshared(&self, key: Digest) -> bool {
        self.dir.join("unshared").join(key.to_string()).exists()
    }

    pub(super) fn mark_unshared(&self, key: Digest) -> Result<()> {
        Ok(fs::write(self.folder("unshared")?.join(key.to_string()), "")?)
    }

    /// Drop the seeds that have expired, and those that were used since `start` and fit none of these commits.
    pub fn keep_for(&self, repo: &Repo, commits: &[Oid], start: SystemTime) -> Result<()> {
        for path in self.listed("*") {
            let is_wanted = |seed: Seed| match last_used(&path) < start {
                true => !is_expired(seed.taken),
                false => commits.iter().any(|&commit| seed.fits(repo, commit).unwrap_or(false)),
            };
            if !Seed::load(&path).is_some_and(is_wanted) {
                remove_all(&path)?;
            }
        }
        let mut notes = [matching(&self.dir, "locks/*"), matching(&self.dir, "unshared/*")].concat();
        notes.retain(|path| is_expired(last_used(path)));
        notes.iter().try_for_each(|path| remove_all(path))?;
        self.sweep()
    }

    pub fn clear(&self) -> Result<()> {
        ["lists", "unshared"].iter().try_for_each(|name| remove_all(&self.dir.join(name)))?;
        self.sweep()
    }

    /// Delete the contents that no seed has, unless some are being copied.
    fn sweep(&self) -> Result<()> {
        let lock = File::open(self.contents()).ok().filter(|lock| lock.try_lock().is_ok());
        let Some(_alone) = lock else { return Ok(()) };
        let mut wanted = HashSet::new();
        for seed in self.listed("*").iter().filter_map(|path| Seed::load(path)) {
            wanted.extend(seed.files.contents().map(|content| self.contents().join(content.to_string())));
        }
        entries(&self.contents())
            .iter()
            .filter(|path| !wanted.contains(*path))
            .try_for_each(|it| remove_all(it))
    }

    fn listed(&self, pattern: &str) -> Vec<PathBuf> {
        let mut paths = matching(&self.dir.join("lists"), pattern);
        // Another thread's draft starts with a dot.
        paths.retain(|path| path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b".")));
        paths.sort_by_cached_key(|path| Reverse(last_used(path)));
        paths
    }

    fn contents(&self) -> PathBuf {
        self.dir.join("contents")
    }

    fn lock_contents(&self) -> Result<File> {
        let lock = File::open(self.folder("contents")?)?;
        lock.lock_shared()?;
        Ok(lock)
    }

    /// It is closed to other users, since a file here has lost the protection of the folders that it was in.
    fn folder(&self, name: &str) -> Result<PathBuf> {
        let dir = self.dir.join(name);
        DirBuilder::new().recursive(true).mode(0o700).create(&dir)?;
        Ok(dir)
    }
}

fn last_used(path: &Path) -> SystemTime {
    path.metadata().and_then(|about| about.modified()).unwrap_or(SystemTime::UNIX_EPOCH)
}

fn is_expired(since: SystemTime) -> bool {
    since.elapsed().is_ok_and(|age| age > LIFETIME)
}
