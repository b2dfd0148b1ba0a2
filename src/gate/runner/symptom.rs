//! How a gate or a hook failed, where it names no test, in a form that two runs can be compared by.

use regex::regex;

use super::run::GateRun;
use crate::{
    config::{Gate, GateKind},
    gate::report::TestStatus,
    hash::Digest,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Symptom {
    /// `None` for the pre-commit hook.
    pub gate: Option<Gate>,
    /// The useful part of what it printed.
    pub output: String,
    digest: Digest,
}

impl Symptom {
    /// A task's own check has none, since it is meant to fail on the base. A file that fails to load is no test.
    pub fn of_gate(run: &GateRun) -> Option<Self> {
        let names_no_test = run.report.count(TestStatus::Failed) == 0 && !run.passed();
        (names_no_test && run.gate.kind != GateKind::Check)
            .then(|| Self::new(Some(run.gate.clone()), &run.ended.to_string(), run.excerpt()))
    }

    pub fn of_hook(output: &str) -> Self {
        Self::new(None, "", output)
    }

    /// What differs between two runs of the same failure is left out, and so is the order of the lines. Other
    /// numbers count, since a smaller one may show that the work is getting somewhere.
    fn new(gate: Option<Gate>, ending: &str, output: &str) -> Self {
        let noise = regex!(
            r"(?xi)
              [0-9]{4}-[0-9]{2}-[0-9]{2}[T0-9_:.Z-]* | [0-9]+(:[0-9]+)+(\.[0-9]+)? | :[0-9]+ | \([0-9]+,\ ?[0-9]+\)
            | (line|pid|port|seed|duration_ms)[\ =:]+[0-9.]+ | ^\s*[0-9]+\s*\|
            | [0-9][0-9.]*\ ?(ns|µs|ms|s|secs?|seconds?|m|min)\b
            | [0-9]+\ (source\ )?(files?|modules?|packages?|passed|passing)\b
            | (agent|gate|spare)-[0-9]+ | \b(0x)?[0-9a-f]{8,}\b | \btmp[._-]?[a-z0-9_]{6,}"
        );
        let without_noise = |line| noise.replace_all(line, "").split_whitespace().collect::<String>();
        let mut lines: Vec<_> =
            output.lines().chain([ending]).map(without_noise).filter(|line| !line.is_empty()).collect();
        lines.sort();
        Self { gate, output: output.into(), digest: Digest::of_all(lines) }
    }

    /// Whether it printed nothing but what a task runner says of any command. Two such failures look alike whatever
    /// their causes.
    pub fn is_silent(&self) -> bool {
        let of_runner = regex!(
            r"^\s*($|[>$] |g?make(\[[0-9]+\])?: \*\*\* .*Error [0-9]|ELIFECYCLE|yarn run|info Visit|error:? (Command failed|Recipe|script))"
        );
        self.output.lines().all(|line| of_runner.is_match(line))
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.gate == other.gate && self.digest == other.digest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_places_and_order_are_no_difference_but_progress_is() {
        for (one, other, is_like) in [
            ("a.py:3:1: F401\nb.py:1:1: E501", "b.py:1:1: E501\na.py:9:1: F401", true),
            ("/s/gate-0/a.ts(3,1): error\nDone in 1.2s", "/s/gate-1/a.ts(14,1): error\nDone in 830ms", true),
            ("Found 2 errors (checked 9 source files)", "Found 2 errors (checked 10 source files)", true),
            ("(node:411) 2031-01-02T10:00:01.5Z refused", "(node:52) 2031-01-02T10:07:41.9Z refused", true),
            ("Found 2 errors", "Found 1 errors", false),
            ("expected 5, got 3", "expected 5, got 4", false),
            ("a.py:3:1: F401", "a.py:3:1: E501", false),
            ("a.py:3:1: F401", "a.py:3:1: F401\na.py:4:1: F401", false),
        ] {
            assert_eq!(Symptom::of_hook(one).is_like(&Symptom::of_hook(other)), is_like, "{other}");
        }
    }
}
