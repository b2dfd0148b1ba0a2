//! Writing tasks in other tools' formats, each of which `read` takes back.

mod beads;
mod checklist;
mod prd_json;

use std::{
    collections::{HashMap, HashSet},
    io::Write,
};

use anyhow::Result;
use serde::Serialize;

use crate::{
    graph::{FeatureName, Graph, Status, Task, TaskId},
    store::View,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Export {
    /// Beads' issues.jsonl
    #[value(alias = "jsonl")]
    Beads,
    /// prd.json, with a story for each task that has no subtasks
    #[value(aliases = ["prd", "prd.json"])]
    PrdJson,
    /// A Markdown checklist
    #[value(aliases = ["markdown", "md"])]
    Checklist,
}

/// Write the tasks of one feature, or of all.
pub fn export(view: &View, feature: Option<&FeatureName>, format: Export, out: &mut dyn Write) -> Result<()> {
    let all = view.all_tasks()?;
    let tasks: Vec<_> = all.iter().filter(|task| feature.is_none_or(|name| task.feature == *name)).collect();
    match format {
        Export::Beads => beads::write(view, &all, &tasks, out),
        Export::PrdJson => prd_json::write(&Forest::new(view, tasks)?, feature, out),
        Export::Checklist => checklist::write(&Forest::new(view, tasks)?, out),
    }
}

/// Tasks under their parents, in an order in which they can be worked.
struct Forest<'a>(HashMap<Option<TaskId>, Vec<&'a Task>>);

impl<'a> Forest<'a> {
    fn new(view: &View, mut tasks: Vec<&'a Task>) -> Result<Self> {
        // A task keeps its place although a run would pass over it.
        let mut nodes = view.all_nodes()?;
        for node in nodes.iter_mut().filter(|node| node.status != Status::Done) {
            (node.status, node.is_pending) = (Status::Open, false);
        }
        let turns: HashMap<_, _> =
            Graph::new(nodes).schedule().into_iter().map(|node| node.id).zip(1..).collect();
        let turn = |task: &Task| {
            if task.status() == Status::Done { 0 } else { turns.get(&task.id).copied().unwrap_or(usize::MAX) }
        };
        tasks.sort_by_key(|task| turn(task));
        let ids: HashSet<_> = tasks.iter().map(|task| task.id).collect();
        let mut children = HashMap::<_, Vec<_>>::new();
        for task in tasks {
            children.entry(task.parent.filter(|parent| ids.contains(parent))).or_default().push(task);
        }
        Ok(Self(children))
    }

    fn under(&self, parent: Option<TaskId>) -> &[&'a Task] {
        self.0.get(&parent).map_or(&[], Vec::as_slice)
    }
}

/// A name for each task: the one that `preferred` gives it, unless an earlier task has that.
fn names<'a>(
    tasks: impl IntoIterator<Item = &'a Task>,
    preferred: impl Fn(&'a Task) -> Option<&'a String>,
    prefix: &str,
) -> HashMap<TaskId, String> {
    let mut taken = HashSet::new();
    let name = |task: &'a Task| {
        let name = preferred(task).filter(|name| taken.insert(*name));
        (task.id, name.cloned().unwrap_or_else(|| format!("{prefix}{}", task.id)))
    };
    tasks.into_iter().map(name).collect()
}
