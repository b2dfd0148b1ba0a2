//! Opening a feature, or only its gates, while a run may be live.

use std::{fs::File, sync::Arc};

use anyhow::Result;

use crate::{
    config::Settings,
    gate::GateRunner,
    git::Repo,
    graph::FeatureName,
    process::Cancel,
    run::{
        context::{RunOptions, Runner},
        event::Events,
        feature::{FeatureLock, FeatureSession, OpenedFor, SPARE, gate_runner, workspace_root},
    },
    store::Store,
    workspace::{Pool, Slots},
};

fn spare_lock(repo: &Repo, feature: &FeatureName) -> Result<File> {
    repo.lock(&format!("{SPARE}/{feature}"))
}

pub fn open(
    runner: &Runner,
    feature: &FeatureName,
    options: &RunOptions,
    purpose: OpenedFor,
) -> Result<FeatureSession> {
    runner.store.refuse_in_attempt()?;
    let lock = FeatureLock {
        file: spare_lock(&runner.repo, feature)?,
        gate_slots: Slots::new(0, 1),
        remote: None,
        purpose,
    };
    FeatureSession::open(runner, feature, options, lock)
}

/// A gate runner with worktrees of its own, kept under `name`.
pub fn gate_runner_for(repo: &Repo, store: &Store, settings: &Settings, name: &str) -> Result<GateRunner> {
    let runner = Runner {
        repo: repo.clone(),
        store: store.clone(),
        events: Events::new(drop),
        cancel: Cancel::default(),
    };
    let name = FeatureName::slug(name);
    let root = workspace_root(&runner, &name, settings.clone(), spare_lock(repo, &name)?)?;
    Ok(gate_runner(&runner, &root, &Arc::new(Pool::new(&root, SPARE, &Slots::new(0, 1)))))
}
