//! A task as an agent asks for it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::graph::{Author, Check, Task, TaskId};

/// A task to add.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Proposal {
    /// A short name by which the other tasks of this list can refer to it.
    #[serde(default, alias = "id")]
    pub key: Option<String>,
    pub title: String,
    /// Everything that someone who sees only this task needs to know.
    #[serde(default, alias = "description")]
    pub body: String,
    /// What must be true when it is done.
    #[serde(default)]
    pub acceptance: Vec<String>,
    /// The paths that it will touch.
    #[serde(default)]
    pub files: Vec<String>,
    #[serde(default)]
    pub labels: Vec<String>,
    /// Shell commands that must pass, on top of the project's gates.
    #[serde(default)]
    pub checks: Vec<String>,
    /// The keys or ids of the tasks that must be done first.
    #[serde(default, alias = "depends_on")]
    pub after: Vec<String>,
    /// The key or id of the task that this is a part of.
    #[serde(default)]
    pub parent: Option<String>,
    /// Lower goes first; 2 is usual.
    #[serde(default)]
    pub priority: Option<u32>,
    /// Whether its tests are to be written first.
    #[serde(default)]
    pub tdd: Option<bool>,
}

impl Proposal {
    /// The task, written by an agent, in the default feature and with no edges yet.
    pub fn to_task(&self, id: TaskId) -> Task {
        let check = |command: &String| Check { command: command.clone(), author: Author::Agent };
        Task {
            body: self.body.clone(),
            acceptance: self.acceptance.clone(),
            files: self.files.iter().cloned().collect(),
            labels: self.labels.iter().cloned().collect(),
            checks: self.checks.iter().filter(|command| !command.trim().is_empty()).map(check).collect(),
            priority: self.priority.unwrap_or(Task::DEFAULT_PRIORITY),
            tdd: self.tdd.unwrap_or(false),
            author: Author::Agent,
            ..Task::new(id, self.title.trim())
        }
    }
}
