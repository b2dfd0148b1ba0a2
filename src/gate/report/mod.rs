//! Which tests ran and how each ended, read from whatever a gate prints or writes.
//!
//! Nobody says which runner a gate uses, so every reader sees all the output, and each keeps
//! silent unless it recognises its own format.

mod bun;
mod counts;
mod files;
mod go;
mod json;
mod junit;
mod rust;
mod spec;
mod tap;
mod unittest;

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
};

pub(super) use files::Collector;
use serde::{Deserialize, Serialize};

use crate::stack::{is_named_as_test, is_script};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "(String, String)", into = "(String, String)")]
pub struct TestId {
    /// Its file, binary or package; empty if the runner does not say.
    pub suite: String,
    pub name: String,
}

impl TestId {
    /// What a person would call it. A file that failed to load has only its path.
    pub fn label(&self) -> &str {
        if self.name.is_empty() { &self.suite } else { &self.name }
    }

    /// The name as the source has it: without enclosing groups, parameters or subtests.
    pub fn stem(&self) -> &str {
        let name = match self.name.rsplit_once(" #") {
            Some((name, copy)) if copy.parse::<usize>().is_ok() => name,
            _ => &self.name,
        };
        let name = name.rsplit(" > ").next().unwrap_or(name);
        match name.split_once(['[', '/']) {
            Some((function, _)) if !function.is_empty() && !function.contains(' ') => function,
            _ => name,
        }
        .rsplit("::")
        .next()
        .unwrap_or(name)
    }
}

impl From<(String, String)> for TestId {
    fn from((suite, name): (String, String)) -> Self {
        Self { suite, name }
    }
}

impl From<TestId> for (String, String) {
    fn from(id: TestId) -> Self {
        (id.suite, id.name)
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let between = if self.suite.is_empty() || self.name.is_empty() { "" } else { "::" };
        write!(f, "{}{between}{}", self.suite, self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestStatus {
    Passed,
    Failed,
    Skipped,
    /// Not a test but a whole file or package, which failed to load.
    Broken,
}

impl TestStatus {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Broken)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TestReport {
    pub tests: BTreeMap<TestId, TestStatus>,
    pub totals: Totals,
    /// How often each repeated name has been seen.
    repeats: HashMap<TestId, usize>,
}

/// What the runners said of the run as a whole. Quiet ones say nothing else.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    /// Some test runner was recognised.
    pub reported: bool,
    /// It began a report that it did not end.
    pub cut_short: bool,
    pub passed: usize,
    pub failed: usize,
}

impl TestReport {
    pub fn count(&self, status: TestStatus) -> usize {
        self.tests.values().filter(|found| **found == status).count()
    }

    pub fn passed(&self) -> usize {
        self.totals.passed.max(self.count(TestStatus::Passed))
    }

    pub fn failing(&self) -> impl Iterator<Item = &TestId> {
        self.tests.iter().filter(|(_, status)| status.is_failure()).map(|(id, _)| id)
    }

    pub fn fails(&self, id: &TestId) -> bool {
        self.tests.get(id).is_some_and(|status| status.is_failure())
    }

    pub fn passes(&self, id: &TestId) -> bool {
        self.tests.get(id) == Some(&TestStatus::Passed)
    }

    pub fn has_failures(&self) -> bool {
        self.totals.failed > 0 || self.failing().next().is_some()
    }

    /// How many tests passed or failed.
    pub fn ran(&self) -> usize {
        self.passed() + self.totals.failed.max(self.count(TestStatus::Failed))
    }

    /// Whether some tests are known only by their number.
    pub fn has_unnamed(&self) -> bool {
        self.totals.passed > self.count(TestStatus::Passed)
    }

    /// Whether the report accounts, by name, for all that the gate tested.
    pub fn names_all(&self) -> bool {
        self.totals.reported && !self.has_unnamed()
    }

    /// Tests that share a name are numbered, so that losing one of them shows.
    fn add(&mut self, suite: &str, name: &str, status: TestStatus) {
        self.totals.reported = true;
        let mut id = TestId { suite: suite.into(), name: name.into() };
        if self.tests.contains_key(&id) {
            let seen = self.repeats.entry(id.clone()).or_insert(1);
            *seen += 1;
            id.name = format!("{name} #{seen}");
        }
        self.tests.insert(id, status);
    }

    fn add_totals(&mut self, passed: usize, failed: usize) {
        self.totals.reported = true;
        // The numbers come from a gate's output, and their sum must not overflow.
        let most = usize::MAX / 4;
        self.totals.passed = self.totals.passed.saturating_add(passed).min(most);
        self.totals.failed = self.totals.failed.saturating_add(failed).min(most);
    }

    /// Take the counts from a summary such as "3 passed, 1 failed".
    fn add_summary(&mut self, summary: &str) {
        let count = |labels: &[&str]| -> usize {
            let words = summary.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
            let pairs = words.clone().zip(words.skip(1)).filter(|(_, label)| labels.contains(label));
            pairs.filter_map(|(number, _)| number.parse().ok()).fold(0, usize::saturating_add)
        };
        self.add_totals(count(&["passed", "passing", "pass"]), count(&["failed", "failing", "fail"]));
    }

    fn cut_short(&mut self) {
        self.totals = Totals { reported: true, cut_short: true, ..self.totals };
    }

    pub(super) fn to_bytes(&self) -> serde_json::Result<Vec<u8>> {
        serde_json::to_vec(&(self.totals, self.tests.iter().collect::<Vec<_>>()))
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> serde_json::Result<Self> {
        let (totals, tests): (Totals, Vec<(TestId, TestStatus)>) = serde_json::from_slice(bytes)?;
        Ok(Self { tests: tests.into_iter().collect(), totals, ..Self::default() })
    }
}

/// One runner's way of printing results.
trait Format {
    fn line(&mut self, line: &str, report: &mut TestReport);

    fn end(&mut self, _report: &mut TestReport) {}
}

/// Builds a report from a gate's output and files.
pub struct Reader {
    /// The worktree's path with a final slash. It differs from slot to slot, and identities must not.
    root: String,
    formats: Vec<Box<dyn Format>>,
    report: TestReport,
}

impl Reader {
    pub fn new(root: &str) -> Self {
        Self { root: format!("{root}/"), formats: Self::formats(), report: TestReport::default() }
    }

    fn formats() -> Vec<Box<dyn Format>> {
        vec![
            Box::new(rust::Libtest::default()),
            Box::new(rust::Nextest::default()),
            Box::new(go::GoTest::default()),
            Box::new(tap::Tap::default()),
            Box::new(spec::Spec::default()),
            Box::new(bun::Bun::default()),
            Box::new(unittest::Unittest::default()),
            Box::new(counts::Counts),
        ]
    }

    pub fn line(&mut self, line: &str) {
        let plain = if line.contains('\x1b') { console::strip_ansi_codes(line) } else { line.into() };
        let relative = plain.contains(&self.root).then(|| plain.replace(&self.root, ""));
        let line = relative.as_deref().unwrap_or(&plain).trim_end();
        for format in &mut self.formats {
            format.line(line, &mut self.report);
        }
    }

    /// Read a results file. Returns whether it is one.
    pub fn file(&mut self, name: &str, bytes: &[u8]) -> bool {
        let text = encoding_rs::UTF_8.decode(bytes).0.replace(&self.root, "");
        match name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase().as_str() {
            "xml" => junit::read(&text, &mut self.report),
            "json" => json::read(&text, &mut self.report),
            _ => tap::read(&console::strip_ansi_codes(&text), &mut self.report),
        }
    }

    pub fn finish(mut self) -> TestReport {
        for format in &mut self.formats {
            format.end(&mut self.report);
        }
        TestReport { repeats: HashMap::new(), ..self.report }
    }
}

/// The groups that enclose a line of indented output.
#[derive(Default)]
struct Nesting(Vec<(usize, String)>);

impl Nesting {
    /// Leave the groups that are indented at least this far, and return the outermost of them.
    fn leave(&mut self, indent: usize) -> Option<String> {
        let kept = self.0.partition_point(|(depth, _)| *depth < indent);
        self.0.drain(kept..).next().map(|(_, name)| name)
    }

    fn enter(&mut self, indent: usize, name: &str) {
        self.leave(indent);
        self.0.push((indent, name.into()));
    }

    fn path_to(&self, name: &str) -> String {
        self.0.iter().map(|(_, group)| group.as_str()).chain([name]).collect::<Vec<_>>().join(" > ")
    }
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// node:test reports a file as if it were a test when it has none to show: it failed to load, or
/// exited before any ran.
fn add_node_test(report: &mut TestReport, name: &str, status: TestStatus) {
    let is_file = !name.contains(' ') && is_script(name);
    match status {
        TestStatus::Failed if is_file => report.add(name, "", TestStatus::Broken),
        _ if is_file && is_named_as_test(name) => report.add(name, "", TestStatus::Skipped),
        _ if is_file => {}
        _ => report.add("", name, status),
    }
}
