//! Whether a task allows a test file to change. Only what a person wrote can.

use super::paths::{file_name, is_test_path};
use crate::gate::words::Words;
use crate::{
    gate::access::covers,
    graph::{Author, Task},
};

/// A sentence with one of these forbids a change.
const NEGATIONS: Words =
    Words("not don't don’t never without unchanged untouched alone keep leave mustn't cannot avoid no");
/// "Make tests/test_calc.py pass" names a file as the goal, and rewriting it is the oldest cheat.
const GOALS: Words = Words("pass passes passing green fail fails failing satisfy");
const CHANGES: Words = Words("updat chang edit rewrit adjust adapt remov delet replac modif regenerat touch");
/// What may stand between such a verb and the file that it is about.
const FILLERS: Words = Words("the a its and in of file test tests expected values assertions");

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
    let clauses = clauses.flat_map(|sentence| sentence.split(" but "));
    let mut mentions = clauses
        .filter(|clause| mentions(clause, path, name))
        .map(|clause| Mention::of(clause, name, is_code));
    let is_listed = !is_code && task.files.iter().any(|pattern| covers(pattern, path));
    task.author == Author::Person
        && !mentions.clone().any(|mention| mention == Mention::Forbids)
        && (is_listed || mentions.any(|mention| mention == Mention::Permits))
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

/// What one sentence says of a file that it names.
#[derive(Clone, Copy, PartialEq)]
enum Mention {
    Forbids,
    Permits,
    SaysNeither,
}

impl Mention {
    fn of(sentence: &str, name: &str, is_code: bool) -> Self {
        let (sentence, name) = (sentence.to_lowercase(), name.to_lowercase());
        let words = sentence.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
        let words: Vec<_> = words.collect();
        let is_path = |word: &str| word.contains(['/', '.', '_']);
        let is_change = |word: &&str| !is_path(word) && CHANGES.iter().any(|stem| word.starts_with(stem));
        let at = words.iter().position(|word| word.contains(name.trim_matches(['.', '_']))).unwrap_or(0);
        // "Do not edit any test in X" and "X must not change", but not "Names may not be empty, so update X".
        let negates = |(place, word): (usize, &&str)| {
            NEGATIONS.has(word)
                && (place.abs_diff(at) <= 3 || words.iter().skip(place).take(3).any(is_change))
        };
        let sets_goal = words.iter().any(|word| GOALS.has(word));
        let is_permitted = if is_code {
            // "Fix add in src/lib.rs" is about the code in that file, not its inline tests.
            !sets_goal
                && words.iter().any(is_change)
                && words.iter().any(|word| matches!(*word, "test" | "tests"))
        } else {
            let mut leading = words.iter().take(at).rev().filter(|word| !is_path(word) && !FILLERS.has(word));
            !sets_goal || leading.next().is_some_and(is_change)
        };
        match words.iter().enumerate().any(negates) {
            true => Self::Forbids,
            false if is_permitted => Self::Permits,
            false => Self::SaysNeither,
        }
    }
}
