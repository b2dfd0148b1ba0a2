//! `git ralph why`.

use std::num::NonZeroUsize;

use anyhow::{Result, anyhow};

use crate::{
    audit::{
        Trail,
        why::{BlamedLine, LineOrigin, Why},
    },
    threads::overlap,
    ui::{self, Ui},
};

/// Show which task wrote a line, with its criteria, model, prompt, failed attempts and proof
///
/// It follows the line through rebases, cherry-picks and squash merges. If the checkout lacks the line, the
/// features' branches are searched.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  git ralph why src/parse.rs:42\n  git ralph why src/parse.rs:42 ralph/search"
)]
pub struct Args {
    /// The file, and the line's number
    #[arg(value_name = "FILE:LINE", value_parser = place, value_hint = clap::ValueHint::FilePath)]
    place: (String, usize),

    /// Read the file as it is in this commit [default: the checkout]
    #[arg(value_name = "REVISION")]
    revision: Option<String>,
}

/// Compilers and editors add a column, which is dropped.
fn place(text: &str) -> Result<(String, usize)> {
    fn numbered(text: &str) -> Option<(&str, usize)> {
        let (file, number) = text.rsplit_once(':')?;
        Some((file, number.parse::<NonZeroUsize>().ok()?.get())).filter(|_| !file.is_empty())
    }
    let last = numbered(text.trim_end_matches(':'));
    let (file, line) = last.ok_or_else(|| anyhow!("give a file and a line from 1, as in src/main.rs:42"))?;
    let (file, line) =
        numbered(file).filter(|_| !std::path::Path::new(file).exists()).unwrap_or((file, line));
    Ok((file.into(), line))
}

pub fn run(Args { place: (file, line), revision }: Args, ui: &Ui) -> Result<()> {
    let view = super::view()?;
    let repo = view.store().repo();
    // If both fail, the trail's error is the one to show, so the blame's is kept as a value until later.
    let blame = || Ok(BlamedLine::blame(repo, &file, line, revision.as_deref()));
    let (line, trail) = overlap(blame, || Trail::open(&view))?;
    let why = Why::of(&trail, line?)?;
    ui.result(&why, |out| ui::audit::attempt::why(out, &why))?;
    match &why.origin {
        LineOrigin::Attempt { logged, .. } if logged.outcome.is_some() => {
            ui.hint(format_args!(
                "its prompt and transcript: git ralph show {}@{}",
                logged.task, logged.attempt
            ));
        }
        LineOrigin::Attempt { .. } => {
            ui.hint("this is from trailers alone; `git ralph sync` fetches the task and its proof")
        }
        LineOrigin::Commit { .. } => {}
    }
    Ok(())
}
