//! What a run's events add up to.
//!
//! The run saves this now and then, so that `status` reads only the events since, however long the night.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use serde::{Deserialize, Serialize};

use super::feed::Feed;
use crate::{
    clock::Time,
    graph::TaskId,
    run::event::{Event, Stamped, Summary},
    store::record::{Spent, Usage},
};

/// In bytes of events.
const SAVED_EVERY: u64 = 64 * 1024;

#[derive(Default, Serialize, Deserialize)]
pub struct Recap {
    pub tasks: BTreeMap<TaskId, UnderWay>,
    pub spent: Spent,
    /// The end of the longest wait, and its reason.
    pub wait: Option<(Time, String)>,
    /// What has stopped the run or one of its features, a line for each.
    #[serde(default)]
    pub stops: BTreeSet<String>,
    /// How much of the events' file it stands for.
    length: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct UnderWay {
    pub task: TaskId,
    pub title: String,
    pub attempt: u32,
    pub since: Time,
    pub activity: Option<String>,
    pub usage: Usage,
}

impl Recap {
    pub fn read(saved: &Path, events: &Path) -> Self {
        let recap = fs::read(saved).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let mut recap: Self = recap.unwrap_or_default();
        Feed::open_at(events, recap.length).for_each(|stamped| recap.add(stamped));
        recap
    }

    /// Take in an event that was written as so many bytes.
    pub fn keep_up(&mut self, stamped: Stamped, bytes: u64, saved: &Path) {
        self.add(stamped);
        self.length += bytes;
        if self.length % SAVED_EVERY < bytes {
            // Whoever finds it missing or half written reads all the events.
            let _ = serde_json::to_vec(self).map(|json| fs::write(saved, json));
        }
    }

    fn add(&mut self, Stamped { event, time: since, .. }: Stamped) {
        match event {
            Event::TaskStart { task, title, attempt, .. } => {
                let usage = Usage::UNKNOWN;
                self.tasks.insert(task, UnderWay { task, title, attempt, since, activity: None, usage });
            }
            Event::Progress { task, activity, usage } => {
                let update =
                    |it: &mut UnderWay| (it.activity, it.usage) = (activity.or(it.activity.take()), usage);
                self.tasks.entry(task).and_modify(update);
            }
            Event::GateStart { task: Some(task), gate, .. } => {
                self.tasks.entry(task).and_modify(|it| it.activity = Some(format!("gate: {gate}")));
            }
            Event::TaskEnd(ended) => {
                self.tasks.remove(&ended.task);
                self.spent.add(ended.usage, ended.critic_usage);
            }
            Event::Wait { reason, until } => self.wait = self.wait.take().max(Some((until, reason))),
            Event::Error { message, .. } => {
                self.stops.extend(message.lines().next().map(|line| line.trim_end_matches(':').into()));
            }
            // A run that did all that it was asked, as with `--once`, was not cut short.
            Event::RunEnd(Summary { exit: 1.., stopped, features, .. }) => {
                self.stops.extend(features.into_iter().filter_map(|feature| feature.stopped).chain(stopped));
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_events_since_the_last_save_are_read() {
        let dir = tempfile::tempdir().unwrap();
        let (saved, events, task) =
            (dir.path().join("saved"), dir.path().join("events"), TaskId::random().unwrap());
        let start =
            Event::TaskStart { task, title: "Do it".into(), attempt: 1, role: Default::default(), slot: 0 };
        let steps = (0..1000).map(|step| Event::Progress {
            task,
            activity: Some(step.to_string()),
            usage: Usage::UNKNOWN,
        });
        let (mut recap, mut text) = (Recap::default(), String::new());
        for event in [start].into_iter().chain(steps) {
            let stamped = Stamped { event, time: Time::now(), run: String::new() };
            let line = serde_json::to_string(&stamped).unwrap() + "\n";
            recap.keep_up(stamped, line.len() as u64, &saved);
            text += &line;
        }
        fs::write(&events, text.replace("task_start", "unreadable")).unwrap();
        assert_eq!(Recap::read(&saved, &events).tasks[&task].activity.as_deref(), Some("999"));
    }
}
