//! Giving ready tasks to free slots, until none is left or something says stop.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::{
        Arc,
        mpsc::{self, Sender},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};

use super::{
    Event, Options, Presence, Runner, Summary,
    attempt::Ended,
    budget::Budget,
    lane::{Lane, Tenure},
    outage::Outages,
    pool::{Pool, Slots},
    recover::recover_own,
    remote::Remote,
    standing::{self, Tally},
    turn::{Commons, Turn, sleep_until, take_turn},
};
use crate::{
    clock::Time,
    config::Settings,
    error::{Exit, Problem},
    graph::{FeatureName, Graph, HoldKind, Node, State, Status, TaskId},
    process::Confinement,
    store::record::Outcome,
};

/// So many tasks out of attempts, with none proven between, suggest that the fault is not theirs.
const HELD_IN_A_ROW: u32 = 3;
const FEWEST_ITERATIONS: u32 = 50;
/// How soon a new task, a request to stop or the deadline is noticed.
const POLL: Duration = Duration::from_millis(200);

enum News {
    SlotFree,
    Done(TaskId, Result<Turn>),
}

struct Feature {
    lane: Lane,
    agents: Pool,
}

struct Scheduler<'a> {
    runner: Runner,
    presence: &'a Presence,
    options: &'a Options,
    commons: Arc<Commons>,
    remote: Option<Arc<Remote>>,
    slots: Arc<Slots>,
    gate_slots: Arc<Slots>,
    /// How many tasks may be under way, at the gates included.
    window: usize,
    max_iterations: u32,
    stated_iterations: Option<u32>,
    features: BTreeMap<FeatureName, Arc<Feature>>,
    /// Features that a live run holds, with what to say about it.
    locked: BTreeMap<FeatureName, Problem>,
    /// Features that the budget has turned away. The others go on.
    unfunded: BTreeSet<FeatureName>,
    under_way: HashMap<TaskId, Node>,
    held_in_a_row: u32,
    tally: Tally,
    stop: Option<(Exit, Option<String>)>,
}

/// Work until nothing is ready. Every error is among the events, and the last event is the summary.
pub fn run(runner: &Runner, presence: &Presence, options: &Options, settings: &Settings) -> Result<Exit> {
    let started = Instant::now();
    // A deadline must be able to stop the agents without looking like a signal.
    let runner = Runner { cancel: runner.cancel.child(), ..runner.clone() };
    let mut scheduler = Scheduler::new(runner.clone(), presence, options, settings)?;
    // On a thread of its own, since the scheduler may be waiting for a remote when the time comes.
    let alarm = runner.cancel.child();
    if let Some(until) = options.until {
        let (alarm, cancel) = (alarm.clone(), runner.cancel.clone());
        thread::Builder::new().spawn(move || sleep_until(until, &alarm).then(|| cancel.cancel()))?;
    }
    if let Err(error) = scheduler.start(settings) {
        scheduler.fail(&error);
    }
    scheduler.work();
    alarm.cancel();
    scheduler.features.clear();
    let features = standing::of_run(&runner, options.feature.as_ref(), &scheduler.tally);
    let features = features.inspect_err(|error| scheduler.fail(error)).unwrap_or_default();
    let Scheduler { tally, stop, locked, .. } = scheduler;

    let errors = locked.into_values().map(|Problem { message, hints, .. }| Event::Error { message, hints });
    let is_locked_out = errors.map(|error| runner.events.emit(error)).count() > 0;
    let (exit, stopped) = match (runner.cancel.signal(), stop) {
        (Some(signal), _) => (Exit::Signal(signal), Some("interrupted; the work so far is kept".into())),
        (None, Some((exit, why))) if exit != Exit::Done => (exit, why),
        (None, _) if is_locked_out => (Exit::Locked, None),
        (None, stop) => (standing::exit(&features, &tally, stop.is_some()), stop.and_then(|(_, why)| why)),
    };
    let (attempts, usage, seconds) = (tally.attempts, tally.usage, started.elapsed().as_secs_f64());
    runner.events.emit(Event::RunEnd(Summary {
        exit: exit.code(),
        stopped,
        attempts,
        usage,
        seconds,
        features,
    }));
    Ok(exit)
}

impl<'a> Scheduler<'a> {
    fn new(
        runner: Runner,
        presence: &'a Presence,
        options: &'a Options,
        settings: &Settings,
    ) -> Result<Self> {
        let jobs = if options.once { 1 } else { settings.jobs };
        let remote =
            options.remote.as_deref().map(|name| Remote::new(&runner, name, settings)).transpose()?;
        let commons = Commons {
            budget: Budget::new(settings.caps.run, jobs),
            outages: Outages::default(),
            stopping: runner.cancel.child(),
            until: options.until,
        };
        // With one slot each task starts from the one before. With more, agents go on while gates
        // run, so the gates need ports of their own.
        let (window, first_gate_slot) = if jobs == 1 { (1, 0) } else { (2 * jobs, jobs) };
        Ok(Self {
            commons: Arc::new(commons),
            slots: Slots::new(0, jobs),
            gate_slots: Slots::new(first_gate_slot, settings.gate_jobs.unwrap_or(jobs)),
            max_iterations: FEWEST_ITERATIONS,
            stated_iterations: settings.max_iterations,
            features: BTreeMap::new(),
            locked: BTreeMap::new(),
            unfunded: BTreeSet::new(),
            under_way: HashMap::new(),
            held_in_a_row: 0,
            tally: Tally::default(),
            stop: None,
            runner,
            presence,
            options,
            remote,
            window,
        })
    }

    fn start(&mut self, settings: &Settings) -> Result<()> {
        self.remote.iter().try_for_each(|remote| remote.pull())?;
        let graph = self.runner.store.read()?.graph()?;
        let nodes: Vec<_> =
            graph.nodes().filter(|node| self.wants(node) && !node.status.has_ended()).collect();
        self.allow_for(&graph);
        let (pid, max_iterations, until) = (self.presence.info.pid, self.max_iterations, self.options.until);
        self.runner.events.emit(Event::RunStart { pid, jobs: settings.jobs, max_iterations, until });
        if !nodes.is_empty() && super::confinement(settings) == Confinement::None {
            self.runner
                .events
                .notice("agents run unconfined: changes to the repository are detected, not prevented");
        }

        // Opening a feature can make its tasks ready: it ends a dead run's attempts, and brings in
        // what was merged.
        let branch_exists =
            |name: &FeatureName| self.runner.repo.read_ref(&name.branch_ref()).is_ok_and(|tip| tip.is_some());
        let may_gain = |node: &&Node| {
            node.status == Status::Running
                || (self.options.update || !node.elsewhere.is_empty()) && branch_exists(&node.feature)
        };
        let mut early: BTreeSet<_> =
            nodes.into_iter().filter(may_gain).map(|node| node.feature.clone()).collect();
        early.extend(self.options.feature.clone());
        early.extend(
            standing::waiting(&self.runner.repo)?.into_iter().filter(|_| self.options.feature.is_none()),
        );
        early.iter().try_for_each(|name| self.open(name).map(drop))
    }

    /// The default cap grows with the tasks, since a workflow adds most of its own as it goes.
    fn allow_for(&mut self, graph: &Graph) {
        let open = graph.nodes().filter(|node| self.wants(node) && !node.status.has_ended()).count();
        let twice = u32::try_from(open * 2).unwrap_or(u32::MAX);
        self.max_iterations = self.stated_iterations.unwrap_or(self.max_iterations.max(twice));
    }

    fn wants(&self, node: &Node) -> bool {
        self.options.feature.as_ref().is_none_or(|name| *name == node.feature)
            && !self.locked.contains_key(&node.feature)
    }

    /// `None` if another run has the feature.
    fn open(&mut self, name: &FeatureName) -> Result<Option<Arc<Feature>>> {
        if let Some(feature) = self.features.get(name) {
            return Ok(Some(feature.clone()));
        }
        let lock =
            match self.presence.hold(&self.runner.repo, name).map_err(anyhow::Error::downcast::<Problem>) {
                Ok(lock) => lock,
                Err(Ok(problem)) => {
                    self.locked.insert(name.clone(), problem);
                    return Ok(None);
                }
                Err(Err(error)) => return Err(error),
            };
        let (gate_slots, remote) = (self.gate_slots.clone(), self.remote.clone());
        let tenure = Tenure { lock, pool: "gate", gate_slots, remote, may_restart: true };
        let mut lane = Lane::open(&self.runner, name, self.options, tenure)?;
        recover_own(&lane)?.iter().for_each(|ended| self.tally.recovered(name, ended));
        lane.update(self.options)?;

        self.commons.budget.open_feature(lane.store(), name, lane.settings().caps.feature)?;
        let feature = Arc::new(Feature { agents: Pool::new(&lane.site, "agent", &self.slots), lane });
        self.features.insert(name.clone(), feature.clone());
        Ok(Some(feature))
    }

    fn work(&mut self) {
        let (sender, news) = mpsc::channel();
        let mut seen = None;
        loop {
            self.heed_outside();
            let mut waits_for_others = false;
            if self.stop.is_none() {
                // Readiness changes only with the state, or with what other machines do.
                let tip = self.runner.store.tip().ok();
                if self.remote.is_some() || self.under_way.is_empty() || seen != Some(tip) {
                    seen = Some(tip);
                    waits_for_others = self.dispatch(&sender).unwrap_or_else(|error| {
                        self.fail(&error);
                        false
                    });
                }
            }
            if self.under_way.is_empty() && !waits_for_others {
                break;
            }
            for news in news.recv_timeout(POLL).into_iter().chain(news.try_iter()) {
                seen = None;
                if let News::Done(task, turn) = news {
                    self.hear(task, turn);
                }
            }
        }
        let shared = self
            .remote
            .iter()
            .filter(|_| !self.runner.cancel.is_cancelled())
            .try_for_each(|remote| remote.share());
        if let Err(error) = shared {
            self.fail(&error);
        }
    }

    fn heed_outside(&mut self) {
        if let Some(until) = self.options.until.filter(|&until| until <= Time::now()) {
            self.stop(Exit::Capped, format!("it is past {until}"));
            self.runner.cancel.cancel();
        } else if self.runner.cancel.is_cancelled() || self.presence.is_asked_to_stop() {
            self.stop(Exit::Done, "cancelled".into());
        }
    }

    /// Fill the free slots. Returns whether other machines have work that could come to us.
    fn dispatch(&mut self, sender: &Sender<News>) -> Result<bool> {
        if self.under_way.len() >= self.window {
            return Ok(false);
        }
        self.remote.iter().try_for_each(|remote| remote.poll())?;
        let view = self.runner.store.read()?;
        let graph = view.graph()?;
        self.allow_for(&graph);
        let leased = self.remote.as_ref().map(|remote| remote.leased()).transpose()?.unwrap_or_default();
        let mut abandoned = Vec::new();
        for node in graph.nodes().filter(|node| self.remote.is_some() && node.status == Status::Running) {
            if !matches!(view.task(node.id)?.state, State::Running { claim } if claim.by_person) {
                abandoned.push(node);
            }
        }
        let elsewhere = |node: &Node| leased.contains(&node.id) && !self.under_way.contains_key(&node.id);
        let waits_for_others =
            graph.nodes().any(|node| self.wants(node) && !node.status.has_ended() && elsewhere(node));
        self.fill(&graph, abandoned, &leased, sender)?;
        Ok(waits_for_others && self.stop.is_none())
    }

    fn fill(
        &mut self,
        graph: &Graph,
        abandoned: Vec<&Node>,
        leased: &HashSet<TaskId>,
        sender: &Sender<News>,
    ) -> Result<()> {
        let (ready, mut shortage) = (graph.ready(), None);
        let waiting = ready.iter().filter(|node| self.wants(node) && !self.under_way.contains_key(&node.id));
        self.commons.budget.expect(self.under_way.len() + waiting.count());
        for node in abandoned.into_iter().chain(ready) {
            let shares_files = |other: &Node| {
                other.feature == node.feature && other.files.iter().any(|file| node.files.contains(file))
            };
            if !self.wants(node)
                || leased.contains(&node.id)
                || self.under_way.values().any(|other| other.id == node.id || shares_files(other))
            {
                continue;
            }
            if self.unfunded.contains(&node.feature)
                && let Some(why) = self.commons.budget.shortage(&node.feature)
            {
                shortage = Some(why);
                continue;
            }
            let begun = self.tally.iterations + u32::try_from(self.under_way.len())?;
            if begun >= self.max_iterations {
                if self.under_way.is_empty() {
                    self.stop(Exit::Capped, format!("the run has reached its cap of {begun} attempts"));
                }
                break;
            }
            let Some(slot) = self.slots.try_take().filter(|_| self.under_way.len() < self.window) else {
                break;
            };
            let Some(feature) = self.open(&node.feature)? else { continue };
            let (commons, sender, id) = (self.commons.clone(), sender.clone(), node.id);
            thread::Builder::new().spawn(move || {
                let release = || drop(sender.send(News::SlotFree));
                let turn = std::panic::AssertUnwindSafe(|| {
                    take_turn(&commons, &feature.lane, &feature.agents, id, slot, &release)
                });
                let turn = std::panic::catch_unwind(turn)
                    .unwrap_or_else(|_| Err(anyhow!("the attempt on '{id}' crashed")));
                drop(feature);
                let _ = sender.send(News::Done(id, turn));
            })?;
            self.under_way.insert(id, node.clone());
        }
        // Until the last attempt has ended, what it leaves of its share may be enough for one more.
        if let Some(why) = shortage.filter(|_| self.under_way.is_empty()) {
            self.stop(Exit::Capped, why);
        }
        Ok(())
    }

    fn hear(&mut self, task: TaskId, turn: Result<Turn>) {
        let Some(node) = self.under_way.remove(&task) else { return };
        match turn {
            Ok(Turn::Attempted(ended)) => self.count(&node, ended),
            Ok(Turn::Recovered(ended)) => self.tally.recovered(&node.feature, &ended),
            Ok(Turn::Passed) => {}
            Ok(Turn::Unfunded) => drop(self.unfunded.insert(node.feature)),
            Ok(Turn::OutOfTime(why)) => self.stop(Exit::Capped, why),
            Err(error) => self.fail(&error),
        }
    }

    fn count(&mut self, node: &Node, ended: Ended) {
        self.tally.attempted(node, &ended);
        self.held_in_a_row = match ended {
            Ended { held: Some(HoldKind::Attempts), .. } => self.held_in_a_row + 1,
            Ended { outcome: Outcome::Proven, .. } => 0,
            _ => self.held_in_a_row,
        };
        if let Some(error) = ended.fatal {
            self.fail(&error);
        } else if self.held_in_a_row >= HELD_IN_A_ROW {
            self.stop(Exit::NotProven, format!("{HELD_IN_A_ROW} tasks in a row ran out of attempts"));
        } else if self.options.once && self.tally.iterations > 0 {
            self.stop(Exit::Done, "one attempt was asked for".into());
        }
    }

    /// Let the attempts under way end, and begin no more.
    fn stop(&mut self, exit: Exit, why: String) {
        self.stop.get_or_insert((exit, Some(why)));
        self.commons.stopping.cancel();
    }

    fn fail(&mut self, error: &anyhow::Error) {
        if self.runner.cancel.is_cancelled() {
            return self.heed_outside();
        }
        let Problem { message, hints, exit } = Problem::of(error);
        // Every slot meets the same bad key or broken set-up.
        if self.tally.errors.insert(message.clone()) {
            self.runner.events.emit(Event::Error { message, hints });
        }
        self.stop = Some((exit, None));
        self.commons.stopping.cancel();
    }
}
