//! Tasks, one to a line.

use std::io::Write;

use anyhow::Result;
use console::{Alignment, Term, measure_text_width, pad_str, style};
use serde::Serialize;

use super::{standing, status};
use crate::{
    graph::{Blocker, Graph, Task},
    ui::text,
};

/// How many of a task's blockers fit on its line.
const BLOCKERS_SHOWN: usize = 3;

/// A task with what blocks it. This is the shape of a task in all JSON output.
#[derive(Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub task: Task,
    pub ready: bool,
    pub blocked_by: Vec<Blocker>,
}

impl Row {
    pub fn new(task: Task, graph: &Graph) -> Self {
        let mut blocked_by = graph.blockers(task.id);
        if !blocked_by.is_empty() {
            blocked_by.splice(..0, graph.cycle_through(task.id));
        }
        Self { ready: graph.is_ready(task.id), blocked_by, task: Task { origin: None, ..task } }
    }

    pub(super) fn remark(&self) -> String {
        let blockers = self.blocked_by.iter().take(BLOCKERS_SHOWN).map(Blocker::to_string);
        let more = self.blocked_by.len().saturating_sub(BLOCKERS_SHOWN);
        let standing = standing(&self.task).map(|standing| text::clip(&standing, 60));
        let parts: Vec<_> =
            standing.into_iter().chain(blockers).chain((more > 0).then(|| format!("{more} more"))).collect();
        if parts.is_empty() { String::new() } else { format!("  ({})", parts.join(", ")) }
    }
}

/// On a terminal, titles are cut to fit. The feature is shown only where there are several.
pub fn table(out: &mut dyn Write, rows: &[Row]) -> Result<()> {
    let is_mixed = rows.array_windows().any(|[a, b]| a.task.feature != b.task.feature);
    let widths = rows.iter().map(|row| measure_text_width(row.task.feature.as_str()));
    let feature_width = widths.max().unwrap_or(0);
    let columns = Term::stdout().size_checked().map(|(_, columns)| usize::from(columns));
    for row @ Row { task, .. } in rows {
        let status = status(task.status(), !row.blocked_by.is_empty());
        let mut lead = format!("{}  {status:7}  P{}  ", style(task.id).yellow(), task.priority);
        if is_mixed {
            lead += &format!("{}  ", pad_str(task.feature.as_str(), feature_width, Alignment::Left, None));
        }
        let remark = row.remark();
        let title = match columns {
            Some(columns) => {
                let room = columns.saturating_sub(measure_text_width(&lead) + measure_text_width(&remark));
                text::clip(&task.title, room.max(30))
            }
            None => text::line(&task.title),
        };
        writeln!(out, "{lead}{title}{}", style(remark).dim())?;
    }
    Ok(())
}
