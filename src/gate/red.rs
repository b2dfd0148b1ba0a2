//! The first half of test-first work: tests that must fail on the code as it is.

use anyhow::Result;

use super::{
    GateRun, Objection, Purpose,
    judge::{Hearing, same_gate},
};
use crate::{
    config::GateKind,
    graph::Evidence,
    process::Ended,
    store::record::{Outcome, Proof},
};

impl Hearing<'_> {
    pub(super) fn red(&self) -> Result<Proof> {
        let (review, case) = (&self.review, self.review.case);
        if review.tests.files.iter().all(|file| file.new.is_none()) {
            let advice = "Write tests that fail now, and will pass once the task is done.";
            return Err(Objection::new(Outcome::NoChange, "no test was written", advice).into());
        }
        // Tests that do not compile yet hide the others from the report, so only the diff can tell.
        review.nothing_taken_out(&self.bench.repo)?;

        // A type checker or a linter would object to calls of what is not there yet.
        let gates = case.gates.iter().filter(|gate| matches!(gate.kind, GateKind::Build | GateKind::Test));
        let gates: Vec<_> =
            gates.cloned().chain(case.ui_gate.filter(|_| super::is_ui(case.task)).cloned()).collect();
        // A failure by chance is no red.
        let runs = self.bench.twice_if(self.trial(&gates, Purpose::Candidate), |_| true)?;
        if let Some(run) =
            runs.iter().find(|run| run.could_not_start() || !matches!(run.ended, Ended::Exited(_)))
        {
            return Err(run.objection().into());
        }
        let before = self.baseline(case.parent, &gates)?;
        let fails_anew = |run: &GateRun| {
            let was = same_gate(&before, run);
            !run.passed() && was.is_none_or(|was| !run.fails_only_in(|id| was.report.fails(id)))
        };
        if !runs.iter().any(|run| fails_anew(run)) {
            let advice = "They must fail until the task is done. Test what the code does not do yet.";
            return Err(
                Objection::new(Outcome::Rejected, "the new tests pass on the old code", advice).into()
            );
        }
        Ok(Proof { expected_red: true, ..self.conclude(&runs, Evidence::Test)? })
    }
}
