//! Writing `refs/notes/ralph` again from the state, since a rebase or a clone loses notes.

use anyhow::Result;

use super::{History, ProofStatus, Provenance, Tie, Trail, squash::SquashSearch};

/// Give each commit that holds an attempt's work its note. Returns how many notes changed.
pub fn rebuild(trail: &Trail, history: History) -> Result<usize> {
    let (repo, mut notes) = (trail.repo(), Vec::new());
    trail.view.store().refuse_in_attempt()?;
    let mut stored = repo.notes()?;
    for commit in history {
        let at = trail.trace(commit?, SquashSearch::Near)?;
        let note = note(trail, &at)?;
        if !note.is_empty() && stored.of(at.commit.id)?.as_ref() != Some(&note) {
            notes.push((at.commit.id, note));
        }
    }
    if !notes.is_empty() {
        repo.write_notes(&notes)?;
    }
    Ok(notes.len())
}

/// A commit that is as it landed gets the note that the run gave it.
fn note(trail: &Trail, at: &Provenance) -> Result<String> {
    let (mut own, mut others) = (None, String::new());
    for attempt in at.ties.iter().filter(|tie| tie.is_author()).filter_map(Tie::attempt) {
        match trail.proof_of(attempt)? {
            Some(proof) if proof.tree == at.commit.tree => own = Some(proof),
            Some(proof) => {
                others += &format!("Attributed to {}, proven on another tree: {}\n", attempt.id, proof.tree)
            }
            None => {}
        }
    }
    let is_proven_again = at.standing == ProofStatus::Proven && !others.is_empty();
    let own = own.or_else(|| at.proofs.iter().find(|proof| is_proven_again && !proof.expected_red).cloned());
    Ok(own.map(|proof| proof.note()).unwrap_or_default() + &others)
}
