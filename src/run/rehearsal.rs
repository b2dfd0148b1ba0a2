//! What a run would do, worked out without writing anything.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::{
    Options, Terms,
    call::{self, Call},
    course::Course,
    terms,
};
use crate::{
    graph::{FeatureName, Task, TaskId},
    store::View,
    workflow::stage::{Facts, Stage},
};

#[derive(Debug, Default, Serialize)]
pub struct Rehearsal {
    pub features: Vec<Terms>,
    /// The tasks in the order that one slot would take them, if each were proven.
    pub order: Vec<Step>,
    /// Of the first.
    pub prompt: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Step {
    pub task: TaskId,
    pub feature: FeatureName,
    pub title: String,
}

/// `unsaved` is a task that the run would add first.
pub fn rehearse(view: &View, options: &Options, unsaved: Option<Task>) -> Result<Rehearsal> {
    let (repo, graph) = (view.store().repo(), view.graph()?);
    let wanted = graph
        .schedule()
        .into_iter()
        .filter(|node| options.feature.as_ref().is_none_or(|name| *name == node.feature));
    let (mut rehearsal, mut seen) = (Rehearsal::default(), BTreeSet::new());
    for task in wanted.map(|node| view.task(node.id)).chain(unsaved.map(Ok)) {
        let task = task?;
        if seen.insert(task.feature.clone()) {
            let (outset, settings, catalog) = terms::resolve(repo, &view.feature(&task.feature)?, options)?;
            let (tip, gates) = (outset.tip, settings.stack(repo, outset.tip)?.gates);
            terms::require_proof(repo, &gates, &task, catalog.role(&task.role)?, tip)?;
            rehearsal.features.push(terms::describe(repo, &settings, &task, tip)?);
            if rehearsal.prompt.is_none() {
                let course = Course::of(view, &settings, &task, tip)?;
                let route = settings.route(&course.role, &task.labels, task.failures > 0);
                let agent = terms::agent_for(&settings, &route)?;
                let call = Call { agent, route, facts: Facts::default(), prompts: Vec::new() };
                let stage = Stage { repo, view, settings: &settings, catalog: &catalog, task: &task, tip };
                let prompts = call::prompts(&stage, &course, outset.base.commit, &gates, &call)?;
                rehearsal.prompt = prompts.into_iter().next().map(|prompt| prompt.text);
            }
        }
        rehearsal.order.push(Step { task: task.id, feature: task.feature, title: task.title });
    }
    Ok(rehearsal)
}
