//! `prd.json`, which has no hierarchy: the tasks without subtasks are its stories.

use std::{
    collections::{BTreeSet, HashMap},
    io::Write,
    ops::Range,
};

use anyhow::Result;
use serde::Serialize;

use super::{Forest, names};
use crate::graph::{FeatureName, Status, Task, TaskId};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Prd<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    project: Option<&'a FeatureName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    branch_name: Option<String>,
    user_stories: Vec<Story<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Story<'a> {
    id: &'a str,
    title: &'a str,
    description: &'a str,
    acceptance_criteria: &'a [String],
    priority: usize,
    passes: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    depends_on: Option<BTreeSet<&'a str>>,
    labels: &'a BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    files: &'a BTreeSet<String>,
    notes: String,
}

/// Each story with its ancestors, and which of the stories each task is made of.
#[derive(Default)]
struct Leaves<'a> {
    lineages: Vec<(&'a Task, Vec<&'a Task>)>,
    spans: HashMap<TaskId, Range<usize>>,
}

impl<'a> Leaves<'a> {
    fn collect(&mut self, forest: &Forest<'a>, ancestors: &[&'a Task]) {
        let children = forest.under(ancestors.last().map(|parent| parent.id));
        for &task in children.iter().filter(|task| task.status() != Status::Dropped) {
            let first = self.lineages.len();
            self.collect(forest, &[ancestors, &[task]].concat());
            if self.lineages.len() == first {
                self.lineages.push((task, ancestors.to_vec()));
            }
            self.spans.insert(task.id, first..self.lineages.len());
        }
    }
}

pub fn write(forest: &Forest, feature: Option<&FeatureName>, out: &mut dyn Write) -> Result<()> {
    let mut leaves = Leaves::default();
    leaves.collect(forest, &[]);
    let Leaves { lineages, spans } = &leaves;
    let names = names(lineages.iter().map(|(task, _)| *task), |task| task.source_id.as_ref(), "");
    // Without `dependsOn` the priorities give the order, and no story blocks another.
    let tasks = || lineages.iter().flat_map(|(task, ancestors)| ancestors.iter().chain([task]));
    let is_list = tasks().any(|task| !task.only_order.is_empty())
        && tasks().all(|task| task.depends_on.is_subset(&task.only_order));
    let stories = lineages.iter().zip(1..).map(|((task, ancestors), priority)| {
        let waits = ancestors.iter().chain([task]).flat_map(|task| &task.depends_on);
        let waits = waits.filter_map(|id| spans.get(id)).flat_map(|span| &lineages[span.clone()]);
        let notes: Vec<_> = ancestors.iter().map(|parent| format!("Part of: {}", parent.title)).collect();
        Story {
            id: &names[&task.id],
            title: &task.title,
            description: &task.body,
            acceptance_criteria: &task.acceptance,
            priority,
            passes: task.status() == Status::Done,
            depends_on: (!is_list).then(|| waits.map(|(task, _)| names[&task.id].as_str()).collect()),
            labels: &task.labels,
            files: &task.files,
            notes: notes.join("\n"),
        }
    });
    let prd = Prd {
        project: feature,
        branch_name: feature.map(FeatureName::branch),
        user_stories: stories.collect(),
    };
    Ok(writeln!(out, "{}", serde_json::to_string_pretty(&prd)?)?)
}
