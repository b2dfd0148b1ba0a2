//! The third stage: work that the agent has finished.

use anyhow::Result;

use super::{
    claim::Claimed,
    journal::{FinishedWork, Phase},
    plan::brief,
};
use crate::{agent::AgentResult, hash::Oid};

/// Finished work, as one commit on the attempt's start.
pub struct Snapshot {
    pub commit: Oid,
    pub result: AgentResult,
}

impl Snapshot {
    /// Take work for finished. From here on, a crash costs no second call to the agent.
    pub fn of(attempt: &mut Claimed, commit: Oid, result: AgentResult) -> Result<Self> {
        let work = FinishedWork { brief: brief(&attempt.task), result: result.clone() };
        attempt.journal.record.snapshot = Some(commit);
        attempt.journal.enter(Phase::Finished(work))?;
        Ok(Self { commit, result })
    }
}
