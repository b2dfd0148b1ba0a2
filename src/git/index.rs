//! A worktree's index: staging all that is in the worktree, even files marked for git to skip.

use std::{
    env,
    ffi::OsStr,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use gix::index::{File, entry::Flags};

use super::{Repo, Worktree, worktree::excluding};
use crate::{
    files::{despite_permissions, remove_all},
    hash::Oid,
};

/// Git neither stages nor resets a file with one of these, which any unconfined process can set.
const OVERLOOKED: Flags = Flags::ASSUME_VALID.union(Flags::SKIP_WORKTREE);

const CTRL_C_PRESSES: usize = 10;

impl Worktree {
    /// Stage everything and return its tree. Untracked files that match `excludes` are left out.
    /// The second value tells of work that could not be staged.
    pub fn snapshot(&self, excludes: &Path) -> Result<(Oid, Option<String>)> {
        let add = excluding(self.git([]), excludes).args(["add", "--all", "--ignore-errors"]);
        let add_in_place = || {
            // Git only warns of a folder that it cannot enter.
            let added = despite_permissions(&self.path, || match add.output() {
                Ok(added) if added.stderr.contains("Permission denied") => Err(added),
                other => Ok(other),
            });
            added.unwrap_or_else(Ok)
        };
        let take = || loop {
            self.repair()?;
            let added = match &self.index_copy {
                Some(index) => self.stage_copies(excludes, &index.with_added_extension("files"))?,
                None => add_in_place()?,
            };
            // With any other code it has staged nothing.
            ensure!(matches!(added.code, Some(0 | 1)), "'git add' failed: {}", added.stderr);
            let mut index = self.index()?;
            if !self.is_persons() && self.index_copy.is_none() {
                self.take_over_submodules_of(&index)?;
            }
            if !self.stop_overlooking(&mut index)? {
                let complaint =
                    if added.succeeded() { self.submodule_edits(&index)? } else { Some(added.stderr) };
                return Ok((self.write_tree()?, complaint));
            }
        };
        // Ctrl-C reaches git too, and people press it again just as the work is being saved.
        (0..CTRL_C_PRESSES).find_map(|_| take().ok()).map_or_else(take, Ok)
    }

    /// Make the index that of `commit`, and leave the files.
    pub fn unstage(&self, commit: Oid) -> Result<()> {
        self.git(["read-tree", &commit.to_string()]).run().map(drop)
    }

    /// The files that are not in the index as they are on disk. A repository inside the worktree is left out.
    pub fn unstaged(&self, excludes: &Path) -> Result<Vec<PathBuf>> {
        self.list_files(excludes, "--modified")
    }

    /// Every file that a snapshot would look at.
    pub fn candidates(&self, excludes: &Path) -> Result<Vec<PathBuf>> {
        self.list_files(excludes, "--cached")
    }

    fn list_files(&self, excludes: &Path, tracked: &str) -> Result<Vec<PathBuf>> {
        let list = ["ls-files", "-z", "--others", "--exclude-standard", tracked];
        let listed = excluding(self.git([]), excludes).args(list).run()?.stdout;
        let files = listed.split(|&byte| byte == 0).filter(|path| !path.is_empty() && !path.ends_with(b"/"));
        Ok(files.map(|path| OsStr::from_bytes(path).into()).collect())
    }

    /// Which of these files git refuses to stage because of what is in them. It fails if git would refuse
    /// any content at one of the paths, as it does with a broken filter.
    pub fn refused(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let stage = self.git(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]);
        let staged = stage.input(nul_separated(paths)).output()?;
        ensure!(staged.code.is_some(), "'git update-index' was killed");
        match paths {
            _ if staged.succeeded() => Ok(Vec::new()),
            [] | [_] => {
                let stage_nothing = |path| self.git(["hash-object", "--stdin", "--path"]).arg(path).run();
                paths.iter().map(|path| stage_nothing(path).map(|_| path.clone())).collect()
            }
            // Git stops at the first file that it refuses, and does not always name it.
            _ => {
                let (left, right) = paths.split_at(paths.len() / 2);
                Ok([self.refused(left)?, self.refused(right)?].concat())
            }
        }
    }

    /// Make these files as they are in the index, and delete those that it lacks.
    pub fn restore(&self, paths: &[PathBuf]) -> Result<()> {
        paths.iter().try_for_each(|path| remove_all(&self.path.join(path)))?;
        let index = self.index()?;
        let tracked =
            paths.iter().filter(|path| index.entry_by_path(path.as_os_str().as_bytes().into()).is_some());
        self.git(["checkout-index", "--force", "-z", "--stdin"]).input(nul_separated(tracked)).run().map(drop)
    }

    /// Have git take every tracked file for unchanged without looking at it, or look again.
    pub fn assume_unchanged(&self, assume: bool) -> Result<()> {
        let flag = if assume { "--assume-unchanged" } else { "--no-assume-unchanged" };
        let tracked = self.git(["ls-files", "-z"]).run()?.stdout;
        self.git(["update-index", "-z", flag, "--stdin"]).input(tracked).run()?;
        // Without this, the next checkout would write each file whose change time has moved.
        if assume { Ok(()) } else { self.git(["update-index", "-q", "--refresh"]).output().map(drop) }
    }

    /// Without an index a checkout writes every file.
    pub(super) fn drop_index_if_unsound(&self) -> Result<()> {
        let is_sound = |index: File| index.entries().iter().all(|it| !it.flags.intersects(OVERLOOKED));
        if self.index().is_ok_and(is_sound) { Ok(()) } else { remove_all(&self.admin.join("index")) }
    }

    pub(super) fn index(&self) -> Result<File> {
        let hash = self.repo.gix().object_hash();
        let path = self.index_copy.clone().unwrap_or_else(|| self.admin.join("index"));
        Ok(File::at_or_default(path, hash, true, Default::default())?)
    }

    /// Returns whether any file was overlooked. One that a sparse checkout left out was not deleted.
    fn stop_overlooking(&self, index: &mut File) -> Result<bool> {
        let mut found = false;
        for (entry, path) in index.entries_mut_with_paths().filter(|(it, _)| it.flags.intersects(OVERLOOKED))
        {
            let is_there = self.path.join(gix::path::from_bstr(path)?).symlink_metadata().is_ok();
            if is_there || !entry.flags.contains(Flags::SKIP_WORKTREE) {
                entry.flags.remove(OVERLOOKED);
                entry.stat = Default::default();
                found = true;
            }
        }
        if found {
            index.write(Default::default(), Default::default())?;
        }
        Ok(found)
    }

    fn write_tree(&self) -> Result<Oid> {
        let (written, head) = (self.git(["write-tree"]).output()?, self.head().ok());
        ensure!(written.code.is_some(), "'git write-tree' was interrupted");
        let check = || {
            ensure!(written.succeeded(), "'git write-tree' failed: {}", written.stderr);
            let tree = written.text().parse()?;
            if let Some(head) = head.filter(|&head| self.repo.has(head)) {
                self.repo.shield(&self.repo.new_objects(head, tree)?)?;
            }
            Ok(tree)
        };
        check().inspect_err(|_| {
            // If a staged file was pruned, `git add` writes it again only once the index has forgotten it.
            let _ = head.map(|head| self.git(["read-tree", "--reset", &head.to_string()]).output());
        })
    }
}

pub(super) fn nul_separated<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| path.as_os_str().as_bytes().iter().chain(b"\0")).copied().collect()
}

impl Repo {
    /// The patterns that the user ignores in every repository.
    pub fn global_excludes(&self) -> Result<Vec<u8>> {
        let default =
            gix::path::env::xdg_config("ignore", &mut |name| env::var_os(name).filter(|it| !it.is_empty()));
        let file = self.gix().config_snapshot().trusted_path("core.excludesFile")?;
        Ok(file.or(default).and_then(|file| fs::read(file).ok()).unwrap_or_default())
    }
}
