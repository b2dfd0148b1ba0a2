//! No added line may hold a placeholder, a conflict marker or a secret.
//!
//! A hit that is only a guess is a concern. So is a line that is marked as meant, since an agent writes
//! that mark as easily as the line.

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
    if let Some(first) = hits.iter().find(|hit| hit.is_certain) {
        let advice = format!(
            "Finish or remove each. If one is meant as it stands, put `{ALLOW}` in a comment on it, and a person \
             will be asked."
        );
        let reason = format!("{} has {}", first.place(), first.what);
        return Err(Failure::new(Outcome::Rejected, reason, format!("{}\n{advice}", lines(&hits))).into());
    }
    let found = raise(ConcernKind::SuspectLine, &hits, "").and(raise(
        ConcernKind::MarkedLine,
        &marked,
        ", marked as meant",
    ));
    Ok(found.note(ProofNote::AllowedLines(marked.iter().map(Hit::place).collect())))
}

fn raise(kind: ConcernKind, hits: &[Hit], remark: &str) -> Findings {
    let Some(first) = hits.first() else { return Findings::default() };
    let places: Vec<_> = hits.iter().map(Hit::place).collect();
    let reason = format!("adds what looks like {}{remark}: {}", first.what, some_of(&places, 3));
    let mut files: Vec<_> = hits.iter().map(|hit| hit.path.clone()).collect();
    files.dedup();
    let concern = Concern::new(kind, &reason, files, hits.iter().map(|hit| hit.fingerprint));
    Findings::default().concern(concern, lines(hits))
}

fn lines(hits: &[Hit]) -> String {
    listed(hits.iter().map(|hit| format!("{}: {}: {}", hit.place(), hit.what, hit.quote)))
}
