//! `git ralph eval`.

use std::{collections::BTreeSet, io::Write, path::Path};

use anyhow::{Result, bail};
use console::style;

use crate::{
    audit::eval::{self, Comparison, Evaluation, Judge, Papers, Rubric, Score, Trend},
    config::Settings,
    error::{Exit, Problem},
    graph::FeatureName,
    process::Cancel,
    run,
    store::Store,
    ui::{Ui, text},
    workflow::Catalog,
};

/// Score a feature's documents against rubrics
///
/// Exits 3 if a document is below its rubric's threshold or, with --compare, if the score drops or a
/// check that passed now fails. A feature's scores are recorded under the prompts that wrote them.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  git ralph eval csv
  git ralph eval --compare csv csv-new-prompt
  git ralph eval --history")]
pub struct Args {
    /// A feature, or a folder of documents
    #[arg(value_name = "FEATURE", required_unless_present_any = ["compare", "history"])]
    subject: Option<String>,

    /// Set two runs side by side, the earlier first
    #[arg(long, value_name = "FEATURE", num_args = 1..=2)]
    compare: Vec<String>,

    /// Also have a model grade each rubric's criteria (ralph.role.judge.model)
    #[arg(long)]
    judge: bool,

    /// Show the recorded scores by prompt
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
        return ui.result(&trends, |out| write_trends(out, &trends)).map(|()| Exit::Done);
    }
    let subjects: Vec<_> = args.compare.iter().chain(&args.subject).collect();
    if !args.compare.is_empty() && subjects.len() != 2 {
        bail!(Problem::usage("a comparison takes two runs").hint("git ralph eval --compare BEFORE AFTER"));
    }

    let catalog = Catalog::load(&repo, repo.head().or_else(|_| repo.empty_tree())?)?;
    let (rubrics, settings) = (Rubric::all(&catalog.library)?, Settings::without_detection(&repo)?);
    let judge = || Judge::new(&repo, &settings, &catalog, run::confinement(&settings), Cancel::on_signals()?);
    let judge = args.judge.then(judge).transpose()?;
    let evaluate = |subject: &str| -> Result<Evaluation> {
        let papers = papers(&store, &catalog, &rubrics, subject)?;
        let evaluation = eval::evaluate(subject, &papers, &rubrics, judge.as_ref())?.ok_or_else(|| {
            let known: Vec<_> = rubrics.iter().map(|rubric| rubric.document.as_str()).collect();
            Problem::new(format!("'{subject}' has no document to score"))
                .hint(format!("name a feature or a folder with one of {}", known.join(", ")))
        })?;
        eval::record(&store, &evaluation).map(|()| evaluation)
    };

    let passed = match subjects[..] {
        [before, after] => {
            let comparison = eval::compare(evaluate(before)?, evaluate(after)?);
            ui.result(&comparison, |out| write_comparison(out, &comparison))?;
            comparison.passed
        }
        _ => {
            let evaluation = evaluate(args.subject.as_deref().unwrap_or_default())?;
            ui.result(&evaluation, |out| write_evaluation(out, &evaluation))?;
            evaluation.passed
        }
    };
    Ok(if passed { Exit::Done } else { Exit::NotProven })
}

/// A feature comes before a folder of the same name, which `./NAME` reaches.
fn papers(store: &Store, catalog: &Catalog, rubrics: &[Rubric], subject: &str) -> Result<Papers> {
    let feature = subject.parse::<FeatureName>().ok();
    let papers = feature.map(|feature| eval::of_feature(&store.read()?, catalog, &feature)).transpose()?;
    match papers.unwrap_or_default() {
        none if none.is_empty() && Path::new(subject).is_dir() => {
            eval::of_folder(Path::new(subject), rubrics)
        }
        papers => Ok(papers),
    }
}

fn percent(score: f64) -> String {
    format!("{:3.0}%", score * 100.0)
}

/// The score, and the prompt that earned it.
fn cell(score: &Score) -> String {
    let prompt = score.origin.as_ref().map(|origin| format!(" prompt {}", origin.prompt_sha.short()));
    percent(score.score) + &prompt.unwrap_or_default()
}

fn write_evaluation(out: &mut dyn Write, evaluation: &Evaluation) -> Result<()> {
    for score in &evaluation.documents {
        let verdict = if score.passed { style("pass").green() } else { style("fail").red() };
        writeln!(out, "{verdict}  {:14} {}", text::line(&score.document), cell(score))?;
        for mark in score.checks.iter().filter(|mark| !mark.passed) {
            let detail = mark.detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default();
            writeln!(out, "      not met: {}", text::clip(&format!("{}{detail}", mark.check), 300))?;
        }
    }
    Ok(writeln!(out, "      {:14} {}", "overall", percent(evaluation.score))?)
}

fn write_comparison(out: &mut dyn Write, comparison: &Comparison) -> Result<()> {
    let runs = [&comparison.before, &comparison.after];
    let mut row = |name: &str, [before, after]: [String; 2]| {
        writeln!(out, "{:14} {before:24} {after}", text::line(name))
    };
    row("", runs.map(|run| text::line(&run.subject)))?;
    for document in
        runs.iter().flat_map(|run| &run.documents).map(|score| &score.document).collect::<BTreeSet<_>>()
    {
        row(
            document,
            runs.map(|run| {
                run.documents.iter().find(|score| score.document == *document).map_or("none".into(), cell)
            }),
        )?;
    }
    row("overall", runs.map(|run| percent(run.score)))?;
    for lost in &comparison.regressions {
        writeln!(
            out,
            "{} {}: {}",
            style("regressed").red(),
            text::line(&lost.document),
            text::line(&lost.check)
        )?;
    }
    Ok(())
}

fn write_trends(out: &mut dyn Write, trends: &[Trend]) -> Result<()> {
    for Trend { document, role, prompt_sha, judged, since, samples, score } in trends {
        let (samples, judged) = (text::count(*samples, "sample"), if *judged { ", judged" } else { "" });
        let document = text::line(document);
        writeln!(
            out,
            "{document:14} {role:12} prompt {}  {since}  {}  {samples}{judged}",
            prompt_sha.short(),
            percent(*score)
        )?;
    }
    Ok(())
}
