//! Runs and features as they stand.

use std::io::Write;

use anyhow::Result;

use super::{lines::spent, summary::standing};
use crate::{
    clock::Time,
    run::{Overview, RunState},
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
        writeln!(out, "  started {}; {}", run.info.started, text::spent(&run.spent))?;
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
            writeln!(out, "  {} ready; {}", feature.ready, text::spent(&feature.spent))?;
        }
    }
    if overview.runs.is_empty() && overview.features.is_empty() {
        writeln!(out, "there are no tasks")?;
    }
    Ok(())
}
