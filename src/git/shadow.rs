//! What a confined process sees in place of the git directory.
//!
//! Agents commit, husky writes config and lint-staged stashes, so a git directory that refused every
//! write would break honest work. The shadow takes those writes and is thrown away. All else in it
//! is a link into a read-only view of the real directory.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use gix::objs::Write as _;

use super::{Worktree, worktree::remove_all};
use crate::process::Mount;

/// Git replaces these files by renaming a lock beside them, which a link would send to the original.
const COPIED: [&str; 4] = ["config", "packed-refs", "HEAD", "index"];
/// These start empty.
const PRIVATE: [&str; 4] = ["objects", "logs", "lfs", "stash"];

pub struct Shadow<'a> {
    worktree: &'a Worktree,
    dir: PathBuf,
    /// Where the real git directory appears, inside the sandbox only.
    real: PathBuf,
}

impl<'a> Shadow<'a> {
    /// Build a fresh shadow under `dir`.
    pub fn cast(worktree: &'a Worktree, dir: &Path) -> Result<Self> {
        let shadow = Self { worktree, dir: dir.join("git"), real: dir.join("real") };
        shadow.build().with_context(|| format!("cannot prepare the sandbox in '{}'", dir.display()))?;
        Ok(shadow)
    }

    fn build(&self) -> Result<()> {
        remove_all(&self.dir)?;
        fs::create_dir_all(&self.real)?;
        let own = self.worktree.admin.strip_prefix(self.worktree.repo.common_dir())?;
        self.mirror(Path::new(""), &["refs", "worktrees", "index"])?;
        self.mirror(Path::new("refs"), &[])?;
        self.mirror(own, &["refs"])?;
        let info = self.dir.join("objects/info");
        fs::create_dir_all(&info)?;
        Ok(fs::write(info.join("alternates"), self.real.join("objects").as_os_str().as_encoded_bytes())?)
    }

    fn mirror(&self, folder: &Path, skip: &[&str]) -> Result<()> {
        fs::create_dir_all(self.dir.join(folder))?;
        for entry in fs::read_dir(self.worktree.repo.common_dir().join(folder))? {
            let entry = entry?;
            let name = entry.file_name();
            let is_among = |names: &[&str]| names.iter().any(|known| name == *known);
            let (path, is_lock) = (folder.join(&name), name.as_encoded_bytes().ends_with(b".lock"));
            if is_lock || is_among(skip) || is_among(&PRIVATE) || name == "COMMIT_EDITMSG" {
                continue;
            } else if path == self.modules() {
                fs::create_dir(self.dir.join(&path))?;
            } else if name == "reftable" {
                self.mirror(&path, &[])?;
            } else if is_among(&COPIED) || folder.ends_with("reftable") {
                fs::copy(entry.path(), self.dir.join(&path))?;
                // Git trusts an index entry only if its file is older than the index.
                fs::File::open(self.dir.join(&path))?.set_modified(entry.metadata()?.modified()?)?;
            } else {
                symlink(self.real.join(&path), self.dir.join(&path))?;
            }
        }
        Ok(())
    }

    pub fn mounts(&self) -> [Mount; 3] {
        let common = self.worktree.repo.common_dir();
        [
            Mount { source: common.into(), target: self.real.clone(), writable: false },
            Mount { source: self.dir.clone(), target: common.into(), writable: true },
            Mount::read_only(common.join(self.modules())),
        ]
    }

    /// Submodules find their files by a relative path, so their git folders must stay in place.
    fn modules(&self) -> PathBuf {
        Path::new("worktrees").join(self.worktree.admin.file_name().unwrap_or_default()).join("modules")
    }

    /// The worktree's own git folder, as the confined process left it.
    pub(super) fn admin(&self) -> PathBuf {
        self.dir.join("worktrees").join(self.worktree.admin.file_name().unwrap_or_default())
    }

    /// Bring the objects that were written into the real repository, hashing each afresh.
    pub(super) fn keep_objects(&self) -> Result<()> {
        let gix = self.worktree.repo.gix();
        let written = gix::odb::loose::Store::at(self.dir.join("objects"), gix.object_hash());
        let mut buffer = Vec::new();
        for id in written.iter() {
            if let Some(object) = written.try_find(&id?, &mut buffer)? {
                gix.write_buf(object.kind, object.data)?;
            }
        }
        Ok(())
    }
}
