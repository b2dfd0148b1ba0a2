//! Reading the files of a tree.

use anyhow::Result;

use crate::{git::Repo, hash::Oid};

/// A path that a stack is asked about, with the tree in which it may look for related files. The
/// path itself need not be in that tree.
pub struct TreeFile<'a> {
    pub repo: &'a Repo,
    pub tree: Oid,
    pub path: &'a str,
}

impl TreeFile<'_> {
    pub fn tree_has(&self, path: &str) -> Result<bool> {
        Ok(self.repo.entry(self.tree, path)?.is_some())
    }
}

pub struct Toml(toml::Table);

impl Toml {
    /// A broken file reads as empty: the project's own tools will say what is wrong with it.
    pub fn parse(text: &str) -> Self {
        Self(text.parse().unwrap_or_default())
    }

    /// The value at a dotted path.
    pub fn get(&self, path: &str) -> Option<&toml::Value> {
        let mut keys = path.split('.');
        let first = self.0.get(keys.next()?)?;
        keys.try_fold(first, |value, key| value.get(key))
    }

    pub fn has(&self, path: &str) -> bool {
        self.get(path).is_some()
    }
}
