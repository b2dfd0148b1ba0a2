//! `git ralph status`

use anyhow::Result;

use crate::{
    error::Exit,
    graph::FeatureName,
    run,
    store::Store,
    ui::{self, Ui},
};

/// Show the runs in progress, each feature's tasks and cost, and what waits for you
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph status")]
pub struct Args {
    /// Only this feature
    #[arg(value_name = "FEATURE")]
    feature: Option<FeatureName>,
}

pub fn run(ui: &Ui, args: Args) -> Result<Exit> {
    let view = Store::open(&crate::cli::repo()?).read()?;
    args.feature.iter().try_for_each(|name| crate::cli::require_feature(&view, name))?;
    let overview = run::overview(&view, args.feature.as_ref())?;
    ui.result(&overview, |out| ui::run::overview(out, &overview))?;
    if overview.features.is_empty() {
        ui.hint("add a task with `git ralph add \"...\"`, or fetch them with `git ralph sync`");
    } else if overview.features.iter().any(|feature| feature.ready > 0) && overview.runs.is_empty() {
        ui.hint("start with `git ralph run`");
    } else if let Some(done) = overview.features.iter().find(|it| it.standing.is_complete() && !it.merged) {
        ui.hint(format_args!("if it is not merged yet: git ralph finish {} --merge", done.standing.feature));
    }
    Ok(Exit::Done)
}
