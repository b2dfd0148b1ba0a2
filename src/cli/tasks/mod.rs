//! Commands that read and edit the task graph, and keep its store.

mod add;
mod answer;
mod approve;
mod ask;
mod draft;
mod drop;
mod edit;
mod fields;
mod filter;
mod gc;
mod graph;
mod list;
mod note;
mod ready;
mod reopen;
mod show;
mod sync;

use std::io::{self, Read};

use anyhow::Result;
pub(super) use draft::edit_text;

use crate::{
    error::{Exit, Problem},
    graph::{Author, Task, TaskId},
    process::{self, Cmd},
    store::{Note, NoteKind, Store, Txn, View},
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
    Answer(answer::Args),
    Approve(approve::Args),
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
            Self::Answer(args) => answer::run(args, ui),
            Self::Approve(args) => approve::run(args, ui),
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

/// With neither a state nor a commit there is nothing that tasks could be about.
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

fn released(ui: &Ui, task: &Task, how: &str) {
    ui.say(format_args!("{how} {}", task.id));
    ui.hint(format_args!("git ralph run {}", task.feature));
}

/// An argument's text, or all of stdin if it is `-`.
fn text_or_stdin(argument: String) -> Result<String> {
    const LIMIT: usize = 4 << 20;
    if argument != "-" {
        return Ok(argument);
    }
    let mut bytes = Vec::new();
    io::stdin().take(LIMIT as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > LIMIT {
        let long = Problem::usage(format!("the text is over {} MB", LIMIT >> 20));
        return Err(long.hint("keep long text in a file, and name the file instead").into());
    }
    decode(&bytes)
}

fn decode(bytes: &[u8]) -> Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.replace("\r\n", "\n")),
        _ => Err(Problem::usage("the text is not UTF-8").hint("save it as UTF-8").into()),
    }
}

/// `[ID] TEXT`, where only an agent may leave out the task, which is then its own.
#[derive(Debug, clap::Args)]
#[command(allow_missing_positional = true)]
struct Remark {
    /// The task; inside an attempt, the attempt's own unless given
    #[arg(value_name = "ID")]
    task: Option<String>,

    /// The text, or `-` to read it from stdin
    text: String,
}

impl Remark {
    fn read(self) -> Result<Self> {
        let text = text_or_stdin(self.text)?.trim().to_owned();
        if text.is_empty() {
            return Err(Problem::usage("the text is empty")
                .hint("give it in quotes after the task's id")
                .into());
        }
        Ok(Self { text, ..self })
    }

    /// Record it as a person's, and return the task that it is about.
    fn add_to(&self, txn: &mut Txn, kind: NoteKind) -> Result<Task> {
        let unnamed = || {
            Problem::usage("both a task and a text are needed").hint(format!(
                "git ralph {} ID TEXT",
                if kind == NoteKind::Question { "ask".into() } else { kind.to_string() }
            ))
        };
        let task = txn.find(self.task.as_deref().ok_or_else(unnamed)?)?;
        let by = txn.store().repo().gix().config_snapshot().string("user.name").map(|name| name.to_string());
        txn.add_note(&Note { by, ..Note::new(task.id, Author::Person, kind, &self.text) })?;
        Ok(task)
    }
}
