//! A task closes with no change only if a check of the user's failed on the feature's base and passes now.

use crate::{
    gate::{
        evidence::users_check_fails_on,
        findings::{Failure, Findings, Halt},
        inspection::Inspection,
        results::GateResults,
        terms::Goal,
    },
    store::record::Outcome,
};

/// Without such a check no gate need be run to know.
pub fn check_may_be(diff: &Inspection) -> Result<Findings, Halt> {
    if owes_a_change(diff) && diff.terms.users_checks().is_empty() {
        Err(failure())
    } else {
        Ok(Findings::default())
    }
}

pub fn check(results: &GateResults) -> Result<Findings, Halt> {
    let (repo, terms) = (results.diff.repo, results.diff.terms);
    if !owes_a_change(results.diff)
        || repo.tree_of(terms.base)? != repo.tree_of(terms.parent)?
            && users_check_fails_on(results, terms.base, true)?
    {
        return Ok(Findings::default());
    }
    Err(failure())
}

fn owes_a_change(diff: &Inspection) -> bool {
    let is_green = matches!(diff.terms.goal, Goal::Green | Goal::GreenAfterRed { .. });
    is_green && diff.commit == diff.terms.parent
}

fn failure() -> Halt {
    let advice = "A task closes without a change only if a check that the user wrote for it failed before \
                  and passes now. If there is nothing to do, say so with `git ralph ask`.";
    Failure::new(Outcome::NoChange, "nothing was changed", advice).into()
}
