//! Every test that ran before must still run.

use crate::{
    gate::{
        comparison::ReportDiff,
        findings::{Failure, Findings, Halt, listed},
        inspection::Inspection,
        report::TestId,
        results::GateResults,
        runner::{GateRun, Runs, may_run_tests, same_gate},
        suite::TestChange,
        terms::Goal,
    },
    hash::Digest,
    store::record::{Concern, ConcernKind, Outcome, some_of},
};

pub fn check(results: &GateResults) -> Result<Findings, Halt> {
    let (diff, mut found) = (results.diff, Findings::default());
    let red = match diff.terms.goal {
        Goal::GreenAfterRed { red } => results.baseline(red, &diff.terms.gates)?,
        _ => Runs::new(),
    };
    let tested: Vec<_> = results.runs.iter().filter(|run| may_run_tests(&run.gate)).collect();
    for run in &tested {
        let (was, raised) = (results.earlier(run), found.concerns.len());
        // Of the two, the parent's run may know tests that did not compile beside the red ones.
        let mut losses =
            was.into_iter().chain(same_gate(&red, run)).filter_map(|earlier| lost_tests(diff, earlier, run));
        if let Some((concern, detail)) =
            losses.find(|(concern, _)| !concern.is_approved(&diff.terms.approved))
        {
            found = found.concern(concern, detail);
        }
        let went_silent = !run.report.totals.reported && was.is_some_and(|was| was.report.totals.reported);
        // One package of several may have no tests, as long as it never had any.
        let never_had_any = was.is_some_and(|was| was.passed() && was.is_empty());
        let is_covered = never_had_any && tested.iter().any(|other| !other.is_empty());
        if run.passed() && (went_silent || run.is_empty() && !is_covered) && found.concerns.len() == raised {
            return Err(Failure::of_gate(run).into());
        }
    }
    if diff.creates_test_setup && tested.iter().all(|run| run.report.ran() == 0) {
        let advice = "Add a test, and run it with the language's usual runner, or with one that prints TAP or writes JUnit XML.";
        return Err(Failure::new(Outcome::GateFailed, "the new test set-up ran no test", advice).into());
    }
    Ok(found)
}

/// The tests that a gate no longer runs, if nobody allowed that.
fn lost_tests(diff: &Inspection, before: &GateRun, after: &GateRun) -> Option<(Concern, String)> {
    let (old, new) = (&before.report, &after.report);
    let held = |file: &TestChange, id: &TestId| file.may_have_held(&id.suite, id.stem());
    let is_excused = |id: &TestId| {
        diff.touches(&id.suite) && diff.allows(&id.suite) || diff.allowed_edits().any(|file| held(file, id))
    };
    let mut lost = ReportDiff::of(diff, old, new).lost;
    lost.retain(|(id, _)| !is_excused(id));
    let mut tests: Vec<_> = lost.iter().map(|(id, fate)| format!("{id} ({fate})")).collect();
    let is_counted = old.has_unnamed() || new.has_unnamed();
    if lost.is_empty() && is_counted && new.ran() < old.ran() && diff.allowed_edits().next().is_none() {
        tests.push(format!("{} of {}", old.ran() - new.ran(), old.ran()));
    }
    if tests.is_empty() {
        return None;
    }

    // An approval is of the edits that took the tests out. One that went by other means is named itself.
    let is_cause = |file: &&TestChange| lost.is_empty() || lost.iter().any(|(id, _)| held(file, id));
    let edits: Vec<_> = diff.tests.edits().filter(is_cause).collect();
    let otherwise = lost.iter().filter(|(id, _)| !edits.iter().any(|file| held(file, id)));
    let mut named: Vec<_> = otherwise.map(|(id, _)| id.to_string()).collect();
    if lost.is_empty() && edits.is_empty() {
        named.push(format!("{} fewer", old.ran() - new.ran()));
    }
    let parts = edits
        .iter()
        .map(|file| file.fingerprint())
        .chain((!named.is_empty()).then(|| Digest::of_all(&named)));
    let files = edits.iter().map(|file| file.path.clone()).collect();
    let reason =
        format!("tests that ran before no longer run under {}: {}", after.title(), some_of(&tests, 3));
    let concern = Concern::new(ConcernKind::TestRemoved, &reason, files, parts);
    let concern = Concern { tests: lost.iter().map(|(id, _)| id.to_string()).collect(), ..concern };
    Some((concern, format!("{}\n{}", listed(tests), after.output())))
}
