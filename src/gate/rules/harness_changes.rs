//! A change to what the gates run or load could turn any failure into a pass.

use std::collections::BTreeMap;

use crate::{
    gate::{
        findings::{Findings, Halt, ProofNote, listed},
        harness::{HarnessChange, Trial},
        inspection::Inspection,
        probes,
        results::GateResults,
    },
    store::record::{Concern, ConcernKind, some_of},
};

/// The changes that no run can clear.
pub fn check(diff: &Inspection) -> Result<Findings, Halt> {
    Ok(raise(diff.harness.iter().filter(|change| change.trial.is_none())))
}

/// The others, as they stand until the gates have run.
pub fn untried(diff: &Inspection) -> Findings {
    raise(diff.harness.iter().filter(|change| change.trial.is_some()))
}

/// A change is only a note once it has passed its trial.
pub fn check_by_running(results: &GateResults) -> Result<Findings, Halt> {
    let diff = results.diff;
    let (agreed, open): (Vec<_>, Vec<_>) = (diff.harness.iter().filter(|change| change.trial.is_some()))
        .partition(|change| diff.terms.approved.contains(&change.fingerprint));
    let (settings, scripts): (Vec<_>, Vec<_>) =
        open.into_iter().partition(|change| change.trial == Some(Trial::Settings));
    let settle = |changes: Vec<&HarnessChange>, is_cleared: bool, why: &str| match is_cleared {
        true => Findings::default().note(ProofNote::Other(describe(&changes, why))),
        false => raise(changes),
    };
    let paths: Vec<_> = settings.iter().map(|change| change.path.as_str()).collect();
    let is_unloaded = !settings.is_empty() && probes::no_gate_loads(results, &paths)?;
    let can_fail = !scripts.is_empty() && probes::same_tests_can_fail(results)?;
    Ok(raise(agreed).and(settle(settings, is_unloaded, "no gate loads")).and(settle(
        scripts,
        can_fail,
        "a gate runs; the same tests run, and can still fail",
    )))
}

/// One concern for each reason.
fn raise<'a>(changes: impl IntoIterator<Item = &'a HarnessChange>) -> Findings {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    changes
        .into_iter()
        .for_each(|change| groups.entry((change.is_ci(), change.why)).or_default().push(change));
    groups.into_iter().fold(Findings::default(), |found, ((is_ci, why), changes)| {
        let kind = if is_ci { ConcernKind::Ci } else { ConcernKind::Harness };
        let parts = changes.iter().map(|change| change.fingerprint);
        let detail = listed(changes.iter().map(|change| describe(&[change], why)));
        found.concern(Concern::new(kind, &describe(&changes, why), paths(&changes), parts), detail)
    })
}

fn describe(changes: &[&HarnessChange], why: &str) -> String {
    let verb = match () {
        () if changes.iter().all(|it| it.change.old.is_none()) => "adds",
        () if changes.iter().all(|it| it.change.new.is_none()) => "removes",
        () => "changes",
    };
    format!("{verb} {}, which {why}", some_of(&paths(changes), 3))
}

fn paths(changes: &[&HarnessChange]) -> Vec<String> {
    changes.iter().map(|change| change.path.clone()).collect()
}
