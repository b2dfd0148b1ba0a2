//! What a run has done so far, and the exit code that says so.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use anyhow::Result;

use crate::{
    error::{Exit, Problem},
    graph::{FeatureName, HoldKind, Node, Status, TaskId},
    run::{
        attempt::AttemptSummary,
        context::Runner,
        event::{Event, Events, FeatureStanding, Summary},
        status::{empty_standing, standing},
    },
    store::{
        record::{Outcome, Usage},
        redact,
    },
};

/// So many tasks out of attempts, with none proven between, suggest that the fault is not theirs.
const HELD_IN_A_ROW: usize = 3;

/// What a run has done so far, and what has ended its work.
pub struct Tally {
    events: Events,
    attempts: u32,
    /// The attempts that count against the run's cap: an outage is none, nor one that was preempted.
    pub iterations: u32,
    usage: Usage,
    proven: BTreeMap<FeatureName, Vec<TaskId>>,
    /// Tasks whose last attempt failed, or was sent back.
    failing: BTreeSet<TaskId>,
    /// The feature of each task that has run out of attempts since one was proven.
    held_in_a_row: Vec<FeatureName>,
    /// Features that get no further attempt, while the others go on.
    aside: BTreeMap<FeatureName, Problem>,
    stopped: Option<(Exit, String)>,
    /// The exit of an error that stopped the whole run.
    failure: Option<Exit>,
    reported: BTreeSet<String>,
}

impl Tally {
    pub fn new(events: Events) -> Self {
        let (attempts, iterations, proven, failing, held_in_a_row, aside, stopped, failure, reported) =
            Default::default();
        let usage = Usage::NOTHING;
        Self {
            events,
            attempts,
            iterations,
            usage,
            proven,
            failing,
            held_in_a_row,
            aside,
            stopped,
            failure,
            reported,
        }
    }

    pub fn attempted(&mut self, node: &Node, ended: &AttemptSummary) {
        self.attempts += u32::from(!ended.was_only_judged);
        self.iterations += u32::from(
            !ended.was_only_judged && !matches!(ended.outcome, Outcome::Unavailable | Outcome::Preempted),
        );
        self.usage = self.usage + ended.usage;
        if ended.outcome.is_sent_back() {
            self.failing.insert(node.id);
        } else {
            self.failing.remove(&node.id);
        }
        self.recovered(&node.feature, ended);

        if ended.outcome == Outcome::Proven {
            self.held_in_a_row.clear();
        } else if ended.held == Some(HoldKind::Attempts) && !self.is_set_aside(&node.feature) {
            self.held_in_a_row.push(node.feature.clone());
        }
        if self.held_in_a_row.len() >= HELD_IN_A_ROW {
            let why = format!("{HELD_IN_A_ROW} tasks in a row ran out of attempts");
            if self.held_in_a_row.drain(..).all(|feature| feature == node.feature) {
                self.aside.insert(node.feature.clone(), Problem::new(why).exit(Exit::NotProven));
            } else {
                self.stop(Exit::NotProven, why);
            }
        }
    }

    pub fn recovered(&mut self, feature: &FeatureName, ended: &AttemptSummary) {
        self.proven
            .entry(feature.clone())
            .or_default()
            .extend((ended.outcome == Outcome::Proven && !ended.has_sequel).then_some(ended.task));
    }

    /// Let the attempts under way end, and begin no more.
    pub fn stop(&mut self, exit: Exit, why: String) {
        self.stopped.get_or_insert((exit, why));
    }

    /// Report an error, and set its feature aside. With no feature it stops the run.
    pub fn failed(&mut self, feature: Option<&FeatureName>, error: &anyhow::Error) {
        let mut problem = Problem::of(error);
        problem.message = redact(&problem.message).into_owned();
        // Every slot meets the same bad key or broken set-up.
        if self.reported.insert(problem.message.clone()) {
            self.events.emit(Event::Error { message: problem.message.clone(), hints: problem.hints.clone() });
        }
        match feature {
            Some(feature) => _ = self.aside.entry(feature.clone()).or_insert(problem),
            None => self.failure = Some(problem.exit),
        }
    }

    pub fn has_stopped(&self) -> bool {
        self.stopped.is_some() || self.failure.is_some()
    }

    pub fn is_set_aside(&self, feature: &FeatureName) -> bool {
        self.aside.contains_key(feature)
    }

    /// Emit the summary of a run on `only`, or on every feature.
    pub fn sum_up(mut self, runner: &Runner, only: Option<&FeatureName>, took: Duration) -> Exit {
        let features = self.features(runner, only);
        let features = features.inspect_err(|error| self.failed(None, error)).unwrap_or_default();
        let signal = runner.cancel.signal().map(Exit::Signal);
        let exit = signal.or(self.failure).unwrap_or_else(|| self.exit(&features));
        let stopped = match signal {
            Some(_) => Some("interrupted; the work so far is kept".into()),
            None => self.stopped.filter(|_| self.failure.is_none()).map(|(_, why)| why),
        };
        let (attempts, usage, seconds) = (self.attempts, self.usage, took.as_secs_f64());
        self.events.emit(Event::RunEnd(Summary {
            exit: exit.code(),
            stopped,
            attempts,
            usage,
            seconds,
            features,
        }));
        exit
    }

    /// The features that the run worked on or leaves unfinished, counting only what it proved itself.
    fn features(&self, runner: &Runner, only: Option<&FeatureName>) -> Result<Vec<FeatureStanding>> {
        let view = runner.store.read()?;
        let graph = view.graph()?;
        let mut all =
            standing(&view, graph.nodes().filter(|node| only.is_none_or(|name| *name == node.feature)))?;
        for name in self.proven.keys().chain(self.aside.keys()) {
            if all.iter().all(|standing| standing.feature != *name) {
                all.push(empty_standing(&runner.repo, name));
            }
        }
        for standing in &mut all {
            standing.done = self
                .proven
                .get(&standing.feature)
                .into_iter()
                .flatten()
                .filter(|&&id| {
                    graph.node(id).is_none_or(|node| !node.is_pending && node.status != Status::Dropped)
                })
                .count();
            let why = self.aside.get(&standing.feature).and_then(|problem| problem.message.lines().next());
            standing.stopped = why.map(|why| why.trim_end_matches(':').into());
        }
        Ok(all)
    }

    /// Open tasks at a run's natural end are blocked by something that only a person can change.
    fn exit(&self, features: &[FeatureStanding]) -> Exit {
        let aside = self.aside.values().map(|problem| problem.exit);
        let stop = self.stopped.iter().map(|(exit, _)| *exit).filter(|&exit| exit != Exit::Done);
        let (is_early, holds) =
            (self.stopped.is_some(), || features.iter().flat_map(|feature| &feature.held));
        // The lower the code, the graver the cause.
        if let Some(exit) = aside.chain(stop).min_by_key(|exit| exit.code()) {
            exit
        } else if holds().any(|held| held.hold.kind == HoldKind::Attempts)
            || is_early && !self.failing.is_empty()
        {
            Exit::NotProven
        } else if holds().next().is_some()
            || features.iter().any(|feature| feature.pending > 0)
            || !is_early && features.iter().any(|feature| feature.open > 0)
        {
            Exit::Waiting
        } else {
            Exit::Done
        }
    }
}
