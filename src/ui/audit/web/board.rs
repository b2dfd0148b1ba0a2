//! Every task in brief, for the graph, and those that need a person.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use crate::{
    audit::report::{Need, WorkReport},
    graph::{Claim, ClosedBy, FeatureName, RoleName, State, Task, TaskId},
    run::RunInfo,
    store::View,
    ui::text,
};

#[derive(Serialize)]
pub struct Board {
    project: String,
    features: BTreeSet<FeatureName>,
    tasks: Vec<Card>,
    needs: Vec<Need>,
}

#[derive(Serialize)]
struct Card {
    id: TaskId,
    title: String,
    feature: FeatureName,
    role: RoleName,
    state: CardStatus,
    parent: Option<TaskId>,
    after: BTreeSet<TaskId>,
}

/// A task's status, in more detail where that helps at a glance.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum CardStatus {
    Ready,
    Blocked,
    Running,
    /// It is marked as running, but its run has died.
    Interrupted,
    Held,
    Pending,
    /// Done, and not in its base branch yet.
    Proven,
    Merged,
    /// A person has undone its work by hand.
    Reverted,
    Forced,
    Imported,
    Dropped,
}

impl Board {
    pub fn of(view: &View) -> Result<Self> {
        let (graph, report, repo) =
            (view.graph()?, WorkReport::gather(view, None, None)?, view.store().repo());
        let merged = report.landed.iter().filter(|it| it.merged == Some(true));
        let merged: BTreeSet<_> = merged.map(|it| it.last.task).collect();
        let mut tasks = Vec::new();
        for task in view.all_tasks()? {
            let state = match &task.state {
                State::Open if graph.is_ready(task.id) => CardStatus::Ready,
                State::Open => CardStatus::Blocked,
                State::Running { claim } if is_abandoned(view, &task, claim)? => CardStatus::Interrupted,
                State::Running { .. } => CardStatus::Running,
                State::Held { .. } => CardStatus::Held,
                State::Pending { .. } => CardStatus::Pending,
                State::Done(_) if report.reverted.iter().any(|it| it.task == task.id) => CardStatus::Reverted,
                // Its commit was taken off the branch, and the next run will record that.
                State::Done(_) if report.needs.iter().any(|need| need.task == task.id) => CardStatus::Held,
                State::Done(_) if merged.contains(&task.id) => CardStatus::Merged,
                State::Done(closed) => match closed.closed_by {
                    ClosedBy::Proof => CardStatus::Proven,
                    ClosedBy::Force => CardStatus::Forced,
                    ClosedBy::Import => CardStatus::Imported,
                },
                State::Dropped { .. } => CardStatus::Dropped,
            };
            let Task { id, title, feature, role, parent, depends_on: after, .. } = task;
            tasks.push(Card { id, title: text::clip(&title, 160), feature, role, state, parent, after });
        }
        let features = tasks.iter().map(|card| card.feature.clone()).collect();
        let project = repo.checkout().unwrap_or(repo.common_dir()).file_name().unwrap_or_default();
        Ok(Self { project: project.to_string_lossy().into(), features, tasks, needs: report.needs })
    }
}

/// Of another clone's run nothing can be known here.
fn is_abandoned(view: &View, task: &Task, claim: &Claim) -> Result<bool> {
    let store = view.store();
    Ok(!claim.by_person
        && RunInfo::holding(store.repo(), &task.feature).is_none()
        && claim.clone == store.clone_id()?)
}
