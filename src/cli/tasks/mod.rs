//! Commands that read and edit the task graph, and keep its store.

mod add;
mod answer;
mod approve;
mod ask;
mod changes;
mod draft;
mod drop;
mod edit;
mod fields;
mod filter;
mod flag;
mod gc;
mod graph;
mod list;
mod note;
mod ready;
mod reject;
mod remark;
mod reopen;
mod show;
mod sync;

use std::collections::BTreeSet;

use anyhow::Result;

use crate::{
    error::Exit,
    graph::{Task, TaskId},
    process::{self, Cmd},
    run,
    store::{Store, Txn, View},
    ui::{Ui, tasks::Row},
};

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    Add(Box<add::Args>),
    Edit(Box<edit::Args>),
    List(list::Args),
    Ready(ready::Args),
    Show(show::Args),
    Graph(graph::Args),
    Note(note::Args),
    Drop(drop::Args),
    Reopen(reopen::Args),
    Ask(ask::Args),
    Flag(flag::Args),
    Answer(answer::Args),
    Approve(approve::Args),
    Reject(reject::Args),
    Sync(sync::Args),
    Gc(gc::Args),
}

impl Command {
    pub fn run(self, ui: &Ui) -> Result<Exit> {
        match self {
            Self::Add(args) => add::run(*args, ui),
            Self::Edit(args) => edit::run(*args, ui),
            Self::List(args) => list::run(args, ui),
            Self::Ready(args) => ready::run(args, ui),
            Self::Show(args) => show::run(args, ui),
            Self::Graph(args) => graph::run(args, ui),
            Self::Note(args) => note::run(args, ui),
            Self::Drop(args) => drop::run(args, ui),
            Self::Reopen(args) => reopen::run(args, ui),
            Self::Ask(args) => ask::run(args, ui),
            Self::Flag(args) => flag::run(args, ui),
            Self::Answer(args) => answer::run(args, ui),
            Self::Approve(args) => approve::run(args, ui),
            Self::Reject(args) => reject::run(args, ui),
            Self::Sync(args) => sync::run(args, ui),
            Self::Gc(args) => gc::run(args, ui),
        }
        .map(|()| Exit::Done)
    }
}

fn store() -> Result<Store> {
    Ok(Store::open(&super::repo()?))
}

fn view() -> Result<View> {
    let view = store()?.read()?;
    require_a_start(&view)?;
    Ok(view)
}

/// Refuse a repository that has neither tasks nor a commit.
fn require_a_start(view: &View) -> Result<()> {
    if view.tip().is_none() {
        view.store().repo().head()?;
    }
    Ok(())
}

/// One transaction, after which the store is packed in the background if it is time.
fn change<T>(store: &Store, message: &str, change: impl FnOnce(&mut Txn) -> Result<T>) -> Result<T> {
    let value = store.transact(message, |txn| require_a_start(txn).and_then(|()| change(txn)))?;
    // The write has succeeded, whatever becomes of the packing.
    let _ = tidy_in_background(store);
    Ok(value)
}

fn tidy_in_background(store: &Store) -> Result<()> {
    if store.claim_tidying()? {
        let repo = store.repo();
        let gc =
            Cmd::new(std::env::current_exe()?).args(["gc", "--pack-only"]).env("GIT_DIR", repo.common_dir());
        process::detach(&gc, &repo.lock_path("gc.log"))?;
    }
    Ok(())
}

/// The result of a command that changed tasks: with `--json`, the task or tasks as they now are.
fn report(ui: &Ui, store: &Store, ids: &[TaskId]) -> Result<()> {
    if !ui.json {
        return Ok(());
    }
    let view = store.read()?;
    let row = |task: Task| view.graph_around(&task).map(|graph| Row::new(task, &graph));
    match ids.iter().map(|&id| row(view.task(id)?)).collect::<Result<Vec<_>>>()?.as_slice() {
        [one] => ui.data(one),
        several => ui.data(&several),
    }
}

/// The result of a command whose request is in an attempt's inbox.
fn queued(ui: &Ui, what_happens: &str) -> Result<()> {
    ui.say(what_happens);
    ui.data(&serde_json::json!({ "queued": true }))
}

/// Take the work that these tasks have had withdrawn off their features' lines.
fn replay_lines<'a>(ui: &Ui, store: &Store, tasks: impl IntoIterator<Item = &'a Task>) -> Result<()> {
    let features: BTreeSet<_> = tasks.into_iter().map(|task| &task.feature).collect();
    features.into_iter().try_for_each(|feature| {
        run::replay(&super::running::runner(ui, store.repo())?, feature, &Default::default())
    })
}

fn released(ui: &Ui, task: &Task, how: &str) {
    ui.say(format_args!("{how} {}", task.id));
    ui.hint(format_args!("git ralph run {}", task.feature));
}
