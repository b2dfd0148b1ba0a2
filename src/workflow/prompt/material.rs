//! The costly parts of a prompt, gathered only for the roles and steps that ask for them.

use anyhow::Result;
use serde::Serialize;

use super::{
    Briefing, diff,
    docs::{ProjectDocument, docs},
};
use crate::{
    git::Change,
    graph::{Status, Task, TaskId},
    workflow::{
        Role, Stage, budget,
        document::{self, Precedent},
        map,
        role::PromptInput,
        step_tasks::is_step,
        steps::StepDefinition,
    },
};

const MAP_BYTES: usize = 16 * 1024;
const DIFF_BYTES: usize = 160 * 1024;
const DOCUMENTS_BYTES: usize = 160 * 1024;
const WORK_BYTES: usize = 120 * 1024;
const MAX_WORK: usize = 500;
const MAX_PRECEDENTS: usize = 100;

#[derive(Default, Serialize)]
pub struct Material<'a> {
    pub documents: Vec<Named>,
    map: Option<String>,
    diff: Option<String>,
    docs: Vec<ProjectDocument>,
    /// The paths in the diff, or else in the previous attempt's work.
    #[serde(skip)]
    pub changed: Vec<String>,
    work: Vec<Work>,
    precedents: Vec<Precedent>,
    end_to_end: Option<&'a str>,
    outside_results: Option<&'a str>,
}

#[derive(Serialize)]
pub struct Named {
    pub name: String,
    pub text: String,
}

#[derive(Serialize)]
struct Work {
    id: TaskId,
    status: Status,
    text: String,
}

impl<'a> Material<'a> {
    pub fn gather(role: &Role, step: Option<&StepDefinition>, briefing: &Briefing<'a>) -> Result<Self> {
        let stage @ Stage { repo, view, task, tip, .. } = briefing.stage;
        let mut material = Self {
            end_to_end: briefing.facts.end_to_end.as_deref(),
            outside_results: briefing.facts.outside_results.as_deref(),
            ..Self::default()
        };
        for file in step.iter().flat_map(|step| &step.reads) {
            let name = stage.path_of(file);
            material.documents.extend(stage.read(file)?.map(|text| Named { name, text }));
        }
        budget::share(material.documents.iter_mut().map(|document| &mut document.text), DOCUMENTS_BYTES);

        if role.sees(PromptInput::Map) || !briefing.has_shell {
            let topic = material
                .documents
                .iter()
                .fold(document::task_text(task), |all, read| all + "\n" + &read.text);
            let cache = repo.state_dir()?.join(".cache").join(concat!(
                "outlines-",
                env!("CARGO_PKG_VERSION"),
                ".json"
            ));
            material.map = Some(map::map(repo, tip, &topic, MAP_BYTES, &cache)?);
        }
        let before = briefing.change.map_or(briefing.base, |change| change.parent);
        if role.sees(PromptInput::Diff) {
            let changes = stage.code_changes(before, tip)?;
            material.diff = Some(diff::diff(repo, &changes, DIFF_BYTES)?);
            material.changed = paths(&changes);
        } else if let Some((start, work)) =
            briefing.previous.and_then(|previous| Some((previous.start, previous.snapshot?)))
            && repo.has(work)
        {
            material.changed = paths(&repo.changes(start, work)?);
        }
        if role.sees(PromptInput::Docs) {
            // As they were before the work, which could have rewritten them to suit itself.
            material.docs =
                docs(repo, before, &format!("{} {}", document::task_text(task), material.changed.join(" ")))?;
        }
        if role.sees(PromptInput::Work) {
            material.work = work(&stage)?;
        }
        if let Some(rules) = &role.definition.document {
            material.precedents = document::precedents(view, task, rules)?.into_values().collect();
            material.precedents.sort_by_key(|precedent| std::cmp::Reverse(precedent.features.len()));
            material.precedents.truncate(MAX_PRECEDENTS);
        }
        Ok(material)
    }
}

fn paths(changes: &[Change]) -> Vec<String> {
    changes.iter().map(|change| change.path.to_string()).collect()
}

/// The feature's other tasks, with the attempts that they took.
fn work(stage: &Stage) -> Result<Vec<Work>> {
    let mut tasks = stage.view.work_of(&stage.task.feature)?;
    tasks.retain(|task| {
        task.id != stage.task.id && task.status() != Status::Dropped && (task.attempts > 0 || !is_step(task))
    });
    tasks.truncate(MAX_WORK);

    let mut work = Vec::new();
    for task in tasks {
        // A step's body is the request, which the prompt has already.
        let only_title = is_step(&task) || task.body == stage.task.body;
        let mut text = format!("Role: {}\n", task.role);
        text.extend(task.parent.map(|parent| format!("Part of: {parent}\n")));
        text.extend(task.depends_on.iter().map(|need| format!("After: {need}\n")));
        for attempt in stage.view.attempts(task.id)? {
            let verdict = attempt.verdict.map(|verdict| format!("verdict {verdict}"));
            text += &format!(
                "Attempt {}: {} {}\n",
                attempt.id.number,
                attempt.outcome,
                attempt.reason.or(verdict).unwrap_or_default()
            );
        }
        let body = if only_title { String::new() } else { task.body.clone() };
        text += &document::task_text(&Task { body, ..task.clone() });
        work.push(Work { id: task.id, status: task.status(), text });
    }
    budget::share(work.iter_mut().map(|work| &mut work.text), WORK_BYTES);
    Ok(work)
}
