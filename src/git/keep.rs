//! Keeping commits that are on no branch out of reach of `git gc`.

use anyhow::Result;

use super::{Batch, Repo};
use crate::hash::Oid;

/// Some programs cannot draw a commit with more parents.
const PARENTS_AT_ONCE: usize = 16;

impl Repo {
    /// Add commits to the history of a ref whose only job is to hold them. One ref serves for any number.
    pub fn keep(&self, name: &str, commits: &[Oid]) -> Result<()> {
        let _one_writer = self.lock("keep")?;
        let old = self.read_ref(name)?;
        let (mut batch, mut tip) = (Batch::new(self), old);
        let tree = batch.object(&gix::objs::Tree::empty())?;
        for some in commits.chunks(PARENTS_AT_ONCE) {
            tip =
                Some(batch.commit(tree, &[tip.as_slice(), some].concat(), 0, "Keep work from `git gc`\n")?);
        }
        batch.save()?;
        anyhow::ensure!(tip == old || self.swap_ref(name, old, tip)?, "'{name}' moved meanwhile");
        Ok(())
    }
}
