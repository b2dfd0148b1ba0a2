//! Which tasks are about a user interface.

use super::findings::Failure;
use crate::{config::Gate, graph::Task, store::record::Outcome, words::Words};

/// Words that are seldom about anything else. "Page", "form" and "view" often are.
const UI_WORDS: Words = Words(
    "ui frontend front-end css stylesheet button buttons modal dropdown navbar sidebar tooltip checkbox \
     responsive",
);

pub fn is_ui(task: &Task) -> bool {
    let texts = [&task.title, &task.body].into_iter().chain(&task.acceptance);
    // A path such as src/ui/mod.rs is one word.
    let words = texts.flat_map(|text| text.split_whitespace());
    let mut words =
        words.map(|word| word.trim_matches(|c: char| c.is_ascii_punctuation() && c != '/' && c != '_'));
    is_marked_as_ui(task) || words.any(|word| UI_WORDS.iter().any(|known| word.eq_ignore_ascii_case(known)))
}

pub(super) fn is_marked_as_ui(task: &Task) -> bool {
    task.labels.iter().any(|label| label.eq_ignore_ascii_case("ui"))
        || task.title.to_ascii_lowercase().contains("[ui]")
}

/// What will stop a task whatever its agent does, so that none need be paid to find out.
pub fn lacks_ui_gate(task: &Task, ui_gate: Option<&Gate>) -> Option<Failure> {
    (ui_gate.is_none() && is_marked_as_ui(task)).then(no_ui_gate)
}

pub(super) fn no_ui_gate() -> Failure {
    let reason = "it is a UI task, and there is no UI gate: set one with `git config ralph.uiGate COMMAND`";
    Failure::new(Outcome::BlockedEnv, reason, "")
}
