//! What a confined process sees in place of the git directory.
//!
//! Agents commit, husky writes config and lint-staged stashes, so a git directory that refused every
//! write would break honest work. This one takes those writes and is thrown away. All else in it
//! is a link into a read-only view of the real directory.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use gix::objs::Write as _;

use super::Worktree;
use crate::{
    files::{despite_permissions, remove_all},
    hash::Oid,
    sandbox::Mount,
};

/// Git replaces these files by renaming a lock beside them, which a link would send to the original.
const COPIED: [&str; 4] = ["config", "packed-refs", "HEAD", "index"];
/// These start empty.
const PRIVATE: [&str; 7] = ["objects", "logs", "lfs", "stash", "COMMIT_EDITMSG", "ORIG_HEAD", "FETCH_HEAD"];

/// Another git may replace a file between the listing and the copy. With reftable every write of a ref
/// does, so slots side by side can trip one try after another.
const TRIES: usize = 20;

/// Sorted, so that a folder comes before what is in it.
type Layout = BTreeMap<PathBuf, Member>;

enum Member {
    Folder,
    Link,
    Copy,
}

pub struct PrivateGitDir<'a> {
    worktree: &'a Worktree,
    dir: PathBuf,
    /// Where the real git directory appears, inside the sandbox only.
    real: PathBuf,
}

impl<'a> PrivateGitDir<'a> {
    /// Build a fresh one under `dir`.
    pub fn create(worktree: &'a Worktree, dir: &Path) -> Result<Self> {
        let private = Self { worktree, dir: dir.join("git"), real: dir.join("real") };
        let build = || despite_permissions(&private.dir, || private.build());
        (0..TRIES)
            .find_map(|_| build().ok())
            .map_or_else(build, Ok)
            .with_context(|| format!("cannot prepare the sandbox in '{}'", dir.display()))?;
        Ok(private)
    }

    fn build(&self) -> Result<()> {
        fs::create_dir_all(&self.real)?;
        let mut wanted = Layout::new();
        self.mirror(Path::new(""), &["refs", "worktrees", "index"], &mut wanted)?;
        self.mirror(Path::new("refs"), &[], &mut wanted)?;
        self.mirror(&self.own(), &["refs"], &mut wanted)?;
        wanted.extend(["worktrees", "objects", "objects/info"].map(|dir| (dir.into(), Member::Folder)));

        // Making files is most of the cost, so what is still right from the last time stays.
        self.sweep(Path::new(""), &mut wanted)?;
        for (path, part) in wanted {
            let (original, copy) = (self.worktree.repo.common_dir().join(&path), self.dir.join(&path));
            match part {
                Member::Folder => fs::create_dir(copy)?,
                Member::Link => symlink(self.real.join(path), copy)?,
                Member::Copy => {
                    let modified = fs::metadata(&original)?.modified()?;
                    fs::copy(original, &copy)?;
                    // Git trusts an index entry only if its file is older than the index.
                    fs::File::open(&copy)?.set_modified(modified)?;
                    // It sorts after the tables, and may name one that came too late to be copied.
                    if path.ends_with("reftable/tables.list") {
                        for table in fs::read_to_string(&copy)?.lines() {
                            fs::metadata(copy.with_file_name(table))?;
                        }
                    }
                }
            }
        }
        let alternates = self.real.join("objects");
        Ok(fs::write(self.dir.join("objects/info/alternates"), alternates.as_os_str().as_encoded_bytes())?)
    }

    fn mirror(&self, folder: &Path, skip: &[&str], wanted: &mut Layout) -> Result<()> {
        wanted.insert(folder.into(), Member::Folder);
        for entry in fs::read_dir(self.worktree.repo.common_dir().join(folder))? {
            let name = entry?.file_name();
            let is_among = |names: &[&str]| names.iter().any(|known| name == *known);
            let path = folder.join(&name);
            if name.as_encoded_bytes().ends_with(b".lock") || is_among(skip) || is_among(&PRIVATE) {
                continue;
            } else if name == "reftable" {
                self.mirror(&path, &[], wanted)?;
            } else if path == self.own().join("modules") {
                wanted.insert(path, Member::Folder);
            } else if is_among(&COPIED) || folder.ends_with("reftable") {
                wanted.insert(path, Member::Copy);
            } else {
                wanted.insert(path, Member::Link);
            }
        }
        Ok(())
    }

    /// Delete what is not as wanted, and remove from the layout what is there already.
    fn sweep(&self, path: &Path, wanted: &mut Layout) -> Result<()> {
        let at: PathBuf = self.dir.join(path).components().collect();
        match wanted.get(path) {
            Some(Member::Link) if fs::read_link(&at).is_ok_and(|target| target == self.real.join(path)) => {}
            Some(Member::Folder) if fs::symlink_metadata(&at).is_ok_and(|found| found.is_dir()) => {
                fs::read_dir(at)?.try_for_each(|entry| self.sweep(&path.join(entry?.file_name()), wanted))?;
            }
            _ => return remove_all(&at),
        }
        wanted.remove(path);
        Ok(())
    }

    pub fn mounts(&self) -> [Mount; 3] {
        let common = self.worktree.repo.common_dir();
        [
            Mount { source: common.into(), target: self.real.clone(), writable: false },
            Mount { source: self.dir.clone(), target: common.into(), writable: true },
            // Submodules find their files by a relative path, so their git folders must stay in place.
            Mount::read_only(self.worktree.admin.join("modules")),
        ]
    }

    /// The worktree's own git folder, from the git directory.
    fn own(&self) -> PathBuf {
        Path::new("worktrees").join(self.worktree.admin.file_name().unwrap_or_default())
    }

    /// The worktree's own git folder, as the confined process left it.
    pub(super) fn admin(&self) -> PathBuf {
        self.dir.join(self.own())
    }

    /// Bring the objects that were written into the real repository, hashing each afresh.
    pub(super) fn keep_objects(&self) -> Result<()> {
        let gix = self.worktree.repo.gix();
        let written = gix::odb::loose::Store::at(self.dir.join("objects"), gix.object_hash());
        let mut buffer = Vec::new();
        for id in written.iter() {
            if let Some(object) = written.try_find(&id?, &mut buffer)? {
                self.worktree.repo.add_spares(&[Oid(gix.write_buf(object.kind, object.data)?)]);
            }
        }
        Ok(())
    }
}
