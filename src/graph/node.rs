//! As much of a task as scheduling needs.

use super::{FeatureName, Status, Task, TaskId};

/// A task's row in the index. It has no title, since titles would be most of the index and only a page of
/// them is shown at a time.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub id: TaskId,
    pub feature: FeatureName,
    pub status: Status,
    /// See [`State::is_pending`](super::State::is_pending).
    pub is_pending: bool,
    pub priority: u32,
    /// The sort key: the time of creation in milliseconds, then the rank.
    pub order: (u64, u32),
    pub parent: Option<TaskId>,
    pub depends_on: Box<[TaskId]>,
    /// See [`Task::only_order`].
    pub only_order: Box<[TaskId]>,
    /// Those of its dependencies that belong to another feature.
    pub elsewhere: Box<[TaskId]>,
    pub files: Box<[String]>,
}

impl Node {
    /// Whether it has yet to be worked on, or is being.
    pub fn needs_work(&self) -> bool {
        !self.status.has_ended() && !self.is_pending
    }

    /// The tasks without whose work it cannot start.
    pub fn needs(&self) -> impl Iterator<Item = &TaskId> {
        self.depends_on.iter().filter(|&&other| !self.only_follows(other))
    }

    /// Whether it is merely listed after that task.
    pub fn only_follows(&self, other: TaskId) -> bool {
        self.only_order.binary_search(&other).is_ok()
    }

    /// `elsewhere` is left empty, since filling it needs the features of the other tasks.
    pub fn of(task: &Task) -> Self {
        Self {
            id: task.id,
            feature: task.feature.clone(),
            status: task.status(),
            is_pending: task.state.is_pending(),
            priority: task.priority,
            order: task.order(),
            parent: task.parent,
            depends_on: task.depends_on.iter().copied().collect(),
            only_order: task.only_order.intersection(&task.depends_on).copied().collect(),
            elsewhere: Box::default(),
            files: task.files.iter().cloned().collect(),
        }
    }
}

impl Task {
    /// The key that sorts tasks in the order of their creation.
    pub fn order(&self) -> (u64, u32) {
        ((self.created.0.unix_timestamp_nanos() / 1_000_000).try_into().unwrap_or(0), self.rank)
    }
}
