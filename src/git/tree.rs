//! Reading, comparing and editing trees without a worktree.
//!
//! Wherever a tree is asked for, a commit will do.

use anyhow::Result;
use gix::{
    bstr::{BStr, BString},
    diff::tree::{Recorder, recorder},
    objs::tree::{EntryKind, EntryMode},
};

use super::Repo;
use crate::{files::Size, hash::Oid};

/// A larger file is known by its id, and its content is never read whole.
pub const LARGEST_READ: Size = Size::megabytes(10);

/// A file, link or submodule in a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub kind: EntryKind,
    pub id: Oid,
}

impl Entry {
    fn leaf(mode: EntryMode, id: gix::ObjectId) -> Option<Self> {
        mode.is_no_tree().then(|| Self { kind: mode.kind(), id: Oid(id) })
    }

    pub fn is_file(self) -> bool {
        matches!(self.kind, EntryKind::Blob | EntryKind::BlobExecutable)
    }
}

/// A path that differs between two trees. A rename is a deletion and an addition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: BString,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Repo {
    pub fn tree_of(&self, commit: Oid) -> Result<Oid> {
        // A commit names its tree, which may be large and need not be read.
        match self.object(commit) {
            Ok(found) if found.kind.is_commit() => Ok(found.try_into_commit()?.tree_id()?.into()),
            Ok(found) if found.kind.is_tree() => Ok(commit),
            _ => Ok(Oid(self.tree(commit)?.id)),
        }
    }

    pub fn empty_tree(&self) -> Result<Oid> {
        self.write_object(gix::objs::Tree::empty())
    }

    pub fn entry(&self, tree: Oid, path: impl AsRef<BStr>) -> Result<Option<Entry>> {
        Ok(self.look_up(tree, path.as_ref())?.and_then(|(mode, id)| Entry::leaf(mode, id)))
    }

    /// Gix's own look-up takes a submodule on the way for a tree, and fails to find it.
    pub(super) fn look_up(&self, tree: Oid, path: &BStr) -> Result<Option<(EntryMode, gix::ObjectId)>> {
        let mut found = Some((EntryMode::from(EntryKind::Tree), tree.0));
        for name in path.split(|byte| *byte == b'/') {
            let Some((_, dir)) = found.filter(|(mode, _)| mode.is_tree()) else { return Ok(None) };
            found = self.tree(Oid(dir))?.find_entry(name).map(|entry| (entry.mode(), entry.object_id()));
        }
        Ok(found)
    }

    /// The text of a file, if the tree has a file there.
    pub fn read_text(&self, tree: Oid, path: impl AsRef<BStr>) -> Result<Option<String>> {
        let file = self.entry(tree, path)?.filter(|entry| entry.is_file());
        file.map(|file| self.text(file.id)).transpose()
    }

    /// The text on one side of a change. It is empty for a missing file, a link or a submodule.
    pub fn text_of(&self, entry: Option<Entry>) -> Result<String> {
        entry.filter(|entry| entry.is_file()).map_or(Ok(String::new()), |file| self.text(file.id))
    }

    /// Every file under `dir`, which may be empty for the root, with its path from the root.
    pub fn files(&self, tree: Oid, dir: &str) -> Result<Vec<(BString, Entry)>> {
        let mut tree = self.tree(tree)?;
        let mut prefix = BString::default();
        if !dir.is_empty() {
            match self.look_up(Oid(tree.id), dir.into())? {
                Some((mode, id)) if mode.is_tree() => tree = self.tree(Oid(id))?,
                _ => return Ok(Vec::new()),
            }
            prefix = format!("{dir}/").into();
        }
        let entries = self.reread(|| tree.traverse().breadthfirst.files())?.into_iter();
        let path = |tail: BString| [prefix.as_slice(), tail.as_slice()].concat().into();
        Ok(entries
            .filter_map(|found| Some((path(found.filepath), Entry::leaf(found.mode, found.oid)?)))
            .collect())
    }

    /// The names in one folder, which may be empty for the root.
    pub fn names_in(&self, tree: Oid, dir: &str) -> Result<Vec<String>> {
        let below = || anyhow::Ok(self.look_up(tree, dir.into())?.filter(|(mode, _)| mode.is_tree()));
        let Some(folder) = (if dir.is_empty() { Some(tree) } else { below()?.map(|(_, id)| Oid(id)) }) else {
            return Ok(Vec::new());
        };
        self.tree(folder)?.iter().map(|entry| Ok(entry?.filename().to_string())).collect()
    }

    pub fn blob(&self, id: Oid) -> Result<Vec<u8>> {
        match self.object(id) {
            Ok(object) => Ok(object.detach().data),
            // In a partial clone only git can fetch what is missing.
            Err(_) => Ok(self.git(["cat-file", "blob", &id.to_string()]).run()?.stdout),
        }
    }

    /// A blob as text, decoded by its byte-order mark or else as UTF-8. One that is too large to be read looks
    /// like a short binary file, which differs whenever the blob does.
    pub fn text(&self, id: Oid) -> Result<String> {
        if self.blob_size(id) > LARGEST_READ {
            return Ok(format!("\0{id}"));
        }
        Ok(encoding_rs::UTF_8.decode(&self.blob(id)?).0.into_owned())
    }

    pub fn write_blob(&self, bytes: &[u8]) -> Result<Oid> {
        self.write_object(gix::objs::BlobRef { data: bytes })
    }

    /// The trees and blobs that `new` has where `old` has something else.
    pub(super) fn new_objects(&self, old: Oid, new: Oid) -> Result<Vec<Oid>> {
        let below = self.differences(old, new)?.into_iter().filter_map(|change| match change {
            recorder::Change::Addition { oid, entry_mode, .. }
            | recorder::Change::Modification { oid, entry_mode, .. } => {
                (!entry_mode.is_commit()).then_some(Oid(oid))
            }
            recorder::Change::Deletion { .. } => None,
        });
        Ok(below.chain([self.tree_of(new)?]).collect())
    }

    /// A commit, and all that it adds to its first parent.
    pub(super) fn objects_of(&self, commit: Oid) -> Result<Vec<Oid>> {
        let parent = self.parent_of(commit)?.map_or_else(|| self.empty_tree(), Ok)?;
        Ok([self.new_objects(parent, commit)?, vec![commit]].concat())
    }

    /// What differs, folders included.
    fn differences(&self, old: Oid, new: Oid) -> Result<Vec<recorder::Change>> {
        let (old, new) = (self.tree(old)?, self.tree(new)?);
        let entries = |data| gix::objs::TreeRefIter::from_bytes(data, self.gix().object_hash());
        let recorder = self.reread(|| {
            let (mut recorder, state) = (Recorder::default(), gix::diff::tree::State::default());
            gix::diff::tree(entries(&old.data), entries(&new.data), state, self.gix(), &mut recorder)
                .map(|()| recorder)
        })?;
        Ok(recorder.records)
    }

    /// What differs, sorted by path.
    pub fn changes(&self, old: Oid, new: Oid) -> Result<Vec<Change>> {
        let changes = self.differences(old, new)?.into_iter().map(|record| match record {
            recorder::Change::Addition { entry_mode, oid, path, .. } => {
                Change { path, old: None, new: Entry::leaf(entry_mode, oid) }
            }
            recorder::Change::Deletion { entry_mode, oid, path, .. } => {
                Change { path, old: Entry::leaf(entry_mode, oid), new: None }
            }
            recorder::Change::Modification { previous_entry_mode, previous_oid, entry_mode, oid, path } => {
                Change {
                    path,
                    old: Entry::leaf(previous_entry_mode, previous_oid),
                    new: Entry::leaf(entry_mode, oid),
                }
            }
        });
        let mut changes: Vec<_> = changes.filter(|change| change.old != change.new).collect();
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    /// `tree` with these paths set, or removed where the entry is `None`.
    pub fn edit_tree(
        &self,
        tree: Oid,
        edits: impl IntoIterator<Item = (BString, Option<Entry>)>,
    ) -> Result<Oid> {
        // The plumbing editor, since the other insists on names that are valid on every platform.
        let mut editor = self.tree(tree)?.edit()?.detach();
        for (path, entry) in edits {
            let names = path.split(|byte| *byte == b'/').map(BStr::new);
            match entry {
                Some(entry) => editor.upsert(names, entry.kind, entry.id.0)?,
                None => editor.remove(names)?,
            };
        }
        Ok(Oid(editor.write(|tree| self.write_object(tree).map(|id| id.0))?))
    }

    fn tree(&self, id: Oid) -> Result<gix::Tree<'_>> {
        let peel = || Ok(self.object(id)?.peel_to_tree()?);
        peel().or_else(|_: anyhow::Error| {
            // Makes a partial clone fetch it, and names the object if it is really gone.
            self.git(["cat-file", "-t", &id.to_string()]).run()?;
            peel()
        })
    }
}
