//! Which tests ran and how each ended, read from whatever a gate prints or writes.
//!
//! Nobody says which runner a gate uses, so every reader sees all the output, and each keeps
//! silent unless it recognises its own format.

mod bun;
mod counts;
mod ctest;
mod dart;
mod files;
mod go;
mod json;
mod junit;
mod minitest;
mod outside;
mod playwright;
mod rust;
mod spec;
mod swift;
mod tap;
mod tasks;
mod trx;
mod unittest;
mod xml;

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
};

pub(super) use files::Collector;
pub use outside::read_outside;
use serde::{Deserialize, Serialize};

use crate::{
    stack::{fixed_start, is_named_as_test, is_script},
    words::quoted,
};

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

    /// Whether it is the test that has this name in the source, or a case or a subtest of that one.
    pub fn is_called(&self, name: &str) -> bool {
        if let Some(start) = fixed_start(name) {
            return self.name.contains(start);
        }
        self.name.match_indices(name).any(|(at, _)| {
            let (before, after) = (&self.name[..at], &self.name[at + name.len()..]);
            (before.is_empty() || before.ends_with([' ', ':']))
                && (after.is_empty() || [" > ", " #", "::", "/", "["].iter().any(|it| after.starts_with(it)))
        })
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
    /// A task that a task runner did not run, since it had the result in its cache.
    pub replayed: Option<String>,
    /// For failing tests, what to give their runner so that it runs them.
    selectors: BTreeMap<TestId, String>,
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

    /// A failing test as its runner takes it: by an id or, where it has none, by arguments.
    pub fn selector(&self, id: &TestId) -> String {
        self.selectors.get(id).cloned().unwrap_or_else(|| id.to_string())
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

    /// Whether it is the report of tests that ran, and to their end.
    pub fn is_whole(&self) -> bool {
        !self.totals.cut_short && self.replayed.is_none()
    }

    /// How many tests passed or failed.
    pub fn ran(&self) -> usize {
        self.passed() + self.totals.failed.max(self.count(TestStatus::Failed))
    }

    /// Whether some tests are known only by their number.
    pub fn has_unnamed(&self) -> bool {
        self.totals.passed > self.count(TestStatus::Passed)
    }

    /// By how many the tests have fallen that runners only count. The names of one runner may outnumber
    /// the count of another in the same gate, so the printed numbers are compared too.
    pub fn fewer_than(&self, earlier: &Self) -> usize {
        let printed = |report: &Self| report.totals.passed + report.totals.failed;
        let (before, now) = match self.has_unnamed() || earlier.has_unnamed() {
            true => (earlier.ran(), self.ran()),
            false => (earlier.totals.passed, printed(self)),
        };
        before.saturating_sub(now)
    }

    /// Whether the report accounts, by name, for all that the gate tested.
    pub fn names_all(&self) -> bool {
        self.totals.reported && !self.has_unnamed()
    }

    fn add(&mut self, suite: &str, name: &str, status: TestStatus) {
        self.insert(TestId { suite: suite.into(), name: name.into() }, status, None);
    }

    fn add_selectable(
        &mut self,
        suite: &str,
        name: &str,
        status: TestStatus,
        selector: impl FnOnce() -> String,
    ) {
        let selector = (status == TestStatus::Failed).then(selector);
        self.insert(TestId { suite: suite.into(), name: name.into() }, status, selector);
    }

    /// Tests that share a name are numbered, so that losing one of them shows.
    fn insert(&mut self, mut id: TestId, status: TestStatus, selector: Option<String>) {
        self.totals.reported = true;
        if self.tests.contains_key(&id) {
            let seen = self.repeats.entry(id.clone()).or_insert(1);
            *seen += 1;
            id.name = format!("{} #{seen}", id.name);
        }
        self.selectors.extend(selector.map(|selector| (id.clone(), selector)));
        self.tests.insert(id, status);
    }

    fn merge(&mut self, mut other: Self) {
        if other.totals.reported {
            self.add_totals(other.totals.passed, other.totals.failed);
            self.totals.cut_short |= other.totals.cut_short;
        }
        for (id, status) in other.tests {
            let selector = other.selectors.remove(&id);
            self.insert(id, status, selector);
        }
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
        serde_json::to_vec(&(self.totals, Vec::from_iter(&self.tests), Vec::from_iter(&self.selectors)))
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> serde_json::Result<Self> {
        let (totals, tests, selectors): (_, Vec<_>, Vec<_>) = serde_json::from_slice(bytes)?;
        let (tests, selectors) = (tests.into_iter().collect(), selectors.into_iter().collect());
        Ok(Self { tests, totals, selectors, ..Self::default() })
    }
}

/// One runner's way of printing results.
trait Format {
    fn line(&mut self, line: &str, report: &mut TestReport);

    /// Whether the lines that come now are the output of its tests, whatever they look like.
    fn is_quoting(&self) -> bool {
        false
    }

    fn end(&mut self, _report: &mut TestReport) {}
}

/// The output of one task, or of a gate that has no task runner.
struct Output {
    formats: Vec<Box<dyn Format>>,
    report: TestReport,
}

impl Output {
    fn new() -> Self {
        let formats: Vec<Box<dyn Format>> = vec![
            Box::new(rust::Libtest::default()),
            Box::new(rust::Nextest::default()),
            Box::new(go::GoTest::default()),
            Box::new(tap::Tap::default()),
            Box::new(spec::Spec::default()),
            Box::new(bun::Bun::default()),
            Box::new(unittest::Unittest::default()),
            Box::new(ctest::Ctest::default()),
            Box::new(minitest::Minitest::default()),
            Box::new(swift::Swift::default()),
            Box::new(dart::Dart::default()),
            Box::new(counts::Counts::default()),
        ];
        Self { formats, report: TestReport::default() }
    }

    fn line(&mut self, line: &str) {
        match self.formats.iter_mut().find(|format| format.is_quoting()) {
            Some(format) => format.line(line, &mut self.report),
            None => self.formats.iter_mut().for_each(|format| format.line(line, &mut self.report)),
        }
    }

    fn end(mut self) -> TestReport {
        self.formats.iter_mut().for_each(|format| format.end(&mut self.report));
        self.report
    }
}

/// Past this many, what looks like the names of tasks is more likely a log's times or ids.
const MOST_TASKS: usize = 5000;

/// Builds a report from a gate's output and files.
pub struct Reader {
    /// The worktree's path with a final slash. It differs from slot to slot, and identities must not.
    root: String,
    tasks: tasks::TaskSplitter,
    /// By task, so that tests which share a name are numbered alike whichever task ends first.
    outputs: BTreeMap<String, Output>,
    /// What the files say.
    report: TestReport,
}

impl Reader {
    pub fn new(root: &str) -> Self {
        let (tasks, outputs, report) = Default::default();
        Self { root: format!("{root}/"), tasks, outputs, report }
    }

    pub fn line(&mut self, line: &str) {
        let plain = if line.contains('\x1b') { console::strip_ansi_codes(line) } else { line.into() };
        let relative = plain.contains(&self.root).then(|| plain.replace(&self.root, ""));
        let (task, line) = self.tasks.split(relative.as_deref().unwrap_or(&plain).trim_end());
        if let Some(output) = self.outputs.get_mut(task) {
            output.line(line);
        } else {
            let task = if self.outputs.len() < MOST_TASKS { task } else { "" };
            self.outputs.entry(task.into()).or_insert_with(Output::new).line(line);
        }
    }

    /// Read a results file. Returns whether it is one.
    pub fn file(&mut self, path: &str, bytes: &[u8]) -> bool {
        let text = encoding_rs::UTF_8.decode(bytes).0.replace(&self.root, "");
        match path.rsplit('.').next().unwrap_or_default().to_ascii_lowercase().as_str() {
            "xml" => junit::read(path, &text, &mut self.report),
            "trx" => trx::read(&text, &mut self.report),
            "json" => json::read(&text, &mut self.report) || dart::read(&text, &mut self.report),
            _ => tap::read(&console::strip_ansi_codes(&text), &mut self.report),
        }
    }

    pub fn finish(mut self) -> TestReport {
        self.outputs.into_values().for_each(|output| self.report.merge(output.end()));
        TestReport { replayed: self.tasks.replayed, repeats: HashMap::new(), ..self.report }
    }
}

/// A regular expression that matches a title in any runner. A dot is easier to read than an escape.
fn title_pattern(title: &str) -> String {
    title.replace(|c| r"\^$|?*+()[]{}".contains(c), ".")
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
