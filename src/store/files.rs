//! The state as files: one tree, and the changes to it that are not written yet.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    ops::Bound,
    sync::{Arc, Mutex},
};

use anyhow::{Context, Result};
use gix::{
    ObjectId,
    objs::{
        Data, Kind, Tree, TreeRefIter,
        tree::{Editor, EntryKind},
    },
};

use crate::{
    error::Problem,
    git::{Batch, Repo},
    hash::Oid,
    threads,
    threads::Locked,
};

pub const INDEX_DIR: &str = "index/";

pub struct Files {
    repo: Repo,
    root: Option<ObjectId>,
    /// Trees that were read, as they are stored: most are searched once, for one name.
    trees: Mutex<HashMap<ObjectId, Arc<Vec<u8>>>>,
    /// `None` removes the file or directory.
    pending: BTreeMap<String, Option<Vec<u8>>>,
}

/// A file that a listing found, and need not be looked up again.
pub struct ListedFile {
    pub path: String,
    blob: Option<Oid>,
}

/// Where a record lives, or what the paths start with of those whose names start so. Two levels of one
/// character keep every tree small.
pub fn sharded(dir: &str, name: &str) -> String {
    let mut path = format!("{dir}/");
    path.extend(name.chars().take(2).flat_map(|c| [c, '/']));
    if name.len() < 2 { path } else { path + name }
}

pub fn damaged(path: &str, why: impl std::fmt::Display) -> anyhow::Error {
    let problem = Problem::new(format!("the record '{path}' is damaged: {why:#}"));
    problem.hint("`git ralph doctor` restores it from the state's history").into()
}

impl Files {
    pub fn new(repo: &Repo, root: Option<ObjectId>) -> Self {
        Self { repo: repo.clone(), root, trees: Mutex::default(), pending: BTreeMap::new() }
    }

    pub fn get(&self, path: &str) -> Result<Option<Cow<'_, [u8]>>> {
        let blob = if self.pending.contains_key(path) { None } else { self.stored_id(path)?.map(Oid) };
        self.content(path, blob)
    }

    pub fn read(&self, file: &ListedFile) -> Result<Cow<'_, [u8]>> {
        Ok(self.content(&file.path, file.blob)?.unwrap_or_default())
    }

    fn content(&self, path: &str, blob: Option<Oid>) -> Result<Option<Cow<'_, [u8]>>> {
        match blob {
            Some(blob) => Ok(Some(self.repo.blob(blob).map_err(|why| damaged(path, why))?.into())),
            None => Ok(self.pending.get(path).and_then(|bytes| Some(bytes.as_deref()?.into()))),
        }
    }

    pub fn has(&self, path: &str) -> Result<bool> {
        match self.pending.get(path) {
            Some(bytes) => Ok(bytes.is_some()),
            None => Ok(self.stored_id(path)?.is_some()),
        }
    }

    /// Every file whose path starts with `prefix`, in order.
    pub fn list(&self, prefix: &str) -> Result<Vec<ListedFile>> {
        let (dir, start) = prefix.rsplit_once('/').unwrap_or(("", prefix));
        let mut found = BTreeMap::new();
        let mut trees = Vec::from_iter(self.stored_id(dir)?.map(|id| (dir.to_owned(), id, start)));
        while let Some((dir, id, start)) = trees.pop() {
            let tree = self.tree(id)?;
            for entry in self.entries(&tree) {
                let entry = entry?;
                if !entry.filename.starts_with(start.as_bytes()) {
                    continue;
                }
                let path = format!("{dir}{}{}", if dir.is_empty() { "" } else { "/" }, entry.filename);
                if entry.mode.is_tree() {
                    trees.push((path, entry.oid.into(), ""));
                } else {
                    found.insert(path, Some(Oid(entry.oid.into())));
                }
            }
        }
        let pending = self.pending.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        for (path, bytes) in pending.take_while(|(path, _)| path.starts_with(prefix)) {
            match bytes {
                Some(_) => found.insert(path.clone(), None),
                None => found.remove(path),
            };
        }
        Ok(found.into_iter().map(|(path, blob)| ListedFile { path, blob }).collect())
    }

    /// Decode every file whose path starts with `prefix`, in order.
    pub fn decode_all<T: Send>(&self, prefix: &str, decode: fn(&str, &[u8]) -> Result<T>) -> Result<Vec<T>> {
        let files = self.list(prefix)?;
        threads::map(&files, threads::for_computing(files.len()), |file| {
            decode(&file.path, &self.read(file)?)
        })
    }

    pub fn put(&mut self, path: String, mut bytes: Vec<u8>) {
        bytes.shrink_to_fit();
        self.pending.insert(path, Some(bytes));
    }

    pub fn remove(&mut self, path: String) {
        self.pending.insert(path, None);
    }

    pub fn is_changed(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Whether writing would give another tree.
    pub fn differs(&self) -> Result<bool> {
        for (path, bytes) in &self.pending {
            let hash = |bytes| gix::objs::compute_hash(self.repo.gix().object_hash(), Kind::Blob, bytes);
            if bytes.as_deref().map(hash).transpose()? != self.stored_id(path)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The object at a path of the tree, whatever is pending.
    pub fn stored_id(&self, path: &str) -> Result<Option<ObjectId>> {
        let mut at = self.root;
        for name in path.split_terminator('/') {
            let Some(tree) = at else { break };
            let tree = self.tree(tree)?;
            let found =
                self.entries(&tree).find(|entry| entry.as_ref().map_or(true, |entry| entry.filename == name));
            at = found.transpose()?.map(|entry| entry.oid.into());
        }
        Ok(at)
    }

    /// Add the changed files and their trees to a batch, and return the new root.
    pub fn write(mut self, batch: &mut Batch) -> Result<(ObjectId, Tree)> {
        let pending = std::mem::take(&mut self.pending);
        let old = self.root.map(|root| self.tree(root)).transpose()?.unwrap_or_default();
        let entries = self.entries(&old).map(|entry| entry.map(Into::into)).collect::<Result<_, _>>()?;
        let mut editor = Editor::new(Tree { entries }, &self, self.repo.gix().object_hash());
        for (path, bytes) in pending {
            match bytes {
                Some(bytes) => {
                    let blob = batch.blob(bytes, !path.starts_with(INDEX_DIR))?;
                    editor.upsert(path.split('/'), EntryKind::Blob, blob)?
                }
                None => editor.remove(path.split('/'))?,
            };
        }
        // The root is written last.
        let mut root = Tree::empty();
        let id = editor.write(|tree| {
            root.clone_from(tree);
            batch.object(tree)
        })?;
        Ok((id, root))
    }

    fn entries<'a>(&self, tree: &'a [u8]) -> TreeRefIter<'a> {
        TreeRefIter::from_bytes(tree, self.repo.gix().object_hash())
    }

    fn tree(&self, id: ObjectId) -> Result<Arc<Vec<u8>>> {
        let mut trees = self.trees.locked();
        if let Some(tree) = trees.get(&id) {
            return Ok(tree.clone());
        }

        let missing = || {
            Problem::new(format!("cannot read the state's tree {id}"))
                .hint("`git ralph doctor` recovers the last sound state")
        };
        let tree = self.repo.object(id).and_then(|found| Ok(found.try_into_tree()?)).with_context(missing)?;
        Ok(trees.entry(id).or_insert(Arc::new(tree.data.clone())).clone())
    }
}

/// Lets the tree editor use the trees that were already read.
impl gix::objs::Find for Files {
    fn try_find<'a>(&self, id: &gix::oid, buffer: &'a mut Vec<u8>) -> gix::Result<Option<Data<'a>>> {
        let Ok(tree) = self.tree(id.into()) else { return Ok(None) };
        buffer.clone_from(&tree);
        Ok(Some(Data { kind: Kind::Tree, object_hash: id.kind(), data: buffer }))
    }
}
