//! What must hold before an agent is paid to work on a step, and what the runner finds out for it.

use std::path::Path;

use anyhow::Result;

use super::outside::OutsideEvidence;
use crate::{
    gate::{self, GateRunner},
    graph::{Hold, HoldKind, Task},
    hash::Digest,
    store::record::{Finding, some_of},
    workflow::{Facts, Stage, clip, role::PromptInput, step_tasks},
};

/// How many failed flows of one source become findings.
const MOST_FAILURES: usize = 20;

pub fn admit(stage: &Stage, gates: &GateRunner, log_dir: &Path) -> Result<Result<Facts, Hold>> {
    if let Some(hold) = lapsed_approval(stage)? {
        return Ok(Err(hold));
    }
    if stage.role()?.sees(PromptInput::EndToEnd) {
        return end_to_end(stage, gates, log_dir);
    }
    Ok(Ok(Facts::default()))
}

/// A person approved a document's exact text, so the task is held if the branch now has a different one.
fn lapsed_approval(stage: &Stage) -> Result<Option<Hold>> {
    let (Some((workflow, own)), Some(step)) = (stage.catalog.step_of(stage.task)?, &stage.task.step) else {
        return Ok(None);
    };
    let approved_steps = workflow.initial_steps().take_while(|earlier| earlier.name() != own.name());
    for earlier in approved_steps.filter(|earlier| earlier.approval) {
        let Some(rules) = &stage.catalog.role(&earlier.role.value)?.definition.document else { continue };
        let tasks = stage.view.tasks_of(&stage.task.feature)?;
        let author = tasks.iter().find(|task| task.id == step_tasks::task_of(step.run, earlier.name()));
        let Some(author) = author.filter(|author| !author.approved.is_empty() && author.state.has_landed())
        else {
            continue;
        };
        let path = stage.path_of(&rules.file);
        let Some(text) = stage.read(&rules.file)? else {
            let reason =
                format!("the approved '{path}' is gone from {}; restore it", stage.task.feature.branch());
            return Ok(Some(Hold::new(HoldKind::Blocked, reason)));
        };
        let digest = Digest::of(&text);
        // A hook may have formatted the approved text as it was committed.
        let landed = author.state.commit().filter(|commit| stage.repo.has(*commit));
        let landed = landed.map(|commit| stage.repo.read_text(commit, path.as_str())).transpose()?.flatten();
        if landed.as_ref() != Some(&text) && !tasks.iter().any(|task| task.approved.contains(&digest)) {
            let reason = format!(
                "'{path}' has changed since it was approved. It now reads:\n\n{}",
                clip(&text, 64 * 1024)
            );
            return Ok(Some(Hold { digest: Some(digest), ..Hold::new(HoldKind::Approval, reason) }));
        }
    }
    Ok(None)
}

/// Whether the work that was asked for, or a document that this step reads, involves an interface.
fn needs_end_to_end(stage: &Stage) -> Result<bool> {
    let is_tagged = |text: &str| ["[UI]", "[E2E]"].iter().any(|tag| text.to_uppercase().contains(tag));
    for file in stage.catalog.step_of(stage.task)?.iter().flat_map(|(_, step)| &step.reads) {
        if stage.read(file)?.is_some_and(|text| is_tagged(&text)) {
            return Ok(true);
        }
    }
    let tasks = stage.view.work_of(&stage.task.feature)?;
    let is_marked =
        |task: &Task| task.labels.contains("ui") || is_tagged(&task.title) || is_tagged(&task.body);
    // A word such as "button" is too little to hold up a project that has no end-to-end tests.
    Ok(tasks.iter().any(|task| is_marked(task) || stage.settings.ui_gate.is_some() && gate::is_ui(task)))
}

/// Results from outside stand in for a UI gate that is missing or cannot run. They never outweigh one that can.
fn end_to_end(stage: &Stage, gates: &GateRunner, log_dir: &Path) -> Result<Result<Facts, Hold>> {
    let missing = |lack: String| {
        let hand_in = format!("git ralph results {} FILE --commit {}", stage.task.feature, stage.tip.short());
        let reason = format!("{lack}\nTo hand in a report that was made elsewhere: `{hand_in}`");
        Ok(Err(Hold::new(HoldKind::BlockedEnv, reason)))
    };
    let outside = OutsideEvidence::current(stage, stage.view)?;
    // The gate may not cover the flows that failed, so only new results can show that they were fixed.
    let unsettled = OutsideEvidence::not_run_again(stage, outside.as_ref())?;
    if !unsettled.is_empty() {
        return missing(format!(
            "these flows failed outside on earlier code, and have not run on this: {}. If they no longer exist, \
             add `--replace` below.",
            some_of(&unsettled, 5)
        ));
    }
    let own =
        if needs_end_to_end(stage)? { run_ui_gate(stage, gates, log_dir)? } else { Ok(Facts::default()) };
    let Some(outside) = outside else { return own.map_or_else(missing, |facts| Ok(Ok(facts))) };
    let lack = own.as_ref().err().filter(|_| stage.settings.ui_gate.is_some());
    let lack = if lack.is_some() { " The UI gate gave no evidence here." } else { "" };
    let mut facts = own.unwrap_or_default();
    facts.failures.extend(outside.failures().take(MOST_FAILURES));
    let (outside_results, provenance) = (Some(outside.for_prompt()), Some(outside.provenance() + lack));
    Ok(Ok(Facts { outside_results, provenance, ..facts }))
}

/// What the UI gate shows, or why it shows nothing.
fn run_ui_gate(stage: &Stage, gates: &GateRunner, log_dir: &Path) -> Result<Result<Facts, String>> {
    let missing = |reason: String| Ok(Err(reason));
    let Some(gate) = &stage.settings.ui_gate else {
        return missing("the feature needs end-to-end evidence, and nothing is set to give it: `git config ralph.uiGate CMD`".into());
    };
    let runs = gates.survey(stage.tip, std::slice::from_ref(gate), log_dir)?;
    let Some(run) = runs.first() else { return missing(format!("'{}' did not run", gate.name)) };
    let failing = run.failing();
    if run.lacks_evidence() || !run.passed() && failing.is_empty() {
        // Holds and findings are synced, so neither may quote the gate.
        let log = run.log.as_ref().map(|log| format!("; its output is in '{}'", log.display()));
        return missing(format!("'{}' gave no end-to-end evidence{}", gate.name, log.unwrap_or_default()));
    }
    let failure = |flow: &String| Finding {
        detail: format!("Run `{}` to see how it fails.", gate.command),
        ..Finding::blocking(format!("The end-to-end flow '{flow}' fails"))
    };
    let flows = [("Passed", run.passing()), ("Failed", failing.clone())]
        .map(|(what, flows)| format!("{what}: {}\n", some_of(&flows, 200)));
    let evidence = format!("{}\n$ {}\n{}", flows.concat(), gate.command, run.excerpt());
    Ok(Ok(Facts {
        end_to_end: Some(evidence),
        failures: failing.iter().take(MOST_FAILURES).map(failure).collect(),
        ..Facts::default()
    }))
}
