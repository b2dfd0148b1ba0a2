//! Running earlier versions of the tests against new code.

use std::collections::HashSet;

use anyhow::Result;

use super::{
    GateRun, Objection, Purpose,
    bench::{Runs, Trial},
    judge::Hearing,
    report::Status,
    run::may_run_tests,
    suite::pins,
};
use crate::gate::words::Words;
use crate::{
    config::GateKind,
    process::Ended,
    store::record::{Outcome, Pin, some_of},
};

/// A bare command with one of these words judges style, which old tests need not have.
const LINTERS: Words =
    Words("fmt format lint clippy vet ruff black flake8 mypy eslint prettier tsc typecheck");

impl Hearing<'_> {
    /// Object if the code fails a test as it stood before this task, or an earlier one, edited it.
    pub(super) fn pins_hold(&self, runs: &Runs) -> Result<()> {
        let pins = self.review.pins(&self.bench.repo)?;
        for (merged, members) in pins::groups(&pins) {
            if members.len() > 1 && self.broken_by(&merged, runs)?.is_none() {
                continue;
            }
            for pin in members {
                if let Some((trouble, output)) = self.broken_by(pin, runs)? {
                    return Err(self.objection(pin, &trouble, &output).into());
                }
            }
        }
        Ok(())
    }

    /// What goes wrong with the pin's tests that does not with the commit's own, and the output.
    fn broken_by(&self, pin: &Pin, runs: &Runs) -> Result<Option<(String, String)>> {
        let (repo, case) = (&self.bench.repo, self.review.case);
        let names_file = |run: &GateRun| {
            pins::edited(pin)
                .any(|(path, pinned)| pinned.was.is_some() && run.gate.command.contains(path.as_str()))
        };
        let is_linter = |run: &GateRun| run.gate.command.split([' ', ':']).any(|word| LINTERS.has(word));
        let gates_report =
            runs.iter().any(|run| run.gate.kind != GateKind::Check && run.report.totals.reported);
        let own = runs.iter().filter(|run| match run.gate.kind {
            // A check may well be for a new test, which the pin does not have.
            GateKind::Check => {
                case.gates.is_empty() || names_file(run) || run.report.totals.reported && !gates_report
            }
            kind => {
                kind == GateKind::Build
                    || may_run_tests(&run.gate) && (run.report.totals.reported || !is_linter(run))
            }
        });
        // A gate that names a file which the pin predates has nothing old to run.
        let is_too_new = |run: &GateRun| {
            pin.iter().any(|(path, pinned)| pinned.was.is_none() && run.gate.command.contains(path.as_str()))
        };
        let own: Vec<_> = own.filter(|run| !is_too_new(run) || names_file(run)).collect();
        let gates: Vec<_> = own.iter().map(|run| run.gate.clone()).collect();
        let trial =
            Trial { subject: pins::overlay(repo, case.commit, pin)?, ..self.trial(&gates, Purpose::Pinned) };
        let is_as_good = |run: &GateRun| {
            let tolerated = |id: &_| own.iter().any(|own| own.gate == run.gate && own.report.fails(id));
            let selects_nothing = run.gate.kind == GateKind::Check
                && run.is_empty()
                && !run.report.has_failures()
                && !run.report.totals.cut_short;
            run.passed() || selects_nothing || run.fails_only_in(tolerated) || lacks_only_coverage(run)
        };
        let pinned = self.bench.twice_if(trial, |run| !is_as_good(run))?;
        if let Some(run) = pinned.iter().find(|run| !is_as_good(run)) {
            return Ok(Some((format!("{} {}", run.title(), run.trouble()), run.output())));
        }
        // Tests that are put back where nothing runs them would pass by default.
        let wanted = pins::test_names(repo, pin)?;
        for (run, own) in pinned.iter().zip(&own).filter(|(_, own)| own.report.names_all()) {
            let present: HashSet<_> = run.report.tests.keys().map(|id| id.stem()).collect();
            let ran = own
                .report
                .tests
                .iter()
                .filter(|(_, status)| **status == Status::Passed)
                .map(|(id, _)| id.stem());
            let absent = ran.filter(|name| wanted.contains(*name) && !present.contains(name));
            let absent: Vec<_> = absent.map(String::from).collect();
            if !absent.is_empty() {
                return Ok(Some((
                    format!("{} did not run {}", run.title(), some_of(&absent, 3)),
                    run.output(),
                )));
            }
        }
        Ok(None)
    }

    fn objection(&self, pin: &Pin, trouble: &str, output: &str) -> Objection {
        let paths: Vec<_> = pins::edited(pin).map(|(path, _)| path.clone()).collect();
        let is_own = self.review.tests.edits().any(|file| paths.contains(&file.path));
        let own = self.review.guarded.filter(|_| is_own && !self.review.is_approved());
        let when = if own.is_some() { "this change" } else { "an earlier task edited them" };
        let reason = format!(
            "the code fails the tests as they were before {when} ({}): {trouble}",
            some_of(&paths, 3)
        );
        let detail = format!(
            "Existing tests say what the code must keep doing, and editing them does not change that.\n\n{output}"
        );
        Objection::new(Outcome::Rejected, reason, detail)
            .unless_approved(own.unwrap_or_else(|| pins::digest(pin)))
    }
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
