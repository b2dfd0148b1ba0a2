//! Runs and features as they stand, seen from outside any run.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

use super::{
    live::{RunInfo, last_stops},
    recap::{Recap, UnderWay},
    standing::standing,
};
use crate::{
    clock::Time,
    git::Repo,
    graph::{FeatureName, Node, Status},
    run::event::FeatureStanding,
    store::{View, record::Spent},
};

#[derive(Debug, Serialize)]
pub struct Overview {
    pub runs: Vec<RunStatus>,
    /// Why the last run stopped early, if tasks are still open.
    pub stopped: BTreeSet<String>,
    pub features: Vec<FeatureStatus>,
}

#[derive(Debug, Serialize)]
pub struct RunStatus {
    #[serde(flatten)]
    pub info: RunInfo,
    #[serde(flatten)]
    pub state: RunState,
    /// It is to stop after the attempts under way.
    pub cancelled: bool,
    pub tasks: Vec<UnderWay>,
    pub spent: Spent,
}

#[derive(Debug, Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum RunState {
    Live,
    Waiting { reason: String, until: Time },
    Crashed,
}

#[derive(Debug, Serialize)]
pub struct FeatureStatus {
    #[serde(flatten)]
    pub standing: FeatureStanding,
    pub ready: usize,
    /// It has no task left, and its base has its work.
    pub merged: bool,
    pub spent: Spent,
}

pub fn overview(view: &View, only: Option<&FeatureName>) -> Result<Overview> {
    let repo = view.store().repo();
    let nodes = view.all_nodes()?;
    let mut spent = BTreeMap::<_, Spent>::new();
    for attempt in view.all_attempts()? {
        spent.entry(attempt.feature.clone()).or_default().add(attempt.usage, attempt.critic_usage());
    }
    let mut ready = BTreeMap::<_, usize>::new();
    for node in view.ready()? {
        *ready.entry(node.feature).or_default() += 1;
    }
    let is_shown = |node: &&Node| only.map_or(node.status != Status::Dropped, |name| *name == node.feature);
    let status = |standing: FeatureStanding| {
        Ok(FeatureStatus {
            ready: ready.remove(&standing.feature).unwrap_or(0),
            merged: standing.is_complete() && view.is_feature_merged(&standing.feature)?,
            spent: spent.remove(&standing.feature).unwrap_or_default(),
            standing,
        })
    };
    let features = standing(view, nodes.iter().filter(is_shown))?.into_iter().map(status);
    let features: Vec<_> = features.collect::<Result<_>>()?;
    let is_open = features.iter().any(|feature| feature.standing.open > 0);
    Ok(Overview {
        runs: runs(repo),
        stopped: if is_open { last_stops(repo) } else { BTreeSet::new() },
        features,
    })
}

/// Every run that is alive or has crashed.
pub fn runs(repo: &Repo) -> Vec<RunStatus> {
    let status = |info: RunInfo| {
        let Recap { tasks, spent, wait, .. } = info.recap();
        let state = match wait {
            _ if !info.is_alive(repo) => RunState::Crashed,
            Some((until, reason)) if until > Time::now() => RunState::Waiting { reason, until },
            _ => RunState::Live,
        };
        RunStatus {
            cancelled: info.is_asked_to_stop(repo),
            info,
            state,
            tasks: tasks.into_values().collect(),
            spent,
        }
    };
    RunInfo::all(repo).into_iter().map(status).collect()
}
