//! One directory of a tree, as detection reads it.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use gix::objs::tree::EntryKind;

use super::file::Toml;
use crate::{git::Repo, hash::Oid};

pub struct Folder<'r> {
    repo: &'r Repo,
    /// From the top; empty for the top.
    pub path: String,
    entries: BTreeMap<String, (EntryKind, Oid)>,
}

impl<'r> Folder<'r> {
    pub fn top(repo: &'r Repo, tree: Oid) -> Result<Self> {
        Self::read(repo, String::new(), tree)
    }

    fn read(repo: &'r Repo, path: String, tree: Oid) -> Result<Self> {
        let tree = repo.gix().find_tree(repo.tree_of(tree)?)?;
        let mut entries = BTreeMap::new();
        for entry in tree.decode()?.entries {
            if let Ok(name) = str::from_utf8(entry.filename) {
                entries.insert(name.into(), (entry.mode.kind(), Oid(entry.oid.into())));
            }
        }
        Ok(Self { repo, path, entries })
    }

    pub fn child(&self, name: &str) -> Result<Self> {
        let (_, tree) = self.entries.get(name).with_context(|| format!("no folder '{}'", self.join(name)))?;
        Self::read(self.repo, self.join(name), *tree)
    }

    pub fn is_top(&self) -> bool {
        self.path.is_empty()
    }

    pub fn join(&self, name: &str) -> String {
        if self.is_top() { name.into() } else { format!("{}/{name}", self.path) }
    }

    pub fn has(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    pub fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().filter(|(_, (kind, _))| *kind == EntryKind::Tree).map(|(name, _)| name.as_str())
    }

    /// Whether a file here, or in a folder up to `depth` below, has such a name.
    pub fn holds(&self, depth: usize, is_wanted: fn(&str) -> bool) -> Result<bool> {
        if self.names().any(is_wanted) {
            return Ok(true);
        }
        for name in self.folders().filter(|_| depth > 0) {
            if self.child(name)?.holds(depth - 1, is_wanted)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The text of a file here or below; empty if there is none.
    pub fn text(&self, path: &str) -> Result<String> {
        let (name, rest) = path.split_once('/').unwrap_or((path, ""));
        Ok(match self.entries.get(name) {
            Some((EntryKind::Blob | EntryKind::BlobExecutable, id)) if rest.is_empty() => {
                self.repo.text(*id)?
            }
            Some((EntryKind::Tree, id)) => self.repo.read_text(*id, rest)?.unwrap_or_default(),
            _ => String::new(),
        })
    }

    pub fn toml(&self, name: &str) -> Result<Toml> {
        Ok(Toml::parse(&self.text(name)?))
    }
}
