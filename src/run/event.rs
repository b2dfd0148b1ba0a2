//! What a run tells the world. The display, `--json`, `tail` and notifications only consume these.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use serde::{Deserialize, Serialize};

use crate::{
    clock::Time,
    config::EventKind,
    gate::Purpose,
    graph::{Evidence, FeatureName, Hold, RoleName, TaskId},
    hash::Oid,
    store::record::{Finding, Outcome, Usage, Verdict},
    threads::Locked,
};

/// One line of the event stream.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stamped {
    #[serde(flatten)]
    pub event: Event,
    pub time: Time,
    pub run: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    RunStart {
        pid: u32,
        jobs: usize,
        max_iterations: u32,
        until: Option<Time>,
    },
    PlanImported {
        feature: FeatureName,
        file: PathBuf,
    },
    /// Whether the machine is kept from sleeping. It comes again if that ends before the run does.
    KeepAwake {
        held: bool,
        reason: Option<String>,
        /// The reason is worth showing to a person.
        warn: bool,
    },
    FeatureStart(FeatureTerms),
    SetupStart {
        feature: FeatureName,
        command: String,
    },
    /// A gate fails before any agent has touched the feature.
    BaseFails {
        feature: FeatureName,
        gate: String,
        tests: Vec<String>,
        excerpt: String,
    },
    TaskStart {
        task: TaskId,
        title: String,
        attempt: u32,
        role: RoleName,
        slot: usize,
    },
    Progress {
        task: TaskId,
        activity: Option<String>,
        usage: Usage,
    },
    /// `task` is absent for the base.
    GateStart {
        task: Option<TaskId>,
        gate: String,
        purpose: Purpose,
    },
    GateResult {
        task: Option<TaskId>,
        gate: String,
        purpose: Purpose,
        passed: bool,
        seconds: f64,
    },
    Review {
        task: TaskId,
        role: RoleName,
        verdict: Verdict,
        findings: Vec<Finding>,
    },
    TaskEnd(AttemptEnd),
    Hold(Held),
    Wait {
        reason: String,
        until: Time,
    },
    Notice {
        message: String,
    },
    Error {
        message: String,
        hints: Vec<String>,
    },
    RunEnd(Summary),
}

impl Event {
    pub fn kind(&self) -> EventKind {
        match self {
            Self::RunStart { .. } => EventKind::RunStart,
            Self::PlanImported { .. } => EventKind::PlanImported,
            Self::KeepAwake { .. } => EventKind::KeepAwake,
            Self::FeatureStart(_) => EventKind::FeatureStart,
            Self::SetupStart { .. } => EventKind::SetupStart,
            Self::BaseFails { .. } => EventKind::BaseFails,
            Self::TaskStart { .. } => EventKind::TaskStart,
            Self::Progress { .. } => EventKind::Progress,
            Self::GateStart { .. } => EventKind::GateStart,
            Self::GateResult { .. } => EventKind::GateResult,
            Self::Review { .. } => EventKind::Review,
            Self::TaskEnd(_) => EventKind::TaskEnd,
            Self::Hold(_) => EventKind::Hold,
            Self::Wait { .. } => EventKind::Wait,
            Self::Notice { .. } => EventKind::Notice,
            Self::Error { .. } => EventKind::Error,
            Self::RunEnd(_) => EventKind::RunEnd,
        }
    }

    /// The task that it is about.
    pub fn task(&self) -> Option<TaskId> {
        match self {
            Self::TaskStart { task, .. } | Self::Progress { task, .. } | Self::Review { task, .. } => {
                Some(*task)
            }
            Self::TaskEnd(AttemptEnd { task, .. }) | Self::Hold(Held { task, .. }) => Some(*task),
            Self::GateStart { task, .. } | Self::GateResult { task, .. } => *task,
            _ => None,
        }
    }
}

/// Who will work on a feature, and what they are held to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FeatureTerms {
    pub feature: FeatureName,
    pub branch: String,
    pub tip: Oid,
    pub agent: String,
    pub model: Option<String>,
    /// The variable that holds an API key, if that is what pays.
    pub billed_key: Option<String>,
    /// The critic's agent and model, if there is one.
    #[serde(default)]
    pub critic: Option<String>,
    pub setup: Vec<String>,
    pub gates: Vec<String>,
    pub caps: Vec<String>,
    pub confined: bool,
}

/// How an attempt ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AttemptEnd {
    pub task: TaskId,
    pub title: String,
    pub attempt: u32,
    pub outcome: Outcome,
    pub reason: Option<String>,
    /// Every file that the reason is about.
    #[serde(default)]
    pub files: Vec<String>,
    pub commit: Option<Oid>,
    pub evidence: Option<Evidence>,
    /// It is proven, and waits for an approval before it reaches the branch.
    #[serde(default)]
    pub pending: bool,
    pub usage: Usage,
    /// On top of `usage`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub critic_usage: Option<Usage>,
    pub seconds: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Held {
    pub task: TaskId,
    pub title: String,
    #[serde(flatten)]
    pub hold: Hold,
    /// Every file that its last attempt's failure or concerns are about.
    #[serde(default)]
    pub files: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub exit: u8,
    /// Why the run ended with work still ready.
    pub stopped: Option<String>,
    pub attempts: u32,
    pub usage: Usage,
    pub seconds: f64,
    pub features: Vec<FeatureStanding>,
}

/// How many of a feature's tasks are done, open and held.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FeatureStanding {
    pub feature: FeatureName,
    /// In a run's summary, only those that the run proved.
    pub done: usize,
    /// Tasks that are proven, and wait behind a commit that needs approval.
    #[serde(default)]
    pub pending: usize,
    /// Tasks that have not ended, and are neither held nor pending.
    pub open: usize,
    pub held: Vec<Held>,
    /// Tasks that agents proposed. The feature is complete without them.
    #[serde(default)]
    pub proposed: Vec<Held>,
    /// Proven commits wait for a branch that is checked out.
    pub waiting: bool,
    /// Why the run set the feature aside, and went on with the others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stopped: Option<String>,
}

impl FeatureStanding {
    pub fn is_complete(&self) -> bool {
        self.open + self.pending == 0 && self.held.is_empty() && self.done > 0
    }
}

/// Where events go.
#[derive(Clone)]
pub struct Events {
    sink: Arc<dyn Fn(Event) + Send + Sync>,
    withheld: Arc<Mutex<HashMap<TaskId, Vec<Event>>>>,
}

/// Dropping it without [`Withholding::tell`] forgets what was withheld.
pub(super) struct Withholding<'a>(&'a Events, TaskId);

impl Withholding<'_> {
    pub fn tell(self) {
        let withheld = self.0.withheld.locked().remove(&self.1);
        withheld.into_iter().flatten().for_each(|event| self.0.emit(event));
    }
}

impl Drop for Withholding<'_> {
    fn drop(&mut self) {
        self.0.withheld.locked().remove(&self.1);
    }
}

impl Events {
    pub fn new(sink: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { sink: Arc::new(sink), withheld: Arc::default() }
    }

    pub fn emit(&self, event: Event) {
        if let Some(task) = event.task()
            && let Some(withheld) = self.withheld.locked().get_mut(&task)
            && (!withheld.is_empty() || matches!(event, Event::GateResult { passed: false, .. }))
        {
            return withheld.push(event);
        }
        (self.sink)(event);
    }

    /// Keep back a task's events from its first failed gate on, which may be the fault of one ahead of it.
    pub(super) fn withhold(&self, task: TaskId) -> Withholding<'_> {
        self.withheld.locked().insert(task, Vec::new());
        Withholding(self, task)
    }

    pub(super) fn notice(&self, message: impl Into<String>) {
        self.emit(Event::Notice { message: message.into() });
    }
}
