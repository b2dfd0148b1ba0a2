//! The changes that `edit` makes to a task, whether they come from flags or from the editor.

use anyhow::Result;

use super::fields::{self, Fields};
use crate::{
    error::Problem,
    graph::{Status, Task, TaskId},
    store::Txn,
};

#[derive(Debug, Default, PartialEq, clap::Args)]
pub struct Changes {
    /// A new title
    #[arg(long, value_name = "TEXT")]
    pub title: Option<String>,

    #[command(flatten)]
    pub fields: Fields,

    /// Stop waiting for a task; repeatable
    #[arg(long, alias = "remove-after", value_name = "ID", value_delimiter = ',', help_heading = "Removing")]
    pub not_after: Vec<String>,

    /// Remove a label; repeatable
    #[arg(long, value_name = "LABEL", value_delimiter = ',', help_heading = "Removing")]
    pub remove_label: Vec<String>,

    /// Remove a path; repeatable
    #[arg(long, value_name = "PATH", help_heading = "Removing")]
    pub remove_file: Vec<String>,

    /// Remove a link; repeatable
    #[arg(long, value_name = "KIND:ID", help_heading = "Removing")]
    pub remove_link: Vec<String>,

    /// Remove its checks, before adding any that are given
    #[arg(long, help_heading = "Removing")]
    pub no_checks: bool,

    /// Remove its acceptance criteria, before adding any that are given
    #[arg(long, help_heading = "Removing")]
    pub no_acceptance: bool,

    /// Detach it from its parent
    #[arg(long, conflicts_with = "parent", help_heading = "Removing")]
    pub no_parent: bool,

    /// Undo `--tdd`
    #[arg(long, conflicts_with = "tdd", help_heading = "Removing")]
    pub no_tdd: bool,

    /// Undo `--may-change-tests`
    #[arg(long, conflicts_with = "may_change_tests", help_heading = "Removing")]
    pub may_not_change_tests: bool,
}

impl Changes {
    /// Returns whether anything changed.
    pub fn apply(self, txn: &mut Txn, id: TaskId) -> Result<bool> {
        let before = txn.task(id)?;
        let mut task = before.clone();
        let require = |was_there: bool, what: &str, name: &str| {
            let absent = || {
                Problem::new(format!("'{id}' has no {what} '{name}'")).hint(format!("git ralph show {id}"))
            };
            was_there.then_some(()).ok_or_else(absent)
        };
        for name in &self.not_after {
            require(task.stop_waiting_for(txn.find(name)?.id), "dependency", name)?;
        }
        for text in &self.remove_link {
            require(task.links.remove(&fields::link(txn, text)?), "link", text)?;
        }
        self.remove_label.iter().try_for_each(|label| require(task.labels.remove(label), "label", label))?;
        self.remove_file.iter().try_for_each(|path| require(task.files.remove(path), "file", path))?;
        task.checks.retain(|_| !self.no_checks);
        task.acceptance.retain(|_| !self.no_acceptance);
        task.parent = task.parent.filter(|_| !self.no_parent);
        task.tdd &= !self.no_tdd;
        task.may_change_tests &= !self.may_not_change_tests;
        if let Some(title) = &self.title {
            task.title = fields::title(title)?;
        }
        self.fields.apply(txn, &mut task)?;

        let asks = |task: &Task| {
            (task.title.clone(), task.body.clone(), task.acceptance.clone(), task.checks.clone())
        };
        if asks(&task) != asks(&before) {
            fields::require_no_pending_work(&before)?;
        }
        if task.feature != before.feature {
            move_with_subtasks(txn, &before, &task)?;
        }
        let task = txn.update(id, |stored| *stored = task)?;
        if task.parent != before.parent && !task.status().has_ended() {
            txn.reopen_parents(&task)?;
        }
        Ok(task != before)
    }
}

/// Subtasks that are done stay with the branch that has their work.
fn move_with_subtasks(txn: &mut Txn, before: &Task, after: &Task) -> Result<()> {
    let subtasks = txn.descendants(before.id)?;
    let running = subtasks.iter().chain([before]).find(|task| task.status() == Status::Running);
    if let Some(task) = running.or(Some(before).filter(|task| task.state.has_landed())) {
        let stuck = format!("'{}' is {}, so its work is in '{}'", task.id, task.status(), task.feature);
        return Err(Problem::new(stuck).hint("only tasks that are neither running nor done can move").into());
    }
    for subtask in subtasks.iter().filter(|subtask| !subtask.state.has_landed()) {
        txn.update(subtask.id, |subtask| subtask.feature = after.feature.clone())?;
    }
    Ok(())
}
