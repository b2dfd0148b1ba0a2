//! Checking that a result has what its role requires, and working out the files to write from it.

use anyhow::Result;

use super::spawn;
use crate::{
    agent::AgentResult,
    gate::Failure,
    hash::Digest,
    store::{
        record::{Outcome, Verdict},
        redact,
    },
    workflow::{Role, Stage, clip, document, file_name::FileName, memory},
};

const MAX_DOCUMENT_BYTES: usize = 200 * 1024;

#[derive(Debug, Default)]
pub struct Reviewed {
    /// Paths and texts, to be written over the agent's work in this order.
    pub documents: Vec<(String, String)>,
    /// What a person must have approved before the work lands.
    pub approval: Option<Digest>,
}

pub fn review(stage: &Stage, report: &AgentResult) -> Result<Result<Reviewed, Failure>> {
    let role = stage.role()?;
    if let Some(failure) = stopped(role, report) {
        return Ok(Err(failure));
    }
    let step = stage.catalog.step_of(stage.task)?.map(|(_, step)| step);
    let text = report.document.as_deref().unwrap_or_default().trim();
    let mut faults = Vec::new();
    if role.judges() && report.verdict.is_none() {
        let verdicts: Vec<_> = role.definition.verdicts.iter().map(Verdict::to_string).collect();
        faults.push(format!("it needs a verdict, one of {}", verdicts.join(", ")));
    }
    if role.definition.rewrites_memory {
        faults.extend(memory::fault_of(&report.learnings));
    }
    let mut spawned = spawn::tasks(stage, report)?.unwrap_or_else(|fault| {
        faults.push(fault);
        Vec::new()
    });
    // The workflow adds the reviews between phases, so they are not part of this result.
    let phase_review =
        step.and_then(|step| step.tasks.as_ref()?.after_each_phase.as_ref()).map(|name| &name.value);
    spawned.retain(|task| task.step.as_ref().map(|step| &step.name) != phase_review);
    match &role.definition.document {
        _ if text.len() > MAX_DOCUMENT_BYTES => {
            faults.push(format!("the document is over {} KiB", MAX_DOCUMENT_BYTES / 1024))
        }
        Some(rules) if text.is_empty() && !rules.optional && !role.judges() => {
            faults.push("it has no document".into())
        }
        Some(rules) => faults.extend(document::faults(stage, rules, text, &spawned)?),
        None => {}
    }
    if !faults.is_empty() {
        return Ok(Err(refusal(stage, role, &faults, text)));
    }

    let mut reviewed = Reviewed::default();
    // What the work will be judged against is not for its author to edit, even through a task that it adds.
    let origin = stage.task.spawned.map(|spawned| stage.view.task(spawned.root)).transpose()?;
    if (step.is_some() || origin.is_some_and(|origin| origin.step.is_some())) && !role.writes_nothing() {
        reviewed
            .documents
            .extend(stage.documents()?.into_iter().map(|document| (document.path, document.text)));
    }
    let mut write = |file: &FileName, text: String| {
        let path = stage.path_of(file);
        reviewed.documents.retain(|(other, _)| *other != path);
        reviewed.documents.push((path, text));
    };
    if let Some((file, text)) = amendment(stage, role)? {
        write(file, tidy(&text));
    }
    if let Some(log) = step.and_then(|step| step.log.as_ref()) {
        write(log, document::entry(&stage.read(log)?.unwrap_or_default(), role, stage.task, report));
    }
    if let Some(rules) = &role.definition.document {
        let listed = if report.tasks.is_empty() { &[] } else { &spawned[..] };
        let page = tidy(&document::page(role, stage.task, report, listed));
        let approval = step.is_some_and(|step| step.approval).then(|| Digest::of(&page));
        write(&rules.file, page);
        reviewed.approval = approval;
    }
    Ok(Ok(reviewed))
}

/// An answer may change a requirement, and later judges go by the document. Its own author rewrites it instead.
fn amendment<'a>(stage: &Stage<'a>, role: &Role) -> Result<Option<(&'a FileName, String)>> {
    let file = stage.catalog.step_of(stage.task)?.and_then(|(workflow, _)| workflow.amends.as_ref());
    let Some(file) = file.filter(|file| role.document() != Some(file.to_string())) else { return Ok(None) };
    let notes = stage.view.notes(stage.task.id)?;
    Ok(stage.read(file)?.and_then(|text| document::amended(&text, &notes)).map(|text| (file, text)))
}

/// The text as it will be committed. Hooks commonly refuse trailing blanks and carriage returns.
fn tidy(text: &str) -> String {
    redact(text).lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

/// The failure if the agent says that it did not do the job. A judge that returns `fail` has done its
/// job.
fn stopped(role: &Role, report: &AgentResult) -> Option<Failure> {
    let (outcome, said) = match report.verdict? {
        Verdict::Blocked => (Outcome::Blocked, "is blocked"),
        Verdict::BlockedEnv => (Outcome::BlockedEnv, "lacks something on this machine"),
        Verdict::Fail if !role.judges() => (Outcome::AgentFailed, "gave up"),
        _ => return None,
    };
    let why = report.summary.as_ref().or(report.findings.first().map(|finding| &finding.title));
    let why =
        why.map_or("it gave no reason".into(), |why| why.split_whitespace().collect::<Vec<_>>().join(" "));
    let reason = format!("{} {said}: {}", role.name, &why[..why.floor_char_boundary(1000)]);
    let feedback = clip(&format!("{reason}\n{}", document::findings(&report.findings)), 8 * 1024);
    Some(Failure { outcome, reason, feedback, ..Failure::new(outcome, "", "") })
}

fn refusal(stage: &Stage, role: &Role, faults: &[String], text: &str) -> Failure {
    let is_last_try = role.definition.retries.is_some_and(|retries| stage.task.failures >= retries);
    let mut feedback = clip(&format!("The result was refused:\n- {}", faults.join("\n- ")), 8 * 1024);
    if !text.is_empty() {
        feedback += &format!(
            "\n\nReturn the whole result again, corrected. Its document was:\n\n{}",
            clip(text, 32 * 1024)
        );
    }
    let outcome = if is_last_try { Outcome::Blocked } else { Outcome::AgentFailed };
    Failure {
        reason: format!(
            "the result of {} was refused: {}",
            role.name,
            faults.first().map_or("", String::as_str)
        ),
        feedback,
        ..Failure::new(outcome, "", "")
    }
}
