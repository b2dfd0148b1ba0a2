//! End-to-end results from outside, as they bear on the code that a judge is about to see.
//!
//! Results count for the commit that they were made on, and for any that differs from it only in the
//! feature's documents. Anyone who can push to the store may have written them, so all their text is data.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::{
    gate::report::{TestReport, TestStatus},
    graph::FeatureName,
    hash::Oid,
    store::{
        View,
        record::{Finding, OutsideResults, note_time, some_of},
    },
    workflow::Stage,
};

/// In bytes.
const LONGEST_NAME: usize = 300;
const LONGEST_MESSAGE: usize = 4000;
const LISTED_FLOWS: usize = 200;

impl OutsideResults {
    pub fn of(report: &TestReport, feature: FeatureName, commit: Oid) -> Self {
        let named = |is_wanted: fn(TestStatus) -> bool| {
            let ids = report.tests.iter().filter(|(_, status)| is_wanted(**status));
            ids.map(|(id, _)| id.to_string()).collect()
        };
        Self {
            feature,
            commit,
            passed: named(|status| status == TestStatus::Passed),
            failed: named(TestStatus::is_failure),
            skipped: named(|status| status == TestStatus::Skipped),
            message: None,
            replaces: false,
            time: note_time(),
        }
    }
}

/// Results that are read together, oldest first.
pub(super) struct OutsideEvidence(Vec<OutsideResults>);

impl OutsideEvidence {
    /// Those for the code at the stage's tip.
    pub fn current(stage: &Stage, view: &View) -> Result<Option<Self>> {
        let mut fitting = Vec::new();
        for results in standing(view, &stage.task.feature)? {
            if stage.has_same_code(results.commit, stage.tip)? {
                fitting.push(results);
            }
        }
        Ok((!fitting.is_empty()).then_some(Self(fitting)))
    }

    /// The flows that failed when they last ran, and that have not run on the code of `current`.
    pub fn not_run_again(stage: &Stage, current: Option<&Self>) -> Result<Vec<String>> {
        let mut failed = failing_flows(stage.view, &stage.task.feature)?;
        let run_again = current
            .iter()
            .flat_map(|it| [TestStatus::Passed, TestStatus::Failed].map(|status| it.flows(status)));
        let run_again: BTreeSet<_> = run_again.flatten().collect();
        failed.retain(|flow| !run_again.contains(flow));
        Ok(failed)
    }

    /// A flow's latest run counts. Skipping one does not undo what an earlier run found.
    fn flows(&self, wanted: TestStatus) -> Vec<String> {
        let mut flows = BTreeMap::new();
        flows.extend(self.0.iter().flat_map(|it| &it.skipped).map(|name| (name, TestStatus::Skipped)));
        for results in &self.0 {
            flows.extend(results.passed.iter().map(|name| (name, TestStatus::Passed)));
            flows.extend(results.failed.iter().map(|name| (name, TestStatus::Failed)));
        }
        flows
            .into_iter()
            .filter(|(_, status)| *status == wanted)
            .map(|(name, _)| inert(name, LONGEST_NAME))
            .collect()
    }

    pub fn has_failures(&self) -> bool {
        !self.flows(TestStatus::Failed).is_empty()
    }

    pub fn failures(&self) -> impl Iterator<Item = Finding> {
        let said: String =
            self.messages().map(|message| format!("\nWith the results came: \"{message}\"")).collect();
        let detail = format!("It failed in a run outside this machine's gates, on {}.{said}", self.commits());
        self.flows(TestStatus::Failed).into_iter().map(move |flow| Finding {
            detail: detail.clone(),
            ..Finding::blocking(format!("The end-to-end flow '{flow}' fails"))
        })
    }

    pub fn for_prompt(&self) -> String {
        let lists = [
            ("Passed", TestStatus::Passed),
            ("Failed", TestStatus::Failed),
            ("Skipped", TestStatus::Skipped),
        ]
        .map(|(what, status)| format!("{what}: {}", some_of(&self.flows(status), LISTED_FLOWS)));
        let messages = self.messages().map(|message| format!("Message: {message}"));
        [format!("Made on: {}", self.commits())]
            .into_iter()
            .chain(messages)
            .chain(lists)
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// A sentence for the judge's report, so that its reader knows what the verdict rests on.
    pub fn provenance(&self) -> String {
        let [passed, failed] =
            [TestStatus::Passed, TestStatus::Failed].map(|status| self.flows(status).len());
        format!(
            "This used end-to-end results that the runner did not produce, made on {}: {passed} passed, {failed} failed.",
            self.commits()
        )
    }

    fn commits(&self) -> String {
        let mut commits: Vec<_> = self.0.iter().map(|results| results.commit.short()).collect();
        commits.dedup();
        some_of(&commits, 5)
    }

    fn messages(&self) -> impl Iterator<Item = String> {
        let messages = self.0.iter().rev().filter_map(|results| results.message.as_deref());
        messages.take(5).map(|message| inert(message, LONGEST_MESSAGE))
    }
}

/// The flows that failed when they last ran, whatever code that was on.
pub fn failing_flows(view: &View, feature: &FeatureName) -> Result<Vec<String>> {
    Ok(OutsideEvidence(standing(view, feature)?).flows(TestStatus::Failed))
}

/// The feature's results that no later ones have replaced, oldest first.
fn standing(view: &View, feature: &FeatureName) -> Result<Vec<OutsideResults>> {
    let mut all: Vec<OutsideResults> = view.records(&OutsideResults::prefix(feature))?;
    Ok(all.split_off(all.iter().rposition(|results| results.replaces).unwrap_or(0)))
}

/// One line of bounded length, which can neither close a tag of the prompt nor start a heading in it.
fn inert(text: &str, bytes: usize) -> String {
    let line =
        text[..text.floor_char_boundary(bytes)].replace(|c: char| c.is_control() || c.is_whitespace(), " ");
    line.replace('<', "&lt;")
}
