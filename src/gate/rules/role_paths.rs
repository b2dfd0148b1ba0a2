//! A role may write only its own paths.

use crate::{
    config,
    gate::{
        access::Access,
        findings::{Failure, Findings, Halt, listed},
        inspection::Inspection,
        terms::RoleWork,
    },
    stack::{is_same_but_for_tests, is_test_path, may_hold_unit_tests},
    store::record::{Outcome, some_of},
};

pub fn check(diff: &Inspection) -> Result<Findings, Halt> {
    let role = diff.terms.role.as_ref().filter(|role| role.access != Access::All);
    let (repo, Some(RoleWork { access, start, work })) = (diff.repo, role) else {
        return Ok(Findings::default());
    };
    let mut outside = Vec::new();
    for change in repo.changes(*start, *work)? {
        let path = change.path.to_string();
        let is_allowed = match access {
            // Before there is a test set-up, the tester has to make one.
            Access::Tests if diff.creates_test_setup && config::is_manifest(&path) => true,
            Access::Tests if may_hold_unit_tests(&path) && !is_test_path(&path) => {
                is_same_but_for_tests(&path, &repo.text_of(change.old)?, &repo.text_of(change.new)?)
            }
            access => access.allows(&path),
        };
        outside.extend((!is_allowed).then_some(path));
    }
    if outside.is_empty() {
        return Ok(Findings::default());
    }
    let may = match access {
        Access::Paths(paths) if !paths.is_empty() => format!("may write only {}", paths.join(", ")),
        Access::ReadOnly | Access::Paths(_) => "may write nothing".into(),
        Access::Tests | Access::All => "may write only tests".into(),
    };
    let reason = format!("the role {may}, but wrote {}", some_of(&outside, 3));
    Err(Failure::new(Outcome::Rejected, reason, format!("Undo the changes to:\n{}", listed(outside))).into())
}
