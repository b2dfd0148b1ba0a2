//! A task about a user interface must be seen to work in one.

use crate::{
    gate::{
        findings::{Failure, Findings, Halt, ProofNote},
        inspection::Inspection,
        results::GateResults,
        terms::Goal,
        ui::{is_marked_as_ui, is_ui},
    },
    hash::Digest,
    store::record::{Concern, ConcernKind, Outcome},
};

/// With no UI gate, a task that is marked as UI is a concern. A word such as "button" is only a note.
pub fn check_gate_exists(diff: &Inspection) -> Result<Findings, Halt> {
    let (terms, found) = (diff.terms, Findings::default());
    let lacks_gate =
        matches!(terms.goal, Goal::Green | Goal::GreenAfterRed { .. }) && terms.ui_gate.is_none();
    Ok(match terms.task.as_ref().filter(|_| lacks_gate) {
        Some(task) if is_marked_as_ui(task) => {
            let files = diff.changes.iter().map(|change| change.path.to_string()).collect();
            let reason = "is a UI task that no browser has checked, since `ralph.uiGate` is not set";
            let concern = Concern::new(ConcernKind::Ui, reason, files, [Digest::of("no UI gate")]);
            found.concern(concern, "The project has no UI gate, so a person will look at the result.")
        }
        Some(task) if is_ui(task) => unchecked(),
        _ => found,
    })
}

pub fn check(results: &GateResults) -> Result<Findings, Halt> {
    if results.went_without_browser {
        return Ok(unchecked());
    }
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

fn unchecked() -> Findings {
    let note = "the task speaks of an interface, and no browser has checked it";
    Findings::default().note(ProofNote::Other(note.into()))
}
