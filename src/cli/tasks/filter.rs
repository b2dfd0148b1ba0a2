//! Choosing and printing a page of tasks, for `list` and `ready`.

use anyhow::Result;

use crate::{
    audit::Reverts,
    graph::{FeatureName, Graph, Node, Task, TaskId},
    store::View,
    ui::{
        Ui,
        tasks::{Row, table},
    },
};

#[derive(Debug, clap::Args)]
pub struct TaskFilter {
    /// Only tasks that have all these words in their title, body, criteria or imported id
    #[arg(value_name = "TEXT")]
    words: Vec<String>,

    /// Only tasks of this feature
    #[arg(long, value_name = "FEATURE")]
    feature: Option<FeatureName>,

    /// Only tasks with this label; repeatable
    #[arg(short, long = "label", value_name = "LABEL", value_delimiter = ',')]
    labels: Vec<String>,

    /// Only the subtasks of this task
    #[arg(long, value_name = "ID")]
    parent: Option<String>,

    /// Show at most this many; 0 shows all
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
    limit: usize,
}

impl TaskFilter {
    /// The part of the filter that the index can answer.
    pub fn on_nodes(&self, view: &View) -> Result<impl Fn(&&Node) -> bool> {
        self.feature.iter().try_for_each(|feature| require_feature(view, feature))?;
        let parent = self.parent.as_deref().map(|name| view.find(name)).transpose()?.map(|parent| parent.id);
        Ok(move |node: &&Node| {
            self.feature.as_ref().is_none_or(|feature| node.feature == *feature)
                && (parent.is_none() || node.parent == parent)
        })
    }

    fn accepts(&self, task: &Task) -> bool {
        let has_words = || {
            let texts = [&task.title, &task.body].into_iter().chain(&task.acceptance).chain(&task.source_id);
            let text = texts.map(|text| text.to_lowercase()).collect::<Vec<_>>().join("\n");
            self.words.iter().all(|word| text.contains(&word.to_lowercase()))
        };
        self.labels.iter().all(|label| task.labels.contains(label)) && (self.words.is_empty() || has_words())
    }

    /// Print the first page of these tasks, reading no more of them than it takes. Returns whether
    /// there were any.
    pub fn print(
        &self,
        ui: &Ui,
        view: &View,
        graph: &Graph,
        reverts: &Reverts,
        ids: impl Iterator<Item = TaskId>,
    ) -> Result<bool> {
        let mut matching =
            ids.map(|id| view.task(id)).filter(|task| task.as_ref().map_or(true, |task| self.accepts(task)));
        let page = matching.by_ref().take(if self.limit == 0 { usize::MAX } else { self.limit });
        let rows =
            page.map(|task| Ok(Row::new(reverts.correct(task?), graph))).collect::<Result<Vec<_>>>()?;
        ui.result(&rows, |out| table(out, &rows))?;
        if !ui.json && rows.iter().any(|row| row.task.is_proposal()) {
            ui.hint("a proposed task waits for `git ralph approve ID` or `git ralph drop ID`");
        }
        if matching.next().is_some() {
            ui.hint(format_args!("these are the first {}; `--limit 0` shows all", self.limit));
        }
        Ok(!rows.is_empty())
    }
}

/// Refuse an unknown feature. The default feature, or any in a clone with no tasks, counts as empty and
/// not as unknown.
pub fn require_feature(view: &View, name: &FeatureName) -> Result<()> {
    if view.tip().is_none() || *name == FeatureName::default() {
        return Ok(());
    }
    crate::cli::require_feature(view, name)
}

/// Say why there is nothing to show.
pub fn explain_nothing(ui: &Ui, view: &View, otherwise: &str) {
    if view.tip().is_some() {
        return ui.say(otherwise);
    }
    ui.say("there are no tasks in this clone");
    ui.hint("`git ralph sync` fetches those of the remote, which `git clone` leaves behind");
    ui.hint("`git ralph add TITLE` adds one, and `git ralph import FILE` a whole plan");
}

/// Freeing a large graph piece by piece is a measurable part of listing it, and the process is about to end.
pub fn leave_to_exit<T>(value: T) {
    std::mem::forget(value);
}
