//! Running earlier versions of the tests against new code.

use std::{collections::HashSet, sync::Arc};

use anyhow::Result;

use super::{
    GateRun, Objection, Purpose,
    bench::{Runs, Trial},
    judge::{Hearing, same_gate},
    suite::pins,
};
use crate::{
    config::GateKind,
    process::Ended,
    store::record::{Outcome, Pin, some_of},
};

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
        let repo = &self.bench.repo;
        let own = self.worth_repeating(pin, runs);
        let gates: Vec<_> = own.iter().map(|run| run.gate.clone()).collect();
        let subject = pins::overlay(repo, self.review.case.commit, pin)?;
        let is_as_good = |run: &GateRun| {
            let tolerated = |id: &_| same_gate(&own, run).is_some_and(|own| own.report.fails(id));
            run.passed() || run.fails_only_in(tolerated) || selects_nothing(run) || lacks_only_coverage(run)
        };
        let trial = Trial { subject, ..self.trial(&gates, Purpose::Pinned) };
        let pinned = self.bench.twice_if(trial, |run| !is_as_good(run))?;
        let wanted = pins::test_names(repo, pin)?;
        Ok(pinned.iter().zip(&own).find_map(|(run, own)| {
            let trouble = match not_run(&wanted, run, own).as_slice() {
                _ if !is_as_good(run) => run.trouble(),
                [] => return None,
                absent => format!("did not run {}", some_of(absent, 3)),
            };
            Some((format!("{} {trouble}", run.title()), run.output()))
        }))
    }

    /// Those of the commit's runs whose gates can say something of the pin's tests.
    fn worth_repeating(&self, pin: &Pin, runs: &Runs) -> Runs {
        let gates_report =
            runs.iter().any(|run| run.gate.kind != GateKind::Check && run.report.totals.reported);
        let is_worth_it = |run: &&Arc<GateRun>| {
            let (command, reported) = (&run.gate.command, run.report.totals.reported);
            let mut named =
                pin.iter().filter(|(path, _)| command.contains(path.as_str())).map(|(_, file)| file);
            match run.gate.kind {
                GateKind::Typecheck | GateKind::Lint => false,
                GateKind::Build => true,
                _ if named.clone().any(|file| file.edited && file.was.is_some()) => true,
                // It is about a file that the pin predates.
                _ if named.any(|file| file.was.is_none()) => false,
                // A check may well be for a new test, so it is asked only if no gate can be.
                GateKind::Check => self.review.case.gates.is_empty() || reported && !gates_report,
                GateKind::Test | GateKind::Ui => !run.is_linter(),
            }
        };
        runs.iter().filter(is_worth_it).cloned().collect()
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
