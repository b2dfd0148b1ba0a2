//! Which entries a person asked for.

use std::{collections::BTreeSet, str::FromStr, time::Duration};

use anyhow::{Result, anyhow};
use time::{PrimitiveDateTime, format_description::well_known::Rfc3339, macros::format_description};

use super::{Entry, Logged};
use crate::{
    clock::{Time, local_offset},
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
    pub outcomes: Vec<Ending>,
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
pub enum Ending {
    Exactly(Outcome),
    Failed,
}

impl FromStr for Ending {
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
    pub(super) fn allows(&self, entry: &Entry) -> bool {
        let time = entry.time();
        self.since.is_none_or(|since| time >= Some(since))
            && self.until.is_none_or(|until| time <= Some(until))
            && match entry {
                Entry::Attempt(logged) => self.allows_attempt(logged),
                Entry::Commit { .. } => !self.is_about_attempts(),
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

    fn allows_attempt(&self, logged: &Logged) -> bool {
        let model = || logged.model.as_deref().unwrap_or("unknown").to_lowercase();
        let ended_so = |ending: &Ending| match ending {
            Ending::Exactly(outcome) => logged.outcome == Some(*outcome),
            Ending::Failed => logged.outcome.is_some_and(Outcome::is_failure),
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

/// The first moment that a text such as `2025-03-01`, `yesterday` or `8h` can mean.
pub fn parse_since(text: &str) -> Result<Time> {
    Ok(parse_period(text)?.0)
}

/// The last such moment, so that `--until 2025-03-01` includes that day.
pub fn parse_until(text: &str) -> Result<Time> {
    let (start, length) = parse_period(text)?;
    Ok(start + length.saturating_sub(Duration::from_millis(1)))
}

/// Git's own parser takes any nonsense to mean now, which would silently select nothing.
fn parse_period(text: &str) -> Result<(Time, Duration)> {
    const DAY: Duration = Duration::from_secs(24 * 60 * 60);
    let (text, now) = (text.trim(), Time::now().local());
    let local = |moment: PrimitiveDateTime| Time(moment.assume_offset(local_offset()));
    let day = match text {
        "today" => Some(now.date()),
        "yesterday" => now.date().previous_day(),
        _ => time::Date::parse(text, format_description!("[year]-[month]-[day]")).ok(),
    };
    let minute = || {
        let format = format_description!("[year]-[month]-[day] [hour]:[minute][optional [:[second]]]");
        PrimitiveDateTime::parse(&text.replace('T', " "), format).ok()
    };
    let ago = || {
        let ago = humantime::parse_duration(text.trim_end_matches("ago").trim_end());
        now.checked_sub(ago.ok()?.try_into().ok()?)
    };
    let exact = || time::OffsetDateTime::parse(text, &Rfc3339).ok().or_else(ago);
    day.map(|day| (local(day.midnight()), DAY))
        .or_else(|| Some((local(minute()?), Duration::from_secs(60))))
        .or_else(|| Some((Time(exact()?), Duration::ZERO)))
        .ok_or_else(|| {
            anyhow!("give a date such as 2025-03-01, '2025-03-01 07:00' or yesterday, or an age such as 8h")
        })
}
