//! Keeping commits that are on no branch out of reach of `git gc`.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Batch, Repo};
use crate::{hash::Oid, threads::Locked};

/// Holds the snapshots and commits that runs are working on, until a log or a branch has them.
pub const WORKING_REF: &str = "refs/ralph/working";

/// Every process with commits under [`WORKING_REF`] has a share in this lock.
const WORKING_LOCK: &str = "working";

/// Some programs cannot draw a commit with more parents.
const PARENTS_AT_ONCE: usize = 16;

impl Repo {
    /// An attempt's work, as one commit on the one that it started from.
    pub fn write_snapshot(&self, tree: Oid, start: Oid) -> Result<Oid> {
        let snapshot = self.write_commit(tree, &[start], "Snapshot of an attempt\n")?;
        // A confined process cannot move refs. Saving the attempt's log tries again, and does report failure.
        let _ = self.sync_commits([snapshot]);
        Ok(snapshot)
    }

    /// Put new commits on the disk and out of reach of `git gc`, so that a ref may be moved to them later.
    /// Each one's parent must be among them, or be safe already.
    pub fn sync_commits(&self, commits: impl IntoIterator<Item = Oid>) -> Result<()> {
        let commits: Vec<_> = {
            let mut held = self.held().locked();
            if held.lock.is_none() {
                let lock = self.lock_file(WORKING_LOCK)?;
                lock.lock_shared()?;
                held.lock = Some(lock);
            }
            commits.into_iter().filter(|commit| !held.commits.contains(commit)).collect()
        };
        let mut objects = BTreeSet::new();
        for &commit in &commits {
            objects.extend(self.objects_of(commit)?);
        }
        let objects = Vec::from_iter(objects);
        self.add_spares(&objects);
        self.sync_objects(&objects)?;
        self.add_parents(WORKING_REF, &commits, &objects)?;
        self.held().locked().commits.extend(commits);
        Ok(())
    }

    /// Let go of what [`Repo::sync_commits`] has held, unless another process is still at work.
    pub fn release_working_commits(&self) -> Result<()> {
        drop(std::mem::take(&mut *self.held().locked()));
        let lock = self.lock_file(WORKING_LOCK)?;
        if lock.try_lock().is_ok()
            && let Some(tip) = self.read_ref(WORKING_REF)?
        {
            self.swap_ref(WORKING_REF, Some(tip), None)?;
        }
        Ok(())
    }

    /// Add commits that some ref reaches now to the history of a ref whose only job is to keep them.
    pub fn keep(&self, name: &str, commits: &[Oid]) -> Result<()> {
        self.add_parents(name, commits, &[])
    }

    fn add_parents(&self, name: &str, commits: &[Oid], new_objects: &[Oid]) -> Result<()> {
        let _one_writer = self.lock("keep")?;
        let old = self.read_ref(name)?;
        let (mut batch, mut tip) = (Batch::new(self), old);
        let tree = batch.object(&gix::objs::Tree::empty())?;
        for some in commits.chunks(PARENTS_AT_ONCE) {
            tip =
                Some(batch.commit(tree, &[tip.as_slice(), some].concat(), 0, "Keep work from `git gc`\n")?);
        }
        let Some(tip) = tip.filter(|_| tip != old) else { return Ok(()) };
        anyhow::ensure!(batch.publish_with(name, old, tip, new_objects)?, "'{name}' moved meanwhile");
        Ok(())
    }
}
