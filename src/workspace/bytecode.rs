//! Sparing the gates from compiling every Python file again for each commit.
//!
//! An interpreter believes bytecode without reading its source, so what a gate leaves is deleted. The exception is
//! what the gates compiled on the user's own base, where no agent's code has run. Each later commit gets a fresh
//! copy of that, for the sources that it has not changed.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::{
    listing::{is_behind_link, list},
    worktree::Workspace,
};
use crate::{
    files::{self, remove_all},
    hash::Oid,
    paths::{file_name, folder},
    stack::{goes_stale, is_manifest},
};

pub(super) fn is_bytecode(name: &str) -> bool {
    goes_stale(&format!("{}/", folder(name)))
}

/// What a source and its bytecode have in common: the source's folder, and the name up to the first dot.
pub(super) fn module_of(name: &str) -> (String, String) {
    let dir = if is_bytecode(name) { folder(folder(name)) } else { folder(name) };
    (dir.into(), file_name(name).split('.').next().unwrap_or_default().into())
}

impl Workspace {
    /// The gates have just run on `base`.
    pub(super) fn keep_bytecode(&mut self, base: Oid) -> Result<()> {
        self.bytecode = None;
        remove_all(&self.bytecode_dir())?;
        let folders: Vec<_> =
            self.worktree.untracked()?.into_iter().filter(|path| goes_stale(path)).collect();
        if folders.is_empty() {
            return Ok(());
        }
        let (mut names, tracked) = (Vec::new(), self.root.repo().files(base, "")?);
        let modules: HashSet<_> = tracked.iter().map(|(path, _)| module_of(&path.to_string())).collect();
        for dir in &folders {
            for file in list(self.worktree.path(), dir, &[])? {
                if file.metadata.is_file() && modules.contains(&module_of(&file.name)) {
                    files::copy(&file.path, &self.bytecode_dir().join(&file.name))?;
                    names.push(file.name);
                }
            }
        }
        self.bytecode = (!names.is_empty()).then_some((base, names));
        Ok(())
    }

    /// The worktree is a clean checkout of `commit`.
    pub(super) fn restore_bytecode(&self, commit: Oid) -> Result<()> {
        let Some((base, names)) = self.bytecode.as_ref().filter(|_| self.may_share()) else { return Ok(()) };
        let changes = self.root.repo().changes(*base, commit)?;
        let changed: Vec<_> = changes.iter().map(|change| change.path.to_string()).collect();
        // Settings there can change how a file is compiled, or make an error of the compiler's warnings.
        if changed.iter().any(is_manifest) {
            return Ok(());
        }
        let (top, changed): (_, HashSet<_>) =
            (self.worktree.path(), changed.iter().map(|it| module_of(it)).collect());
        let is_free =
            |name: &str| !is_behind_link(top, Path::new(name)) && top.join(name).symlink_metadata().is_err();
        let mut unchanged = names.iter().filter(|name| !changed.contains(&module_of(name)) && is_free(name));
        unchanged.try_for_each(|name| files::copy(&self.bytecode_dir().join(name), &top.join(name)))
    }

    fn bytecode_dir(&self) -> PathBuf {
        self.side.join("bytecode")
    }
}
