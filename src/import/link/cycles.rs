//! Naming each cycle in a plan and cutting one of its edges, so that the rest can be imported.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::{
    graph::edges::{Edges, end, is_dependency, start},
    import::{
        PlanEntry, limits,
        plan::{Warnings, brief},
    },
};

/// `implied` has, for each entry, the dependencies that only its place in the file implies.
pub fn cut(
    entries: &mut [PlanEntry],
    implied: &mut [BTreeSet<usize>],
    warnings: &mut Warnings,
) -> Result<()> {
    cut_parents(entries, warnings)?;
    cut_within_families(entries, warnings);
    let mut count = 0;
    loop {
        let cycles = separate_cycles(entries, implied);
        if cycles.is_empty() {
            return Ok(());
        }
        count += cycles.len();
        limits::CYCLES.check(count)?;
        for cycle in cycles {
            cut_weakest(&cycle, entries, implied, warnings);
        }
    }
}

/// Cycles that share no edge, each as the dependencies along it. Cutting them may leave others.
fn separate_cycles(entries: &[PlanEntry], implied: &[BTreeSet<usize>]) -> Vec<Vec<(usize, usize)>> {
    let waits = entries.iter().zip(implied).enumerate().flat_map(|(at, (entry, implied))| {
        let dependencies = entry.after.union(implied).map(move |&other| (start(at), end(other)));
        let family = entry.parent.map(|parent| [(start(at), start(parent)), (end(parent), end(at))]);
        dependencies.chain([(end(at), start(at))]).chain(family.into_iter().flatten())
    });
    let edges = Edges::new(entries.len(), waits);
    let dependency = |&[from, to]: &[usize; 2]| is_dependency(from, to).then_some((from / 2, to / 2));
    let cycles = edges.cycle_origins().into_iter().filter_map(|origin| edges.cycle_through(origin));
    cycles.map(|cycle| cycle.array_windows().filter_map(dependency).collect()).collect()
}

/// Cut an implied dependency if the cycle has one, or else a written one, with a warning.
fn cut_weakest(
    cycle: &[(usize, usize)],
    entries: &mut [PlanEntry],
    implied: &mut [BTreeSet<usize>],
    warnings: &mut Warnings,
) {
    let edges = || cycle.iter().rev().copied();
    let is_written = |&(from, to): &(usize, usize)| entries[from].after.contains(&to);
    // An edge that is in the cycle only because a child inherits it is the one least likely to be missed.
    let is_inherited = |&(from, _): &(usize, usize)| !edges().take(100).any(|(_, to)| to == from);
    let weakest = edges().find(|edge| !is_written(edge)).or_else(|| edges().take(100).find(is_inherited));
    let Some((from, to)) = weakest.or(edges().next()) else { return };
    implied[from].remove(&to);
    if entries[from].after.remove(&to) {
        let mut path: Vec<_> = cycle.iter().flat_map(|&(from, to)| [from, to]).collect();
        path.dedup();
        if path.len() == 1 || path.last() != path.first() {
            path.extend(path.first().copied());
        }
        report(entries, &path, (from, to), warnings);
    } else {
        // The task still comes after whatever came before the one that it no longer waits for.
        let earlier = implied[to].clone();
        implied[from].extend(earlier);
    }
}

fn report(entries: &[PlanEntry], path: &[usize], (from, to): (usize, usize), warnings: &mut Warnings) {
    let name = |at: usize| brief(entries[at].item.name());
    let mut names: Vec<_> = path.iter().take(20).map(|&at| name(at)).collect();
    names.extend((path.len() > names.len()).then(|| "…".into()));
    let (path, first, second) = (names.join(" -> "), name(from), name(to));
    warnings
        .at(entries[from].item.line, format!("cycle {path}: left out the edge from '{first}' to '{second}'"));
}

fn cut_parents(entries: &mut [PlanEntry], warnings: &mut Warnings) -> Result<()> {
    for first in 0..entries.len() {
        let mut path = vec![first];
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
fn cut_within_families(entries: &mut [PlanEntry], warnings: &mut Warnings) {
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
