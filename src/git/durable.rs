//! Getting commits onto the disk before a ref names them. Git syncs the packs that it writes, but by
//! default no loose object, and gix syncs nothing.

use std::{
    collections::BTreeSet,
    fs::File,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use gix::diff::tree::recorder::Change;

use super::Repo;
use crate::{hash::Oid, threads};

/// Syncs that wait together share the disk's flushes.
const SYNCS_AT_ONCE: usize = 4;

impl Repo {
    /// Sync these commits, and all that each adds to its first parent.
    pub fn sync_commits(&self, commits: impl IntoIterator<Item = Oid>) -> Result<()> {
        let mut objects = BTreeSet::new();
        for commit in commits {
            let parent = self.parent_of(commit)?.map_or_else(|| self.empty_tree(), Ok)?;
            objects.extend([commit.0, self.tree_of(commit)?.0]);
            objects.extend(self.differences(parent, commit)?.into_iter().filter_map(|change| match change {
                Change::Addition { oid, .. } | Change::Modification { oid, .. } => Some(oid),
                Change::Deletion { .. } => None,
            }));
        }
        let store = self.gix().objects.store_ref().path();
        let path = |hex: String| store.join(&hex[..2]).join(&hex[2..]);
        let files: Vec<PathBuf> = objects.iter().map(|id| path(id.to_string())).collect();
        let dirs: BTreeSet<_> = files.iter().flat_map(|file| file.ancestors().skip(1).take(2)).collect();
        sync_paths(files.iter().map(PathBuf::as_path).chain(dirs))
    }
}

/// On macOS this stops at the drive's cache, which the sync of the ref then empties.
pub(super) fn sync_files<'a>(files: impl Iterator<Item = &'a File>) -> Result<()> {
    threads::map(&Vec::from_iter(files), SYNCS_AT_ONCE, |file| Ok(rustix::fs::fsync(file)?)).map(drop)
}

pub(super) fn sync_paths<'a>(paths: impl Iterator<Item = &'a Path>) -> Result<()> {
    threads::map(&Vec::from_iter(paths), SYNCS_AT_ONCE, |path| sync_if_there(path)).map(drop)
}

/// An object that is not loose is in a pack, and a repack removes the directories that it empties.
fn sync_if_there(path: &Path) -> Result<()> {
    let synced = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        file => file.and_then(|file| Ok(rustix::fs::fsync(file)?)),
    };
    synced.with_context(|| format!("cannot sync '{}'", path.display()))
}
