//! Proving a whole feature on its base's tip, for `finish`.

use std::fs::File;

use anyhow::Result;

use super::open::open;
use crate::{
    config::Flags,
    error::{Exit, Problem},
    git::TAKEN,
    graph::FeatureName,
    hash::Oid,
    run::{
        context::{RunOptions, Runner},
        feature::{FeatureSession, OpenedFor},
        pending,
        status::lock_feature,
    },
    store::record::{Base, Proof},
};

/// A feature whose tip is proven on its base's tip. No run can take it while this lives.
pub struct ProvenFeature {
    pub tip: Oid,
    pub base: Base,
    pub proof: Proof,
    pub(super) session: FeatureSession,
    _lock: File,
}

/// Rebase a feature onto its base's tip if it is behind, and prove its tip.
pub fn prove_feature(runner: &Runner, feature: &FeatureName, flags: &Flags) -> Result<ProvenFeature> {
    let lock = lock_feature(runner, feature)?;
    let options = RunOptions { update: true, flags: flags.clone(), ..RunOptions::default() };
    let mut session = open(runner, feature, &options, OpenedFor::Finish)?;
    let rebased = session.update(&options)?;
    let (tip, base) =
        (session.branch.tip()?, session.branch.base_now(&runner.store.read()?.feature(feature)?, None)?);
    if !runner.repo.is_ancestor(base.commit, tip)? {
        // Merging or squashing onto it now would undo its new commits.
        let moved = Problem::new(format!("the base of '{feature}' moved while the feature was rebased"));
        return Err(moved.hint("give the same command again").into());
    }
    let proof = match rebased {
        Some((proven, proof)) if proven == tip => proof,
        _ => session.prove_tip(tip)?,
    };
    // The base's gates may have raised a concern.
    if pending::settle(&runner.store, feature)? != Some(tip) {
        let waits =
            Problem::new(format!("a commit of '{feature}' needs approval under the gates of its base"));
        return Err(waits.hint(format!("git ralph review {feature}")).exit(Exit::NotProven).into());
    }
    Ok(ProvenFeature { tip, base, proof, session, _lock: lock })
}

impl ProvenFeature {
    /// Delete the feature's worktrees, but for those that people have taken.
    pub fn remove_worktrees(self) -> Result<()> {
        let dir = &self.session.root.dir;
        for entry in std::fs::read_dir(dir)? {
            let entry = entry?;
            if !entry.file_name().to_string_lossy().starts_with(TAKEN) {
                self.session.repo().remove_worktree(&entry.path())?;
            }
        }
        // It stays if anything is left in it.
        let _ = std::fs::remove_dir(dir);
        Ok(())
    }
}
