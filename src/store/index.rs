//! What is derived from the tasks so that no common command has to read them all.
//!
//! ```text
//! index/live/<c>        a row for each task that is not done, by the first character of its id
//! index/done/<c>        the same for the others, which scheduling never reads
//! index/keys/<c>/<c>    pairs of a key and a task that has it: its parent, source id or root
//! ```
//!
//! It travels with the state, so a fresh clone is fast at once. The commit's message names the tree of
//! tasks that it was derived from; where that is not the commit's own, it is ignored and made again.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::mpsc,
    thread,
};

use anyhow::Result;

use super::{
    files::{Files, INDEX_DIR, ListedFile, damaged},
    row,
};
use crate::{
    graph::{Node, Status, Task, TaskId},
    hash::Digest,
};

pub const TRAILER: &str = "Index-Of: ";

const ROWS_WORTH_A_THREAD: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Live,
    Done,
}

impl Section {
    fn of(node: &Node) -> Self {
        if node.status == Status::Done { Self::Done } else { Self::Live }
    }

    fn dir(self) -> &'static str {
        match self {
            Self::Live => "index/live/",
            Self::Done => "index/done/",
        }
    }

    fn path(self, id: TaskId) -> String {
        self.dir().chars().chain(id.as_str().chars().take(1)).collect()
    }
}

/// Something to find tasks by. It is a hash, so what it finds must still be checked.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct IndexKey(TaskId);

impl IndexKey {
    pub fn parent(id: TaskId) -> Self {
        Self(id)
    }

    pub fn source(source_id: &str) -> Self {
        Self(TaskId::derived(Digest::of_all(["source", &source_id.to_lowercase()])))
    }

    pub fn root(id: TaskId) -> Self {
        Self(TaskId::derived(Digest::of_all(["root", id.as_str()])))
    }

    fn all_of(task: &Task) -> impl Iterator<Item = Self> {
        let root = task.spawned.map(|spawned| Self::root(spawned.root));
        [task.parent.map(Self::parent), task.source_id.as_deref().map(Self::source), root]
            .into_iter()
            .flatten()
    }

    fn path(self) -> String {
        "index/keys".chars().chain(self.0.as_str().chars().take(2).flat_map(|c| ['/', c])).collect()
    }
}

/// A task that changed since the stored index was made.
pub struct Touched {
    /// `None` if the stored index does not have it.
    pub before: Option<Box<Node>>,
    pub after: Node,
}

#[derive(Default)]
pub struct Index {
    /// The stored index is out of date, so every task counts as touched.
    pub is_rebuilt: bool,
    pub touched: BTreeMap<TaskId, Touched>,
    /// Whether each pair is now present or absent.
    pairs: BTreeMap<IndexKey, BTreeMap<TaskId, bool>>,
}

impl Index {
    pub fn rebuilt() -> Self {
        Self { is_rebuilt: true, ..Self::default() }
    }

    pub fn touch(&mut self, before: Option<&Task>, after: &Task) {
        let had: BTreeSet<_> = before.into_iter().flat_map(IndexKey::all_of).collect();
        let has: BTreeSet<_> = IndexKey::all_of(after).collect();
        for key in had.symmetric_difference(&has) {
            self.pairs.entry(*key).or_default().insert(after.id, has.contains(key));
        }
        let first = self.touched.remove(&after.id).map(|touched| touched.before);
        let before = first.unwrap_or_else(|| before.map(|task| Node::of(task).into()));
        self.touched.insert(after.id, Touched { before, after: Node::of(after) });
    }

    /// The stored rows of tasks that were not touched.
    pub fn untouched(&self, files: &Files, section: Section) -> Result<Vec<Node>> {
        let shards = if self.is_rebuilt { Vec::new() } else { files.list(section.dir())? };
        let Some((first, others)) = shards.split_first() else { return Ok(Vec::new()) };
        let parse = |shard: &ListedFile, bytes: &[u8], nodes: &mut Vec<Node>| {
            row::read_all(bytes, nodes).ok_or_else(|| damaged(&shard.path, "a row is malformed"))
        };
        let mut nodes = Vec::new();
        parse(first, &files.read(first)?, &mut nodes)?;
        let rows = nodes.len();
        nodes.reserve(rows * others.len() * 5 / 4);
        thread::scope(|scope| {
            // With many rows, another thread inflates the next shard while this one parses.
            let (inflated, next) = mpsc::sync_channel(2);
            let inflate =
                move || others.iter().try_for_each(|shard| inflated.send(files.read(shard)).map_err(drop));
            let is_helped =
                rows >= ROWS_WORTH_A_THREAD && thread::Builder::new().spawn_scoped(scope, inflate).is_ok();
            others.iter().try_for_each(|shard| {
                parse(shard, &if is_helped { next.recv()? } else { files.read(shard) }?, &mut nodes)
            })
        })?;
        if !self.touched.is_empty() {
            nodes.retain(|node| !self.touched.contains_key(&node.id));
        }
        Ok(nodes)
    }

    pub fn touched_in(&self, section: Section) -> impl Iterator<Item = &Node> {
        self.touched.values().map(|touched| &touched.after).filter(move |node| Section::of(node) == section)
    }

    pub fn find(&self, files: &Files, key: IndexKey) -> Result<BTreeSet<TaskId>> {
        let stored = self.stored(files, &key.path())?;
        let lines = stored.split(|&byte| byte == b'\n');
        let ids = lines.filter_map(|line| line.strip_prefix(key.0.as_str().as_bytes())?.strip_prefix(b" "));
        let mut ids: BTreeSet<_> = ids.filter_map(TaskId::from_ascii).collect();
        for (&id, &is_present) in self.pairs.get(&key).into_iter().flatten() {
            let _ = if is_present { ids.insert(id) } else { ids.remove(&id) };
        }
        Ok(ids)
    }

    /// Bring the stored index up to date. The touched nodes must know their `elsewhere`.
    pub fn write(&self, files: &mut Files) -> Result<()> {
        // For each file, the lines to set or remove, by the text that they start with.
        let mut edits: BTreeMap<String, BTreeMap<Vec<u8>, Option<Vec<u8>>>> = BTreeMap::new();
        for (&id, Touched { before, after }) in &self.touched {
            let mut set = |node: &Node, row| {
                edits.entry(Section::of(node).path(id)).or_default().insert(id.as_str().into(), row);
            };
            before.iter().for_each(|before| set(before, None));
            set(after, Some(row::write(after)?));
        }
        for (key, ids) in &self.pairs {
            let lines = edits.entry(key.path()).or_default();
            for (id, is_present) in ids {
                let line = format!("{} {id}\n", key.0).into_bytes();
                lines.insert(line.clone(), is_present.then_some(line));
            }
        }
        if self.is_rebuilt {
            files.list(INDEX_DIR)?.into_iter().for_each(|file| files.remove(file.path));
        }
        for (path, lines) in edits {
            let old = self.stored(files, &path)?;
            match splice(&old, lines) {
                new if new == old => {}
                new if new.is_empty() => files.remove(path),
                new => files.put(path, new),
            }
        }
        Ok(())
    }

    fn stored(&self, files: &Files, path: &str) -> Result<Vec<u8>> {
        let stored = if self.is_rebuilt { None } else { files.get(path)? };
        Ok(stored.unwrap_or_default().into_owned())
    }
}

/// Set or remove lines of a sorted file.
fn splice(old: &[u8], edits: BTreeMap<Vec<u8>, Option<Vec<u8>>>) -> Vec<u8> {
    let mut new = Vec::with_capacity(old.len() + 256);
    let mut lines = old.split_inclusive(|&byte| byte == b'\n').peekable();
    for (start, line) in edits {
        while let Some(earlier) = lines.next_if(|&line| line < start.as_slice()) {
            new.extend_from_slice(earlier);
        }
        lines.next_if(|line| line.starts_with(&start));
        new.extend_from_slice(&line.unwrap_or_default());
    }
    lines.for_each(|later| new.extend_from_slice(later));
    new
}
