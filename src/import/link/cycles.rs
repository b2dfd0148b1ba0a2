//! Naming each cycle in a plan and cutting one of its edges, so that the rest can be imported.
//!
//! A task starts after its parent starts and its dependencies end, and it ends after its children
//! do. So each task is two moments, and a cycle may run through parents as well as dependencies.

use anyhow::Result;

use super::Graph;
use crate::import::{
    Entry, limits,
    plan::{Warnings, brief},
};

pub fn cut(graph: &mut Graph, warnings: &mut Warnings) -> Result<()> {
    cut_parents(&mut graph.entries, warnings)?;
    cut_within_families(&mut graph.entries, warnings);
    let mut search = Search::new(graph);
    let mut cycles = 0;
    while let Some(cycle) = search.next_cycle() {
        cycles += 1;
        limits::CYCLES.check(cycles)?;
        let edges = || cycle.iter().rev().copied();
        let is_written = |&(from, to): &(usize, usize)| graph.entries[from].after.contains(&to);
        // An edge that is in the cycle only because a child inherits it is the least missed.
        let is_inherited = |&(from, _): &(usize, usize)| !edges().take(100).any(|(_, to)| to == from);
        let weakest = edges().find(|edge| !is_written(edge)).or_else(|| edges().take(100).find(is_inherited));
        let Some((from, to)) = weakest.or(edges().next()) else { break };
        let was_written = graph.entries[from].after.remove(&to);
        graph.implied[from].remove(&to);
        // The task still comes after whatever came before the one that it no longer waits for.
        let earlier: Vec<_> = graph.implied[to].iter().copied().filter(|_| !was_written).collect();
        search.replace(from, to, &earlier);
        graph.implied[from].extend(earlier);
        if was_written {
            let mut path: Vec<_> = cycle.iter().flat_map(|&(from, to)| [from, to]).collect();
            path.dedup();
            if path.len() == 1 || path.last() != path.first() {
                path.extend(path.first().copied());
            }
            report(&graph.entries, &path, (from, to), warnings);
        }
    }
    Ok(())
}

fn report(entries: &[Entry], path: &[usize], (from, to): (usize, usize), warnings: &mut Warnings) {
    let name = |at: usize| brief(entries[at].item.name());
    let mut names: Vec<_> = path.iter().take(20).map(|&at| name(at)).collect();
    names.extend((path.len() > names.len()).then(|| "…".into()));
    let (path, first, second) = (names.join(" -> "), name(from), name(to));
    warnings
        .at(entries[from].item.line, format!("cycle {path}: left out the edge from '{first}' to '{second}'"));
}

fn cut_parents(entries: &mut [Entry], warnings: &mut Warnings) -> Result<()> {
    for start in 0..entries.len() {
        let mut path = vec![start];
        while let Some((child, parent)) = path.last().and_then(|&at| Some((at, entries[at].parent?))) {
            let is_cycle = path.contains(&parent);
            path.push(parent);
            limits::ANCESTORS.check(path.len() - 1)?;
            if is_cycle {
                entries[child].parent = None;
                report(entries, &path, (child, parent), warnings);
                break;
            }
        }
    }
    Ok(())
}

/// A parent waits for its children anyway, and a child cannot wait for its parent.
fn cut_within_families(entries: &mut [Entry], warnings: &mut Warnings) {
    let mut lines = Vec::new();
    for at in 0..entries.len() {
        let mut above = entries[at].parent;
        while let Some(ancestor) = above {
            entries[ancestor].after.remove(&at);
            if entries[at].after.remove(&ancestor) {
                lines.push(entries[at].item.line);
            }
            above = entries[ancestor].parent;
        }
    }
    warnings.at_each(&lines, "left out a task's dependency on its own parent, which would be a cycle");
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Not,
    OnPath,
    Finished,
}

/// A depth-first search over moments that can be resumed after an edge is cut.
struct Search {
    waits_for: Vec<Vec<usize>>,
    visits: Vec<Visit>,
    /// Each moment on the current path, and how many of its edges have been followed.
    path: Vec<(usize, usize)>,
    root: usize,
}

fn start(entry: usize) -> usize {
    entry * 2
}

fn end(entry: usize) -> usize {
    entry * 2 + 1
}

impl Search {
    fn new(graph: &Graph) -> Self {
        let mut waits_for = vec![Vec::new(); graph.entries.len() * 2];
        for (at, (entry, implied)) in graph.entries.iter().zip(&graph.implied).enumerate() {
            waits_for[start(at)].extend(entry.after.union(implied).map(|&to| end(to)));
            waits_for[end(at)].push(start(at));
            if let Some(parent) = entry.parent {
                waits_for[start(at)].push(start(parent));
                waits_for[end(parent)].push(end(at));
            }
        }
        Self { visits: vec![Visit::Not; waits_for.len()], waits_for, path: Vec::new(), root: 0 }
    }

    /// The dependencies along a cycle, as pairs of entries.
    fn next_cycle(&mut self) -> Option<Vec<(usize, usize)>> {
        loop {
            let next = match self.path.last_mut() {
                None => {
                    self.root += self.visits[self.root..].iter().position(|&visit| visit == Visit::Not)?;
                    self.root
                }
                Some((moment, followed)) if *followed == self.waits_for[*moment].len() => {
                    self.visits[*moment] = Visit::Finished;
                    self.path.pop();
                    continue;
                }
                Some((moment, followed)) => {
                    *followed += 1;
                    self.waits_for[*moment][*followed - 1]
                }
            };
            match self.visits[next] {
                Visit::Finished => {}
                Visit::Not => {
                    self.visits[next] = Visit::OnPath;
                    self.path.push((next, 0));
                }
                Visit::OnPath => return Some(self.leave_cycle(next)),
            }
        }
    }

    /// Take the path back, so that its moments are searched afresh once the cycle is cut.
    fn leave_cycle(&mut self, first: usize) -> Vec<(usize, usize)> {
        let path: Vec<_> = self.path.drain(..).map(|(moment, _)| moment).collect();
        path.iter().for_each(|&moment| self.visits[moment] = Visit::Not);
        let cycle: Vec<_> = path.into_iter().skip_while(|&moment| moment != first).chain([first]).collect();
        let dependency = |&[from, to]: &[usize; 2]| {
            (from == start(from / 2) && to == end(to / 2)).then_some((from / 2, to / 2))
        };
        cycle.array_windows().filter_map(dependency).collect()
    }

    fn replace(&mut self, from: usize, to: usize, with: &[usize]) {
        self.waits_for[start(from)].retain(|&moment| moment != end(to));
        self.waits_for[start(from)].extend(with.iter().map(|&to| end(to)));
    }
}
