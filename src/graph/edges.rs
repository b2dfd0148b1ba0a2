//! A directed graph on numbered vertices. Nothing here recurses, so a chain may be any length.

use std::collections::{HashMap, VecDeque};

pub struct Edges {
    /// Where each vertex's targets begin, and where the last one's end.
    starts: Vec<u32>,
    targets: Vec<u32>,
}

impl Edges {
    pub fn new(vertices: usize, edges: &[(u32, u32)]) -> Self {
        let mut starts = vec![0; vertices + 1];
        for &(from, _) in edges {
            starts[from as usize] += 1;
        }
        for vertex in 1..=vertices {
            starts[vertex] += starts[vertex - 1];
        }
        let mut targets = vec![0; edges.len()];
        for &(from, to) in edges.iter().rev() {
            starts[from as usize] -= 1;
            targets[starts[from as usize] as usize] = to;
        }
        Self { starts, targets }
    }

    pub fn vertices(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn from(&self, vertex: usize) -> impl ExactSizeIterator<Item = usize> {
        let range = self.starts[vertex] as usize..self.starts[vertex + 1] as usize;
        self.targets[range].iter().map(|&to| to as usize)
    }

    pub fn reversed(&self) -> Self {
        let back = |from| self.from(from).map(move |to| (to as u32, from as u32));
        Self::new(self.vertices(), &(0..self.vertices()).flat_map(back).collect::<Vec<_>>())
    }

    /// Every vertex, before all that it leads to unless they share a cycle.
    pub fn sorted(&self) -> impl Iterator<Item = usize> {
        let mut seen = vec![false; self.vertices()];
        let (mut finished, mut stack) = (Vec::with_capacity(self.vertices()), Vec::new());
        for root in 0..self.vertices() {
            if !std::mem::replace(&mut seen[root], true) {
                stack.push((root, self.from(root)));
            }
            while let Some((vertex, targets)) = stack.last_mut() {
                if let Some(next) = targets.find(|&next| !seen[next]) {
                    seen[next] = true;
                    stack.push((next, self.from(next)));
                } else {
                    finished.push(*vertex as u32);
                    stack.pop();
                }
            }
        }
        finished.into_iter().rev().map(|vertex| vertex as usize)
    }

    pub fn has_cycle(&self) -> bool {
        let mut is_behind = vec![false; self.vertices()];
        self.sorted().any(|vertex| {
            is_behind[vertex] = true;
            self.from(vertex).any(|next| is_behind[next])
        })
    }

    /// For each vertex, a number that it shares with exactly those on a cycle with it (Kosaraju).
    pub fn components(&self) -> Vec<usize> {
        let (reversed, mut stack) = (self.reversed(), Vec::new());
        let mut components = vec![usize::MAX; self.vertices()];
        for root in self.sorted() {
            stack.push(root);
            while let Some(vertex) = stack.pop() {
                if components[vertex] == usize::MAX {
                    components[vertex] = root;
                    stack.extend(reversed.from(vertex));
                }
            }
        }
        components
    }

    /// The shortest way from `origin` back to itself, both ends included.
    pub fn cycle_through(&self, origin: usize, components: &[usize]) -> Option<Vec<usize>> {
        let (mut came_from, mut queue) = (HashMap::new(), VecDeque::from([origin]));
        while let Some(vertex) = queue.pop_front() {
            for next in self.from(vertex).filter(|&next| components[next] == components[origin]) {
                if next == origin {
                    let back = std::iter::successors(Some(vertex), |at| came_from.get(at).copied());
                    let mut path: Vec<_> = [origin].into_iter().chain(back).collect();
                    path.reverse();
                    return Some(path);
                }
                came_from.entry(next).or_insert_with(|| {
                    queue.push_back(next);
                    vertex
                });
            }
        }
        None
    }
}
