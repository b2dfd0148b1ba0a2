//! Whether anything shows that this task, and not merely the suite, is in order.

use anyhow::Result;

use super::{
    Expect, GateRun, Objection, Purpose,
    bench::{Runs, Trial},
    judge::{Hearing, same_gate},
    regression::Comparison,
    report::TestId,
    suite::{TestChange, pins},
};
use crate::{
    config::{Gate, GateKind},
    graph::{Author, Evidence},
    hash::Oid,
    store::record::Outcome,
    workspace::SetupFailed,
};

impl Hearing<'_> {
    /// Object unless a check that the user wrote failed on the feature's base. That it passes now
    /// is for the gates to show.
    pub(super) fn may_close_unchanged(&self) -> Result<()> {
        let case = self.review.case;
        let checks = case.task.checks.iter().filter(|check| check.author == Author::Person);
        let checks: Vec<_> = checks.map(|check| Gate::check(&check.command)).collect();
        let has_moved = self.bench.repo.tree_of(case.base)? != self.bench.repo.tree_of(case.parent)?;
        if has_moved && self.fails_on(case.base, &checks, true)? {
            return Ok(());
        }
        let advice = "A task closes without a change only if a check that the user wrote for it failed before \
                      and passes now. If there is nothing to do, say so with `git ralph ask`.";
        Err(Objection::new(Outcome::NoChange, "nothing was changed", advice).into())
    }

    /// The cheapest evidence that there is. Only new tests and the task's checks cost a run.
    pub(super) fn evidence(&self, before: &Runs, runs: &Runs) -> Result<Evidence> {
        let case = self.review.case;
        let checks: Vec<_> = case.task.checks.iter().map(|check| Gate::check(&check.command)).collect();
        let start = if self.review.changes.is_empty() { case.base } else { case.parent };
        if self.fails_on(start, &checks, false)? {
            return Ok(Evidence::Check);
        }
        let went_green = runs.iter().any(|run| same_gate(before, run).is_some_and(|was| mends(was, run)));
        let was_red = matches!(case.expect, Expect::GreenAfterRed { .. }) || self.review.founds;
        Ok(if went_green || was_red || self.new_tests_fail_before(before, runs)? {
            Evidence::Test
        } else {
            Evidence::Suite
        })
    }

    fn fails_on(&self, commit: Oid, checks: &[Gate], make_sure: bool) -> Result<bool> {
        let runs = self.try_on(commit, checks, make_sure)?;
        Ok(runs.iter().any(|run| run.gate.kind == GateKind::Check && (!run.passed() || run.is_empty())))
    }

    fn new_tests_fail_before(&self, before: &Runs, runs: &Runs) -> Result<bool> {
        let (review, repo) = (&self.review, &self.bench.repo);
        if review.tests.files.iter().all(|file| file.new.is_none()) {
            return Ok(false);
        }
        let changes_meaning = review.allowed_edits().next().is_some();
        let mut suspects = Vec::new();
        for (was, run) in runs.iter().filter_map(|run| Some((same_gate(before, run)?, run))) {
            let mut gained = Comparison::of(review, &was.report, &run.report).gained;
            gained.retain(|id| run.report.passes(id));
            let may_have_grown = !run.report.names_all()
                && (!run.report.totals.reported || run.report.ran() > was.report.ran());
            if !gained.is_empty() || may_have_grown || changes_meaning {
                suspects.push((run, gained));
            }
        }
        let gates: Vec<_> = suspects.iter().map(|(run, _)| run.gate.clone()).collect();
        let old_code = pins::overlay(repo, review.case.parent, &pins::of_new_tests(&review.tests.files))?;
        let earlier = self.try_on(old_code, &gates, false)?;
        // A test that was merely not run there has not failed, unless its code was not there either.
        let came_with_its_code = |id: &TestId| {
            let is_home = |file: &TestChange| file.path == id.suite || file.has_test(id.stem());
            review.tests.files.iter().any(|file| file.inline && file.old.is_none() && is_home(file))
        };
        Ok(suspects.iter().any(|(run, gained)| {
            same_gate(&earlier, run).is_some_and(|was| {
                let failed =
                    |id: &&TestId| !was.report.passes(id) && (!was.passed() || came_with_its_code(id));
                mends(was, run) || gained.iter().any(failed)
            })
        }))
    }

    /// Run some gates, after the builds that they may need. What cannot be set up shows nothing.
    fn try_on(&self, subject: Oid, gates: &[Gate], make_sure: bool) -> Result<Runs> {
        if gates.is_empty() {
            return Ok(Vec::new());
        }
        let builds = self.review.case.gates.iter().filter(|gate| gate.kind == GateKind::Build);
        let gates: Vec<_> = builds.chain(gates).cloned().collect();
        match self.bench.twice_if(Trial { subject, ..self.trial(&gates, Purpose::Evidence) }, |_| make_sure) {
            Err(error) if error.is::<SetupFailed>() => Ok(Vec::new()),
            runs => runs,
        }
    }
}

/// Whether something that failed in one run passes in the other.
fn mends(was: &GateRun, now: &GateRun) -> bool {
    !was.passed() && now.passed() || was.report.failing().any(|id| now.report.passes(id))
}
