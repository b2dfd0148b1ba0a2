//! Playwright's JSON report. A gate is asked for JUnit XML instead, so only results from outside come this way.

use serde::{Deserialize, de::IgnoredAny};

use super::{TestReport, TestStatus};

#[derive(Deserialize)]
struct PlaywrightReport {
    suites: Vec<PlaywrightSuite>,
    /// Those outside any test, as when a file does not load.
    errors: Vec<IgnoredAny>,
}

/// A file, or a group within one.
#[derive(Deserialize)]
struct PlaywrightSuite {
    title: String,
    #[serde(default)]
    specs: Vec<PlaywrightSpec>,
    #[serde(default)]
    suites: Vec<Self>,
}

#[derive(Deserialize)]
struct PlaywrightSpec {
    title: String,
    /// One for each project, which is usually a browser.
    tests: Vec<PlaywrightTest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PlaywrightTest {
    #[serde(default)]
    project_name: String,
    status: String,
}

pub fn read(text: &str, report: &mut TestReport) -> bool {
    let Ok(results) = serde_json::from_str::<PlaywrightReport>(text) else { return false };
    results.suites.iter().for_each(|file| add_suite(&file.title, "", file, report));
    if !results.errors.is_empty() {
        report.add("Playwright, outside any test", "", TestStatus::Broken);
    }
    true
}

fn add_suite(file: &str, groups: &str, suite: &PlaywrightSuite, report: &mut TestReport) {
    for spec in &suite.specs {
        for test in &spec.tests {
            let status = match test.status.as_str() {
                "expected" | "flaky" => TestStatus::Passed,
                "skipped" => TestStatus::Skipped,
                _ => TestStatus::Failed,
            };
            let project = if test.project_name.is_empty() {
                String::new()
            } else {
                format!(" [{}]", test.project_name)
            };
            report.add(file, &format!("{groups}{}{project}", spec.title), status);
        }
    }
    suite
        .suites
        .iter()
        .for_each(|group| add_suite(file, &format!("{groups}{} > ", group.title), group, report));
}
