//! A task about a user interface must be seen to work in one.

use crate::{
    gate::{
        findings::{Failure, Findings, Halt},
        inspection::Inspection,
        results::GateResults,
        terms::Goal,
        ui::{is_marked_as_ui, is_ui, no_ui_gate},
    },
    paths::extension,
    store::record::Outcome,
    words::Words,
};

const WEB_FILES: Words = Words("html css scss less jsx tsx vue svelte astro erb");

pub fn check_gate_exists(diff: &Inspection) -> Result<Findings, Halt> {
    let terms = diff.terms;
    let needs_gate =
        matches!(terms.goal, Goal::Green | Goal::GreenAfterRed { .. }) && terms.ui_gate.is_none();
    // One word is too little to hold up a project that shows no sign of having an interface.
    let touches_web = || diff.changes.iter().any(|change| WEB_FILES.has(extension(&change.path.to_string())));
    match &terms.task {
        Some(task) if needs_gate && is_ui(task) && (is_marked_as_ui(task) || touches_web()) => {
            Err(no_ui_gate().into())
        }
        _ => Ok(Findings::default()),
    }
}

pub fn check(results: &GateResults) -> Result<Findings, Halt> {
    let Some(run) = results.runs.iter().find(|run| results.lacks_browser(run)) else {
        return Ok(Findings::default());
    };
    let reason = format!("the UI gate '{}' gave no evidence that any flow was tried", run.gate.name);
    let detail = format!(
        "It must run Playwright, print a test report, or write its flows to $RALPH_UI_RESULTS.\n\n{}",
        run.output()
    );
    Err(Failure::new(Outcome::BlockedEnv, reason, detail).into())
}
