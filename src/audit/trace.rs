//! From a commit to its attempts, and to what is proven of it.

use std::cmp::Reverse;

use anyhow::Result;

use super::{Commit, ProofStatus, Provenance, Tie, Trail, squash::SquashSearch};
use crate::{hash::Oid, store::record::Outcome};

impl Trail<'_> {
    pub fn provenance(&self, commit: Oid) -> Result<Provenance> {
        self.trace(Commit::read(self.repo(), commit)?, SquashSearch::Far)
    }

    pub(super) fn trace(&self, commit: Commit, reach: SquashSearch) -> Result<Provenance> {
        let mut proofs = Vec::new();
        for key in self.index.proofs_on(commit.tree) {
            proofs.extend(self.proof_at(key)?.filter(|proof| proof.tree == commit.tree));
        }
        let mut ties = self.direct_ties(&commit)?;
        if !ties.iter().any(Tie::is_author) {
            ties.extend(self.squashed_in(&commit, &proofs, reach)?);
        }
        ties.sort_by_key(|tie| Reverse(tie.attempt().map(|attempt| attempt.ended)));

        let is_forced = |tie: &Tie| tie.attempt().is_some_and(|attempt| attempt.outcome == Outcome::Forced);
        let standing = if proofs.iter().any(|proof| !proof.expected_red) {
            ProofStatus::Proven
        } else if !proofs.is_empty() {
            ProofStatus::Red
        } else if ties.iter().any(Tie::is_author) {
            ProofStatus::Attributed
        } else if ties.iter().any(is_forced) {
            ProofStatus::Forced
        } else {
            ProofStatus::None
        };
        Ok(Provenance { commit, standing, ties, proofs })
    }
}
