//! As much of a task as scheduling needs.

use super::{FeatureName, Status, Task, TaskId};

/// It has no title: text would be most of the index, and only a page of it is ever shown.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub id: TaskId,
    pub feature: FeatureName,
    pub status: Status,
    pub priority: u32,
    /// Milliseconds at creation, then rank.
    pub order: (u64, u32),
    pub parent: Option<TaskId>,
    pub depends_on: Box<[TaskId]>,
    /// Those of its dependencies that belong to another feature.
    pub elsewhere: Box<[TaskId]>,
    pub files: Box<[String]>,
}

impl Node {
    /// Leaves `elsewhere` empty, which only the other tasks can tell.
    pub fn of(task: &Task) -> Self {
        Self {
            id: task.id,
            feature: task.feature.clone(),
            status: task.status(),
            priority: task.priority,
            order: task.order(),
            parent: task.parent,
            depends_on: task.depends_on.iter().copied().collect(),
            elsewhere: Box::default(),
            files: task.files.iter().cloned().collect(),
        }
    }
}

impl Task {
    /// Sorts tasks by creation.
    pub fn order(&self) -> (u64, u32) {
        ((self.created.0.unix_timestamp_nanos() / 1_000_000).try_into().unwrap_or(0), self.rank)
    }
}
