//! Runs and features as they stand, seen from outside any run.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::{Event, RunInfo, Standing, standing::standing};
use crate::{
    clock::Time,
    git::Repo,
    graph::{FeatureName, TaskId},
    store::{
        View,
        record::{Spent, Usage},
    },
};

#[derive(Debug, Serialize)]
pub struct Overview {
    pub runs: Vec<RunStatus>,
    pub features: Vec<FeatureStatus>,
}

#[derive(Debug, Serialize)]
pub struct RunStatus {
    #[serde(flatten)]
    pub info: RunInfo,
    #[serde(flatten)]
    pub state: RunState,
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
pub struct UnderWay {
    pub task: TaskId,
    pub title: String,
    pub attempt: u32,
    pub since: Time,
    pub activity: Option<String>,
    pub usage: Usage,
}

#[derive(Debug, Serialize)]
pub struct FeatureStatus {
    #[serde(flatten)]
    pub standing: Standing,
    pub ready: usize,
    pub spent: Spent,
}

pub fn overview(view: &View, only: Option<&FeatureName>) -> Result<Overview> {
    let repo = view.store().repo();
    let nodes = view.all_nodes()?;
    let mut spent = BTreeMap::<_, Spent>::new();
    for attempt in view.all_attempts()? {
        spent.entry(attempt.feature).or_default().add(attempt.usage);
    }
    let mut ready = BTreeMap::<_, usize>::new();
    for node in view.ready()? {
        *ready.entry(node.feature).or_default() += 1;
    }
    let standings =
        standing(view, nodes.iter().filter(|node| only.is_none_or(|name| *name == node.feature)))?;
    let features = standings.into_iter().map(|standing| FeatureStatus {
        ready: ready.remove(&standing.feature).unwrap_or(0),
        spent: spent.remove(&standing.feature).unwrap_or_default(),
        standing,
    });
    Ok(Overview { runs: runs(repo), features: features.collect() })
}

/// Every run that is alive or has crashed.
pub fn runs(repo: &Repo) -> Vec<RunStatus> {
    RunInfo::all(repo).into_iter().map(|info| status(info.is_alive(repo), info)).collect()
}

fn status(is_alive: bool, info: RunInfo) -> RunStatus {
    let (mut tasks, mut spent, mut state) = (BTreeMap::new(), Spent::default(), RunState::Live);
    for stamped in RunInfo::read(&info.events) {
        match stamped.event {
            Event::TaskStart { task, title, attempt, .. } => {
                let since = stamped.time;
                tasks.insert(
                    task,
                    UnderWay { task, title, attempt, since, activity: None, usage: Usage::UNKNOWN },
                );
            }
            Event::Progress { task, activity, usage } => {
                tasks
                    .entry(task)
                    .and_modify(|it| (it.activity, it.usage) = (activity.or(it.activity.take()), usage));
            }
            Event::GateStart { task: Some(task), gate, .. } => {
                tasks.entry(task).and_modify(|it| it.activity = Some(format!("gate: {gate}")));
            }
            Event::TaskEnd(ended) => {
                tasks.remove(&ended.task);
                spent.add(ended.usage);
            }
            Event::Wait { reason, until } if until > Time::now() => {
                state = RunState::Waiting { reason, until }
            }
            _ => {}
        }
    }
    RunStatus {
        info,
        state: if is_alive { state } else { RunState::Crashed },
        tasks: tasks.into_values().collect(),
        spent,
    }
}
