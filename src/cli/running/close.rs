//! `git ralph close`

use anyhow::Result;

use crate::{
    error::{Exit, Problem},
    run,
    store::record::Outcome,
    ui::{Ui, text},
};

/// Run the gates on your own work, and mark its task done if they pass
///
/// The work is whatever is in the worktree from `git ralph take`, committed or not. Without such a worktree,
/// it is the commits at HEAD that you have made since the task was added.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  git ralph close 7k2m\n  git ralph close 7k2m --force --reason \"Done in the other repository\""
)]
pub struct Args {
    /// The task
    #[arg(value_name = "ID")]
    id: String,
    /// Run the gates, but leave the task and the branch as they are
    #[arg(long, conflicts_with = "force")]
    dry_run: bool,
    /// Mark it done without running the gates. It will always show as forced
    #[arg(long, requires = "reason")]
    force: bool,
    /// The reason for --force
    #[arg(short = 'm', long, value_name = "TEXT", requires = "force")]
    reason: Option<String>,
}

pub fn run(ui: &Ui, args: Args) -> Result<Exit> {
    let runner = super::runner(ui, &crate::cli::repo()?)?;
    runner.store.refuse_in_attempt()?;
    let task = runner.store.read()?.find(&args.id)?;
    let closing = match args.reason.as_deref().map(str::trim) {
        Some("") => {
            return Err(Problem::usage("the reason is empty").hint("say why the task needs no proof").into());
        }
        Some(reason) => run::force(&runner, &task, reason)?,
        None => run::close(&runner, &task, args.dry_run)?,
    };
    let id = task.id;
    ui.result(&closing, |out| {
        let said =
            text::block(closing.detail.as_ref().or(closing.reason.as_ref()).map_or("", String::as_str));
        Ok(match (closing.outcome, closing.commit) {
            (Outcome::Forced, _) => writeln!(out, "{id} is closed by force"),
            (Outcome::Proven, Some(commit)) => {
                writeln!(out, "{id} is proven, at {} on {}", commit.short(), task.feature.branch())
            }
            (Outcome::Proven, None) => writeln!(out, "{id} would be proven"),
            _ => writeln!(out, "{id} is not proven: {said}"),
        }?)
    })?;
    match closing.outcome {
        Outcome::NeedsApproval => ui.hint(format_args!("git ralph approve {id}, then close it again")),
        outcome if outcome.is_failure() => ui.hint(format_args!("fix it, then `git ralph close {id}` again")),
        _ => {}
    }
    Ok(runner.cancel.signal().map_or(closing.exit(), Exit::Signal))
}
