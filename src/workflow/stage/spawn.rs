//! From the tasks in a step's result to tasks of the graph.
//!
//! [`tasks`] writes nothing and finds every fault, so that a result which has passed review cannot
//! fail when it is applied.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::{
    agent::AgentResult,
    graph::{Author, Task, TaskId},
    hash::Digest,
    import,
    store::Proposal,
    workflow::{Stage, document::Markdown, step_tasks, steps::Spawn},
};

/// The tasks to add, in an order in which they could run; or what is wrong with them.
pub fn tasks(stage: &Stage, report: &AgentResult) -> Result<Result<Vec<Task>, String>> {
    let (Some((workflow, own)), Some(step)) = (stage.catalog.step_of(stage.task)?, &stage.task.step) else {
        return Ok(Ok(Vec::new()));
    };
    let Some(spawn) = &own.tasks else { return Ok(Ok(Vec::new())) };
    let under = spawn.under.as_ref().and_then(|under| workflow.step(&under.value));
    let parent = under.map_or(stage.task.parent, |under| Some(step_tasks::task_of(step.run, under.name())));
    let proposals = proposals(spawn, report);
    if proposals.is_empty() && spawn.required {
        return Ok(Err("it has no tasks".into()));
    }
    if proposals.len() > spawn.limit && under.is_some() {
        return Ok(Err(format!("it has {} tasks, and the limit is {}", proposals.len(), spawn.limit)));
    }
    let ordered = match order(&proposals[..proposals.len().min(spawn.limit)]) {
        Ok(ordered) => ordered,
        Err(fault) => return Ok(Err(fault)),
    };

    let id = |name: &str| {
        TaskId::derived(Digest::of_all([stage.task.id.as_str(), &stage.task.attempts.to_string(), name]))
    };
    let phase_review = spawn.after_each_phase.as_ref().and_then(|review| workflow.step(&review.value));
    let (mut tasks, mut last_review) = (Vec::<Task>::new(), None);
    for phase in ordered.chunk_by(|a, b| a.phase == b.phase) {
        let first = tasks.len();
        for Placed { index, needs, .. } in phase {
            let mut task = proposals[*index].to_task(id(&index.to_string()));
            task.depends_on = needs.iter().map(|need| id(&need.to_string())).chain(last_review).collect();
            if spawn.in_order || under.is_none() {
                task.depends_on.extend(tasks.last().map(|previous| previous.id));
            }
            task.tdd = proposals[*index].tdd.unwrap_or(spawn.tdd) && !task.labels.contains("no-tdd");
            if spawn.stepwise && task.tdd && task.acceptance.len() > 1 {
                task.labels.insert(Task::STEPWISE.into());
            }
            tasks.push(workflow.assign(under.unwrap_or(own), step.run, &stage.task.feature, task));
        }
        if let (Some(review), Some(Placed { phase, .. })) = (phase_review, phase.first()) {
            let task = Task {
                body: review.body_for(&stage.view.task(step_tasks::task_of(step.run, own.name()))?.body),
                depends_on: tasks[first..].iter().map(|task| task.id).collect(),
                ..Task::new(id(&format!("phase {phase}")), format!("{} {phase}", review.title))
            };
            last_review = Some(task.id);
            tasks.push(workflow.assign(review, step.run, &stage.task.feature, task));
        }
    }
    let place =
        |(rank, task)| Task { parent, rank, author: Author::Agent, priority: stage.task.priority, ..task };
    Ok(Ok((0..).zip(tasks).map(place).collect()))
}

/// The tasks in the result or, if it has none, those that its document lists.
fn proposals(spawn: &Spawn, report: &AgentResult) -> Vec<Proposal> {
    let document = report.document.as_deref().unwrap_or_default();
    match spawn.files_per_batch {
        _ if !report.tasks.is_empty() => report.tasks.clone(),
        Some(size) => batches(document, size.get()),
        None if spawn.required => imported(document),
        None => Vec::new(),
    }
}

fn batches(document: &str, size: usize) -> Vec<Proposal> {
    let mut seen = BTreeSet::new();
    let items = Markdown::parse(document).items_of("Files").into_iter();
    let paths = items.filter_map(|item| item.split('`').nth(1).or(item.split([' ', ':']).next()));
    let paths: Vec<_> = paths.filter(|path| seen.insert(*path)).map(String::from).collect();
    let count = paths.len().div_ceil(size);
    if count < 2 {
        return Vec::new();
    }
    let batch = |(index, files): (usize, &[String])| Proposal {
        title: format!("Implement batch {} of {count} of the plan", index + 1),
        body:
            "Make the changes that the plan describes for the files below. Other batches cover the rest, so \
               touch another file only where the checks cannot pass without it."
                .into(),
        files: files.to_vec(),
        ..Proposal::default()
    };
    paths.chunks(paths.len().div_ceil(count)).enumerate().map(batch).collect()
}

/// The tasks that `git ralph import` would find in a document. Each waits for whatever its parents do.
fn imported(document: &str) -> Vec<Proposal> {
    let entries =
        import::read(document, &import::ReadOptions::default()).map(|plan| plan.entries).unwrap_or_default();
    let lineage = |index: usize| std::iter::successors(Some(index), |&index| entries.get(index)?.parent);
    let parents: BTreeSet<_> = entries.iter().filter_map(|entry| entry.parent).collect();
    let leaves = || entries.iter().enumerate().filter(|(index, _)| !parents.contains(index));
    let proposal = |(index, entry): (usize, &import::PlanEntry)| {
        let needs: BTreeSet<_> =
            lineage(index).filter_map(|index| entries.get(index)).flat_map(|entry| &entry.after).collect();
        let after =
            leaves().map(|(other, _)| other).filter(|&other| lineage(other).any(|at| needs.contains(&at)));
        Proposal {
            key: Some(index.to_string()),
            title: entry.item.title.clone(),
            body: entry.item.body.clone(),
            acceptance: entry.item.acceptance.clone(),
            files: entry.item.files.iter().cloned().collect(),
            labels: entry.item.labels.iter().cloned().collect(),
            tdd: entry.item.tdd.then_some(true),
            after: after.map(|other| other.to_string()).collect(),
            ..Proposal::default()
        }
    };
    leaves().map(proposal).collect()
}

struct Placed {
    index: usize,
    phase: u32,
    needs: Vec<usize>,
}

/// Sort by phase, and within a phase as listed, but put each task after those that it needs.
fn order(proposals: &[Proposal]) -> Result<Vec<Placed>, String> {
    let named = |name: &str| {
        let by_key = proposals.iter().position(|proposal| proposal.key.as_deref() == Some(name));
        by_key.or_else(|| proposals.iter().position(|proposal| proposal.title == name))
    };
    let (mut waiting, mut phase) = (Vec::new(), 1);
    for (index, proposal) in proposals.iter().enumerate() {
        if proposal.title.trim().is_empty() {
            return Err(format!("task {} has no title", index + 1));
        }
        if let Some(key) = proposal.key.as_deref().filter(|key| !key.is_empty() && named(key) != Some(index))
        {
            return Err(format!("two tasks have the key '{key}'"));
        }
        // A task with no phase of its own is in that of the one above it.
        let labelled = |label: &String| {
            label.to_lowercase().strip_prefix("phase")?.trim_start_matches([':', '-', ' ']).parse().ok()
        };
        phase = proposal.labels.iter().find_map(labelled).unwrap_or(phase);
        let need = |name: &String| {
            named(name)
                .ok_or_else(|| format!("'{}' comes after '{name}', which is no task's key", proposal.title))
        };
        waiting.push(Placed {
            index,
            phase,
            needs: proposal.after.iter().map(need).collect::<Result<_, _>>()?,
        });
    }
    waiting.sort_by_key(|placed| placed.phase);

    let (mut ordered, mut placed) = (Vec::new(), BTreeSet::new());
    while let Some(first) = waiting.first() {
        let mut of_phase = waiting.iter().take_while(|next| next.phase == first.phase);
        let Some(next) = of_phase.position(|next| next.needs.iter().all(|need| placed.contains(need))) else {
            let title = &proposals[first.index].title;
            return Err(format!(
                "'{title}' can never start: it waits for a cycle, or for a task of a later phase"
            ));
        };
        placed.insert(waiting[next].index);
        ordered.push(waiting.remove(next));
    }
    Ok(ordered)
}
