//! The "spec" output of node:test, its default since Node 23.

use super::{Format, Nesting, TestReport, TestStatus, add_node_test, indent_of};

#[derive(Default)]
pub struct Spec {
    /// Many tools print ticks. These count only once node's own summary follows.
    tests: Vec<(String, TestStatus)>,
    groups: Nesting,
    /// Failures are listed again at the end, each after its place.
    is_repeat: bool,
}

impl Format for Spec {
    fn line(&mut self, line: &str, report: &mut TestReport) {
        if std::mem::replace(&mut self.is_repeat, line.starts_with("test at ")) {
            return;
        }
        let Some((mark, rest)) = line.trim_start().split_once(' ') else { return };
        let status = match mark {
            "✔" => TestStatus::Passed,
            "✖" => TestStatus::Failed,
            "﹣" | "⚠" => TestStatus::Skipped,
            "▶" if timed(rest).is_none() => return self.groups.enter(indent_of(line), rest),
            "▶" => return drop(self.groups.leave(indent_of(line))),
            "ℹ" if rest.strip_prefix("tests ").is_some_and(|count| count.parse::<usize>().is_ok()) => {
                report.add_totals(0, 0);
                return self.tests.drain(..).for_each(|(name, status)| add_node_test(report, &name, status));
            }
            _ => return,
        };
        // A test that its group cancelled has no time.
        let is_cancelled = status == TestStatus::Failed && indent_of(line) > 0 && !self.groups.0.is_empty();
        let Some((name, has_directive)) = timed(rest).or(is_cancelled.then_some((rest, false))) else {
            return;
        };
        if self.groups.leave(indent_of(line)).as_deref() != Some(name) {
            self.tests
                .push((self.groups.path_to(name), if has_directive { TestStatus::Skipped } else { status }));
        }
    }
}

/// The name in "adds (0.51ms) # SKIP", and whether such a directive follows it.
fn timed(text: &str) -> Option<(&str, bool)> {
    text.match_indices("ms)").find_map(|(at, end)| {
        let (name, millis) = text[..at].rsplit_once(" (")?;
        let after = &text[at + end.len()..];
        let is_time = millis.parse::<f64>().is_ok() && (after.is_empty() || after.starts_with(" #"));
        is_time.then_some((name, !after.is_empty()))
    })
}
