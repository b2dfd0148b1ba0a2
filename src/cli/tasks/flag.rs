//! `git ralph flag`.

use anyhow::Result;

use crate::{
    cli::input::text_or_stdin,
    error::Problem,
    store::inbox::{self, Message},
    ui::Ui,
};

/// Explain why a change that needs approval is intended
///
/// Such a change is called a concern. Examples are a change to what a test expects, or no change at all.
/// Flagged work is not sent back to the agent. It waits for approval with the reason, and later tasks build
/// on it. A flag does not excuse a failing gate.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph flag \"The task raises the limit, so test_limit expects 20\"")]
pub struct Args {
    /// Why the task needs this change, or `-` to read that from stdin
    reason: String,
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let Some(inbox) = inbox::path() else {
        let outside = Problem::usage("`git ralph flag` is for an agent, inside an attempt");
        return Err(outside.hint("to agree to work that waits for you: git ralph approve ID").into());
    };
    let reason = text_or_stdin(args.reason)?;
    if reason.trim().is_empty() {
        let empty = Problem::usage("the reason is empty");
        return Err(empty.hint("say in a sentence why the task calls for the change").into());
    }
    inbox::send(&inbox, &Message::Flag(reason))?;
    super::queued(ui, "a person will read this reason beside any concern that your work has")
}
