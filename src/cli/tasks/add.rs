//! `git ralph add`.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::fields::{self, Fields};
use crate::{
    error::Problem,
    graph::{Task, TaskId},
    store::{
        Proposal,
        inbox::{self, Message},
    },
    ui::Ui,
};

/// Add a task, and print its id
///
/// If an agent runs this during an attempt, the task is added to its feature when the attempt ends. An agent
/// splits its own task by adding others with `--parent "$RALPH_TASK"`.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  parser=$(git ralph add \"Parse dates\" --check \"cargo test dates\")\n  \
                        git ralph add \"Sort by date\" --after $parser"
)]
pub struct Args {
    /// What is to be done, in a line
    title: String,

    #[command(flatten)]
    fields: Fields,
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let mut task = Task::new(TaskId::random()?, fields::title(&args.title)?);
    let (id, fields) = (task.id, args.fields.read()?);
    if let Some(inbox) = inbox::path() {
        return propose(&inbox, task, fields, ui);
    }
    let store = super::store()?;
    super::change(&store, &format!("Add {id}"), |txn| {
        fields.apply(txn, &mut task)?;
        txn.reopen_parents(&task)?;
        txn.add(task)
    })?;
    if ui.json { super::report(ui, &store, &[id]) } else { ui.result(&id, |out| Ok(writeln!(out, "{id}")?)) }
}

fn propose(inbox: &Path, Task { id, title, .. }: Task, fields: Fields, ui: &Ui) -> Result<()> {
    let is_elsewhere = |feature: &str| std::env::var("RALPH_FEATURE").is_ok_and(|own| own != feature);
    if fields.may_change_tests
        || fields.role.is_some()
        || fields.feature.is_some_and(|feature| is_elsewhere(feature.as_str()))
    {
        let refused =
            "inside an attempt, a task cannot be given a role, another feature or leave to change tests";
        return Err(Problem::new(refused)
            .hint("add it without that flag, or `git ralph ask` a person")
            .into());
    }
    if fields.kind.is_some() || !fields.links.is_empty() {
        ui.warn(
            "inside an attempt `--kind` and `--link` are ignored; the task is linked to the one it came from",
        );
    }
    let proposal = Proposal {
        key: None,
        title: title.clone(),
        body: fields.body.unwrap_or_default(),
        acceptance: fields.acceptance,
        files: fields.files,
        labels: fields.labels,
        checks: fields.checks,
        after: fields.after,
        parent: fields.parent,
        priority: fields.priority,
        tdd: fields.tdd.then_some(true),
    };
    inbox::send(inbox, &Message::Add { id: Some(id), proposal })?;
    ui.say("it will be added when this attempt ends; unless your task needs it, a person must approve it");
    ui.result(&json!({ "id": id, "title": title, "queued": true }), |out| Ok(writeln!(out, "{id}")?))
}
