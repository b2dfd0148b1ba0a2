//! What waits for what, as a directed graph.
//!
//! Each task is two vertices, its start and its end, and an edge means "waits for". A start waits for
//! the ends of its dependencies and the start of its parent; an end waits for its own start and the
//! ends of its subtasks. Order and cycles both follow from that one relation.
//!
//! Only those of petgraph's algorithms that do not recurse are used, so a chain may be any length.

use std::{collections::BTreeSet, sync::OnceLock};

use petgraph::{
    Direction,
    algo::{astar, kosaraju_scc, toposort},
    graph::{DiGraph, NodeIndex},
    visit::{DfsPostOrder, NodeFiltered},
};

/// The vertex for the start of the task with this number. Half of a vertex is its task's number.
pub const fn start(task: usize) -> usize {
    2 * task
}

pub const fn end(task: usize) -> usize {
    2 * task + 1
}

/// Whether an edge stands for a dependency, and not for a parent or a task's own work.
pub const fn is_dependency(from: usize, to: usize) -> bool {
    from == start(from / 2) && to == end(to / 2)
}

pub struct Edges {
    graph: DiGraph<(), ()>,
    /// For each vertex, the lowest one that is on a cycle with it. Empty if there is no cycle.
    components: OnceLock<Vec<usize>>,
}

impl Edges {
    pub fn new(tasks: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut graph = DiGraph::with_capacity(2 * tasks, 2 * tasks);
        for _ in 0..2 * tasks {
            graph.add_node(());
        }
        for (from, to) in edges {
            graph.add_edge(NodeIndex::new(from), NodeIndex::new(to), ());
        }
        Self { graph, components: OnceLock::new() }
    }

    pub fn vertices(&self) -> usize {
        self.graph.node_count()
    }

    /// The vertices that this one waits for.
    pub fn from(&self, vertex: usize) -> impl Iterator<Item = usize> {
        self.graph.neighbors(NodeIndex::new(vertex)).map(NodeIndex::index)
    }

    /// The vertices that wait for this one.
    pub fn to(&self, vertex: usize) -> impl Iterator<Item = usize> {
        self.graph.neighbors_directed(NodeIndex::new(vertex), Direction::Incoming).map(NodeIndex::index)
    }

    /// Every vertex, before all that it waits for unless they share a cycle.
    pub fn sorted(&self) -> impl DoubleEndedIterator<Item = usize> {
        // `toposort` would give no order at all if two clones' edits had merged into a cycle.
        let mut search = DfsPostOrder::empty(&self.graph);
        search.stack.extend(self.graph.node_indices());
        let finished: Vec<_> = std::iter::from_fn(|| search.next(&self.graph)).collect();
        finished.into_iter().rev().map(NodeIndex::index)
    }

    /// The shortest way from `origin` back to itself, both ends included.
    pub fn cycle_through(&self, origin: usize) -> Option<Vec<usize>> {
        let (components, goal) = (self.components(), NodeIndex::new(origin));
        let component = components.get(origin)?;
        let within = NodeFiltered::from_fn(&self.graph, |at| components[at.index()] == *component);
        let (_, path) = astar(&within, goal, |at| self.graph.contains_edge(at, goal), |_| 1, |_| 0)?;
        Some(path.into_iter().map(NodeIndex::index).chain([origin]).collect())
    }

    /// The lowest vertex of each set of vertices that all wait for each other, in order.
    pub fn cycle_origins(&self) -> BTreeSet<usize> {
        let components = self.components().iter().enumerate();
        components.filter(|&(vertex, &lowest)| vertex != lowest).map(|(_, &lowest)| lowest).collect()
    }

    fn components(&self) -> &[usize] {
        self.components.get_or_init(|| {
            // Usually there is no cycle, which is quicker to tell.
            if toposort(&self.graph, None).is_ok() {
                return Vec::new();
            }
            let mut components = vec![0; self.vertices()];
            for members in kosaraju_scc(&self.graph) {
                let lowest = members.iter().min().map_or(0, |vertex| vertex.index());
                members.iter().for_each(|vertex| components[vertex.index()] = lowest);
            }
            components
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_of_any_length_is_found_without_overflowing_the_stack() {
        const TASKS: usize = 50_000;
        let ring =
            (0..TASKS).flat_map(|task| [(end(task), start(task)), (start(task), end((task + 1) % TASKS))]);
        let edges = Edges::new(TASKS, ring);
        assert_eq!(edges.sorted().count(), 2 * TASKS);
        assert_eq!(edges.cycle_origins(), [start(0)].into());
        assert_eq!(edges.cycle_through(start(0)).unwrap().len(), 2 * TASKS + 1);
    }
}
