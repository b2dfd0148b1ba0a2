//! The code must pass the tests as they stood before this task, or an earlier one, edited them.

use std::{collections::HashSet, sync::Arc};

use crate::{
    config::GateKind,
    gate::{
        findings::{Findings, Halt},
        inspection::Inspection,
        results::GateResults,
        runner::{GateRun, Purpose, Runs, same_gate},
        suite::pins,
    },
    process::Ended,
    store::record::{Concern, ConcernKind, Pin, some_of},
};

pub fn check(results: &GateResults) -> Result<Findings, Halt> {
    let (pins, mut found) = (results.diff.pins_to_pass()?, Findings::default());
    for (merged, members) in pins::groups(&pins) {
        if members.len() > 1 && broken_by(results, &merged)?.is_none() {
            continue;
        }
        for pin in members {
            if let Some((trouble, run)) = broken_by(results, pin)? {
                let output = run.output();
                let detail = format!(
                    "Existing tests say what the code must keep doing, and editing them does not change that.\n\n{output}"
                );
                found = found.concern(
                    Concern { tests: run.failing(), ..concern(results.diff, pin, &trouble) },
                    detail,
                );
            }
        }
    }
    Ok(found)
}

/// What goes wrong with the pin's tests that does not with the commit's own, and in which run.
fn broken_by(results: &GateResults, pin: &Pin) -> Result<Option<(String, Arc<GateRun>)>, Halt> {
    let (repo, own) = (results.diff.repo, worth_repeating(results, pin));
    let gates: Vec<_> = own.iter().map(|run| run.gate.clone()).collect();
    let subject = pins::overlay(repo, results.diff.commit, pin)?;
    let is_as_good = |run: &GateRun| {
        let tolerated = |id: &_| same_gate(&own, run).is_some_and(|own| own.report.fails(id));
        run.passed() || run.fails_only_in(tolerated) || selects_nothing(run) || lacks_only_coverage(run)
    };
    let pinned =
        results.runner.twice_if(results.query(subject, &gates, Purpose::Pinned), |run| !is_as_good(run))?;
    let wanted = pins::test_names(repo, pin)?;
    Ok(pinned.iter().zip(&own).find_map(|(run, own)| {
        let trouble = match not_run(&wanted, run, own).as_slice() {
            _ if !is_as_good(run) => run.trouble(),
            [] => return None,
            absent => format!("did not run {}", some_of(absent, 3)),
        };
        Some((format!("{} {trouble}", run.title()), run.clone()))
    }))
}

/// Those of the commit's runs whose gates can say something of the pin's tests.
fn worth_repeating(results: &GateResults, pin: &Pin) -> Runs {
    let runs = &results.runs;
    let gates_report = runs.iter().any(|run| run.gate.kind != GateKind::Check && run.report.totals.reported);
    let is_worth_it = |run: &&Arc<GateRun>| {
        let (command, reported) = (&run.gate.command, run.report.totals.reported);
        let mut named = pin.iter().filter(|(path, _)| command.contains(path.as_str())).map(|(_, file)| file);
        match run.gate.kind {
            GateKind::Typecheck | GateKind::Lint => false,
            GateKind::Build => true,
            _ if named.clone().any(|file| file.edited && file.was.is_some()) => true,
            // It is about a file that the pin predates.
            _ if named.any(|file| file.was.is_none()) => false,
            // A check may well be for a new test, so it is asked only if no gate can be.
            GateKind::Check => results.diff.terms.gates.is_empty() || reported && !gates_report,
            GateKind::Test | GateKind::Ui => !run.is_linter(),
        }
    };
    runs.iter().filter(is_worth_it).cloned().collect()
}

/// A person approves this commit's own edits to the pinned files or, if it has none, the end of the pin.
fn concern(diff: &Inspection, pin: &Pin, trouble: &str) -> Concern {
    let files: Vec<_> = pins::edited(pin).map(|(path, _)| path.clone()).collect();
    let own: Vec<_> =
        diff.tests.edits().filter(|file| files.contains(&file.path)).map(|file| file.fingerprint()).collect();
    let when = if own.is_empty() { "an earlier task edited them" } else { "this change" };
    let reason =
        format!("the code fails the tests as they were before {when} ({}): {trouble}", some_of(&files, 3));
    let parts = if own.is_empty() { vec![pins::digest(pin)] } else { own };
    Concern::new(ConcernKind::TestChanged, &reason, files, parts)
}

/// The pin's tests that pass in the commit's own run, and are not in this one. Put back where nothing
/// runs them, they would pass by default.
fn not_run(wanted: &HashSet<String>, pinned: &GateRun, own: &GateRun) -> Vec<String> {
    if !own.report.names_all() {
        return Vec::new();
    }
    let present: HashSet<_> = pinned.report.tests.keys().map(|id| id.stem()).collect();
    let passing = own.report.tests.keys().filter(|id| own.report.passes(id)).map(|id| id.stem());
    passing.filter(|name| wanted.contains(*name) && !present.contains(name)).map(String::from).collect()
}

/// A check that picks a new test by name finds none among the old.
fn selects_nothing(run: &GateRun) -> bool {
    run.gate.kind == GateKind::Check
        && run.is_empty()
        && !run.report.has_failures()
        && !run.report.totals.cut_short
}

/// Old tests do not cover new code, and are not asked to.
fn lacks_only_coverage(run: &GateRun) -> bool {
    let is_about_coverage = |line: &str| {
        let line = line.to_lowercase();
        line.contains("coverage")
            && ["threshold", "not reached", "fail-under"].iter().any(|sign| line.contains(sign))
    };
    let report = &run.report;
    matches!(run.ended, Ended::Exited(1 | 2))
        && report.ran() > 0
        && !report.has_failures()
        && !report.totals.cut_short
        && run.excerpt().lines().any(is_about_coverage)
}
