//! The arguments that `note`, `ask` and `answer` share.

use anyhow::Result;

use crate::{
    cli::input::text_or_stdin,
    error::Problem,
    graph::Task,
    run,
    store::{NoteKind, Txn},
};

/// `[ID] TEXT`, where only an agent may leave out the task, which is then its own.
#[derive(Debug, clap::Args)]
#[command(allow_missing_positional = true)]
pub struct Remark {
    /// The task; an agent may leave it out to mean its own
    #[arg(value_name = "ID")]
    pub task: Option<String>,

    /// The text, or `-` to read it from stdin
    pub text: String,
}

impl Remark {
    pub fn read(self) -> Result<Self> {
        let text = text_or_stdin(self.text)?.trim().to_owned();
        if text.is_empty() {
            return Err(Problem::usage("the text is empty")
                .hint("give it in quotes after the task's id")
                .into());
        }
        Ok(Self { text, ..self })
    }

    /// Record the text as written by a person, and return the task that it is about.
    pub fn add_to(&self, txn: &mut Txn, kind: NoteKind) -> Result<Task> {
        let unnamed = || {
            Problem::usage("both a task and a text are needed").hint(format!(
                "git ralph {} ID TEXT",
                if kind == NoteKind::Question { "ask".into() } else { kind.to_string() }
            ))
        };
        let task = txn.find(self.task.as_deref().ok_or_else(unnamed)?)?;
        run::add_note(txn, task.id, kind, &self.text)?;
        Ok(task)
    }
}
