//! Edges that only keep the order of a list.
//!
//! A task waits at such an edge for as long as a run can still do some of the work before it. Once all of that
//! has landed or needs a person, the task goes ahead.

use std::collections::HashSet;

use super::edges::{Edges, end};

/// How far a run can get with no help from a person, for each vertex of [`Edges`].
pub(super) struct Outlook {
    /// It cannot be reached.
    pub is_stuck: Vec<bool>,
    /// A run can still work on its task, or on one that it waits for.
    pub has_work: Vec<bool>,
}

impl Outlook {
    /// `needs_a_person` says so of a vertex itself, and `is_only_order` of an edge.
    pub fn new(
        edges: &Edges,
        needs_a_person: impl Fn(usize) -> bool,
        is_only_order: impl Fn(usize, usize) -> bool,
    ) -> Self {
        let (mut is_stuck, mut has_work) = (vec![false; edges.vertices()], vec![false; edges.vertices()]);
        for from in edges.sorted().rev() {
            is_stuck[from] =
                needs_a_person(from) || edges.from(from).any(|to| is_stuck[to] && !is_only_order(from, to));
            has_work[from] =
                from == end(from / 2) && !is_stuck[from] || edges.from(from).any(|to| has_work[to]);
        }
        Self { is_stuck, has_work }
    }

    /// The numbers of the tasks that `origin` comes after, however indirectly, and that a run cannot end.
    pub fn stuck_before(&self, edges: &Edges, origin: usize) -> impl Iterator<Item = usize> {
        let (mut seen, mut pending) = (HashSet::new(), vec![origin]);
        while let Some(from) = pending.pop() {
            pending.extend(edges.from(from).filter(|&to| seen.insert(to)));
        }
        seen.into_iter().filter(|&at| at == end(at / 2) && self.is_stuck[at]).map(|at| at / 2)
    }
}
