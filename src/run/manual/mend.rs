//! Taking withdrawn work out of a feature's line, outside a run.

use anyhow::Result;

use super::open::open;
use crate::{
    graph::FeatureName,
    run::{
        branch::Branch,
        context::{RunOptions, Runner},
        feature::OpenedFor,
        status::{RunInfo, lock_feature},
    },
};

/// A live run does this itself before its next task, and a clone without the line has nothing to do.
pub fn mend(runner: &Runner, feature: &FeatureName) -> Result<()> {
    if RunInfo::holding(&runner.repo, feature).is_some()
        || !Branch::new(&runner.repo, feature).is_waiting()?
    {
        return Ok(());
    }
    let _lock = lock_feature(&runner.repo, feature)?;
    open(runner, feature, &RunOptions::default(), OpenedFor::Command)?.mend_line()
}
