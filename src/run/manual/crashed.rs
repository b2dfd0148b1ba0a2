//! Saving the work of a run that died, for a command that would otherwise make it be forgotten.

use anyhow::Result;

use super::open::open;
use crate::{
    graph::{State, Task},
    run::{
        attempt::recover_own,
        context::{RunOptions, Runner},
        feature::OpenedFor,
        status::{RunInfo, lock_feature},
    },
};

/// If a dead run of this clone left the task running, end that run's attempts on its feature. Only the claim says
/// which worktree has the work.
pub fn recover_crashed(runner: &Runner, task: &Task) -> Result<()> {
    let State::Running { claim } = &task.state else { return Ok(()) };
    let is_live = RunInfo::holding(&runner.repo, &task.feature).is_some();
    if claim.by_person || is_live || claim.clone != runner.store.clone_id()? {
        return Ok(());
    }
    let _lock = lock_feature(runner, &task.feature)?;
    recover_own(&open(runner, &task.feature, &RunOptions::default(), OpenedFor::Command)?).map(drop)
}
