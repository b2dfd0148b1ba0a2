//! `git ralph cancel`

use std::time::Duration;

use anyhow::Result;

use crate::{error::Exit, graph::FeatureName, run::RunInfo, store::Store, ui::Ui};

/// Stop the runs that are in progress, once their current attempts end
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  git ralph cancel\n  git ralph cancel search --now")]
pub struct Args {
    /// Only the run that works on this feature
    #[arg(value_name = "FEATURE")]
    feature: Option<FeatureName>,
    /// Stop the agents at once, keep their work, and wait for the run to end
    #[arg(long)]
    now: bool,
}

pub fn run(ui: &Ui, args: Args) -> Result<Exit> {
    let repo = crate::cli::repo()?;
    let store = Store::open(&repo);
    store.refuse_in_attempt()?;
    args.feature.iter().try_for_each(|name| crate::cli::require_feature(&store.read()?, name))?;
    let runs: Vec<_> = match &args.feature {
        Some(feature) => RunInfo::holding(&repo, feature).into_iter().collect(),
        None => RunInfo::all(&repo).into_iter().filter(|run| run.is_alive(&repo)).collect(),
    };
    runs.iter().try_for_each(|run| run.cancel(&repo, args.now))?;
    while args.now && runs.iter().any(|run| run.is_alive(&repo)) {
        std::thread::sleep(Duration::from_millis(20));
    }
    ui.result(&runs, |out| {
        let how = if args.now { "has stopped" } else { "will stop after the attempts under way" };
        if runs.is_empty() {
            let on = args.feature.as_ref().map(|feature| format!(" on '{feature}'"));
            writeln!(out, "no run is live{}", on.unwrap_or_default())?;
        }
        runs.iter().try_for_each(|run| Ok(writeln!(out, "run {} {how}", run.run)?))
    })?;
    Ok(Exit::Done)
}
