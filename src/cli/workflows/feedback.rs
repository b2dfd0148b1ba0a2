//! `git ralph feedback`.

use anyhow::{Result, bail};
use serde::Serialize;

use crate::{
    error::Problem,
    forge::{self, Intake},
    graph::FeatureName,
    store::Store,
    ui::{Ui, text},
};

/// Turn a pull request's review comments and failed checks into tasks
///
/// Each unresolved thread, request for changes and failed check becomes a task, once. Comments count only if
/// their author can write to the repository. After a run, `finish --pr` pushes the fixes and answers each
/// thread with its commit.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  git ralph feedback csv && git ralph run csv && git ralph finish csv --pr"
)]
pub struct Args {
    /// The feature whose pull request is open [default: the only one with unmerged work]
    #[arg(value_name = "FEATURE")]
    feature: Option<FeatureName>,

    /// The remote that its branch was pushed to
    #[arg(long, default_value = "origin")]
    remote: String,
}

#[derive(Serialize)]
struct TakenFeedback<'a> {
    feature: &'a FeatureName,
    pull_request: &'a str,
    #[serde(flatten)]
    intake: &'a Intake,
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let repo = crate::cli::repo()?;
    let store = Store::open(&repo);
    store.refuse_in_attempt()?;
    let view = store.read()?;
    let feature = &args.feature.map_or_else(|| super::finish::only_unmerged(&view, "feedback"), Ok)?;
    crate::cli::require_feature(&view, feature)?;
    if !repo.has_remote(&args.remote)? {
        let unknown = Problem::usage(format!("there is no remote '{}'", args.remote));
        bail!(unknown.hint("check `git remote -v`, or name another with `--remote`"));
    }
    let base = view.feature(feature)?.base.and_then(|base| base.branch);
    let forge = forge::choose(&repo, &args.remote, base.as_deref())?;
    let elsewhere = (args.remote != "origin").then(|| format!(" --remote {}", args.remote));
    let finish = format!("git ralph finish {feature} --pr{}", elsewhere.unwrap_or_default());
    let Some(pull) = forge.find(&feature.branch())? else {
        let none = Problem::new(format!("'{}' has no open pull request", feature.branch()));
        bail!(none.hint(finish));
    };
    let intake = forge::take_feedback(&store, &*forge, &pull, feature)?;

    let view = store.read()?;
    ui.result(&TakenFeedback { feature, pull_request: &pull.url, intake: &intake }, |out| {
        for (verb, ids) in [("added", &intake.added), ("updated", &intake.updated)] {
            for &id in ids {
                writeln!(out, "{verb} {id}  {}", text::line(&view.task(id)?.title))?;
            }
        }
        Ok(())
    })?;
    if !intake.ignored.is_empty() {
        let people = Vec::from_iter(intake.ignored.iter().map(String::as_str)).join(", ");
        ui.say(format_args!("left out comments from those who cannot write to the repository: {people}"));
    }
    if intake.added.is_empty() && intake.updated.is_empty() {
        ui.say(format_args!("nothing new on {}", pull.url));
    } else {
        ui.hint(format_args!("git ralph run {feature} && {finish}"));
    }
    Ok(())
}
