//! Whether a commit is proven.

use std::{path::Path, sync::Arc};

use anyhow::Result;

use super::{
    Bench, Case, Expect, GateRun, Objection, Purpose,
    bench::{Runs, Trial},
    excerpt,
    lines::{Hit, scan},
    review::Review,
    run::may_run_tests,
    suite::pins,
    ui,
};
use crate::{
    config::{Gate, GateKind},
    graph::{Author, Evidence},
    hash::Oid,
    store::record::{Outcome, Proof},
    workspace::SetupFailed,
};

impl Bench {
    /// Run the gates on a case that [`inspect`](super::inspect) has passed.
    pub fn judge(&self, case: &Case) -> Result<Result<Proof, Objection>> {
        let hearing = Hearing { bench: self, review: Review::of(&self.repo, case)? };
        let verdict = verdict(if case.expect == Expect::Red { hearing.red() } else { hearing.green() })?;
        if verdict.is_err() && case.commit != case.parent {
            // If the same tree comes back, it is because something else has been mended.
            self.memo.forget(self.repo.tree_of(case.commit)?);
        }
        Ok(verdict)
    }

    /// Judge a landed commit again. No proof comes of it, so no evidence is looked for.
    pub fn rehear(&self, case: &Case) -> Result<Option<Objection>> {
        let hearing = Hearing { bench: self, review: Review::of(&self.repo, case)? };
        let heard =
            if case.expect == Expect::Red { hearing.red().map(drop) } else { hearing.hear().map(drop) };
        Ok(verdict(heard)?.err())
    }

    /// Prove a commit that is no task's, such as the tip of a rebased branch.
    pub fn prove(&self, commit: Oid, gates: &[Gate], log_dir: &Path) -> Result<Result<Proof, Objection>> {
        let trial = Trial { subject: commit, gates, purpose: Purpose::Candidate, task: None, log_dir };
        let runs = self.twice_if(trial, |_| true)?;
        verdict(all_green(&runs, |_| false).and_then(|()| self.proof(commit, gates, &runs)))
    }

    /// The proof that these runs make, before anything is known of a task.
    pub(super) fn proof(&self, commit: Oid, gates: &[Gate], runs: &Runs) -> Result<Proof> {
        let tree = self.repo.tree_of(commit)?;
        Ok(Proof {
            tree,
            gates_sha: Proof::digest_of(gates),
            gates: runs.iter().map(|run| self.record(tree, run)).collect::<Result<_>>()?,
            evidence: Evidence::Suite,
            expected_red: false,
            edited_tests: Vec::new(),
            allowed_tests: Vec::new(),
            allowed_lines: Vec::new(),
            unreported_tests: Vec::new(),
            approval: None,
        })
    }
}

/// Tell what is wrong with the work from what went wrong in judging it.
pub fn verdict<T>(result: Result<T>) -> Result<Result<T, Objection>> {
    match result.map_err(anyhow::Error::downcast::<Objection>) {
        Ok(value) => Ok(Ok(value)),
        Err(Ok(objection)) => Ok(Err(objection)),
        Err(Err(error)) => {
            let failed = error.downcast::<SetupFailed>()?;
            Ok(Err(Objection::new(Outcome::GateFailed, failed.to_string(), excerpt(&failed.log))))
        }
    }
}

fn all_green(runs: &Runs, is_tolerated: impl Fn(&GateRun) -> bool) -> Result<()> {
    runs.iter()
        .find(|run| !run.passed() && !is_tolerated(run))
        .map_or(Ok(()), |run| Err(run.objection().into()))
}

/// One case before the bench.
pub(super) struct Hearing<'a> {
    pub bench: &'a Bench,
    pub review: Review<'a>,
}

impl Hearing<'_> {
    /// A question about the case's commit.
    pub fn trial<'t>(&'t self, gates: &'t [Gate], purpose: Purpose) -> Trial<'t> {
        let case = self.review.case;
        Trial { subject: case.commit, gates, purpose, task: Some(case.task.id), log_dir: case.log_dir }
    }

    /// What the gates that may run tests said of an earlier commit. A project that had no test
    /// set-up, or a broken one, has no baseline.
    pub fn baseline(&self, commit: Oid, gates: &[Gate]) -> Result<Runs> {
        let is_needed = |gate: &Gate| matches!(gate.kind, GateKind::Build | GateKind::Test | GateKind::Ui);
        if self.review.founds && commit == self.review.case.parent {
            return Ok(Vec::new());
        }
        let gates: Vec<_> = gates.iter().filter(|gate| is_needed(gate)).cloned().collect();
        let runs = self.bench.baseline(Trial { subject: commit, ..self.trial(&gates, Purpose::Baseline) })?;
        Ok(runs.into_iter().filter(|run| may_run_tests(&run.gate)).collect())
    }

    fn green(&self) -> Result<Proof> {
        let (before, runs) = self.hear()?;
        let (review, repo) = (&self.review, &self.bench.repo);
        let unreported_tests = review.unreported(repo, &before, &runs)?;
        let evidence = self.evidence(&before, &runs)?;
        if evidence == Evidence::Suite {
            review.has_substance(repo)?;
        }
        Ok(Proof { unreported_tests, ..self.conclude(&runs, evidence)? })
    }

    /// Object unless the commit is green. Returns what the gates said of its parent, and of it.
    fn hear(&self) -> Result<(Runs, Runs)> {
        let (review, case) = (&self.review, self.review.case);
        let is_unchanged = review.changes.is_empty();
        let checks: Vec<_> = case.task.checks.iter().map(|check| Gate::check(&check.command)).collect();
        if is_unchanged && case.expect != Expect::ChecksOnly {
            self.may_close_unchanged()?;
        }
        let ui_gate = if case.expect == Expect::ChecksOnly { None } else { review.ui_gate()? };
        let gates: Vec<_> = case.gates.iter().cloned().chain(ui_gate).chain(checks).collect();
        if gates.is_empty() {
            let advice = "Add tests, and the usual set-up by which this language runs them.";
            return Err(Objection::new(Outcome::GateFailed, "there is no gate to run", advice).into());
        }
        if is_unchanged {
            // The tree may have a proof already.
            self.bench.survey(case.parent, case.gates, case.log_dir)?;
        }
        // The commit goes first: its parent may still be on trial on another thread.
        let trial = self.trial(&gates, Purpose::Candidate);
        let first = self.bench.once(trial)?;
        let before = self.baseline(case.parent, &gates)?;
        let was_failing = |run: &GateRun| {
            same_gate(&before, run).is_some_and(|was| run.fails_only_in(|id| was.report.fails(id)))
        };
        let is_blocked = |run: &GateRun| {
            let worked_before = same_gate(&before, run).is_some_and(|was| !was.lacks_evidence());
            run.gate.kind == GateKind::Ui && run.lacks_evidence() && (run.passed() || !worked_before)
        };
        let runs = match first.iter().all(|run| run.passed()) {
            true => first,
            false => self.bench.twice_if(trial, |run| !was_failing(run) && !is_blocked(run))?,
        };

        // The user's own check says that the task is done, whatever else was broken before it.
        let is_vouched_for =
            case.accept_failures || case.task.checks.iter().any(|check| check.author == Author::Person);
        all_green(&runs, |run| is_vouched_for && was_failing(run) || is_blocked(run))?;
        if let Some(run) = runs.iter().find(|run| is_blocked(run)) {
            return Err(ui::blocked(run).into());
        }
        self.tests_still_run(&before, &runs)?;
        self.pins_hold(&runs)?;
        Ok((before, runs))
    }

    fn tests_still_run(&self, before: &Runs, runs: &Runs) -> Result<()> {
        let (review, case) = (&self.review, self.review.case);
        let red = match case.expect {
            Expect::GreenAfterRed { red } => self.baseline(red, case.gates)?,
            _ => Vec::new(),
        };
        let tested: Vec<_> = runs.iter().filter(|run| may_run_tests(&run.gate)).collect();
        for run in &tested {
            for earlier in [before, &red].into_iter().filter_map(|earlier| same_gate(earlier, run)) {
                review.nothing_lost(earlier, run)?;
            }
            let was = same_gate(before, run);
            let went_silent =
                !run.report.totals.reported && was.is_some_and(|was| was.report.totals.reported);
            // One package of several may have no tests, as long as it never had any.
            let never_had_any = was.is_some_and(|was| was.passed() && was.is_empty());
            let is_covered = never_had_any && tested.iter().any(|other| !other.is_empty());
            if run.passed() && (went_silent || run.is_empty() && !is_covered) {
                return Err(run.objection().into());
            }
        }
        if review.founds && tested.iter().all(|run| run.report.ran() == 0) {
            let advice = "Add a test, and run it with the language's usual runner, or with one that prints TAP or writes JUnit XML.";
            return Err(Objection::new(Outcome::GateFailed, "the new test set-up ran no test", advice).into());
        }
        let mut suites = tested.iter().filter(|run| run.gate.kind == GateKind::Test).peekable();
        if suites.peek().is_none() || suites.any(|run| !run.report.names_all()) {
            review.nothing_taken_out(&self.bench.repo)?;
        }
        Ok(())
    }

    pub fn conclude(&self, runs: &Runs, evidence: Evidence) -> Result<Proof> {
        let (review, case) = (&self.review, self.review.case);
        let edits = review.tests.edits().filter(|file| file.old.is_some()).map(|file| file.path.clone());
        let (allowed_tests, edited_tests) = edits.partition(|path| review.allows(path));
        let mut marked = scan(&self.bench.repo, &review.changes)?;
        marked.retain(|hit| hit.allowed);
        let asked = review.guarded.into_iter().chain(case.pins.0.iter().map(pins::digest));
        let mut asked = asked.chain([review.digest_of(&marked)]).chain(review.relied_on.get());
        Ok(Proof {
            evidence,
            edited_tests,
            allowed_tests,
            allowed_lines: marked.iter().map(Hit::place).collect(),
            approval: asked.find(|digest| case.task.approved.contains(digest)),
            ..self.bench.proof(case.commit, case.gates, runs)?
        })
    }
}

pub(super) fn same_gate<'r>(runs: &'r Runs, as_run: &GateRun) -> Option<&'r Arc<GateRun>> {
    runs.iter().find(|run| run.gate == as_run.gate)
}
