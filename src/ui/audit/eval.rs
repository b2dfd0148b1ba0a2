//! The scores of documents: of one run, of two side by side, and over time.

use std::{collections::BTreeSet, io::Write};

use anyhow::Result;
use console::style;

use crate::{
    audit::eval::{EvalComparison, Evaluation, Score, Trend},
    ui::text,
};

fn percent(score: f64) -> String {
    format!("{:3.0}%", score * 100.0)
}

/// The score, and the prompt that earned it.
fn cell(score: &Score) -> String {
    let prompt = score.origin.as_ref().map(|origin| format!(" prompt {}", origin.prompt_sha.short()));
    percent(score.score) + &prompt.unwrap_or_default()
}

pub fn evaluation(out: &mut dyn Write, evaluation: &Evaluation) -> Result<()> {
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

pub fn comparison(out: &mut dyn Write, comparison: &EvalComparison) -> Result<()> {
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

pub fn trends(out: &mut dyn Write, trends: &[Trend]) -> Result<()> {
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
