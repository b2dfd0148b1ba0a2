//! `git ralph diff`.

use std::ffi::OsString;

use anyhow::Result;

use crate::{
    audit::{attempt::named_or_last, diff::Diff, prompts},
    git::DiffOptions,
    ui::{self, Ui},
};

/// Show what an attempt changed, or how two attempts or two prompts differ
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph diff 7k2@1\n  git ralph diff 7k2@1 7k2@2\n  \
    git ralph diff --prompt 0fee97b8 5c1d20aa")]
pub struct Args {
    /// One or two attempts. `ID@2` is a task's second attempt, and `ID` alone is its last
    #[arg(value_name = "ID", num_args = 1..=2, action = clap::ArgAction::Set, required_unless_present = "prompt")]
    attempts: Vec<String>,

    /// Only these paths
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<OsString>,

    /// Compare prompts instead: those of two attempts, or two templates named by their SHAs
    ///
    /// If you name only one, it is compared with the one before it. If you name none, the newest template is.
    #[arg(long, conflicts_with_all = ["paths", "stat"])]
    prompt: bool,

    /// Only count the changed lines of each file
    #[arg(long)]
    stat: bool,
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let view = super::view()?;
    let (repo, options) = (view.store().repo(), DiffOptions { stat: args.stat, paths: args.paths });
    let attempt = |name| named_or_last(&view, name);
    let diff = match args.attempts.as_slice() {
        [one] if !args.prompt => Diff::of_attempt(repo, &attempt(one)?, &options)?,
        [old, new] if !args.prompt => Diff::between(repo, &attempt(old)?, &attempt(new)?, &options)?,
        names => prompts::compare(&view, names)?,
    };
    diff.remark.iter().for_each(|remark| ui.say(remark));
    if diff.diff.is_empty() {
        ui.say(format_args!("{} does not differ from {}", diff.to, diff.from));
    }
    ui::audit::paged(ui, repo, &diff, |out| ui::audit::attempt::diff(out, &diff))
}
