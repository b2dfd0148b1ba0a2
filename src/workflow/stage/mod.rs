//! What a workflow adds to the loop: [`admit`] before the agent is called, [`review`] of its result,
//! and [`advance`] when the task closes. For a task outside any workflow they do next to nothing.

mod admit;
mod advance;
mod review;
mod spawn;
mod verdicts;

use anyhow::Result;

pub use self::{
    admit::{Facts, admit},
    advance::advance,
    review::{Reviewed, review},
};
use super::{Catalog, Document, Role, document};
use crate::{
    config::Settings,
    git::{Change, Repo},
    graph::Task,
    hash::Oid,
    store::View,
};

#[derive(Clone, Copy)]
pub struct Stage<'a> {
    pub repo: &'a Repo,
    pub view: &'a View,
    pub settings: &'a Settings,
    pub catalog: &'a Catalog,
    pub task: &'a Task,
    /// The commit that the work is on.
    pub tip: Oid,
}

impl Stage<'_> {
    fn role(&self) -> Result<&Role> {
        self.catalog.role(&self.task.role)
    }

    /// The feature's folder, with its final slash.
    pub(super) fn folder(&self) -> String {
        format!("{}/{}/", self.settings.docs_dir, self.task.feature)
    }

    /// What differs between two commits, apart from the feature's documents.
    pub(super) fn code_changes(&self, from: Oid, to: Oid) -> Result<Vec<Change>> {
        let (mut changes, folder) = (self.repo.changes(from, to)?, self.folder());
        changes
            .retain(|change| !(change.path.starts_with(folder.as_bytes()) && change.path.ends_with(b".md")));
        Ok(changes)
    }

    pub(super) fn path_of(&self, file: &document::FileName) -> String {
        format!("{}{file}", self.folder())
    }

    pub(super) fn read(&self, file: &document::FileName) -> Result<Option<String>> {
        self.repo.read_text(self.tip, self.path_of(file).as_str())
    }

    /// The feature's documents as they stand.
    pub(super) fn documents(&self) -> Result<Vec<Document>> {
        let files = self.repo.files(self.tip, self.folder().trim_end_matches('/'))?.into_iter();
        let files = files.filter(|(path, entry)| path.ends_with(b".md") && entry.is_file());
        files
            .map(|(path, entry)| Ok(Document { path: path.to_string(), text: self.repo.text(entry.id)? }))
            .collect()
    }
}
