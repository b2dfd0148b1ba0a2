//! Getting objects onto the disk before a ref names them. Git syncs the packs that it writes, but by
//! default no loose object, and gix syncs nothing. A power cut could then leave a ref to an empty file.

use std::{
    collections::BTreeSet,
    fs::File,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::Repo;
use crate::{hash::Oid, threads};

/// Syncs that wait together share the disk's flushes.
const SYNCS_AT_ONCE: usize = 4;

impl Repo {
    pub(super) fn sync_objects(&self, objects: &[Oid]) -> Result<()> {
        let files: Vec<PathBuf> = objects.iter().map(|&id| self.loose_path(id)).collect();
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
