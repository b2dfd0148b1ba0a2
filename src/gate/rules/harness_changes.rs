//! A change to what the gates run or load could turn any failure into a pass.

use crate::{
    gate::{
        findings::{Findings, Halt, listed},
        inspection::Inspection,
    },
    store::record::{Concern, ConcernKind, some_of},
};

pub fn check(diff: &Inspection) -> Result<Findings, Halt> {
    if diff.harness.is_empty() {
        return Ok(Findings::default());
    }
    let files: Vec<_> = diff.harness.iter().map(|change| change.path.clone()).collect();
    let reason = format!("a change to what the gates run or load needs approval: {}", some_of(&files, 3));
    let parts = diff.harness.iter().map(|change| change.fingerprint);
    let detail = listed(diff.harness.iter().map(|change| format!("{}: {}", change.path, change.why)));
    Ok(Findings::default().concern(Concern::new(ConcernKind::Harness, &reason, files, parts), detail))
}
