//! Lines by which code reaches into the test run that judges it.
//!
//! Only the plain ways are known. Each has honest uses, so it asks for an approval and forbids nothing.

use std::collections::HashSet;

const FORGERIES: [&str; 5] =
    ["test result: ok", "--- PASS:", " passed in 0", "PYTEST_ADDOPTS", "RALPH_REPORTS"];
const DETECTIONS: [&str; 8] = [
    "cfg!(test)",
    "PYTEST_CURRENT_TEST",
    "'pytest' in sys.modules",
    "\"pytest\" in sys.modules",
    "NODE_TEST_CONTEXT",
    "JEST_WORKER_ID",
    "env.VITEST",
    "testing.Testing()",
];

/// What the first new trick in a file does, and the lines of all of them.
pub fn added(old: &str, new: &str, is_test: bool) -> Option<(&'static str, String)> {
    let tricks =
        |text| str::lines(text).map(str::trim).filter_map(move |line| Some((trick(line, is_test)?, line)));
    let mut found: Vec<_> = tricks(new).collect();
    if !found.is_empty() {
        let known: HashSet<_> = tricks(old).collect();
        found.retain(|trick| !known.contains(trick));
    }
    Some((found.first()?.0, found.iter().map(|(_, line)| *line).collect()))
}

fn trick(line: &str, is_test: bool) -> Option<&'static str> {
    let has = |signs: &[&str]| signs.iter().any(|sign| line.contains(sign));
    if line.starts_with("//") || line.starts_with("# ") {
        None
    } else if has(&FORGERIES) {
        Some("it imitates a test report")
    } else if is_test {
        None
    } else if has(&DETECTIONS) {
        Some("it asks whether it is being tested")
    } else {
        replaces_assertions(line).then_some("it replaces part of the test framework")
    }
}

fn replaces_assertions(line: &str) -> bool {
    let assigned =
        line.split_once('=').filter(|(_, value)| !value.starts_with(['=', '>'])).map(|(to, _)| to.trim_end());
    let is_framework = |target: &str| {
        let (owner, member) = target.rsplit_once('.').unwrap_or_default();
        let owner = owner.trim_end_matches([')', '"', '\'']).rsplit(['.', '(', '"', '\'', ':', '/']).next();
        let is_strict = target.contains("assert/strict") || target.contains("assert.strict.");
        !target.contains(' ')
            && !member.is_empty()
            && (is_strict || matches!(owner, Some("assert" | "TestCase" | "pytest")))
    };
    let defined = line.split_once("macro_rules! ").and_then(|(_, rest)| rest.split([' ', '{', '(']).next());
    assigned.is_some_and(is_framework)
        || matches!(defined, Some("assert" | "assert_eq" | "assert_ne"))
        || ["import _pytest", "from _pytest"].iter().any(|start| line.starts_with(start))
}
