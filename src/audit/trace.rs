//! From a commit to its attempts, and to what is proven of it.

use std::cmp::Reverse;

use anyhow::Result;

use super::{Commit, Provenance, Standing, Tie, Trail, squash::Reach};
use crate::{hash::Oid, store::record::Outcome};

impl Trail<'_> {
    pub fn provenance(&self, commit: Oid) -> Result<Provenance> {
        self.trace(Commit::read(self.repo(), commit)?, Reach::Far)
    }

    pub(super) fn trace(&self, commit: Commit, reach: Reach) -> Result<Provenance> {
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
            Standing::Proven
        } else if !proofs.is_empty() {
            Standing::Red
        } else if ties.iter().any(Tie::is_author) {
            Standing::Attributed
        } else if ties.iter().any(is_forced) {
            Standing::Forced
        } else {
            Standing::None
        };
        Ok(Provenance { commit, standing, ties, proofs })
    }
}
