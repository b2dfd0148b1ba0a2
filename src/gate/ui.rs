//! Tasks about a user interface, which must be seen to work in one.

use anyhow::Result;

use super::{GateRun, Objection, review::Review};
use crate::{config::Gate, graph::Task, paths::extension, store::record::Outcome, words::Words};

/// Words that are seldom about anything else. "Page", "form" and "view" often are.
const UI_WORDS: Words = Words(
    "ui frontend front-end css stylesheet button buttons modal dropdown navbar sidebar tooltip checkbox \
     responsive",
);
const WEB_FILES: Words = Words("html css scss less jsx tsx vue svelte astro erb");
/// What browser drivers say when there is nothing to drive.
const NO_BROWSER: [&str; 4] = [
    "Executable doesn't exist",
    "executable doesn't exist",
    "Host system is missing dependencies",
    "Could not find Chrome",
];

pub fn is_ui(task: &Task) -> bool {
    let texts = [&task.title, &task.body].into_iter().chain(&task.acceptance);
    // A path such as src/ui/mod.rs is one word.
    let words = texts.flat_map(|text| text.split_whitespace());
    let mut words =
        words.map(|word| word.trim_matches(|c: char| c.is_ascii_punctuation() && c != '/' && c != '_'));
    is_tagged(task) || words.any(|word| UI_WORDS.iter().any(|known| word.eq_ignore_ascii_case(known)))
}

fn is_tagged(task: &Task) -> bool {
    task.labels.iter().any(|label| label.eq_ignore_ascii_case("ui"))
        || task.title.to_ascii_lowercase().contains("[ui]")
}

/// What will stop a task whatever its agent does, so that none need be paid to find out.
pub fn lacks_ui_gate(task: &Task, ui_gate: Option<&Gate>) -> Option<Objection> {
    (ui_gate.is_none() && is_tagged(task)).then(no_gate)
}

fn no_gate() -> Objection {
    let reason = "it is a UI task, and there is no UI gate: set one with `git config ralph.uiGate COMMAND`";
    Objection::new(Outcome::BlockedEnv, reason, "")
}

impl Review<'_> {
    /// The UI gate, if the task must pass it.
    pub(super) fn ui_gate(&self) -> Result<Option<Gate>> {
        let case = self.case;
        let touches_web =
            || self.changes.iter().any(|change| WEB_FILES.has(extension(&change.path.to_string())));
        match case.ui_gate {
            _ if !is_ui(case.task) => Ok(None),
            Some(gate) => Ok(Some(gate.clone())),
            // One word is too little to hold up a project that shows no sign of having an interface.
            None if !is_tagged(case.task) && !touches_web() => Ok(None),
            None => Err(no_gate().into()),
        }
    }
}

impl GateRun {
    /// Whether a UI gate tried nothing in a browser, which is neither a pass nor the work's fault.
    pub fn lacks_evidence(&self) -> bool {
        self.report.ran() == 0 && !self.report.has_failures()
            || !self.passed() && NO_BROWSER.iter().any(|sign| self.excerpt().contains(sign))
    }
}

pub(super) fn blocked(run: &GateRun) -> Objection {
    let reason = format!("the UI gate '{}' gave no evidence that any flow was tried", run.gate.name);
    let detail = format!(
        "It must run Playwright, print a test report, or write its flows to $RALPH_UI_RESULTS.\n\n{}",
        run.output()
    );
    Objection::new(Outcome::BlockedEnv, reason, detail)
}
