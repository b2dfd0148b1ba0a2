//! The report for a terminal and for a pull request, and the comparison of models, prompts or roles.

use std::{io::Write, time::Duration};

use anyhow::Result;
use console::{Alignment, measure_text_width, pad_str, style};

use crate::{
    audit::report::{By, Group, Landed, Report},
    graph::Evidence,
    hash::Oid,
    store::record::{Outcome, Proof},
    ui::text,
};

/// How many of the newest landings are listed.
const LISTED: usize = 100;

pub fn plain(out: &mut dyn Write, report: &Report) -> Result<()> {
    let title = |name: &str, count: usize| style(format!("{name} ({count})")).bold();
    if report.needs.is_empty() {
        writeln!(out, "{}", style("No task needs you").bold())?;
    } else {
        writeln!(out, "{}", title("Needs you", report.needs.len()))?;
    }
    for need in &report.needs {
        let (task, kind) = (style(need.task).yellow(), style(need.kind).magenta());
        text::write_folded(out, 12, format_args!("  {task}  {kind}  {}", text::clip(&need.title, 200)))?;
        text::write_folded(out, 0, format_args!("      {}", text::clip(&need.reason, 600)))?;
        let show = need.attempt.map(|number| format!("git ralph show {}@{number}", need.task));
        show.iter()
            .chain([&need.command])
            .try_for_each(|step| writeln!(out, "      {}", style(step).cyan()))?;
    }

    match report.landed.len() {
        0 => writeln!(out, "\n{}", style("Nothing landed").bold())?,
        count => writeln!(out, "\n{}", title("Landed", count))?,
    }
    let (earlier, listed) = newest(report);
    earlier.iter().try_for_each(|earlier| writeln!(out, "  {}", style(earlier).dim()))?;
    for landed in listed {
        let last = &landed.last;
        let evidence = style(evidence(landed));
        let evidence = if last.outcome == Some(Outcome::Forced) { evidence.red() } else { evidence.green() };
        let (task, title) = (style(last.task).yellow(), text::clip(&last.title, 200));
        text::write_folded(out, 12, format_args!("  {task}  {title}"))?;
        let place = last.commit.zip(last.feature.as_ref());
        let place = place.map(|(commit, feature)| format!("{} on {}; ", commit.short(), feature.branch()));
        let facts = format!("{}{}", place.unwrap_or_default(), text::spent(&landed.spent));
        text::write_folded(out, 0, format_args!("      {evidence}  {}", style(facts).dim()))?;
    }

    writeln!(out, "\n{}", style("Spend and time").bold())?;
    totals(report).iter().try_for_each(|line| Ok(writeln!(out, "  {line}")?))
}

pub fn markdown(out: &mut dyn Write, report: &Report) -> Result<()> {
    if !report.needs.is_empty() {
        writeln!(out, "## Needs a person\n")?;
        for need in &report.needs {
            let (title, reason) = (inline(&need.title, 200), inline(&need.reason, 600));
            writeln!(out, "- `{}` {title} (**{}**): {reason}  \n  `{}`", need.task, need.kind, need.command)?;
        }
        writeln!(out)?;
    }
    writeln!(out, "## Landed\n")?;
    let (earlier, listed) = newest(report);
    match listed {
        [] => writeln!(out, "Nothing.")?,
        _ => writeln!(
            out,
            "| Task | Commit | Evidence | Model | Attempts |\n| --- | --- | --- | --- | ---: |"
        )?,
    }
    for landed @ Landed { last, spent } in listed {
        let (title, evidence) = (inline(&last.title, 200), inline(&evidence(landed), 300));
        let model = inline(last.model.as_ref().or(last.agent.as_ref()).map_or("", String::as_str), 80);
        let commit = last.commit.map(Oid::short).unwrap_or_default();
        writeln!(out, "| `{}` {title} | {commit} | {evidence} | {model} | {} |", last.task, spent.attempts)?;
    }
    earlier.iter().try_for_each(|earlier| writeln!(out, "\n{}", inline(earlier, 200)))?;
    let last =
        listed.iter().rev().filter_map(|it| it.last.proof.as_ref()).find(|proof| !proof.gates.is_empty());
    if let Some(proof) = last {
        writeln!(out, "\nGates on the last tree that a task proved, {}:\n", proof.tree.short())?;
        proof.gates.iter().try_for_each(|record| writeln!(out, "- {}", inline(&record.describe(), 300)))?;
    }
    writeln!(out, "\n## Spend and time\n")?;
    totals(report).iter().try_for_each(|line| Ok(writeln!(out, "- {line}")?))
}

/// Text that stays text in Markdown, and on a forge neither mentions a person nor closes an issue.
fn inline(words: &str, width: usize) -> String {
    let mut escaped = String::new();
    for c in text::clip(words, width).chars() {
        escaped.extend("\\`*_[]<>|&~$".contains(c).then_some('\\'));
        escaped.push(c);
        escaped.push_str(if matches!(c, '@' | '#') { "&#8203;" } else { "" });
    }
    escaped
}

fn newest(report: &Report) -> (Option<String>, &[Landed]) {
    let (earlier, listed) = report.landed.split_at(report.landed.len().saturating_sub(LISTED));
    let forced = earlier.iter().filter(|landed| landed.last.outcome == Some(Outcome::Forced)).count();
    let left_out =
        format!("{} not listed, {forced} of them forced", text::count(earlier.len(), "earlier task"));
    ((!earlier.is_empty()).then_some(left_out), listed)
}

fn evidence(Landed { last, .. }: &Landed) -> String {
    let remarks = [
        (last.evidence == Some(Evidence::Suite), ", task itself unchecked"),
        (
            last.proof.as_ref().is_some_and(|it| !it.unreported_tests.is_empty()),
            ", new tests not seen to run",
        ),
        (last.approval.is_some(), ", approved by a person"),
        (last.proof.as_ref().is_some_and(|it| !it.allowed_tests.is_empty()), ", tests allowed to change"),
        (last.proof.as_ref().is_some_and(|it| it.gates.iter().any(|gate| !gate.flaky.is_empty())), ", flaky"),
    ];
    let remarks: String =
        remarks.into_iter().filter_map(|(applies, remark)| applies.then_some(remark)).collect();
    match last.evidence {
        Some(evidence) => format!("{evidence}{remarks}"),
        None if last.outcome == Some(Outcome::Proven) => format!("{}{remarks}", Proof::UNGATED),
        None => format!("forced, no proof: {}", text::clip(last.reason.as_deref().unwrap_or_default(), 200)),
    }
}

fn totals(report: &Report) -> Vec<String> {
    let mut lines = vec![text::spent(&report.spent)];
    if let Some((first, last)) = report.period {
        let cheats = (report.caught_cheats > 0)
            .then(|| format!(", {}", text::count(report.caught_cheats, "caught cheat")));
        lines.push(format!("{} failed{}", report.failed, cheats.unwrap_or_default()));
        lines.extend((report.spent.tokens > 0).then(|| text::tokens(report.spent.tokens)));
        let took = text::duration(Duration::try_from_secs_f64(report.seconds).unwrap_or_default());
        lines.push(format!("{took} of work between {first} and {last}"));
    }
    lines.extend((report.open > 0).then(|| format!("{} still open", text::count(report.open, "task"))));
    lines
}

pub fn comparison(out: &mut dyn Write, by: By, groups: &[Group], as_markdown: bool) -> Result<()> {
    let header = [
        &by.to_string(),
        "first attempt",
        "95% interval",
        "tasks",
        "proven",
        "attempts",
        "cheats",
        "per proven",
    ];
    let mut rows = vec![header.map(String::from)];
    rows.extend(groups.iter().map(|group| cells(by, group)));
    if as_markdown {
        for (at, row) in rows.iter().enumerate() {
            writeln!(out, "| {} |", row.each_ref().map(|cell| inline(cell, 80)).join(" | "))?;
            if at == 0 {
                writeln!(out, "| --- |{}", " ---: |".repeat(header.len() - 1))?;
            }
        }
        return Ok(());
    }
    let width = |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0);
    let widths: Vec<_> = (0..header.len()).map(width).collect();
    for (at, row) in rows.iter().enumerate() {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
            pad_str(cell, width, if column == 0 { Alignment::Left } else { Alignment::Right }, None)
        });
        let line = style(cells.collect::<Vec<_>>().join("  "));
        writeln!(out, "{}", if at == 0 { line.bold() } else { line })?;
    }
    Ok(())
}

fn cells(by: By, group: &Group) -> [String; 8] {
    let percent = |rate: f64| format!("{:.0}%", 100.0 * rate);
    let roles = || group.roles.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
    let rate = group.first_attempt_pass_rate.map_or("-".into(), percent);
    let at_least = if group.spent.attempts_of_unknown_cost > 0 { "at least " } else { "" };
    [
        if by == By::Prompt { format!("{:.8} ({})", group.key, roles()) } else { text::clip(&group.key, 40) },
        format!("{rate} ({}/{})", group.first_attempt_passes, group.first_attempts),
        group.interval.map_or("-".into(), |(low, high)| format!("{} to {}", percent(low), percent(high))),
        group.tasks.to_string(),
        group.proven.to_string(),
        group.spent.attempts.to_string(),
        group.caught_cheats.to_string(),
        match group.cost_per_proven_usd {
            Some(cost) => format!("{at_least}{}", text::cost(Some(cost))),
            None if group.proven == 0 => "-".into(),
            None => "unknown".into(),
        },
    ]
}
