//! Keeping the order of a list when a task in the middle of it lands or is dropped out of turn.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Txn, index::Section};
use crate::graph::{IdMap, TaskId};

impl Txn {
    /// A task that needs no more work holds nothing back. So those that are listed after it now come after
    /// whatever it was still to wait for.
    pub(super) fn keep_order(&mut self) -> Result<()> {
        let mut left = IdMap::<&[TaskId]>::default();
        for touched in self.index.touched.values() {
            if touched.before.as_ref().is_some_and(|was| was.needs_work()) && !touched.after.needs_work() {
                left.insert(touched.after.id, &touched.after.depends_on);
            }
        }
        // Usually it was the task's turn, and the graph need not be read.
        if self.unfinished_before(left.keys().copied().collect(), &left)?.is_empty() {
            return Ok(());
        }
        let mut followers = Vec::new();
        for node in self.nodes(Section::Live)?.into_iter().filter(|node| node.needs_work()) {
            let passed = node.only_order.iter().copied().filter(|id| left.contains_key(id));
            followers.push((node.id, self.unfinished_before(passed.collect(), &left)?));
        }
        for (id, earlier) in followers.into_iter().filter(|(_, earlier)| !earlier.is_empty()) {
            let was_rewired = self.rewired.contains(&id);
            let earlier = earlier.into_iter().filter(|&other| other != id);
            self.update(id, |task| earlier.for_each(|other| task.list_after(other)))?;
            // These edges close no new cycle, and one that came from a merge must not stop a landing.
            if !was_rewired {
                self.rewired.remove(&id);
            }
        }
        Ok(())
    }

    /// What these tasks waited for and still needs work, looking through any that `left` has.
    fn unfinished_before(&self, mut tasks: Vec<TaskId>, left: &IdMap<&[TaskId]>) -> Result<Vec<TaskId>> {
        let (mut seen, mut unfinished) = (BTreeSet::new(), Vec::new());
        while let Some(id) = tasks.pop() {
            match left.get(&id) {
                Some(earlier) => tasks.extend(earlier.iter().filter(|&&other| seen.insert(other))),
                None if self.has_task(id)? && self.node(id)?.needs_work() => unfinished.push(id),
                None => {}
            }
        }
        Ok(unfinished)
    }
}
