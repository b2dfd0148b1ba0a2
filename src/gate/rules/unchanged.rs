//! A task closes with no change only if a check of the user's failed on the feature's base and passes now.
//! Otherwise the agent must flag that nothing needs changing, which makes it a concern.

use crate::{
    gate::{
        evidence::users_check_fails_on,
        findings::{Failure, Findings, Halt},
        inspection::Inspection,
        results::GateResults,
        terms::Goal,
    },
    hash::Digest,
    store::record::{Concern, ConcernKind, Outcome},
};

/// Without such a check no gate need be run to know.
pub fn check_may_be(diff: &Inspection) -> Result<Findings, Halt> {
    let may_be = !owes_a_change(diff) || diff.terms.is_flagged || !diff.terms.users_checks().is_empty();
    if may_be { Ok(Findings::default()) } else { Err(failure()) }
}

pub fn check(results: &GateResults) -> Result<Findings, Halt> {
    let (repo, terms) = (results.diff.repo, results.diff.terms);
    if !owes_a_change(results.diff)
        || repo.tree_of(terms.base)? != repo.tree_of(terms.parent)?
            && users_check_fails_on(results, terms.base, true)?
    {
        return Ok(Findings::default());
    }
    if !terms.is_flagged {
        return Err(failure());
    }
    let concern =
        Concern::new(ConcernKind::NoChange, "changes nothing", Vec::new(), [Digest::of("no change")]);
    Ok(Findings::default().concern(concern, ""))
}

fn owes_a_change(diff: &Inspection) -> bool {
    let is_green = matches!(diff.terms.goal, Goal::Green | Goal::GreenAfterRed { .. });
    is_green && diff.commit == diff.terms.parent
}

fn failure() -> Halt {
    let advice = "Do what the task asks. If nothing needs changing, say why with `git ralph flag REASON`, or in \
                  your result's `flags`.";
    Failure::new(Outcome::NoChange, "nothing was changed", advice).into()
}
