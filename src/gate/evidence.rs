//! Whether anything shows that this task, and not merely the suite, is in order.

use anyhow::Result;

use super::{
    comparison::ReportDiff,
    dependencies,
    report::TestId,
    results::GateResults,
    runner::{GateRun, NotRun, Purpose, Runs, Try, may_run_tests, same_gate},
    selected::SelectedTests,
    suite::{TestChange, pins},
    terms::Goal,
};
use crate::{
    config::{Gate, GateKind},
    graph::Evidence,
    hash::Oid,
    stack::{TestSelection, is_code},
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
    let went_green =
        results.runs.iter().any(|run| results.earlier(run).is_some_and(|was| turned_green(was, run)));
    let is_shown = match terms.goal {
        _ if went_green || diff.creates_test_setup => true,
        Goal::GreenAfterRed { red } => red_tests_need_the_code(results, red)?,
        _ => new_tests_fail_before(results)?,
    };
    Ok(if is_shown { Evidence::Test } else { Evidence::Suite })
}

/// With `make_sure`, a failure counts only if a second run has it too.
pub(super) fn users_check_fails_on(results: &GateResults, commit: Oid, make_sure: bool) -> Result<bool> {
    let runs = try_on(results, commit, &results.diff.terms.users_checks(), make_sure)?;
    Ok(runs.iter().any(|run| run.gate.kind == GateKind::Check && (!run.passed() || run.is_empty())))
}

/// The tests are known to have failed, but the developer may have supplied only a library that they lacked.
fn red_tests_need_the_code(results: &GateResults, red: Oid) -> Result<bool> {
    let supplied = with_dependencies(results, red)?;
    if supplied == results.diff.repo.tree_of(red)? {
        return Ok(true);
    }
    let runs = || results.runs.iter().filter(|run| may_run_tests(&run.gate) && !run.only_lints());
    let earlier = try_on(results, supplied, &runs().map(|run| run.gate.clone()).collect::<Vec<_>>(), false)?;
    Ok(runs().any(|run| same_gate(&earlier, run).is_some_and(|was| turned_green(was, run))))
}

/// An earlier tree with the dependencies that the commit has.
fn with_dependencies(results: &GateResults, tree: Oid) -> Result<Oid> {
    let changes = dependencies::changed(results.diff)?;
    results.diff.repo.edit_tree(tree, changes.into_iter().map(|change| (change.path.clone(), change.new)))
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
        if !run.only_lints() && (!gained.is_empty() || may_have_grown || changes_meaning) {
            suspects.push((run, gained));
        }
    }
    let gates: Vec<_> = suspects.iter().map(|(run, _)| run.gate.clone()).collect();
    let old_code = pins::overlay(diff.repo, diff.terms.parent, &pins::of_new_tests(&diff.tests.files))?;
    // A test that was merely not run there has not failed, unless its code was not there either.
    let came_with_its_code = |id: &TestId| {
        let is_home = |file: &TestChange| file.path == id.suite || file.has_test(id.stem());
        diff.tests.files.iter().any(|file| file.inline && file.old.is_none() && is_home(file))
    };
    let selected = selection(results, suspects.iter().flat_map(|(_, gained)| gained.iter().copied()));
    let selected = selected.map(|selection| {
        let needed = results.runs.iter().filter(|run| run.builds() || gates.contains(&run.gate));
        SelectedTests::new(results, &needed.cloned().collect(), selection)
    });
    let fail_on = |tree| {
        if let Some(tests) = selected.as_ref().filter(|_| !gates.is_empty())
            && let Some(answer) = fail_alone(results, tests, tree, came_with_its_code)?
        {
            return Ok(answer);
        }
        let earlier = try_on(results, tree, &gates, false)?;
        anyhow::Ok(suspects.iter().any(|(run, gained)| {
            same_gate(&earlier, run).is_some_and(|was| {
                let failed =
                    |id: &&TestId| !was.report.passes(id) && (!was.passed() || came_with_its_code(id));
                turned_green(was, run) || gained.iter().any(failed)
            })
        }))
    };
    // The new tests may need a library that the change adds, and the old code one that it removes. Either
    // would fail them for the wrong reason, so they must fail with both sets of dependencies.
    let supplied = with_dependencies(results, old_code)?;
    Ok(fail_on(supplied)? && (supplied == old_code || fail_on(old_code)?))
}

/// The tests that are new, or were allowed to change. It is `None` if those cannot be told from the others.
fn selection<'a>(
    results: &'a GateResults,
    gained: impl Iterator<Item = &'a TestId>,
) -> Option<TestSelection> {
    let diff = results.diff;
    let mut names: Vec<_> = gained.map(TestId::stem).collect();
    if names.is_empty() {
        names.extend(diff.tests.added().into_iter().flat_map(|(_, names)| names));
    }
    for file in diff.allowed_edits() {
        names.extend(Some(file.written_tests()).filter(|names| !names.is_empty())?);
    }
    let files = diff.tests.files.iter().map(|file| file.path.clone()).filter(|path| is_code(path)).collect();
    let names = names.into_iter().map(String::from).collect();
    Some(TestSelection { names, files, ..TestSelection::default() }).filter(|it| !it.names.is_empty())
}

/// Whether one of the tests fails on `tree`. It is `None` if it takes the whole suite to tell.
fn fail_alone(
    results: &GateResults,
    tests: &SelectedTests,
    tree: Oid,
    came_with_its_code: impl Fn(&TestId) -> bool,
) -> Result<Option<bool>> {
    let run_on = |subject, purpose| NotRun::or_none(tests.run(subject, purpose, Try::First));
    let Some(earlier) = run_on(tree, Purpose::Evidence)? else { return Ok(None) };
    if tests.are_reported_in(&earlier) && !earlier.iter().any(|run| run.report.has_failures()) {
        return Ok(Some(false));
    }
    // A test that needs the others to run first fails alone on any code.
    let now = run_on(results.diff.commit, Purpose::Rerun)?.unwrap_or_default();
    let is_fixed = now.iter().filter_map(|run| Some((same_gate(&earlier, run)?, run))).any(|(was, run)| {
        let is_red = was.report.has_failures() || !was.passed() && !was.report.totals.reported;
        let mut passing = run.report.tests.keys().filter(|id| tests.include(id) && run.report.passes(id));
        passing.any(|id| !was.report.passes(id) && (is_red || came_with_its_code(id)))
    });
    Ok(is_fixed.then_some(true))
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
fn turned_green(was: &GateRun, now: &GateRun) -> bool {
    !was.passed() && now.passed() || was.report.failing().any(|id| now.report.passes(id))
}
