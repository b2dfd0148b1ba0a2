//! The right to work on one task, among machines that share a remote.
//!
//! A lease is a ref on the remote, which its holder swaps to renew. It lands by swapping the branch
//! and the lease in one atomic push, so one that has lost its lease cannot land, whatever its clock says.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::coordinator::{CLAIMS, Coordinator, Swap};
use crate::{clock::Time, graph::TaskId, hash::Oid, process::Cancel, run::branch::Branch, threads::Locked};

/// The message of a lease's commit.
#[derive(Serialize, Deserialize)]
struct LeaseRecord {
    clone: String,
    expires: Time,
    /// Pushing a commit that is already there succeeds, so no two may be the same.
    nonce: u64,
}

/// It is renewed for as long as this lives.
pub struct Lease {
    held: Arc<Holding>,
    /// Stops the agent when another machine has taken the task, or the run is cancelled.
    pub lost: Cancel,
    done: Cancel,
    renewer: Option<JoinHandle<()>>,
}

struct Holding {
    remote: Arc<Coordinator>,
    task: TaskId,
    claim: Mutex<Oid>,
    lost: Cancel,
    taken: Cancel,
}

impl Coordinator {
    /// The tasks on which another clone has a lease that has not run out.
    pub fn leased(&self) -> Result<HashSet<TaskId>> {
        let claims = self.runner.repo.refs_under(CLAIMS)?.into_iter().filter(|&(_, claim)| self.binds(claim));
        Ok(claims.filter_map(|(name, _)| name.strip_prefix(CLAIMS)?.parse().ok()).collect())
    }

    /// Lease a task and catch up with the others. `None` if one of them has it.
    pub fn claim(self: &Arc<Self>, task: TaskId, branch: &Branch) -> Result<Option<Lease>> {
        let (old, new) = (self.last_claim(task)?, self.fresh_claim()?);
        if old.is_some_and(|old| self.binds(old)) || !self.swap(&[self.claim_swap(task, old, Some(new))])? {
            return Ok(None);
        }
        let (lost, done) = (self.runner.cancel.child(), self.runner.cancel.child());
        let held = Arc::new(Holding {
            remote: self.clone(),
            task,
            claim: Mutex::new(new),
            lost: lost.clone(),
            taken: Cancel::default(),
        });
        let renew = {
            let (held, done, pause) = (held.clone(), done.clone(), self.term / 3);
            move || while done.sleep(pause) && held.swap_with(Vec::new()).unwrap_or(true) {}
        };
        let lease = Lease { renewer: Some(thread::Builder::new().spawn(renew)?), held, lost, done };
        self.pull()?;
        self.follow(branch)?;
        Ok(Some(lease))
    }

    /// A lease of our own clone is a dead run's, since we hold the feature's lock.
    fn binds(&self, claim: Oid) -> bool {
        let message = self.runner.repo.message_of(claim).unwrap_or_default();
        serde_json::from_str::<LeaseRecord>(&message).is_ok_and(|terms| {
            terms.expires > Time::now() && self.runner.store.clone_id().is_ok_and(|ours| ours != terms.clone)
        })
    }

    fn last_claim(&self, task: TaskId) -> Result<Option<Oid>> {
        self.runner.repo.read_ref(&format!("{CLAIMS}{task}"))
    }

    fn fresh_claim(&self) -> Result<Oid> {
        let (repo, clone) = (&self.runner.repo, self.runner.store.clone_id()?);
        let terms = LeaseRecord { clone, expires: Time::now() + self.term, nonce: getrandom::u64()? };
        repo.write_commit(repo.empty_tree()?, &[], &serde_json::to_string(&terms)?)
    }

    fn claim_swap(&self, task: TaskId, old: Option<Oid>, new: Option<Oid>) -> Swap {
        Swap { name: format!("{}/claims/{task}", self.remote.prefix), old, new }
    }
}

impl Holding {
    /// Renew the lease, together with other swaps or not at all.
    fn swap_with(&self, others: Vec<Swap>) -> Result<bool> {
        let (remote, mut claim) = (&self.remote, self.claim.locked());
        let new = remote.fresh_claim()?;
        let swaps: Vec<_> =
            [remote.claim_swap(self.task, Some(*claim), Some(new))].into_iter().chain(others).collect();
        if remote.swap(&swaps)? {
            *claim = new;
            return Ok(true);
        }
        if remote.last_claim(self.task)? != Some(*claim) {
            self.taken.cancel();
            self.lost.cancel();
        }
        Ok(false)
    }
}

impl Lease {
    pub fn is_lost(&self) -> bool {
        self.held.taken.is_cancelled()
    }

    pub fn share(&self) -> Result<()> {
        self.held.remote.share()
    }

    /// Move the remote's line, and ours after it. The proof goes first, so that whoever takes over
    /// from a machine that dies here can close the task. Returns false if the work must be judged again.
    pub fn land(&self, branch: &Branch, old: Oid, new: Oid, must_wait: bool) -> Result<bool> {
        let remote = &self.held.remote;
        let task = || remote.runner.store.read()?.task(self.held.task);
        let as_proven = task()?;
        self.share()?;
        // Another clone may have added a check, or dropped the task.
        if task()? != as_proven {
            return Ok(false);
        }
        let has_landed = match remote.landing(branch, old, new, must_wait)? {
            Some(swaps) => remote.run_hook(&swaps)? && self.held.swap_with(swaps)?,
            None => false,
        };
        remote.pull()?;
        remote.follow(branch)?;
        // A push whose answer was lost may have been followed by others since.
        if has_landed || old != new && remote.runner.repo.is_ancestor(new, branch.tip()?)? {
            return Ok(true);
        }
        // Commits that a person made here, or a branch that was deleted there.
        remote.publish(branch).map(|_| false)
    }

    /// Say how the task stands, and only then let others have it. A run that cannot leaves the lease
    /// to run out.
    pub fn release(mut self) -> Result<()> {
        self.done.cancel();
        self.renewer.take().map(JoinHandle::join);
        self.share()?;
        let Holding { remote, task, claim, .. } = &*self.held;
        remote.swap(&[remote.claim_swap(*task, Some(*claim.locked()), None)]).map(drop)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.done.cancel();
    }
}
