//! `git ralph edit`.

use std::path::Path;

use anyhow::Result;

use super::{
    draft,
    fields::{self, Fields},
};
use crate::{
    error::Problem,
    graph::{Status, Task, TaskId},
    store::{
        Txn,
        inbox::{self, Message},
    },
    ui::Ui,
};

/// Change a task, by flags or in your editor
///
/// Flags that can be repeated add to what the task has. With no flag, the task opens in git's editor.
/// Moving a task to another feature moves its subtasks too. Inside an attempt only `--after` is allowed.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph edit 7k2 --priority 0 --after x9f --remove-label later")]
pub struct Args {
    /// The task: its id, the start of its id, or its source id
    #[arg(value_name = "ID")]
    task: String,

    #[command(flatten)]
    changes: Changes,
}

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

    /// Make it a task of its own
    #[arg(long, conflicts_with = "parent", help_heading = "Removing")]
    pub no_parent: bool,

    /// Undo `--tdd`
    #[arg(long, conflicts_with = "tdd", help_heading = "Removing")]
    pub no_tdd: bool,

    /// Undo `--may-change-tests`
    #[arg(long, conflicts_with = "may_change_tests", help_heading = "Removing")]
    pub may_not_change_tests: bool,
}

pub fn run(Args { task, changes }: Args, ui: &Ui) -> Result<()> {
    let only_after = Fields { after: changes.fields.after.clone(), ..Fields::default() };
    let is_empty = changes == Changes::default();
    if let Some(inbox) = inbox::path()
        && !is_empty
        && changes == (Changes { fields: only_after, ..Changes::default() })
    {
        return propose(&inbox, task, changes.fields.after, ui);
    }
    let store = super::store()?;
    store.refuse_in_attempt()?;
    let task = store.read()?.find(&task)?;
    let save = |changes: Changes| {
        let changes = Changes { fields: changes.fields.read()?, ..changes };
        super::change(&store, &format!("Edit {}", task.id), |txn| changes.apply(txn, task.id))
    };
    let is_changed = if is_empty { draft::edit(store.repo(), &task, save)? } else { save(changes)? };
    ui.say(format_args!("{} {}", task.id, if is_changed { "is updated" } else { "is unchanged" }));
    super::report(ui, &store, &[task.id])
}

fn propose(inbox: &Path, task: String, after: Vec<String>, ui: &Ui) -> Result<()> {
    for after in after {
        inbox::send(inbox, &Message::Depend { task: task.clone(), after })?;
    }
    super::queued(ui, "the dependency will be added when this attempt ends")
}

impl Changes {
    /// Returns whether anything changed.
    fn apply(self, txn: &mut Txn, id: TaskId) -> Result<bool> {
        let before = txn.task(id)?;
        let mut task = before.clone();
        let require = |was_there: bool, what: &str, name: &str| {
            let absent = || {
                Problem::new(format!("'{id}' has no {what} '{name}'")).hint(format!("git ralph show {id}"))
            };
            was_there.then_some(()).ok_or_else(absent)
        };
        for name in &self.not_after {
            require(task.depends_on.remove(&txn.find(name)?.id), "dependency", name)?;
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
    if let Some(task) = running.or(Some(before).filter(|task| task.status() == Status::Done)) {
        let stuck = format!("'{}' is {}, so its work is in '{}'", task.id, task.status(), task.feature);
        return Err(Problem::new(stuck).hint("only tasks that are neither running nor done can move").into());
    }
    for subtask in subtasks.iter().filter(|subtask| subtask.status() != Status::Done) {
        txn.update(subtask.id, |subtask| subtask.feature = after.feature.clone())?;
    }
    Ok(())
}
