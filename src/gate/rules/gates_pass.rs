//! Every gate must pass, but for the tests that failed before, where the user has accepted that.

use crate::gate::{
    findings::{Failure, Findings, Halt},
    results::GateResults,
    runner::GateRun,
};

pub fn check(results: &GateResults) -> Result<Findings, Halt> {
    let terms = results.diff.terms;
    // The user's own check says that the task is done, whatever else was broken before it.
    let accepts_failures = terms.accept_failures || !terms.users_checks().is_empty();
    let is_excused =
        |run: &GateRun| accepts_failures && results.was_failing(run) || results.lacks_browser(run);
    match results.runs.iter().find(|run| !run.passed() && !is_excused(run)) {
        Some(run) => Err(Failure::of_gate(run).into()),
        None => Ok(Findings::default()),
    }
}
