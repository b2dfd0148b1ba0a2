//! Repositories that a job has made inside its worktree.
//!
//! Git looks into a submodule by running git there, which obeys the config that it finds. Our own commands
//! are not confined, so first each such repository is moved to where no job can write, without its config
//! and hooks. Its commits are kept, since they may be work. A submodule whose private git directory is still
//! at the same commit just gets its real one back.

use std::{
    ffi::OsStr,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use anyhow::Result;
use gix::index::File;

use super::{
    Worktree,
    worktree::{PRIVATE_GIT_DIR, housekeeping, write_git_file},
};
use crate::{
    files::{self, despite_permissions, plain_files, remove_all},
    hash::Digest,
};

/// The parts of a git directory that hold data and name no command.
const HISTORY: [&str; 6] = ["HEAD", "refs", "packed-refs", "reftable", "objects", "shallow"];

impl Worktree {
    /// Make it safe to run git in every submodule of the index.
    pub(super) fn take_over_submodules(&self) -> Result<()> {
        // Git can do nothing with an index that is unreadable.
        self.index().map_or(Ok(()), |index| self.take_over_submodules_of(&index))
    }

    pub(super) fn take_over_submodules_of(&self, index: &File) -> Result<()> {
        for dir in submodule_folders(&self.path, index) {
            for dot_git in despite_permissions(&dir, || dot_gits(&dir))? {
                despite_permissions(&dir, || self.take_over(&dot_git))?;
            }
        }
        Ok(())
    }

    /// Whether we made this git directory for a submodule, so that no job can have written its config.
    fn is_own_git_dir(&self, dir: &Path) -> bool {
        dir.starts_with(self.admin.join("modules")) && dir.join("objects").is_dir()
            || dir.parent() == Some(&self.admin.join("foreign"))
    }

    /// The git directory of ours that a submodule has, or of which a running job has a private copy.
    pub(super) fn own_git_dir_of(&self, submodule: &Path) -> Option<PathBuf> {
        let dir = git_dir_of(&submodule.join(".git"))?;
        let private = self.side().join(PRIVATE_GIT_DIR);
        let dir = dir.strip_prefix(private).map_or_else(|_| dir.clone(), |rest| self.admin.join(rest));
        self.is_own_git_dir(&dir).then_some(dir)
    }

    fn take_over(&self, dot_git: &Path) -> Result<()> {
        let top = dot_git.parent().unwrap_or(dot_git);
        let git_dir = match git_dir_of(dot_git) {
            Some(dir) if self.is_own_git_dir(&dir) => return Ok(()),
            Some(dir) if let Some(real) = self.own_git_dir_of(top) => {
                let read = |file: PathBuf| file.is_file().then(|| fs::read(file).ok()).flatten();
                let borrowed = real.join("objects").into_os_string().into_encoded_bytes();
                if read(dir.join("objects/info/alternates")) != Some(borrowed) {
                    // The clone has moved. The next checkout makes the submodule anew.
                    return remove_all(dot_git);
                } else if read(dir.join("HEAD")) == read(real.join("HEAD")) {
                    return write_git_file(top, &real).map(drop);
                }
                dir
            }
            Some(dir) if dir.starts_with(&self.path) || dir.starts_with(self.side()) => dir,
            _ => return remove_all(dot_git),
        };

        let safe = self.admin.join("foreign").join(Digest::of(top.as_os_str().as_bytes()).short());
        remove_all(&safe)?;
        ["refs", "objects"].iter().try_for_each(|folder| fs::create_dir_all(safe.join(folder)))?;
        for file in HISTORY.iter().flat_map(|part| plain_files(&git_dir.join(part))) {
            files::copy(&file, &safe.join(file.strip_prefix(&git_dir)?))?;
        }
        let reftable = "[core]\nrepositoryFormatVersion = 1\n[extensions]\nrefStorage = reftable\n";
        let storage = if safe.join("reftable").exists() { reftable } else { "" };
        fs::write(safe.join("config"), self.repo.format_settings() + storage)?;
        write_git_file(top, &safe)?;
        // It fails if there is no commit yet, and then the index is rightly empty.
        housekeeping(top, &safe).args(["read-tree", "HEAD"]).output().map(drop)
    }
}

/// The folders of an index's submodules. One that is reached through a link is none, as git follows no link.
pub(super) fn submodule_folders(top: &Path, index: &File) -> Vec<PathBuf> {
    let links = index.entries().iter().filter(|entry| entry.mode.is_submodule());
    let folders = links.map(|entry| top.join(OsStr::from_bytes(entry.path(index))));
    folders.filter(|dir| dir.is_dir() && dir.canonicalize().is_ok_and(|real| real == *dir)).collect()
}

/// The git directory that a `.git` is, or leads to.
pub(super) fn git_dir_of(dot_git: &Path) -> Option<PathBuf> {
    let is_file = dot_git.is_file();
    let dir = if is_file { gix::discover::path::from_gitdir_file(dot_git).ok()? } else { dot_git.into() };
    dir.canonicalize().ok().filter(|dir| dir.join("HEAD").is_file())
}

/// Everything called `.git` at or below a folder, the innermost first.
fn dot_gits(dir: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if !entry.file_name().eq_ignore_ascii_case(".git") && entry.file_type()?.is_dir() {
            found.extend(dot_gits(&entry.path())?);
        }
    }
    found.extend(Some(dir.join(".git")).filter(|path| path.symlink_metadata().is_ok()));
    Ok(found)
}
