//! The text on either side of a change.

use anyhow::Result;

use crate::git::{Entry, Repo};

impl Repo {
    /// Empty where there is no file: nothing at all, a link or a submodule.
    pub(super) fn text_of(&self, entry: Option<Entry>) -> Result<String> {
        entry.filter(|entry| entry.is_file()).map_or(Ok(String::new()), |file| self.text(file.id))
    }
}
