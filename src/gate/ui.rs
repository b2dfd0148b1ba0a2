//! Which tasks are about a user interface.

use crate::{graph::Task, words::Words};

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
