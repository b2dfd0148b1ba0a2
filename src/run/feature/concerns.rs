//! Concerns as a feature's records keep them.

use anyhow::Result;

use super::session::FeatureSession;
use crate::{
    gate::Raised,
    git::FilePatch,
    hash::Oid,
    run::pending::may_be_pushed,
    store::record::{Concern, ConcernKind},
};

/// In bytes. A longer diff is read from the commit, in a clone that has it.
const LONGEST_DIFF: usize = 16 * 1024;

impl FeatureSession {
    /// Whether later tasks may go on from a commit with this concern before anybody has approved it.
    pub fn may_build_on(&self, concern: &Concern) -> bool {
        !concern.blinds && self.remote.as_ref().is_none_or(|remote| may_be_pushed(concern, &remote.remote))
    }

    /// The concerns of a change, each with its part of the diff.
    pub fn with_diffs(&self, raised: Vec<Raised>, parent: Oid, commit: Oid) -> Result<Vec<Concern>> {
        let patch = if raised.is_empty() { String::new() } else { self.repo().full_patch(parent, commit)? };
        let files = FilePatch::split(&patch);
        let with_diff = |Raised { concern, .. }| {
            let own = files
                .iter()
                .filter(|file| concern.files.is_empty() || concern.files.iter().any(|path| file.is_of(path)));
            let diff: String = own.map(|file| file.text).collect();
            // Records are synced, and a marked or suspect line may be a secret.
            let is_kept = diff.len() <= LONGEST_DIFF
                && !matches!(concern.kind, ConcernKind::MarkedLine | ConcernKind::SuspectLine);
            Concern { diff: is_kept.then_some(diff), ..concern }
        };
        Ok(raised.into_iter().map(with_diff).collect())
    }
}
