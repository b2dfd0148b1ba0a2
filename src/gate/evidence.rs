//! Whether anything shows that this task, and not merely the suite, is in order.

use anyhow::Result;

use super::{
    comparison::ReportDiff,
    report::TestId,
    results::GateResults,
    runner::{GateRun, NotRun, Purpose, Runs, same_gate},
    suite::{TestChange, pins},
    terms::Goal,
};
use crate::{
    config::{Gate, GateKind},
    graph::Evidence,
    hash::Oid,
};

/// The cheapest evidence that there is. Only new tests and the user's checks cost a run.
pub(super) fn evidence(results: &GateResults) -> Result<Evidence> {
    let (diff, terms) = (results.diff, results.diff.terms);
    if terms.goal == Goal::Red {
        return Ok(Evidence::Test);
    } else if terms.task.is_none() || diff.is_only_documents() {
        return Ok(Evidence::Suite);
    } else if users_check_fails_on(
        results,
        if diff.commit == terms.parent { terms.base } else { terms.parent },
        false,
    )? {
        return Ok(Evidence::Check);
    }
    let went_green = results.runs.iter().any(|run| results.earlier(run).is_some_and(|was| mends(was, run)));
    let was_red = matches!(terms.goal, Goal::GreenAfterRed { .. }) || diff.creates_test_setup;
    Ok(if went_green || was_red || new_tests_fail_before(results)? {
        Evidence::Test
    } else {
        Evidence::Suite
    })
}

/// With `make_sure`, a failure counts only if a second run has it too.
pub(super) fn users_check_fails_on(results: &GateResults, commit: Oid, make_sure: bool) -> Result<bool> {
    let runs = try_on(results, commit, &results.diff.terms.users_checks(), make_sure)?;
    Ok(runs.iter().any(|run| run.gate.kind == GateKind::Check && (!run.passed() || run.is_empty())))
}

fn new_tests_fail_before(results: &GateResults) -> Result<bool> {
    let diff = results.diff;
    if diff.tests.files.iter().all(|file| file.new.is_none()) {
        return Ok(false);
    }
    let changes_meaning = diff.allowed_edits().next().is_some();
    let mut suspects = Vec::new();
    for (was, run) in results.runs.iter().filter_map(|run| Some((results.earlier(run)?, run))) {
        let mut gained = ReportDiff::of(diff, &was.report, &run.report).gained;
        gained.retain(|id| run.report.passes(id));
        let may_have_grown =
            !run.report.names_all() && (!run.report.totals.reported || run.report.ran() > was.report.ran());
        if !gained.is_empty() || may_have_grown || changes_meaning {
            suspects.push((run, gained));
        }
    }
    let gates: Vec<_> = suspects.iter().map(|(run, _)| run.gate.clone()).collect();
    let old_code = pins::overlay(diff.repo, diff.terms.parent, &pins::of_new_tests(&diff.tests.files))?;
    let earlier = try_on(results, old_code, &gates, false)?;
    // A test that was merely not run there has not failed, unless its code was not there either.
    let came_with_its_code = |id: &TestId| {
        let is_home = |file: &TestChange| file.path == id.suite || file.has_test(id.stem());
        diff.tests.files.iter().any(|file| file.inline && file.old.is_none() && is_home(file))
    };
    Ok(suspects.iter().any(|(run, gained)| {
        same_gate(&earlier, run).is_some_and(|was| {
            let failed = |id: &&TestId| !was.report.passes(id) && (!was.passed() || came_with_its_code(id));
            mends(was, run) || gained.iter().any(failed)
        })
    }))
}

/// Run some gates, after the builds that they may need. A tree that cannot be set up shows nothing.
fn try_on(results: &GateResults, subject: Oid, gates: &[Gate], make_sure: bool) -> Result<Runs> {
    if gates.is_empty() {
        return Ok(Runs::new());
    }
    let builds = results.diff.terms.gates.iter().filter(|gate| gate.kind == GateKind::Build);
    let gates: Vec<_> = builds.chain(gates).cloned().collect();
    NotRun::or_none(results.runner.twice_if(results.query(subject, &gates, Purpose::Evidence), |_| make_sure))
}

/// Whether something that failed in one run passes in the other.
fn mends(was: &GateRun, now: &GateRun) -> bool {
    !was.passed() && now.passed() || was.report.failing().any(|id| now.report.passes(id))
}
