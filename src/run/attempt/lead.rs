//! Work that is at the gates, on which the next task may start without waiting for them.

use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::stop::Stop;
use crate::{
    git::Repo,
    graph::TaskId,
    hash::Oid,
    process::Cancel,
    store::record::{Attempt, Outcome, Usage},
};

pub struct Lead {
    pub task: TaskId,
    pub summary: Option<String>,
    /// What its agent used.
    pub(super) usage: Usage,
    parent: Oid,
    commit: Oid,
    /// Cancelled if the work does not land, which stops the agents that build on it.
    pub(super) lost: Cancel,
    has_landed: OnceLock<bool>,
}

/// The leading attempt's end of a [`Lead`]. Dropping it says that the work did not land.
pub struct Leading(pub Arc<Lead>);

impl Leading {
    pub fn new(record: &Attempt, parent: Oid, commit: Oid, run: &Cancel) -> Self {
        let (task, summary, usage) = (record.id.task, record.task_summary().map(Into::into), record.usage);
        Self(Arc::new(Lead {
            task,
            summary,
            usage,
            parent,
            commit,
            lost: run.child(),
            has_landed: OnceLock::new(),
        }))
    }

    pub fn end(self, outcome: Outcome) {
        self.0.has_landed.get_or_init(|| outcome == Outcome::Proven);
    }
}

impl Drop for Leading {
    fn drop(&mut self) {
        if !self.0.has_landed.get_or_init(|| false) {
            self.0.lost.cancel();
        }
    }
}

impl Lead {
    /// The work on top of `tip`, which may have more that the next task needs. `None` if the two conflict.
    pub fn on_top_of(&self, repo: &Repo, tip: Oid) -> Result<Option<Oid>> {
        let mut start = self.commit;
        if tip != self.parent {
            let merged = repo.apply(self.parent, self.commit, tip)?;
            if !merged.conflicts.is_empty() {
                return Ok(None);
            } else if merged.tree == repo.tree_of(tip)? {
                return Ok(Some(tip));
            }
            start = repo.write_commit(merged.tree, &[tip], "Work that is at the gates\n")?;
        }
        repo.sync_commits(repo.commits_between(&[tip], start)?)?;
        Ok(Some(start))
    }

    /// Wait for the verdict on this work. Unless it lands, what was built on it is neither judged nor blamed.
    pub fn await_landing<T>(&self, built: Result<T, Stop>) -> Result<T, Stop> {
        match built {
            Ok(_) | Err(Stop::Failed(_) | Stop::Interrupted(_)) if !self.has_landed.wait() => {
                Err(Stop::Preempted(self.task))
            }
            built => built,
        }
    }
}
