//! The first half of test-first work: there must be new tests, and they must fail on the code as it is.

use crate::{
    gate::{
        findings::{Failure, Findings, Halt},
        inspection::Inspection,
        results::GateResults,
        terms::Goal,
    },
    process::Ended,
    store::record::Outcome,
};

pub fn check_some_are_written(diff: &Inspection) -> Result<Findings, Halt> {
    if diff.terms.goal == Goal::Red && diff.tests.files.iter().all(|file| file.new.is_none()) {
        let advice = "Write tests that fail now, and will pass once the task is done.";
        return Err(Failure::new(Outcome::NoChange, "no test was written", advice).into());
    }
    Ok(Findings::default())
}

pub fn check(results: &GateResults) -> Result<Findings, Halt> {
    let runs = &results.runs;
    if let Some(run) = runs.iter().find(|run| run.could_not_start() || !matches!(run.ended, Ended::Exited(_)))
    {
        return Err(Failure::of_gate(run).into());
    }
    if runs.iter().all(|run| run.passed() || results.was_failing(run)) {
        let advice = "They must fail until the task is done. Test what the code does not do yet.";
        return Err(Failure::new(Outcome::Rejected, "the new tests pass on the old code", advice).into());
    }
    Ok(Findings::default())
}
