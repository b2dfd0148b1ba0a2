//! The gates and a feature's lane, for commands beside the loop.

use std::{fs::File, sync::Arc};

use anyhow::Result;

use super::{
    Events, Options, Runner,
    lane::{self, Lane, SPARE, Tenure, Use},
};
use crate::{
    config::{Flags, Settings},
    gate::Bench,
    git::{Repo, TAKEN},
    graph::FeatureName,
    hash::Oid,
    process::Cancel,
    store::{
        Store,
        record::{Base, Proof},
    },
    workspace::{Pool, Slots},
};

fn spare_lock(repo: &Repo, feature: &FeatureName) -> Result<File> {
    repo.lock(&format!("{SPARE}/{feature}"))
}

pub(super) fn open(runner: &Runner, feature: &FeatureName, options: &Options, purpose: Use) -> Result<Lane> {
    runner.store.refuse_in_attempt()?;
    let lock = spare_lock(&runner.repo, feature)?;
    Lane::open(runner, feature, options, Tenure { lock, gate_slots: Slots::new(0, 1), remote: None, purpose })
}

/// A bench with worktrees of its own, kept under `name`.
pub fn bench_for(repo: &Repo, store: &Store, settings: &Settings, name: &str) -> Result<Bench> {
    let runner = Runner {
        repo: repo.clone(),
        store: store.clone(),
        events: Events::new(drop),
        cancel: Cancel::default(),
    };
    let name = FeatureName::slug(name);
    let site = lane::workspace_root(&runner, &name, settings.clone(), spare_lock(repo, &name)?)?;
    Ok(lane::bench(&runner, &site, &Arc::new(Pool::new(&site, SPARE, &Slots::new(0, 1)))))
}

/// A feature whose tip is proven on its base's tip. No run can take it while this lives.
pub struct Updated {
    pub tip: Oid,
    pub base: Base,
    pub proof: Proof,
    lane: Lane,
    _lock: File,
}

/// Rebase a feature onto its base's tip if it is behind, and prove its tip.
pub fn update(runner: &Runner, feature: &FeatureName, flags: &Flags) -> Result<Updated> {
    let lock = super::live::lock_feature(&runner.repo, feature)?;
    let options = Options { update: true, flags: flags.clone(), ..Options::default() };
    let mut lane = open(runner, feature, &options, Use::Command)?;
    lane.update(&options)?;
    let (tip, base) =
        (lane.branch.tip()?, lane.branch.base_now(&runner.store.read()?.feature(feature)?, None)?);
    Ok(Updated { tip, base, proof: lane.prove(tip)?, lane, _lock: lock })
}

impl Updated {
    /// Delete the feature's worktrees, but for those that people have taken.
    pub fn remove_worktrees(self) -> Result<()> {
        let dir = &self.lane.site.dir;
        for entry in std::fs::read_dir(dir)? {
            let entry = entry?;
            if !entry.file_name().to_string_lossy().starts_with(TAKEN) {
                self.lane.repo().remove_worktree(&entry.path())?;
            }
        }
        // It stays if anything is left in it.
        let _ = std::fs::remove_dir(dir);
        Ok(())
    }
}
