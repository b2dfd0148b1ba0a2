//! `git ralph eval`.

use std::path::Path;

use anyhow::{Result, bail};

use crate::{
    audit::eval::{self, Documents, Evaluation, Judge, Rubric},
    config::Settings,
    error::{Exit, Problem},
    graph::FeatureName,
    process::Cancel,
    store::Store,
    ui::{self, Ui},
    workflow::Catalog,
};

/// Score the documents that a workflow wrote, to compare versions of its prompts
///
/// Each document is scored against a rubric, a list of checks. Exits 3 if a document is below its rubric's
/// threshold. With --compare, exits 3 if the score drops or a check that passed now fails. A feature's scores
/// are recorded under the prompts that wrote its documents.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  git ralph eval csv
  git ralph eval --compare csv csv-new-prompt
  git ralph eval --history")]
pub struct Args {
    /// A feature, or a folder of documents
    #[arg(value_name = "FEATURE", required_unless_present_any = ["compare", "history"])]
    subject: Option<String>,

    /// Compare two features or folders, the earlier one first
    #[arg(long, value_name = "FEATURE", num_args = 1..=2)]
    compare: Vec<String>,

    /// Also have a model grade each rubric's criteria (ralph.role.judge.model)
    #[arg(long)]
    judge: bool,

    /// Show the recorded scores for each version of each prompt
    #[arg(long, conflicts_with_all = ["subject", "compare", "judge"])]
    history: bool,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let repo = crate::cli::repo()?;
    let store = Store::open(&repo);
    if args.history {
        let trends = eval::trends(&store.read()?)?;
        if trends.is_empty() {
            ui.hint("no score is recorded yet; run `git ralph eval FEATURE`");
        }
        return ui.result(&trends, |out| ui::audit::eval::trends(out, &trends)).map(|()| Exit::Done);
    }
    let subjects: Vec<_> = args.compare.iter().chain(&args.subject).collect();
    if !args.compare.is_empty() && subjects.len() != 2 {
        bail!(Problem::usage("a comparison takes two runs").hint("git ralph eval --compare BEFORE AFTER"));
    }

    let catalog = Catalog::load(&repo, repo.head().or_else(|_| repo.empty_tree())?)?;
    let (rubrics, settings) = (Rubric::all(&catalog.library)?, Settings::without_detection(&repo)?);
    let judge = || Judge::new(&repo, &settings, &catalog, settings.sandbox_backend()?, Cancel::on_signals()?);
    let judge = args.judge.then(judge).transpose()?;
    let evaluate = |subject: &str| -> Result<Evaluation> {
        let documents = documents(&store, &catalog, &rubrics, subject)?;
        let evaluation = eval::evaluate(subject, &documents, &rubrics, judge.as_ref())?.ok_or_else(|| {
            let known: Vec<_> = rubrics.iter().map(|rubric| rubric.document.as_str()).collect();
            Problem::new(format!("'{subject}' has no document to score"))
                .hint(format!("name a feature or a folder with one of {}", known.join(", ")))
        })?;
        eval::record(&store, &evaluation).map(|()| evaluation)
    };

    let passed = match subjects[..] {
        [before, after] => {
            let comparison = eval::compare(evaluate(before)?, evaluate(after)?);
            ui.result(&comparison, |out| ui::audit::eval::comparison(out, &comparison))?;
            comparison.passed
        }
        _ => {
            let evaluation = evaluate(args.subject.as_deref().unwrap_or_default())?;
            ui.result(&evaluation, |out| ui::audit::eval::evaluation(out, &evaluation))?;
            evaluation.passed
        }
    };
    Ok(if passed { Exit::Done } else { Exit::NotProven })
}

/// A feature comes before a folder of the same name, which `./NAME` reaches.
fn documents(store: &Store, catalog: &Catalog, rubrics: &[Rubric], subject: &str) -> Result<Documents> {
    let feature = subject.parse::<FeatureName>().ok();
    let documents = feature.map(|feature| eval::of_feature(&store.read()?, catalog, &feature)).transpose()?;
    match documents.unwrap_or_default() {
        none if none.is_empty() && Path::new(subject).is_dir() => {
            eval::of_folder(Path::new(subject), rubrics)
        }
        documents => Ok(documents),
    }
}
