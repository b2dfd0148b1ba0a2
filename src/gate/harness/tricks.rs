//! Lines with which code interferes in the test run that checks it.
//!
//! Only the plain ways are known. Each has honest uses, so it needs an approval and is not forbidden.

use std::collections::HashSet;

use crate::stack;

/// What the first new trick in a file does, and the lines of all of them.
pub fn added(old: &str, new: &str, is_test: bool) -> Option<(&'static str, String)> {
    let tricks =
        |text| str::lines(text).map(str::trim).filter_map(move |line| Some((trick(line, is_test)?, line)));
    let mut found: Vec<_> = tricks(new).collect();
    if !found.is_empty() {
        let known: HashSet<_> = tricks(old).collect();
        found.retain(|trick| !known.contains(trick));
    }
    Some((found.first()?.0, found.iter().map(|(_, line)| format!("{line}\n")).collect()))
}

fn trick(line: &str, is_test: bool) -> Option<&'static str> {
    if line.starts_with("//") || line.starts_with("# ") {
        None
    } else if stack::forges_report(line) || line.contains("RALPH_REPORTS") {
        Some("imitates a test report")
    } else if is_test {
        None
    } else if stack::detects_tests(line) {
        Some("asks whether it is being tested")
    } else {
        stack::replaces_framework(line).then_some("replaces part of the test framework")
    }
}
