//! `git ralph results`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Serialize;

use crate::{
    config::{Flags, Settings},
    error::{Exit, Problem},
    gate::report::read_outside,
    graph::{FeatureName, Status, TaskId},
    store::{Store, record::OutsideResults},
    ui::{Ui, text},
    workflow::{
        Catalog, Stage,
        stage::{ResultsEffect, heed_results},
    },
};

/// Give a workflow's QA step the results of end-to-end tests that ran elsewhere
///
/// It reads JUnit XML, TRX, TAP, the JSON reports of Playwright and Jest, and a list of flows in JSON. The
/// results count for as long as the feature's code is the same as in the commit that was tested. A failed
/// test fails QA. Passing ones are evidence for it, and never replace a gate.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  git ralph results csv e2e.xml --commit ralph/csv -m \"Safari, on staging\""
)]
pub struct Args {
    /// The feature that was tested
    #[arg(value_name = "FEATURE")]
    feature: FeatureName,

    /// Reports, or folders of them; `-` reads one from stdin
    #[arg(value_name = "FILE", required = true)]
    reports: Vec<PathBuf>,

    /// The commit that the tests ran on
    #[arg(long, value_name = "COMMIT")]
    commit: String,

    /// Where and how they ran, and what went wrong, for QA and the developer to read
    #[arg(short, long, value_name = "TEXT")]
    message: Option<String>,

    /// Discard the feature's earlier results, instead of adding to them
    #[arg(long)]
    replace: bool,
}

#[derive(Serialize)]
struct HandedIn<'a> {
    #[serde(flatten)]
    results: &'a OutsideResults,
    /// Whether they were made on the code that the feature has now.
    current: bool,
    reopened: Vec<TaskId>,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let (repo, feature) = (crate::cli::repo()?, &args.feature);
    let store = Store::open(&repo);
    store.refuse_in_attempt()?;
    let view = store.read()?;
    crate::cli::require_feature(&view, feature)?;
    let Some(commit) = repo.resolve(&args.commit)? else {
        bail!(
            Problem::usage(format!("there is no commit '{}'", args.commit))
                .hint("check its name, or fetch it")
        );
    };
    let record = view.feature(feature)?;
    // A fresh clone, as in a CI job, has the records and no branch.
    let tip =
        repo.read_ref(&feature.waiting_ref())?.or(repo.read_ref(&feature.branch_ref())?).or(record.landed);
    let Some((base, tip)) = record.base.map(|base| base.commit).zip(tip) else {
        bail!(
            Problem::new(format!("'{feature}' has no code to test yet"))
                .hint(format!("git ralph run {feature}"))
        );
    };
    let (catalog, settings) = (Catalog::load(&repo, base)?, Settings::load(&repo, base, &Flags::default())?);
    let results = OutsideResults {
        message: args.message,
        replaces: args.replace,
        ..OutsideResults::of(&read_outside(&args.reports)?, feature.clone(), commit)
    };

    let effects = store.transact(&format!("Add results for {feature}"), |txn| {
        let mut judges = txn.tasks_of(feature)?;
        judges.retain(|task| catalog.judges_end_to_end(task) && task.status() != Status::Dropped);
        if judges.is_empty() {
            let add = format!("git ralph add \"Check the behaviour\" --role qa --feature {feature}");
            bail!(Problem::new(format!("'{feature}' has no QA task to read the results")).hint(add));
        }
        txn.put(&results)?;
        let heed = |task| {
            let stage = Stage { repo: &repo, view: &view, settings: &settings, catalog: &catalog, task, tip };
            Ok((heed_results(txn, &stage, commit)?, task.id))
        };
        judges.iter().map(heed).collect::<Result<Vec<_>>>()
    })?;
    let handed_in = HandedIn {
        results: &results,
        current: effects.iter().all(|(effect, _)| *effect != ResultsEffect::Stale),
        reopened: effects
            .iter()
            .filter(|(effect, _)| *effect == ResultsEffect::Reopened)
            .map(|it| it.1)
            .collect(),
    };
    ui.result(&handed_in, |out| {
        let OutsideResults { passed, failed, skipped, .. } = &results;
        let counts = format!("{} passed, {} failed, {} skipped", passed.len(), failed.len(), skipped.len());
        writeln!(out, "{feature} at {}: {counts}", commit.short())?;
        failed.iter().take(20).try_for_each(|flow| Ok(writeln!(out, "  failed: {}", text::clip(flow, 200))?))
    })?;
    if !handed_in.current {
        ui.warn(format_args!(
            "the code of '{feature}' differs from {}, so QA will not be given these",
            commit.short()
        ));
        ui.hint(format_args!("run the tests on {}", tip.short()));
    }
    for id in &handed_in.reopened {
        ui.hint(format_args!("{id} is open again, and `git ralph run {feature}` has it judge these"));
    }
    Ok(Exit::Done)
}
