//! Results in JSON: Jest's, which Vitest and our hook for RSpec share, and a UI gate's list of flows.

use serde::Deserialize;

use super::{TestReport, TestStatus, quoted, title_pattern};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Results {
    test_results: Option<Vec<File>>,
    flows: Option<Vec<FlowResult>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    name: String,
    status: String,
    assertion_results: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    /// Only our own hook writes this.
    selector: Option<String>,
}

#[derive(Deserialize)]
struct FlowResult {
    file: String,
    result: String,
}

pub fn read(text: &str, report: &mut TestReport) -> bool {
    let Ok(results) = serde_json::from_str::<Results>(text) else { return false };
    if results.test_results.is_none() && results.flows.is_none() {
        return false;
    }
    report.add_totals(0, 0);
    for file in results.test_results.into_iter().flatten() {
        if file.status == "failed" && file.assertion_results.iter().all(|test| test.status != "failed") {
            report.add(&file.name, "", TestStatus::Broken);
        }
        for mut test in file.assertion_results {
            let status = match test.status.as_str() {
                "passed" => TestStatus::Passed,
                "failed" => TestStatus::Failed,
                _ => TestStatus::Skipped,
            };
            test.ancestor_titles.retain(|title| !title.is_empty());
            test.ancestor_titles.push(test.title);
            // Between a group and a title, Jest has a space and Vitest has a space or ` > `, by its version.
            let titles = test.ancestor_titles.iter().map(|title| title_pattern(title));
            let by_title = || quoted(&[&file.name, "-t", &titles.collect::<Vec<_>>().join(".*")]);
            report.add_selectable(&file.name, &test.ancestor_titles.join(" > "), status, || {
                test.selector.unwrap_or_else(by_title)
            });
        }
    }
    for flow in results.flows.into_iter().flatten() {
        let passed = ["pass", "passed"].iter().any(|word| flow.result.trim().eq_ignore_ascii_case(word));
        report.add("", &flow.file, if passed { TestStatus::Passed } else { TestStatus::Failed });
    }
    true
}
