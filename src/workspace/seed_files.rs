//! Copying what set-up made out of one worktree and into another, with the paths in it corrected.
//!
//! No file is ever linked, since a write in one worktree would then show in all. Where the file system can
//! clone a file, `fs::copy` does, and the copy takes no space.

use std::{
    collections::HashSet,
    ffi::OsString,
    fs::{self, File, Permissions},
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        fs::{MetadataExt, PermissionsExt},
    },
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Result, bail, ensure};
use gix::bstr::ByteSlice;
use memchr::memmem;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    bytecode::{is_bytecode, module_of},
    listing::{Listed, is_behind_link, pieces},
};
use crate::{
    files::{self, remove_all},
    hash::Digest,
};

/// A list of files. Their contents are in a folder that all seeds share, each named by its digest.
#[derive(Serialize, Deserialize)]
pub(super) struct SeedFiles {
    /// How the path ends of the worktree that they were made in.
    origin: String,
    /// Each folder comes before what is in it.
    entries: Vec<SeedEntry>,
}

#[derive(Serialize, Deserialize)]
struct SeedEntry {
    name: String,
    mode: u32,
    kind: SeedEntryKind,
}

#[derive(Serialize, Deserialize)]
enum SeedEntryKind {
    Folder,
    Link(PathBuf),
    File {
        content: Digest,
        modified: SystemTime,
        /// It is text with its worktree's path in it, as a script's first line and an editable install have.
        names_origin: bool,
    },
}

impl SeedFiles {
    /// Copy files of the worktree at `top`, in which nothing may be running. It fails if they would not
    /// work in another: a binary file may have the worktree's path in it only if it `is_movable`.
    pub fn copy_from(
        top: &Path,
        listed: &[Listed],
        is_movable: fn(&str) -> bool,
        contents: &Path,
    ) -> Result<Self> {
        let origin = ending(top);
        let entries = listed.par_iter().map(|file| SeedEntry::of(file, &origin, is_movable));
        let mut entries: Vec<_> = entries.collect::<Result<_>>()?;
        // Bytecode that was compiled from a file which is corrected would still lead to the old worktree.
        let corrected = entries
            .iter()
            .filter(|entry| matches!(entry.kind, SeedEntryKind::File { names_origin: true, .. }));
        let corrected: HashSet<_> = corrected.map(|entry| module_of(&entry.name)).collect();
        entries.retain(|SeedEntry { name, .. }| !is_bytecode(name) || !corrected.contains(&module_of(name)));
        entries.par_iter().try_for_each(|entry| entry.store(top, contents))?;
        Ok(Self { origin, entries })
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    pub fn contents(&self) -> impl Iterator<Item = Digest> {
        self.entries.iter().filter_map(|entry| match entry.kind {
            SeedEntryKind::File { content, .. } => Some(content),
            _ => None,
        })
    }

    /// Copy them into the worktree at `top`, in which nothing may be running.
    pub fn copy_to(&self, top: &Path, contents: &Path) -> Result<()> {
        let here = ending(top);
        let correct = |text: &[u8]| text.replace(&self.origin, &here);
        let (folders, others): (Vec<_>, Vec<_>) =
            self.entries.iter().partition(|entry| matches!(entry.kind, SeedEntryKind::Folder));
        for SeedEntry { name, .. } in &folders {
            ensure!(
                !is_behind_link(top, Path::new(name)) && !top.join(name).is_symlink(),
                "'{name}' is a link"
            );
            fs::create_dir_all(top.join(name))?;
        }
        others.par_iter().try_for_each(|entry| entry.copy_to(top, contents, &correct))?;
        let close =
            |dir: &&SeedEntry| fs::set_permissions(top.join(&dir.name), Permissions::from_mode(dir.mode));
        Ok(folders.iter().rev().try_for_each(close)?)
    }
}

impl SeedEntry {
    fn of(file: &Listed, origin: &str, is_movable: fn(&str) -> bool) -> Result<Self> {
        let Listed { name, path, metadata } = file;
        ensure!(path.ends_with(name), "the name of '{name}' is not text");
        let kind = if metadata.is_dir() {
            SeedEntryKind::Folder
        } else if metadata.is_symlink() {
            SeedEntryKind::Link(fs::read_link(path)?)
        } else {
            ensure!(metadata.is_file(), "'{name}' is not a file");
            let Scan { content, has_origin, is_binary } = Scan::of(File::open(path)?, origin);
            // A program may look for its libraries there.
            ensure!(!(has_origin && is_binary) || is_movable(name), "'{name}' is tied to its worktree");
            SeedEntryKind::File {
                content,
                modified: metadata.modified()?,
                names_origin: has_origin && !is_binary,
            }
        };
        Ok(Self { name: name.clone(), mode: metadata.mode(), kind })
    }

    fn store(&self, top: &Path, contents: &Path) -> Result<()> {
        let SeedEntryKind::File { content, .. } = self.kind else { return Ok(()) };
        let stored = contents.join(content.to_string());
        if !stored.exists() {
            let draft = stored.with_extension(format!("{:08x}", fastrand::u32(..)));
            fs::copy(top.join(&self.name), &draft)?;
            fs::rename(draft, stored)?;
        }
        Ok(())
    }

    fn copy_to(&self, top: &Path, contents: &Path, correct: &impl Fn(&[u8]) -> Vec<u8>) -> Result<()> {
        let (name, to) = (&self.name, top.join(&self.name));
        ensure!(!is_behind_link(top, Path::new(name)) && to.symlink_metadata().is_err(), "'{name}' is taken");
        match &self.kind {
            SeedEntryKind::Folder => Ok(()),
            SeedEntryKind::Link(old) => {
                let new = PathBuf::from(OsString::from_vec(correct(old.as_os_str().as_bytes())));
                // A virtual environment's interpreter may have been uninstalled since.
                ensure!(new.is_relative() || new.starts_with(top) || new.exists(), "'{name}' leads nowhere");
                files::link(&new, &to)
            }
            SeedEntryKind::File { content, modified, names_origin } => {
                let stored = contents.join(content.to_string());
                files::copy(&stored, &to)?;
                // A crash may have cut it short, and with no sandbox a job can write to it.
                if Digest::of_all(pieces(File::open(&to)?)) != *content {
                    remove_all(&stored)?;
                    bail!("'{name}' has changed");
                }
                if *names_origin {
                    files::replace(&to, &correct(&fs::read(&to)?))?;
                }
                let copy = File::open(&to)?;
                // Bytecode is used only while its source has the time that it was compiled at.
                copy.set_modified(*modified)?;
                Ok(copy.set_permissions(Permissions::from_mode(self.mode))?)
            }
        }
    }
}

/// The clone's, the feature's and the worktree's folder. All worktrees of a clone share what comes before,
/// which a URL or a script may spell in another way.
fn ending(top: &Path) -> String {
    let above = top.ancestors().nth(3).and_then(|above| top.strip_prefix(above).ok());
    above.unwrap_or(top).to_string_lossy().into()
}

struct Scan {
    content: Digest,
    has_origin: bool,
    is_binary: bool,
}

impl Scan {
    fn of(file: File, origin: &str) -> Self {
        let (finder, mut window) = (memmem::Finder::new(origin), Vec::new());
        let (mut has_origin, mut is_binary) = (false, false);
        let content = Digest::of_all(pieces(file).inspect(|piece| {
            // The path may start in one piece and end in the next.
            window.drain(..window.len().saturating_sub(origin.len()));
            window.extend_from_slice(piece);
            has_origin |= finder.find(&window).is_some();
            is_binary |= piece.contains(&0);
        }));
        Self { content, has_origin, is_binary }
    }
}
