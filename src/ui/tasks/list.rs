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

    fn remark(&self) -> String {
        let blockers = self.blocked_by.iter().take(BLOCKERS_SHOWN).map(Blocker::to_string);
        let more = self.blocked_by.len().saturating_sub(BLOCKERS_SHOWN);
        let standing = standing(&self.task).map(|standing| text::clip(&standing, 60));
        let parts: Vec<_> =
            standing.into_iter().chain(blockers).chain((more > 0).then(|| format!("{more} more"))).collect();
        parts.join(", ")
    }

    pub(super) fn lead(&self) -> String {
        format!(
            "{}  {:7}  ",
            style(self.task.id).yellow(),
            status(self.task.status(), !self.blocked_by.is_empty())
        )
    }

    /// The title and the remark after `lead`, cut to fit in `columns`. The remark gives way first, down to half.
    pub(super) fn line(&self, lead: &str, columns: Option<usize>) -> String {
        let (mut title, mut remark) = (text::line(&self.task.title), self.remark());
        if let Some(columns) = columns {
            let brackets = if remark.is_empty() { 0 } else { "  ()".len() };
            let room = columns.saturating_sub(measure_text_width(lead) + brackets).max(20);
            title = text::clip(&title, room - measure_text_width(&remark).min(room / 2));
            remark = text::clip(&remark, room - measure_text_width(&title));
        }
        if remark.is_empty() {
            format!("{lead}{title}")
        } else {
            format!("{lead}{title}  {}", style(format!("({remark})")).dim())
        }
    }
}

/// The feature is shown only where there are several.
pub fn table(out: &mut dyn Write, rows: &[Row]) -> Result<()> {
    let is_mixed = rows.array_windows().any(|[a, b]| a.task.feature != b.task.feature);
    let widths = rows.iter().map(|row| measure_text_width(row.task.feature.as_str()));
    let feature_width = widths.max().unwrap_or(0);
    let columns = text::columns(&Term::stdout());
    for row @ Row { task, .. } in rows {
        let mut lead = format!("{}P{}  ", row.lead(), task.priority);
        if is_mixed {
            lead += &format!("{}  ", pad_str(task.feature.as_str(), feature_width, Alignment::Left, None));
        }
        writeln!(out, "{}", row.line(&lead, columns))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::{State, TaskId};

    #[test]
    fn a_title_and_its_remark_share_the_line() {
        let line = |title: &str, reason: &str| {
            let state = State::Dropped { reason: Some(reason.into()) };
            let task = Task { state, ..Task::new(TaskId::random().unwrap(), title.to_owned()) };
            console::strip_ansi_codes(
                &Row { task, ready: false, blocked_by: Vec::new() }.line("id  ", Some(28)),
            )
            .into_owned()
        };
        let long = "abcdefghijklmnopqrstuvwxyz";
        assert_eq!(line(long, long), "id  abcdefghi…  (abcdefghi…)");
        assert_eq!(line("abc", long), "id  abc  (abcdefghijklmnop…)");
        assert_eq!(line(long, "abc"), "id  abcdefghijklmnop…  (abc)");
    }
}
