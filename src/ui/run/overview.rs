//! Runs and features as they stand.

use std::{
    collections::BTreeSet,
    io::{self, Write},
};

use anyhow::Result;
use console::style;

use super::{lines::spent, summary::standing};
use crate::{
    clock::Time,
    run::{Overview, RunState},
    ui::text,
};

pub fn write_stops(out: &mut dyn Write, stops: &BTreeSet<String>) -> io::Result<()> {
    let label = style("the last run stopped:").yellow();
    stops
        .iter()
        .try_for_each(|why| text::write_folded(out, 2, format_args!("{label} {}", text::clip(why, 400))))
}

pub fn overview(out: &mut dyn Write, overview: &Overview) -> Result<()> {
    for run in &overview.runs {
        let state = match &run.state {
            RunState::Live if run.cancelled => "is cancelled, and stops after the attempts under way".into(),
            RunState::Live => format!("is live, as process {}", run.info.pid),
            RunState::Waiting { reason, until } => {
                format!("is waiting until {until}: {}", text::line(reason))
            }
            RunState::Crashed => "crashed; `git ralph run` carries on".into(),
        };
        writeln!(out, "run {} {state}", run.info.run)?;
        let so_far = (run.spent.attempts > 0).then(|| format!("; {} so far", text::spent(&run.spent)));
        writeln!(out, "  started {}{}", run.info.started, so_far.unwrap_or_default())?;
        for task in &run.tasks {
            let facts = [Some(text::duration(Time::now().since(task.since))), spent(task.usage)];
            let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
            writeln!(out, "  {}@{} {} ({facts})", task.task, task.attempt, text::clip(&task.title, 48))?;
            task.activity
                .iter()
                .try_for_each(|activity| writeln!(out, "    {}", text::clip(activity, 74)))?;
        }
    }
    write_stops(out, &overview.stopped)?;
    for feature in &overview.features {
        standing(out, &feature.standing, if feature.merged { "done and merged" } else { "done" })?;
        if feature.spent.attempts > 0 || feature.ready > 0 {
            let ready = (feature.ready > 0).then(|| format!("{} ready; ", feature.ready));
            writeln!(out, "  {}{}", ready.unwrap_or_default(), text::spent(&feature.spent))?;
        }
    }
    if overview.runs.is_empty() && overview.features.is_empty() {
        writeln!(out, "there are no tasks")?;
    }
    Ok(())
}
