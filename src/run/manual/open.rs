//! Opening a feature, or only its gates, while a run may be live.

use std::{fs::File, path::Path, sync::Arc};

use anyhow::Result;

use crate::{
    config::Settings,
    gate::{GateRunner, NotRun},
    git::Repo,
    graph::FeatureName,
    hash::Oid,
    process::Cancel,
    run::{
        context::{RunOptions, Runner},
        event::Events,
        feature::{FailedHook, FeatureLock, FeatureSession, OpenedFor, SPARE, gate_runner, workspace_root},
    },
    store::Store,
    workspace::{Pool, Slots, WorkspaceRoot},
};

/// Another command may hold it for as long as its gates take.
fn spare_lock(runner: &Runner, feature: &FeatureName) -> Result<File> {
    let file = runner.repo.lock_file(&format!("{SPARE}/{feature}"))?;
    if file.try_lock().is_err() {
        runner
            .events
            .notice(format!("waiting for another command that is using the worktrees of '{feature}'"));
        runner.cancel.lock(&file)?;
    }
    Ok(file)
}

pub fn open(
    runner: &Runner,
    feature: &FeatureName,
    options: &RunOptions,
    purpose: OpenedFor,
) -> Result<FeatureSession> {
    runner.store.refuse_in_attempt()?;
    let lock = FeatureLock {
        file: spare_lock(runner, feature)?,
        gate_slots: Slots::new(0, 1),
        remote: None,
        purpose,
    };
    FeatureSession::open(runner, feature, options, lock)
}

/// Worktrees in which to try set-up, gates and hooks outside any feature.
pub struct Bench {
    pub root: Arc<WorkspaceRoot>,
    pub gates: GateRunner,
    worktrees: Arc<Pool>,
}

impl Bench {
    /// Its worktrees are kept under `name`.
    pub fn open(runner: &Runner, settings: &Settings, name: &str) -> Result<Self> {
        Ok(Self::on(runner, root_for(runner, settings, name)?, SPARE))
    }

    pub(super) fn on(runner: &Runner, root: Arc<WorkspaceRoot>, kind: &str) -> Self {
        let worktrees = Arc::new(Pool::new(&root, kind, &Slots::new(0, 1)));
        Self { gates: gate_runner(runner, &root, &worktrees).doubting(), root, worktrees }
    }

    pub fn try_hook(&self, commit: Oid, log: &Path) -> Result<Option<FailedHook>, NotRun> {
        FailedHook::try_on(&self.root, &self.worktrees, commit, log)
    }
}

pub(super) fn root_for(runner: &Runner, settings: &Settings, name: &str) -> Result<Arc<WorkspaceRoot>> {
    let name = FeatureName::slug(name);
    workspace_root(runner, &name, settings.clone(), spare_lock(runner, &name)?)
}

/// A gate runner with worktrees of its own, kept under `name`.
pub fn gate_runner_for(repo: &Repo, store: &Store, settings: &Settings, name: &str) -> Result<GateRunner> {
    let runner = Runner {
        repo: repo.clone(),
        store: store.clone(),
        events: Events::new(drop),
        cancel: Cancel::default(),
    };
    let root = root_for(&runner, settings, name)?;
    Ok(gate_runner(&runner, &root, &Arc::new(Pool::new(&root, SPARE, &Slots::new(0, 1)))))
}
