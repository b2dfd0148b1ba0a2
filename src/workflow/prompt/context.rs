//! The values that a template can use. Their names are a public interface, listed in `docs/prompts.md`.

use anyhow::Result;
use serde::Serialize;

use super::{
    Briefing,
    history::TaskHistory,
    material::{Material, Named},
};
use crate::{
    gate::Access,
    graph::{State, Status, Task, TaskId},
    store::{
        Note, NoteKind,
        record::{Attempt, Outcome, Verdict},
    },
    workflow::{
        Catalog, Facts, Role, Stage, budget, clip, document, memory, role::DocumentRules, step_tasks,
    },
};

const KIB: usize = 1024;
/// The most dependencies, siblings or notes that a prompt lists.
const MAX_LISTED: usize = 40;

#[derive(Serialize)]
pub struct Context<'a> {
    role: RoleContext<'a>,
    task: TaskContext<'a>,
    parents: Vec<String>,
    siblings: Vec<String>,
    dependencies: Vec<Dependency>,
    missing: Vec<Missing>,
    notes: Vec<Note>,
    previous: Option<Previous<'a>>,
    history: TaskHistory,
    change: Option<ChangeContext<'a>>,
    gates: Vec<GateContext<'a>>,
    failing: &'a [String],
    time_limit: String,
    attempts_left: u32,
    spawns: Option<Spawns>,

    /// Recent commit subjects, as examples of the repository's style.
    subjects: Vec<String>,
    rules: &'a str,
    memory: String,
    memory_target: usize,
    standards: Vec<Named>,
    checklists: Vec<Named>,
    #[serde(flatten)]
    material: Material<'a>,

    criterion: Option<&'a str>,
    red: bool,
    lens: Option<&'a str>,
    has_shell: bool,
}

#[derive(Serialize)]
struct RoleContext<'a> {
    name: &'a str,
    read_only: bool,
    shell: bool,
    wants_report: bool,
    paths: &'a [String],
    verdicts: &'a [Verdict],
    document: Option<&'a DocumentRules>,
}

#[derive(Serialize)]
struct TaskContext<'a> {
    id: TaskId,
    feature: &'a str,
    title: &'a str,
    body: &'a str,
    acceptance: &'a [String],
    /// Title, body, criteria, files and labels together.
    text: String,
    checks: Vec<&'a str>,
    may_change_tests: bool,
    /// Its body has the questions that `--kind` adds.
    has_questions: bool,
}

#[derive(Serialize)]
struct GateContext<'a> {
    name: String,
    command: &'a str,
    dir: &'a str,
}

#[derive(Serialize)]
struct ChangeContext<'a> {
    concerns: Vec<&'a str>,
    flags: &'a [String],
    /// In Markdown.
    earlier_findings: String,
}

#[derive(Serialize)]
struct Spawns {
    limit: usize,
}

#[derive(Serialize)]
struct Dependency {
    id: TaskId,
    title: String,
    summary: Option<String>,
}

/// A task that the plan lists before this one, and whose work is not there.
#[derive(Serialize)]
struct Missing {
    id: TaskId,
    title: String,
    why: String,
}

#[derive(Serialize)]
struct Previous<'a> {
    failed: bool,
    /// It passed the gates, and came back only for a concern that it did not flag.
    unflagged: bool,
    /// It passed the gates, and came back for what the critic found.
    criticised: bool,
    /// It landed, and a person sent it back.
    rejected: bool,
    kept: bool,
    summary: Option<String>,
    /// The document that the attempt wrote, which did not land.
    draft: Option<String>,
    feedback: Option<&'a String>,
}

impl<'a> Context<'a> {
    pub fn gather(role: &'a Role, briefing: &Briefing<'a>) -> Result<Self> {
        let stage @ Stage { view, catalog, task, .. } = briefing.stage;
        let step = catalog.step_of(task)?.map(|(_, step)| step);
        let material = Material::gather(role, step, briefing)?;
        let parents = parents(&stage)?;
        let text = document::task_text(task);

        let standards = standards(catalog, parents.iter().chain([&text]), &material);
        let checklist = |name: &String| {
            let file = catalog.library.get(&format!("checklists/{name}.md"))?;
            Some(Named { name: name.clone(), text: file.text.trim().into() })
        };
        let gate = |gate: &'a crate::config::Gate| GateContext {
            name: if gate.name == gate.command { gate.kind.to_string() } else { gate.name.clone() },
            command: &gate.command,
            dir: &gate.dir,
        };
        Ok(Self {
            standards,
            checklists: role.definition.checklists.iter().filter_map(checklist).collect(),
            subjects: stage.repo.recent_subjects(briefing.base, 6)?.iter().map(|it| clip(it, 120)).collect(),
            rules: catalog.library.get("rules.md").map_or("", |file| file.text.trim()),
            memory: memory::for_prompt(view, role, task)?,
            memory_target: memory::TARGET_BYTES,
            role: RoleContext {
                name: role.name.as_str(),
                read_only: role.writes_nothing(),
                shell: role.only_looks(),
                wants_report: role.wants_report,
                paths: if let Access::Paths(paths) = &role.access { paths } else { &[] },
                verdicts: &role.definition.verdicts,
                document: role.definition.document.as_ref(),
            },
            task: TaskContext {
                id: task.id,
                feature: task.feature.as_str(),
                title: &task.title,
                body: &task.body,
                acceptance: &task.acceptance,
                text,
                checks: task.checks.iter().map(|check| check.command.as_str()).collect(),
                may_change_tests: task.may_change_tests,
                has_questions: (catalog.library.folder("kinds", "md"))
                    .any(|(_, bank)| task.body.contains(bank.text.trim())),
            },
            parents,
            siblings: siblings(&stage)?,
            dependencies: dependencies(&stage, briefing.facts)?,
            missing: missing(&stage)?,
            notes: notes(&stage)?,
            previous: previous(role, briefing)?,
            history: TaskHistory::gather(role, briefing)?,
            change: briefing.change.map(|change| ChangeContext {
                concerns: change.concerns.iter().map(|concern| concern.reason.as_str()).collect(),
                flags: change.flags,
                earlier_findings: document::findings(change.earlier),
            }),
            gates: briefing.gates.iter().map(gate).collect(),
            failing: &briefing.facts.failing,
            time_limit: humantime::format_duration(stage.settings.timeout).to_string(),
            attempts_left: stage.settings.max_attempts.saturating_sub(task.failures).max(1),
            spawns: step.and_then(|step| step.tasks.as_ref()).map(|spawn| Spawns { limit: spawn.limit }),
            material,
            criterion: briefing.criterion,
            red: briefing.red.is_some(),
            lens: briefing.lens,
            has_shell: briefing.has_shell,
        })
    }
}

/// The standards that apply to any path that the task, its parents or its documents name, or that its
/// diff changes.
fn standards<'a>(
    catalog: &Catalog,
    texts: impl Iterator<Item = &'a String> + Clone,
    material: &'a Material,
) -> Vec<Named> {
    let texts = texts.chain(material.documents.iter().map(|document| &document.text));
    let paths = || {
        texts
            .clone()
            .flat_map(|text| document::path_like(text))
            .chain(material.changed.iter().map(String::as_str))
    };
    let standards = catalog.standards.iter().filter(|standard| standard.applies_to(paths()));
    standards.map(|standard| Named { name: standard.name.clone(), text: standard.text.clone() }).collect()
}

/// The text of the task's ancestors, outermost first.
fn parents(stage: &Stage) -> Result<Vec<String>> {
    let mut parents: Vec<_> =
        stage.view.ancestors(stage.task)?.iter().rev().map(document::task_text).collect();
    budget::share(&mut parents, 64 * KIB);
    Ok(parents)
}

/// The task's siblings. They are listed only in a workflow, since an imported parent can have thousands
/// of subtasks.
fn siblings(stage: &Stage) -> Result<Vec<String>> {
    let Some(parent) = stage.task.parent.filter(|_| stage.task.step.is_some()) else {
        return Ok(Vec::new());
    };
    let mut siblings = stage.view.children(parent)?;
    siblings.retain(|task| task.id != stage.task.id && task.status() != Status::Dropped);
    let line = |task: &Task| {
        let files: String = task.files.iter().take(20).map(|file| format!(" `{file}`")).collect();
        format!("{} ({}){files}", task.title, task.status())
    };
    Ok(siblings.iter().take(MAX_LISTED).map(line).collect())
}

fn summary_of(stage: &Stage, attempt: &Attempt) -> Option<String> {
    let said = attempt.task_summary().map(Into::into).or_else(|| stage.view.store().last_output(attempt));
    said.map(|said| clip(&said, 2 * KIB))
}

fn dependencies(stage: &Stage, facts: &Facts) -> Result<Vec<Dependency>> {
    let unlanded = |id| facts.began_on.as_ref().filter(|(task, _)| *task == id).map(|(_, summary)| summary);
    let dependency = |&id: &TaskId| {
        let attempts = stage.view.attempts(id)?;
        let landed = attempts.into_iter().rfind(|attempt| attempt.outcome == Outcome::Proven);
        let summary = match unlanded(id) {
            Some(said) => said.as_deref().map(|said| clip(said, 2 * KIB)),
            None => landed.and_then(|landed| summary_of(stage, &landed)),
        };
        anyhow::Ok(Dependency { id, title: stage.view.task(id)?.title, summary })
    };
    let mut built_on = Vec::new();
    for &id in &stage.task.depends_on {
        if built_on.len() < MAX_LISTED
            && (stage.task.needs(id) || unlanded(id).is_some() || stage.view.task(id)?.state.has_landed())
        {
            built_on.push(dependency(&id)?);
        }
    }
    Ok(built_on)
}

/// The nearest of the tasks that the run has passed over on its way to this one.
fn missing(stage: &Stage) -> Result<Vec<Missing>> {
    let passed_over = stage.view.graph_around(stage.task)?.passed_over(stage.task.id);
    let describe = |&id: &TaskId| {
        let task = stage.view.task(id)?;
        let why = match &task.state {
            State::Held { hold } => format!("it waits for a person: {}", clip(&hold.reason, KIB / 2)),
            State::Dropped { .. } => "it was dropped".into(),
            _ => "it waits for another task".into(),
        };
        Ok(Missing { id, title: task.title, why })
    };
    passed_over[passed_over.len().saturating_sub(MAX_LISTED)..].iter().map(describe).collect()
}

/// The task's own notes, and whatever a person has settled at any step of its workflow.
fn notes(stage: &Stage) -> Result<Vec<Note>> {
    let Stage { view, catalog, task, .. } = *stage;
    let mut notes = view.notes(task.id)?;
    if let Some(((workflow, _), step)) = catalog.step_of(task)?.zip(task.step.as_ref()) {
        for id in workflow
            .initial_steps()
            .map(|other| step_tasks::task_of(step.run, other.name()))
            .filter(|id| *id != task.id)
        {
            notes.extend(view.notes(id)?.into_iter().filter(|note| note.kind != NoteKind::Note));
        }
        notes.sort_by_key(|note| note.time);
    }
    notes.drain(..notes.len().saturating_sub(MAX_LISTED));
    budget::share(notes.iter_mut().map(|note| &mut note.text), 64 * KIB);
    Ok(notes)
}

fn previous<'a>(role: &Role, briefing: &Briefing<'a>) -> Result<Option<Previous<'a>>> {
    let (stage, repo) = (briefing.stage, briefing.stage.repo);
    let unlanded = briefing
        .previous
        .filter(|attempt| !matches!(attempt.outcome, Outcome::Proven | Outcome::Red | Outcome::Forced));
    let Some(attempt) = unlanded else { return Ok(None) };
    let snapshot = attempt.snapshot.filter(|snapshot| repo.has(*snapshot));
    let mut draft = None;
    if let Some((rules, snapshot)) = role.definition.document.as_ref().zip(snapshot) {
        let path = stage.path_of(&rules.file);
        let landed = stage.read(&rules.file)?;
        draft = repo.read_text(snapshot, path.as_str())?.filter(|draft| Some(draft) != landed.as_ref());
    }
    let feedback = attempt.feedback.as_ref().or(attempt.reason.as_ref());
    Ok(Some(Previous {
        failed: attempt.outcome.is_failure() || attempt.outcome == Outcome::Conflict,
        unflagged: attempt.outcome == Outcome::Unflagged,
        criticised: attempt.outcome == Outcome::Criticised,
        rejected: attempt.was_rejected,
        kept: match snapshot {
            Some(snapshot) => {
                repo.has(attempt.start) && repo.tree_of(snapshot)? != repo.tree_of(attempt.start)?
            }
            None => false,
        },
        summary: summary_of(&stage, attempt),
        draft,
        feedback,
    }))
}
