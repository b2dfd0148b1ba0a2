//! Sharing a feature's line with other clones.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{
    line::{Line, LineEntry},
    settle::settle,
};
use crate::{
    git::{FetchScope, PushMode, PushOptions},
    graph::FeatureName,
    hash::Oid,
    run::{branch::Branch, status::RunInfo},
    store::{
        Remote, Store, View,
        record::{Concern, ConcernKind},
    },
};

/// After the state has been merged, bring each line with pending work up to date. Returns the features
/// whose lines have diverged.
///
/// Pending commits are code, so they are pushed only to a remote that has the feature's branch, or with `push_all`.
pub fn exchange(store: &Store, remote: &Remote, push: bool, push_all: bool) -> Result<Vec<FeatureName>> {
    let (repo, view) = (store.repo(), store.read()?);
    let graph = view.graph()?;
    let pending: BTreeSet<_> =
        graph.nodes().filter(|node| node.is_pending).map(|node| node.feature.clone()).collect();
    if !pending.is_empty() {
        remote.fetch(FetchScope::Whole, &[remote.lines_refspec()])?;
    }
    let mut diverged = Vec::new();
    for feature in &pending {
        let branch = Branch::new(repo, feature);
        match (branch.find_tip()?, remote.fetched_line(feature)?) {
            (ours, theirs) if ours == theirs => {}
            (ours, Some(theirs))
                if ours.map_or(Ok(true), |ours| supersedes(&view, &branch, theirs, ours))? =>
            {
                // A live run keeps its own line.
                if RunInfo::holding(repo, feature).is_none() {
                    branch.advance(ours, theirs, true)?;
                }
            }
            (Some(ours), theirs)
                if theirs.map_or(Ok(true), |theirs| supersedes(&view, &branch, ours, theirs))? =>
            {
                let is_published =
                    repo.read_ref(&format!("refs/remotes/{}/{}", remote.name, feature.branch()))?.is_some();
                if push
                    && (push_all || is_published)
                    && is_fit_to_push(&Line::ending_at(&view, &branch, ours)?, remote)
                {
                    let name = remote.line_ref(feature);
                    let options = PushOptions {
                        mode: PushMode::RunHook,
                        leases: vec![(name.clone(), theirs)],
                        ..PushOptions::default()
                    };
                    remote.push(&options, &[format!("{ours}:{name}")])?;
                }
            }
            _ => diverged.push(feature.clone()),
        }
    }
    for feature in pending.into_iter().chain(Branch::all_waiting(repo)?).collect::<BTreeSet<_>>() {
        settle(store, &feature)?;
    }
    Ok(diverged)
}

fn is_fit_to_push(line: &Line, remote: &Remote) -> bool {
    let landed = line.entries.iter().filter_map(|entry| entry.work.as_ref().zip(entry.attempt()));
    !line.has_withdrawn()
        && landed
            .flat_map(|(work, attempt)| attempt.open_concerns(&work.task))
            .all(|it| may_be_pushed(it, remote))
}

/// Some changes do their harm as soon as they leave the machine: a marked or suspect line may be a secret, and a
/// host runs the CI files of any branch.
pub fn may_be_pushed(concern: &Concern, remote: &Remote) -> bool {
    match concern.kind {
        ConcernKind::MarkedLine | ConcernKind::SuspectLine => false,
        ConcernKind::Ci => !remote.prefix.starts_with("refs/heads/"),
        _ => true,
    }
}

/// Whether the line that ends at `new` has all that is still wanted of the one that ends at `old`.
pub fn supersedes(view: &View, branch: &Branch, new: Oid, old: Oid) -> Result<bool> {
    let repo = view.store().repo();
    if view.feature(&branch.feature)?.last_withdrawal.is_none() {
        return repo.is_merged(old, new);
    }
    let (new, old) = (Line::ending_at(view, branch, new)?, Line::ending_at(view, branch, old)?);
    let covers = |line: &Line, other: &Line| {
        let has = |entry: &LineEntry| {
            entry.attempt().is_some_and(|attempt| line.position_of(attempt).is_some())
                || repo.has_change(entry.parent, entry.commit, line.end).unwrap_or(false)
                || repo.is_ancestor(entry.commit, line.end).unwrap_or(false)
        };
        other.entries.iter().all(|entry| entry.is_withdrawn() || has(entry))
    };
    Ok(match (new.has_withdrawn(), old.has_withdrawn()) {
        // `old` is what a replay of `new` gives, so it is the later of the two.
        (true, false) if covers(&old, &new) => false,
        (_, true) => covers(&new, &old),
        (_, false) => repo.is_merged(old.end, new.end)?,
    })
}
