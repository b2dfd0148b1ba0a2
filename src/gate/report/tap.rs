//! The Test Anything Protocol, with the subtests of node:test.

use super::{Format, Nesting, TestReport, TestStatus, add_node_test, indent_of};

#[derive(Default)]
pub struct Tap {
    /// Scripts print "ok" for many reasons. It is TAP only with a version line or a plan.
    versions: usize,
    plans: usize,
    planned: usize,
    /// How many test points there were at the top level.
    points: usize,
    bailed_out: bool,
    tests: Vec<(String, TestStatus)>,
    groups: Nesting,
    after_point: bool,
    /// The indentation of the block of diagnostics that is being read.
    in_block: Option<usize>,
}

pub fn read(text: &str, report: &mut TestReport) -> bool {
    let mut tap = Tap::default();
    text.split(['\r', '\n']).for_each(|line| tap.line(line.trim_end(), report));
    let is_tap = tap.is_tap();
    tap.end(report);
    is_tap
}

impl Tap {
    fn is_tap(&self) -> bool {
        self.versions + self.plans > 0
    }

    fn diagnostic(&mut self, text: &str) {
        let status = self.tests.last().map(|(_, status)| *status);
        // A group is no test, unless it has a failure of its own, as from a hook.
        let is_mere_group = text == "type: 'suite'" && status != Some(TestStatus::Failed)
            || text == "failureType: 'subtestsFailed'";
        if text == "..." {
            self.in_block = None;
        } else if is_mere_group && std::mem::take(&mut self.after_point) {
            self.tests.pop();
        }
    }
}

impl Format for Tap {
    fn line(&mut self, line: &str, _: &mut TestReport) {
        let (indent, text) = (indent_of(line), line.trim_start());
        match self.in_block {
            Some(depth) if indent == depth => return self.diagnostic(text),
            Some(depth) if indent > depth || text.is_empty() => return,
            _ => self.in_block = None,
        }
        if text == "---" && self.after_point && indent > 0 {
            self.in_block = Some(indent);
            return;
        }
        // Comments and blank lines may stand between a point and its diagnostics.
        self.after_point &= text.is_empty() || text.starts_with('#') && !text.starts_with("# Subtest");
        if let Some((description, status)) = point(text) {
            self.groups.leave(indent);
            self.tests.push((self.groups.path_to(description), status));
            self.points += usize::from(indent == 0);
            self.after_point = true;
        } else if let Some(name) = text.strip_prefix("# Subtest: ") {
            self.groups.enter(indent, name);
        } else if let Some(count) = plan(line) {
            self.plans += 1;
            self.planned = self.planned.saturating_add(count);
        } else {
            self.versions += usize::from(line.starts_with("TAP version "));
            self.bailed_out |= starts_like(text, "Bail out!");
        }
    }

    fn end(&mut self, report: &mut TestReport) {
        if !self.is_tap() {
            return;
        }
        report.add_totals(0, 0);
        if self.bailed_out || self.plans < self.versions || self.points < self.planned {
            report.cut_short();
        }
        for (name, status) in self.tests.drain(..) {
            add_node_test(report, &name.replace("\\#", "#"), status);
        }
    }
}

fn starts_like(text: &str, word: &str) -> bool {
    text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
}

fn plan(line: &str) -> Option<usize> {
    let count = line.strip_prefix("1..")?;
    count.split_once('#').map_or(count, |(count, _)| count).trim().parse().ok()
}

/// "not ok 3 - adds # TODO later". The number is no part of the name: it shifts when tests are added.
fn point(text: &str) -> Option<(&str, TestStatus)> {
    let (rest, status) = match text.strip_prefix("not ") {
        Some(rest) => (rest, TestStatus::Failed),
        None => (text, TestStatus::Passed),
    };
    let rest = rest.strip_prefix("ok").filter(|rest| rest.is_empty() || rest.starts_with(' '))?;
    if rest.starts_with("  \t") {
        return None; // A package's line from `go test`.
    }
    // The space after the `#` may be missing, and "issue #5" has no directive.
    let directive = rest.match_indices(" #").map(|(at, _)| at).find(|at| {
        let after = rest[at + 2..].trim_start();
        starts_like(after, "skip") || starts_like(after, "todo")
    });
    let status = if directive.is_some() { TestStatus::Skipped } else { status };
    let description = directive.map_or(rest, |at| &rest[..at]);
    let description = description.split(" # ").next().unwrap_or(description);
    let name = description.trim_start().trim_start_matches(|c: char| c.is_ascii_digit()).trim();
    let name = name.strip_prefix("- ").unwrap_or(name);
    Some((if name.is_empty() { "unnamed test" } else { name }, status))
}
