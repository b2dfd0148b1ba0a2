//! `git ralph memory`.

use std::{fs, io::Write};

use anyhow::{Result, bail};

use crate::{
    error::{Exit, Problem},
    git::Repo,
    import,
    process::Cmd,
    store::{Remembered, Store},
    ui::{Ui, text},
    workflow::memory,
};

/// Show or edit the lessons that every agent is told
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph memory\n  git ralph memory --edit")]
pub struct Args {
    /// Change them in your editor
    #[arg(long, conflicts_with = "forgotten")]
    edit: bool,

    /// Show those that were edited away or compacted instead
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
    let mut file = tempfile::Builder::new().prefix("ralph-memory-").suffix(".md").tempfile()?;
    writeln!(file, "{}", memory::to_markdown(shown.iter().map(|entry| &entry.lesson), true))?;
    let editor = repo.git(["var", "GIT_EDITOR"]).run()?.text();
    if !Cmd::shell(&format!("{editor} \"$@\"")).arg(&editor).arg(file.path()).interact()? {
        bail!(
            Problem::new("the editor failed, so the memory is unchanged").hint("check `git var GIT_EDITOR`")
        );
    }
    let apply = || {
        let lessons = memory::from_markdown(&import::decode(fs::File::open(file.path())?)?)?;
        store.transact("edit the memory", |txn| memory::replace(txn, &shown, &lessons))
    };
    let Err(error) = apply() else { return Ok(()) };
    let kept = file.into_temp_path().keep()?;
    bail!(
        Problem::of(&error).hint(format!("the memory is unchanged, and your text is in {}", kept.display()))
    )
}
