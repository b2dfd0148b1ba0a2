//! The `TMPDIR` of one worktree's jobs.

use std::{
    fs,
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};

use anyhow::Result;

use crate::{
    files::{empty, remove_all},
    hash::Digest,
};

/// It is deleted when this is dropped. One that a killed run left is used again.
pub struct TempFolder(PathBuf);

impl TempFolder {
    /// Programs make sockets in it, whose paths can have about a hundred bytes, so it is in `side` only if
    /// it can have no shorter path. It is not under `/tmp`, where other jobs could write to it.
    pub fn new(side: &Path) -> Self {
        let name = format!("ralph-{}", Digest::of(side.as_os_str().as_encoded_bytes()).short());
        let short = Path::new("/var/tmp").join(name);
        let _ = fs::DirBuilder::new().mode(0o700).create(&short);
        let is_ours =
            |found: fs::Metadata| found.is_dir() && found.uid() == rustix::process::geteuid().as_raw();
        Self(if short.symlink_metadata().is_ok_and(is_ours) { short } else { side.join("tmp") })
    }

    pub fn emptied(&self) -> Result<&Path> {
        empty(&self.0).map(|()| self.0.as_path())
    }
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        let _ = remove_all(&self.0);
    }
}
