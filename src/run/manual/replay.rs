//! Taking withdrawn work out of a feature's line, outside a run.

use anyhow::Result;

use super::open::open;
use crate::{
    config::Flags,
    graph::FeatureName,
    run::{
        branch::Branch,
        context::{RunOptions, Runner},
        feature::OpenedFor,
        pending::{Line, settle},
        status::{RunInfo, lock_feature},
    },
};

/// A live run replays its line itself, before its next task.
pub fn replay(runner: &Runner, feature: &FeatureName, flags: &Flags) -> Result<()> {
    let (branch, view) = (Branch::new(&runner.repo, feature), runner.store.read()?);
    let line = branch.find_tip()?.map(|end| Line::ending_at(&view, &branch, end)).transpose()?;
    if !line.is_some_and(|line| line.has_withdrawn()) || RunInfo::holding(&runner.repo, feature).is_some() {
        return settle(&runner.store, feature).map(drop);
    }
    let options = RunOptions { flags: flags.clone(), ..RunOptions::default() };
    let _lock = lock_feature(runner, feature)?;
    open(runner, feature, &options, OpenedFor::Command)?.replay_line()
}
