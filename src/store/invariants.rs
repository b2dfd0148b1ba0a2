//! What must hold of the graph whenever a transaction ends.

use anyhow::Result;

use super::{
    Txn,
    index::{IndexKey, Section},
};
use crate::{
    clock::Time,
    error::Problem,
    graph::{Closed, ClosedBy, Graph, Kind, MAX_NESTING, State, Status, Task, TaskId, Transition},
};

/// Marks a parent that ended by itself, and so reopens by itself.
const BY_SUBTASKS: &str = "its subtasks ended";

impl Txn {
    pub(super) fn validate(&mut self) -> Result<()> {
        self.refuse_dangling_edges()?;
        self.settle()?;
        self.keep_order()?;
        self.refuse_cycles()
    }

    /// End the parents whose subtasks have ended, and reopen those that have a new one. Committing does
    /// this anyway; call it to see the result sooner.
    pub fn settle(&mut self) -> Result<()> {
        while let Some(id) = self.unsettled.pop_first() {
            if self.index.find(&self.files, IndexKey::parent(id))?.is_empty() {
                continue;
            }
            let Some(parent) = self.try_task(id)? else { continue };
            if let Some(state) = self.state_from_subtasks(&parent)? {
                self.transition(id, Transition::Restore(state))?;
            }
        }
        Ok(())
    }

    fn state_from_subtasks(&self, parent: &Task) -> Result<Option<State>> {
        let reason = Some(BY_SUBTASKS.to_owned());
        let ended_by_itself = match &parent.state {
            State::Done(Closed { reason: why, .. }) | State::Dropped { reason: why } if *why == reason => {
                true
            }
            State::Pending { commit: None } => true,
            State::Open if parent.checks.is_empty() && parent.is_divisible() => false,
            _ => return Ok(None),
        };
        let mut is_pending = false;
        for child in self.index.find(&self.files, IndexKey::parent(parent.id))? {
            let child = self.node(child)?;
            if child.needs_work() {
                return Ok(ended_by_itself.then_some(State::Open));
            }
            is_pending |= child.is_pending;
        }
        if is_pending {
            return Ok(Some(State::Pending { commit: None }).filter(|state| *state != parent.state));
        } else if ended_by_itself && !parent.state.is_pending() {
            return Ok(None);
        }

        let done = self.children(parent.id)?.into_iter().filter_map(|child| match child.state {
            State::Done(closed) => Some(closed.closed_by),
            _ => None,
        });
        // A parent is no better proven than its weakest subtask.
        let weakest = done.min_by_key(|by| (*by != ClosedBy::Force, *by != ClosedBy::Import));
        Ok(match weakest {
            Some(closed_by) => Some(State::Done(Closed {
                closed_by,
                closed: Time::now(),
                commit: None,
                evidence: None,
                reason,
            })),
            // A group has no work of its own, so it is dropped when all of its subtasks are.
            None if parent.kind == Kind::Group => Some(State::Dropped { reason }),
            None => parent.state.is_pending().then_some(State::Open),
        })
    }

    fn refuse_dangling_edges(&self) -> Result<()> {
        for &id in &self.rewired {
            let node = self.node(id)?;
            for &other in node.parent.iter().chain(&node.depends_on) {
                if !self.has_task(other)? {
                    let dangling = Problem::new(format!("'{id}' refers to '{other}', which is not a task"));
                    return Err(dangling.into());
                }
            }
        }
        Ok(())
    }

    /// A cycle that came from a merge may stay, so that it does not stop unrelated writes.
    fn refuse_cycles(&self) -> Result<()> {
        if !self.may_have_closed_a_cycle()? {
            return Ok(());
        }
        let graph = Graph::new(self.nodes(Section::Live)?);
        let unended = |&id: &TaskId| graph.node(id).is_some_and(|node| node.status != Status::Dropped);
        if let Some(cycle) =
            self.rewired.iter().copied().filter(unended).find_map(|id| graph.cycle_through(id))
        {
            let problem = Problem::new(format!(
                "that would make a {cycle}, where each task waits for the next"
            ))
            .hint("a parent waits for its subtasks; `git ralph edit ID --not-after OTHER` removes an edge");
            return Err(problem.into());
        }
        self.rewired.iter().find(|&&id| graph.is_too_deep(id)).map_or(Ok(()), |&id| Err(too_deep(id)))
    }

    /// Spares the usual `add` from reading the graph. Only its parent can wait for a new task, so it
    /// takes both a parent and a dependency to close a cycle.
    fn may_have_closed_a_cycle(&self) -> Result<bool> {
        let (Some(&id), 1) = (self.rewired.first(), self.rewired.len()) else {
            return Ok(!self.rewired.is_empty());
        };
        let task = self.task(id)?;
        let is_new = self.index.touched.get(&id).is_some_and(|touched| touched.before.is_none());
        Ok(!is_new
            || self.index.is_rebuilt
            || task.depends_on.contains(&id)
            || task.parent.is_some_and(|parent| parent == id || !task.depends_on.is_empty())
            || self.ancestors(&task)?.len() == MAX_NESTING)
    }
}

fn too_deep(id: TaskId) -> anyhow::Error {
    let problem = Problem::new(format!("'{id}' would have more than {MAX_NESTING} parents above it"));
    problem.hint("order tasks with `--after` rather than by nesting them").into()
}
