//! Runs and features as they stand.

use std::io::Write;

use anyhow::Result;

use super::{lines::spent, summary::standing};
use crate::{
    clock::Time,
    run::{Overview, RunState, Spent},
    ui::text,
};

pub fn overview(out: &mut dyn Write, overview: &Overview) -> Result<()> {
    for run in &overview.runs {
        let state = match &run.state {
            RunState::Live => format!("is live, as process {}", run.info.pid),
            RunState::Waiting { reason, until } => {
                format!("is waiting until {until}: {}", text::line(reason))
            }
            RunState::Crashed => "crashed; `git ralph run` carries on".into(),
        };
        writeln!(out, "run {} {state}", run.info.run)?;
        writeln!(out, "  started {}; {}", run.info.started, total(&run.spent))?;
        for task in &run.tasks {
            let facts = [Some(text::duration(Time::now().since(task.since))), spent(task.usage)];
            let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
            writeln!(out, "  {}@{} {} ({facts})", task.task, task.attempt, text::clip(&task.title, 48))?;
            task.activity
                .iter()
                .try_for_each(|activity| writeln!(out, "    {}", text::clip(activity, 74)))?;
        }
    }
    for feature in &overview.features {
        standing(out, &feature.standing, "done")?;
        if feature.spent.attempts > 0 || feature.ready > 0 {
            writeln!(out, "  {} ready; {}", feature.ready, total(&feature.spent))?;
        }
    }
    if overview.runs.is_empty() && overview.features.is_empty() {
        writeln!(out, "there are no tasks")?;
    }
    Ok(())
}

fn total(spent: &Spent) -> String {
    let (attempts, known) = (text::count(spent.attempts, "attempt"), text::cost(Some(spent.known_cost_usd)));
    match spent.attempts_of_unknown_cost {
        0 if spent.attempts == 0 => "no attempt yet".into(),
        0 => format!("{attempts}, {known}"),
        _ if spent.known_cost_usd == 0.0 => format!("{attempts}, {}", text::cost(None)),
        unknown => format!("{attempts}, {known} and {unknown} of unknown cost"),
    }
}
