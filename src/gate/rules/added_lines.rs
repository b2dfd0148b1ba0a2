//! No added line may hold a placeholder, a conflict marker or a secret.
//!
//! A line can be marked as meant. An agent writes that mark as easily as the line, so it is a concern.

use crate::{
    gate::{
        findings::{Failure, Findings, Halt, ProofNote, listed},
        inspection::Inspection,
        lines::{ALLOW, Hit, scan},
    },
    store::record::{Concern, ConcernKind, Outcome, some_of},
};

pub fn check(diff: &Inspection) -> Result<Findings, Halt> {
    let (marked, hits): (Vec<_>, Vec<_>) =
        scan(diff.repo, &diff.changes)?.into_iter().partition(|hit| hit.allowed);
    if let Some(first) = hits.first() {
        let advice = format!(
            "Finish or remove each. If one is meant as it stands, put `{ALLOW}` in a comment on it, and a person \
             will be asked."
        );
        let reason = format!("{} has {}", first.place(), first.what);
        return Err(Failure::new(Outcome::Rejected, reason, format!("{}\n{advice}", quoted(&hits))).into());
    }
    let Some(first) = marked.first() else { return Ok(Findings::default()) };
    let places: Vec<_> = marked.iter().map(Hit::place).collect();
    let reason = format!("{} that is marked as meant needs approval: {}", first.what, some_of(&places, 3));
    let mut files: Vec<_> = marked.iter().map(|hit| hit.path.clone()).collect();
    files.dedup();
    let concern =
        Concern::new(ConcernKind::MarkedLine, &reason, files, marked.iter().map(|hit| hit.fingerprint));
    Ok(Findings::default().concern(concern, quoted(&marked)).note(ProofNote::AllowedLines(places)))
}

fn quoted(hits: &[Hit]) -> String {
    listed(hits.iter().map(|hit| format!("{}: {}: {}", hit.place(), hit.what, hit.quote)))
}
