//! The first half of test-first work: there must be new tests, and they must fail on the code as it is.

use crate::{
    gate::{
        findings::{Failure, Findings, Halt, ProofNote, quoted},
        inspection::Inspection,
        report::TestStatus,
        results::GateResults,
        runner::GateRun,
        terms::Goal,
    },
    hash::Digest,
    process::Ended,
    stack::{grammar_of, is_code, is_test_path, says_code_is_missing},
    store::record::{Concern, ConcernKind, Outcome},
};

/// Why tests that were written first are refused, when nothing is wrong with them but that they pass.
pub const TESTS_PASS_ALREADY: &str = "the new tests pass on the old code";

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
        return Err(Failure::new(Outcome::Rejected, TESTS_PASS_ALREADY, advice).into());
    }
    Ok(Findings::default())
}

/// Any test fails while what it calls is missing, even one that asserts nothing. So the new tests must get
/// as far as running, and the signatures that are added for that must break no other test.
pub fn check_why(results: &GateResults) -> Result<Findings, Halt> {
    let diff = results.diff;
    let Some(run) = results.runs.iter().find(|run| stops_early(results, run)) else {
        return check_others_pass(results);
    };
    let reason = "the new tests fail for want of a name or a module, and not in an assertion";
    let noted = Findings::default().note(ProofNote::Other(reason.into()));
    // Only where we can read the code may the tester add to it.
    let paths = || diff.tests.files.iter().map(|file| &file.path).filter(|path| is_code(path));
    if paths().next().is_none() || paths().any(|path| grammar_of(path).is_none()) {
        return Ok(noted);
    }
    let advice = format!(
        "Add the bare signatures that they need, with bodies that return an empty value, and declare any library \
         that they use. If this failure is the very thing to be fixed, or no bare signature can help, say so \
         with `git ralph flag REASON`, or in your result's `flags`.\n\n{}",
        run.output()
    );
    if !diff.terms.is_flagged {
        return Err(Failure::new(Outcome::Rejected, reason, advice).into());
    }
    let concern =
        Concern::new(ConcernKind::TestNotRun, reason, paths().cloned().collect(), [Digest::of(reason)]);
    Ok(noted.concern(concern, advice))
}

/// Whether the build fails, a file of tests does not load, or a test uses what does not exist.
fn stops_early(results: &GateResults, run: &GateRun) -> bool {
    let was = results.earlier(run);
    let mut broken = run.report.tests.iter().filter(|(_, status)| **status == TestStatus::Broken);
    let is_missing_code = run.builds() && !run.is_suite() || says_code_is_missing(run.excerpt());
    broken.any(|(id, _)| was.is_none_or(|was| !was.report.fails(id)))
        || !run.passed() && is_missing_code && was.is_none_or(|was| !was.report.has_failures())
}

fn check_others_pass(results: &GateResults) -> Result<Findings, Halt> {
    let diff = results.diff;
    // An edited test is meant to fail now.
    if diff.tests.edits().next().is_some() || diff.changes.iter().all(|it| is_test_path(&it.path.to_string()))
    {
        return Ok(Findings::default());
    }
    for (was, run) in results.runs.iter().filter_map(|run| Some((results.earlier(run)?, run))) {
        let broken: Vec<_> = run.report.failing().filter(|id| was.report.passes(id)).collect();
        if !broken.is_empty() {
            let reason =
                format!("what was added to the code breaks {}", quoted(broken.iter().map(|id| id.label())));
            return Err(Failure::new(Outcome::Rejected, reason, run.output()).into());
        }
    }
    Ok(Findings::default())
}
