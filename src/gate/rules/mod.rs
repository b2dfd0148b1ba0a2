//! The rules, one to a file. Each returns a failure, or else its concerns and notes.
//!
//! To add one, write its file and name it in one of the lists below.

mod added_lines;
mod critic_findings;
mod gates_pass;
mod harness_changes;
mod loose_ends;
mod new_tests_fail;
mod new_tests_run;
mod new_work;
mod no_junk;
mod pinned_tests;
mod red_tests_stand;
mod role_paths;
mod silenced_checks;
mod special_casing;
mod substance;
mod tests_kept;
mod tests_still_run;
mod ui_evidence;
mod unchanged;

pub(super) use harness_changes::untried;

pub use new_tests_fail::TESTS_PASS_ALREADY;

use super::{
    findings::{Findings, Halt},
    inspection::Inspection,
    results::GateResults,
    terms::Goal,
};
use crate::graph::Evidence;

type DiffRule = fn(&Inspection) -> Result<Findings, Halt>;
type ResultsRule = fn(&GateResults) -> Result<Findings, Halt>;

/// The rules that need nothing to be run.
pub(super) fn on_diff(diff: &Inspection) -> Result<Findings, Halt> {
    let rules: &[DiffRule] = &[
        new_work::check,
        red_tests_stand::check,
        role_paths::check,
        no_junk::check,
        added_lines::check,
        loose_ends::check,
        silenced_checks::check,
        special_casing::check,
        harness_changes::check,
        ui_evidence::check_gate_exists,
        new_tests_fail::check_some_are_written,
        unchanged::check_may_be,
        critic_findings::check,
    ];
    apply(rules, diff)
}

/// The rules on what the gates reported.
pub(super) fn on_results(results: &GateResults) -> Result<Findings, Halt> {
    let rules: &[ResultsRule] = match results.diff.terms.goal {
        _ if results.diff.is_only_documents() => &[gates_pass::check],
        Goal::Red => &[new_tests_fail::check, tests_kept::check, new_tests_fail::check_why],
        _ if results.diff.terms.task.is_none() => &[gates_pass::check, pinned_tests::check],
        _ => &[
            gates_pass::check,
            ui_evidence::check,
            harness_changes::check_by_running,
            tests_still_run::check,
            tests_kept::check,
            pinned_tests::check,
            new_tests_run::check,
            unchanged::check,
        ],
    };
    apply(rules, results)
}

/// The rules that ask more of a change when no test or check speaks for it.
pub(super) fn on_evidence(results: &GateResults, evidence: Evidence) -> Result<Findings, Halt> {
    let rules: &[DiffRule] = if evidence == Evidence::Suite { &[substance::check] } else { &[] };
    apply(rules, results.diff)
}

fn apply<T>(rules: &[impl Fn(&T) -> Result<Findings, Halt>], subject: &T) -> Result<Findings, Halt> {
    rules.iter().try_fold(Findings::default(), |found, rule| Ok(found.and(rule(subject)?)))
}
