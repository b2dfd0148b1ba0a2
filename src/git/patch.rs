//! Changes as text.

use anyhow::Result;

use super::Repo;
use crate::hash::Oid;

impl Repo {
    /// The patch between two commits or trees. It comes from plumbing and has every file as text, so that no
    /// setting or attribute can hide part of the change.
    pub fn full_patch(&self, old: Oid, new: Oid) -> Result<String> {
        Ok(self.git(["diff-tree", "-p", "--text", "-M", &old.to_string(), &new.to_string()]).run()?.text())
    }
}
