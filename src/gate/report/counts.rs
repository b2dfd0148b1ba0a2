//! The closing summaries of pytest, Jest, Vitest and Mocha. They still tell how many tests ran
//! when a wrapper keeps our request for names from reaching the runner.

use super::{Format, TestReport};

pub struct Counts;

impl Format for Counts {
    fn line(&mut self, line: &str, report: &mut TestReport) {
        let text = line.trim_matches([' ', '=']);
        let mut words = text.split_whitespace();
        let (Some(first), Some(second)) = (words.next(), words.next()) else { return };
        let is_count = |word: &str| word.parse::<usize>().is_ok();
        let is_summary = match first {
            "Tests:" => is_count(second) && text.ends_with(" total"),
            "Tests" => is_count(second) && text.ends_with(')'),
            "no" => text.starts_with("no tests ran in "),
            _ if !is_count(first) => false,
            _ if second == "passing" => line.starts_with("  ") && text.ends_with(')'),
            _ if second == "failing" => line.starts_with("  ") && words.next().is_none(),
            _ => is_pytests(second.trim_end_matches(','), text),
        };
        if is_summary {
            report.add_summary(text);
        }
    }
}

fn is_pytests(outcome: &str, text: &str) -> bool {
    let outcomes = ["passed", "failed", "skipped", "deselected", "xfailed", "xpassed", "error", "errors"];
    let seconds = text.rsplit_once(" in ").and_then(|(_, time)| time.split(' ').next()?.strip_suffix('s'));
    outcomes.contains(&outcome) && seconds.is_some_and(|seconds| seconds.parse::<f64>().is_ok())
}
