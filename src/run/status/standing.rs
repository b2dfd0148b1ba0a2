//! Counting a feature's tasks by where they stand.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::{
    audit::review::open_concerns,
    git::Repo,
    graph::{FeatureName, HoldKind, Node, State, Status},
    run::event::{FeatureStanding, Held},
    store::View,
};

/// Every feature that these nodes belong to.
pub fn standing<'a>(view: &View, nodes: impl IntoIterator<Item = &'a Node>) -> Result<Vec<FeatureStanding>> {
    let mut all = BTreeMap::new();
    for node in nodes {
        let standing =
            all.entry(&node.feature).or_insert_with(|| empty_standing(view.store().repo(), &node.feature));
        // The commits then wait for a person, and are not to be merged by hand.
        standing.waiting &= !node.is_pending;
        match node.status {
            Status::Open | Status::Running => standing.open += 1,
            Status::Pending => standing.pending += 1,
            Status::Done => standing.done += 1,
            Status::Dropped => {}
            Status::Held => {
                let task = view.task(node.id)?;
                if let State::Held { hold } = task.state {
                    let list = if hold.kind == HoldKind::Proposal {
                        &mut standing.proposed
                    } else {
                        &mut standing.held
                    };
                    let last = if task.attempts > 0 { view.attempts(task.id)?.pop() } else { None };
                    let files = last.map(|last| last.files_in_question()).unwrap_or_default();
                    list.push(Held { task: task.id, title: task.title, hold, files });
                }
            }
        }
    }
    // A task that goes one criterion at a time may have a commit with a concern, and not be pending itself.
    for standing in all.values_mut().filter(|standing| standing.waiting) {
        for task in view.tasks_of(&standing.feature)?.iter().filter(|task| task.is_stepwise()) {
            standing.waiting &= open_concerns(view, task)?.is_empty();
        }
    }
    Ok(all.into_values().collect())
}

pub fn empty_standing(repo: &Repo, feature: &FeatureName) -> FeatureStanding {
    let waiting = repo.read_ref(&feature.waiting_ref()).is_ok_and(|tip| tip.is_some());
    FeatureStanding {
        feature: feature.clone(),
        done: 0,
        pending: 0,
        open: 0,
        held: Vec::new(),
        proposed: Vec::new(),
        waiting,
        stopped: None,
    }
}
