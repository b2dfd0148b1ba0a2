//! What the workflow code is told about the task that is being worked on.

use std::sync::Arc;

use anyhow::Result;

use super::{Catalog, Role, file_name::FileName};
use crate::{
    config::Settings,
    gate::GateRun,
    git::{Change, Repo},
    graph::{Task, TaskId},
    hash::Oid,
    store::{
        View,
        record::{Finding, some_of},
    },
};

/// What the runner observed itself, as opposed to what an agent says.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub(super) end_to_end: Option<String>,
    /// Results that were handed in, and a sentence that says so. The runner knows only their commit.
    pub(super) outside_results: Option<String>,
    pub(super) provenance: Option<String>,
    /// Any of these fails the work, whatever a judge says.
    pub(super) failures: Vec<Finding>,
    /// A line for each gate that fails before the task begins.
    pub(super) failing: Vec<String>,
    /// The task whose work this one starts on before it has landed, and its agent's summary.
    pub began_on: Option<(TaskId, Option<String>)>,
}

impl Facts {
    pub fn with_failing(self, runs: &[Arc<GateRun>]) -> Self {
        let line = |run: &Arc<GateRun>| match run.failing() {
            tests if tests.is_empty() => format!("`{}` {}", run.gate.command, run.trouble()),
            tests => format!("`{}` fails in {}", run.gate.command, some_of(&tests, 20)),
        };
        Self { failing: runs.iter().map(line).collect(), ..self }
    }
}

/// A task, with the repository, the store and the settings around it.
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
    pub(super) fn role(&self) -> Result<&Role> {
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

    /// A commit that this clone lacks is the same only as itself.
    pub(super) fn has_same_code(&self, one: Oid, other: Oid) -> Result<bool> {
        Ok(one == other
            || self.repo.has(one) && self.repo.has(other) && self.code_changes(one, other)?.is_empty())
    }

    pub(super) fn path_of(&self, file: &FileName) -> String {
        format!("{}{file}", self.folder())
    }

    pub(super) fn read(&self, file: &FileName) -> Result<Option<String>> {
        self.repo.read_text(self.tip, self.path_of(file).as_str())
    }
}
