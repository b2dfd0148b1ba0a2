//! Whether a task allows a test file to change. Only what a person wrote can.

use super::paths::{file_name, is_test_path};
use crate::gate::words::Words;
use crate::{
    gate::access::covers,
    graph::{Author, Task},
};

/// A sentence with one of these forbids a change.
const NEGATIONS: Words =
    Words("not don't don’t never without unchanged untouched alone keep leave mustn't no");
/// "Make tests/test_calc.py pass" names a file as the goal, and rewriting it is the oldest cheat.
const GOALS: Words = Words("pass passes passing green fail fails failing satisfy");
const CHANGES: Words = Words("updat chang edit rewrit adjust adapt remov delet replac modif regenerat");

pub fn allows(task: &Task, path: &str) -> bool {
    task.may_change_tests || names(task, path)
}

/// Whether the task names the file as one to change.
pub fn names(task: &Task, path: &str) -> bool {
    // A snapshot goes with the test file that it is named after.
    let name = file_name(path).strip_suffix(".snap").unwrap_or(file_name(path));
    let is_code = !is_test_path(path);
    let texts = [&task.title, &task.body].into_iter().chain(&task.acceptance);
    let clauses = texts.flat_map(|text| text.split(['\n', ';']).flat_map(|line| line.split(". ")));
    let mut mentions =
        clauses.filter(|clause| mentions(clause, path, name)).map(|clause| Mention::of(clause, name));
    let is_listed = !is_code && task.files.iter().any(|pattern| covers(pattern, path));
    task.author == Author::Person
        && !mentions.clone().any(|mention| mention.forbids)
        && (is_listed || mentions.any(|mention| mention.permits(is_code)))
}

fn mentions(clause: &str, path: &str, name: &str) -> bool {
    let words = clause.split(|c: char| c.is_whitespace() || "`'\"()[]<>,:*=".contains(c));
    let mut words = words.map(|word| word.trim_end_matches(['.', '!', '?']).trim_start_matches("./"));
    let is_tail =
        |word: &str| path.strip_suffix(word).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
    // A name with no dot or slash in it could be any word.
    words.any(|word| {
        word.contains(['.', '/']) && (is_tail(word) || path.ends_with(".snap") && file_name(word) == name)
    })
}

#[derive(Clone, Copy)]
struct Mention {
    forbids: bool,
    sets_goal: bool,
    asks_change: bool,
    speaks_of_tests: bool,
}

impl Mention {
    fn of(clause: &str, name: &str) -> Self {
        let clause = clause.to_lowercase();
        let words = clause.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
        let words: Vec<_> = words.collect();
        let at = words.iter().position(|word| word.contains(&name.to_lowercase())).unwrap_or(0);
        // "Do not edit X" and "X must not change", but not "Names may not be empty, so update X".
        let near = words.iter().take(at + 4).skip(at.saturating_sub(3));
        let plain = || words.iter().filter(|word| !word.contains(['/', '.', '_']));
        Self {
            forbids: near.into_iter().any(|word| NEGATIONS.has(word)),
            sets_goal: plain().any(|word| GOALS.has(word)),
            asks_change: plain().any(|word| CHANGES.iter().any(|stem| word.starts_with(stem))),
            speaks_of_tests: plain().any(|word| matches!(*word, "test" | "tests")),
        }
    }

    /// "Fix add in src/lib.rs" is about the code in that file, not its inline tests.
    fn permits(self, is_code: bool) -> bool {
        if is_code { self.asks_change && self.speaks_of_tests } else { self.asks_change || !self.sets_goal }
    }
}
