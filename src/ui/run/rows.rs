//! The rows at the bottom of a terminal: one for each task under way.

use std::{collections::HashMap, sync::LazyLock, time::Duration};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::lines::spent;
use crate::{graph::TaskId, run::Event, ui::text};

static ALL_ROWS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Print to the terminal, from any thread, without drawing over the rows.
pub fn above_rows<T>(print: impl FnOnce() -> T) -> T {
    ALL_ROWS.suspend(print)
}

#[derive(Default)]
pub(super) struct Rows {
    /// `None` is work for no task, such as set-up.
    rows: HashMap<Option<TaskId>, Row>,
}

struct Row {
    bar: ProgressBar,
    activity: String,
    spent: Option<String>,
}

impl Rows {
    pub fn update(&mut self, event: &Event) {
        match event {
            Event::TaskStart { task, title, attempt, .. } => {
                self.remove(None);
                self.row(Some(*task)).bar.set_prefix(format!("{task}@{attempt} {}", text::clip(title, 24)));
                self.set(Some(*task), Some("starting"));
            }
            Event::Progress { task, activity, usage } => {
                self.row(Some(*task)).spent = spent(*usage);
                self.set(Some(*task), activity.as_deref());
            }
            Event::SetupStart { command, .. } => self.set(None, Some(&format!("setting up: {command}"))),
            Event::GateStart { task, gate, .. } => {
                self.remove(None);
                let task = task.filter(|task| self.rows.contains_key(&Some(*task)));
                self.set(task, Some(&format!("gate: {gate}")));
            }
            Event::GateResult { task: Some(task), .. } if self.rows.contains_key(&Some(*task)) => {
                self.set(Some(*task), Some("judging"));
            }
            Event::GateResult { .. } => self.remove(None),
            Event::Wait { until, .. } => self.set(None, Some(&format!("waiting until {until}"))),
            Event::TaskEnd(ended) => self.remove(Some(ended.task)),
            Event::RunEnd(_) => self.rows.drain().for_each(|(_, row)| row.bar.finish_and_clear()),
            _ => {}
        }
    }

    fn row(&mut self, task: Option<TaskId>) -> &mut Row {
        self.rows.entry(task).or_insert_with(|| {
            let style =
                ProgressStyle::with_template("{spinner:.cyan} {elapsed:>3.dim} {prefix:.bold} {wide_msg}");
            let bar = ALL_ROWS.add(ProgressBar::new_spinner());
            bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
            bar.enable_steady_tick(Duration::from_millis(120));
            Row { bar, activity: String::new(), spent: None }
        })
    }

    fn set(&mut self, task: Option<TaskId>, activity: Option<&str>) {
        let row = self.row(task);
        if let Some(activity) = activity {
            row.activity = text::clip(activity, 200);
        }
        let spent = row.spent.as_ref().map(|spent| format!("{spent} ")).unwrap_or_default();
        row.bar.set_message(format!("{spent}{}", row.activity));
    }

    fn remove(&mut self, task: Option<TaskId>) {
        if let Some(row) = self.rows.remove(&task) {
            row.bar.finish_and_clear();
            ALL_ROWS.remove(&row.bar);
        }
    }
}
