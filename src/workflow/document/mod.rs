//! The documents that roles write: where they live, and reading them back from history.

mod check;
mod compose;
mod markdown;
mod precedent;
mod sources;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub(super) use self::{
    check::faults,
    compose::{entry, findings, page, task_text},
    precedent::{Precedent, precedents},
};
pub use self::{markdown::Markdown, sources::path_like};

use crate::{
    graph::{FeatureName, RoleName, Task},
    store::{View, record::Attempt},
};

/// The name of a Markdown file in a feature's folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct FileName(String);

impl TryFrom<String> for FileName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.strip_suffix(".md").map(str::parse::<FeatureName>) {
            Some(Ok(_)) => Ok(Self(name)),
            _ => {
                Err(format!("'{name}' cannot name a document: use a name such as 'notes.md', with no folder"))
            }
        }
    }
}

impl std::fmt::Display for FileName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.0)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Document {
    pub path: String,
    pub text: String,
}

impl Document {
    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

/// What a task last wrote, whether it landed, still awaits approval, or has since been deleted.
pub fn documents(view: &View, task: &Task) -> Result<Vec<Document>> {
    Ok(last_written(view, task)?.map(|(_, documents)| documents).unwrap_or_default())
}

/// The task's last attempt that wrote documents, and those.
pub fn last_written(view: &View, task: &Task) -> Result<Option<(Attempt, Vec<Document>)>> {
    if task.step.is_none() && task.role == RoleName::default() {
        return Ok(None);
    }
    let repo = view.store().repo();
    for attempt in view.attempts(task.id)?.into_iter().rev() {
        let mut commit = attempt.commit.into_iter().chain(attempt.snapshot).find(|commit| repo.has(*commit));
        if commit.is_none() && attempt.commit.is_some() {
            // History was rewritten.
            commit = repo.last_naming(task.id.as_str(), &["--branches", "--remotes", "--tags"])?;
        }
        let Some(commit) = commit else { continue };
        let Some(parent) = repo.parent_of(commit)? else { continue };
        let mut found = Vec::new();
        for change in repo.changes(parent, commit)? {
            let path = change.path.to_string();
            let is_document = path.ends_with(".md") && path.rsplit('/').nth(1) == Some(task.feature.as_str());
            if let Some(entry) = change.new.filter(|entry| is_document && entry.is_file()) {
                found.push(Document { path, text: repo.text(entry.id)? });
            }
        }
        if !found.is_empty() {
            return Ok(Some((attempt, found)));
        }
    }
    Ok(None)
}
