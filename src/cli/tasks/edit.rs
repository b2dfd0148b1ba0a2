//! `git ralph edit`.

use std::path::Path;

use anyhow::Result;

use super::{changes::Changes, draft, fields::Fields};
use crate::{
    store::inbox::{self, Message},
    ui::Ui,
};

/// Change a task, with flags or in your editor
///
/// Repeatable flags add to what the task has. With no flag, the task opens in git's editor. Moving a task to
/// another feature moves its subtasks too. During an attempt, an agent may use only `--after`.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph edit 7k2 --priority 0 --after x9f --remove-label later")]
pub struct Args {
    /// The task: its id, the start of its id, or its id in an imported plan
    #[arg(value_name = "ID")]
    task: String,

    #[command(flatten)]
    changes: Changes,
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
