//! Which entries a person asked for.

use std::{collections::BTreeSet, str::FromStr};

use anyhow::{Result, anyhow};

use super::{LogEntry, LoggedAttempt};
use crate::{
    clock::Time,
    graph::{FeatureName, RoleName, TaskId},
    store::record::Outcome,
};

/// An entry must match every part that is given.
#[derive(Debug, Default)]
pub struct Filter {
    pub tasks: Option<Tasks>,
    pub feature: Option<FeatureName>,
    pub role: Option<RoleName>,
    /// Any part of the name, in any case.
    pub model: Option<String>,
    /// The start of the digest.
    pub prompt: Option<String>,
    /// Any one of them.
    pub outcomes: Vec<OutcomeFilter>,
    pub since: Option<Time>,
    pub until: Option<Time>,
}

#[derive(Debug)]
pub enum Tasks {
    Known(BTreeSet<TaskId>),
    /// The start of an id that only trailers can know.
    Starting(String),
}

/// An outcome, or `failed` for all those that use up an attempt.
#[derive(Clone, Copy, Debug)]
pub enum OutcomeFilter {
    Exactly(Outcome),
    Failed,
}

impl FromStr for OutcomeFilter {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().replace(['-', ' '], "_").as_str() {
            "failed" => Ok(Self::Failed),
            name => name.parse().map(Self::Exactly).map_err(|_| {
                anyhow!(
                    "use `failed`, or an outcome as the log shows it, such as proven, forced or gate_failed"
                )
            }),
        }
    }
}

impl Filter {
    pub(super) fn allows(&self, entry: &LogEntry) -> bool {
        let time = entry.time();
        self.since.is_none_or(|since| time >= Some(since))
            && self.until.is_none_or(|until| time <= Some(until))
            && match entry {
                LogEntry::Attempt(logged) => self.allows_attempt(logged),
                LogEntry::Commit { .. } => !self.is_about_attempts(),
            }
    }

    fn is_about_attempts(&self) -> bool {
        let Self { tasks, feature, role, model, prompt, outcomes, .. } = self;
        tasks.is_some()
            || feature.is_some()
            || role.is_some()
            || model.is_some()
            || prompt.is_some()
            || !outcomes.is_empty()
    }

    fn allows_attempt(&self, logged: &LoggedAttempt) -> bool {
        let model = || logged.model.as_deref().unwrap_or("unknown").to_lowercase();
        let ended_so = |ending: &OutcomeFilter| match ending {
            OutcomeFilter::Exactly(outcome) => logged.outcome == Some(*outcome),
            OutcomeFilter::Failed => logged.outcome.is_some_and(Outcome::is_failure),
        };
        self.tasks.as_ref().is_none_or(|tasks| match tasks {
            Tasks::Known(ids) => ids.contains(&logged.task),
            Tasks::Starting(start) => logged.task.as_str().starts_with(start),
        }) && (self.feature.is_none() || logged.feature == self.feature)
            && self.role.as_ref().is_none_or(|role| *role == logged.role)
            && self.model.as_ref().is_none_or(|part| model().contains(&part.to_lowercase()))
            && self
                .prompt
                .as_ref()
                .is_none_or(|start| logged.prompt_sha.to_string().starts_with(&start.to_lowercase()))
            && (self.outcomes.is_empty() || self.outcomes.iter().any(ended_so))
    }
}
