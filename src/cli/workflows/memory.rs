//! `git ralph memory`.

use anyhow::Result;

use crate::{
    cli::input::edit_text,
    error::Exit,
    git::Repo,
    store::{Remembered, Store},
    ui::{Ui, text},
    workflow::memory,
};

/// Show or edit the lessons that go into every agent's prompt
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph memory\n  git ralph memory --edit")]
pub struct Args {
    /// Change them in your editor
    #[arg(long, conflicts_with = "forgotten")]
    edit: bool,

    /// Instead, show the lessons that were removed
    #[arg(long)]
    forgotten: bool,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let repo = crate::cli::repo()?;
    let store = Store::open(&repo);
    if args.edit {
        edit(&repo, &store)?;
    }
    let mut entries: Vec<Remembered> = store.read()?.records("")?;
    entries.retain(|entry| entry.is_forgotten == args.forgotten);
    entries.sort_by_key(|entry| entry.time);
    ui.result(&entries, |out| {
        let page = memory::to_markdown(entries.iter().map(|entry| &entry.lesson), false);
        text::block(&page).lines().try_for_each(|line| Ok(writeln!(out, "{line}")?))
    })?;
    if entries.is_empty() && !args.forgotten {
        ui.hint("nothing is remembered yet; add a lesson with `git ralph remember TEXT`");
    }
    Ok(Exit::Done)
}

/// Only what was shown is replaced, so lessons that a run adds meanwhile are kept.
fn edit(repo: &Repo, store: &Store) -> Result<()> {
    store.refuse_in_attempt()?;
    let shown = store.read()?.memory()?;
    let page = memory::to_markdown(shown.iter().map(|entry| &entry.lesson), true) + "\n";
    edit_text(repo, "memory", &page, |edited| {
        let lessons = memory::from_markdown(edited)?;
        store.transact("edit the memory", |txn| memory::replace(txn, &shown, &lessons))
    })
}
