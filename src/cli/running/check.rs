//! `git ralph check`.

use anyhow::Result;
use serde::Serialize;

use crate::{
    agent::{self, Advice},
    error::{Exit, Problem},
    store::inbox,
    ui::{Ui, text},
};

/// Find out whether the work so far would pass
///
/// git-ralph runs the git hooks, its own rules and the gates on a copy of the agent's worktree. The verdict
/// is only advice, and closes no task. If the files do not change afterwards, the gates are not run again
/// when the agent ends.
///
/// Exits 0 if the work would pass, and 3 if it would fail. Exits 4 if it has a concern, a change that a
/// person must approve, which `git ralph flag` can explain.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph check")]
pub struct Args {}

#[derive(Serialize)]
struct CheckJson<'a> {
    #[serde(flatten)]
    advice: &'a Advice,
    next: &'a str,
}

pub fn run(ui: &Ui, _: Args) -> Result<Exit> {
    let inbox = inbox::path();
    let Some(scratch) = inbox.as_deref().and_then(|inbox| inbox.parent()) else {
        let outside = Problem::usage("`git ralph check` is for an agent, inside an attempt");
        return Err(outside.hint("to have your own work on a task judged: git ralph close ID").into());
    };
    let advice = agent::ask_runner(scratch)?;
    let next = advice.next_step("`git ralph flag \"REASON\"`");
    ui.result(&CheckJson { advice: &advice, next: &next }, |out| {
        Ok(writeln!(out, "{}\n\n{next}", text::block(&advice.text()))?)
    })?;
    Ok(match advice {
        Advice::WouldLand => Exit::Done,
        Advice::Failure { .. } => Exit::NotProven,
        Advice::Concern { .. } => Exit::Waiting,
    })
}
