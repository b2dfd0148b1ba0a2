//! Where features stand, and the exit code that says so.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{Held, Runner, Standing, attempt::Ended};
use crate::{
    error::Exit,
    git::Repo,
    graph::{FeatureName, HoldKind, Node, State, Status, TaskId},
    store::{
        View,
        record::{Outcome, Usage},
    },
};

/// What a run has done so far.
pub(super) struct Tally {
    pub attempts: u32,
    /// The attempts that count against the run's cap: an outage is none.
    pub iterations: u32,
    pub usage: Usage,
    pub errors: BTreeSet<String>,
    proven: BTreeMap<FeatureName, usize>,
    /// Tasks whose last attempt failed.
    failing: BTreeSet<TaskId>,
}

impl Default for Tally {
    fn default() -> Self {
        let (errors, proven, failing) = Default::default();
        Self { attempts: 0, iterations: 0, usage: Usage::NOTHING, errors, proven, failing }
    }
}

impl Tally {
    pub fn attempted(&mut self, node: &Node, ended: &Ended) {
        self.attempts += 1;
        self.iterations += u32::from(ended.outcome != Outcome::Unavailable);
        self.usage = self.usage + ended.usage;
        if ended.outcome.is_failure() {
            self.failing.insert(node.id);
        } else {
            self.failing.remove(&node.id);
        }
        self.recovered(&node.feature, ended);
    }

    pub fn recovered(&mut self, feature: &FeatureName, ended: &Ended) {
        *self.proven.entry(feature.clone()).or_default() += usize::from(ended.outcome == Outcome::Proven);
    }
}

/// Every feature that these nodes belong to.
pub(super) fn standing<'a>(view: &View, nodes: impl IntoIterator<Item = &'a Node>) -> Result<Vec<Standing>> {
    let mut all = BTreeMap::new();
    for node in nodes {
        let standing = all.entry(&node.feature).or_insert_with(|| empty(&node.feature));
        match node.status {
            Status::Open | Status::Running => standing.open += 1,
            Status::Done => standing.done += 1,
            Status::Dropped => {}
            Status::Held => {
                let task = view.task(node.id)?;
                if let State::Held { hold } = task.state {
                    standing.held.push(Held { task: task.id, title: task.title, hold });
                }
            }
        }
    }
    let waits = |standing: Standing| {
        let waiting = view.store().repo().read_ref(&standing.feature.waiting_ref())?.is_some();
        Ok(Standing { waiting, ..standing })
    };
    all.into_values().map(waits).collect()
}

fn empty(feature: &FeatureName) -> Standing {
    Standing { feature: feature.clone(), done: 0, open: 0, held: Vec::new(), waiting: false }
}

/// The features that a run worked on or leaves unfinished, counting only what it proved itself.
pub(super) fn of_run(runner: &Runner, only: Option<&FeatureName>, tally: &Tally) -> Result<Vec<Standing>> {
    let view = runner.store.read()?;
    let graph = view.graph()?;
    let unended = graph
        .nodes()
        .filter(|node| !node.status.has_ended() && only.is_none_or(|name| *name == node.feature));
    let mut all = standing(&view, unended)?;
    for (name, &done) in &tally.proven {
        let waiting = runner.repo.read_ref(&name.waiting_ref())?.is_some();
        match all.iter_mut().find(|standing| standing.feature == *name) {
            Some(standing) => standing.done = done,
            None => all.push(Standing { done, waiting, ..empty(name) }),
        }
    }
    Ok(all)
}

/// The features with proven commits that wait for their branch.
pub(super) fn waiting(repo: &Repo) -> Result<Vec<FeatureName>> {
    let refs = repo.refs_under("refs/ralph/waiting/")?;
    Ok(refs.iter().filter_map(|(name, _)| name.rsplit('/').next()?.parse().ok()).collect())
}

/// For a run that no error or cap stopped. Open tasks at its natural end are blocked by something
/// that only a person can change.
pub(super) fn exit(features: &[Standing], tally: &Tally, stopped_early: bool) -> Exit {
    let mut holds = features.iter().flat_map(|feature| &feature.held).peekable();
    let has_holds = holds.peek().is_some();
    if holds.any(|held| held.hold.kind == HoldKind::Attempts) || stopped_early && !tally.failing.is_empty() {
        Exit::NotProven
    } else if has_holds || !stopped_early && features.iter().any(|feature| feature.open > 0) {
        Exit::Waiting
    } else {
        Exit::Done
    }
}
