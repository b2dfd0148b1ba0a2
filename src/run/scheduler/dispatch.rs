//! Giving ready tasks to free slots, until none is left or something says stop.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Result, anyhow};

use super::{
    awake::keep_awake,
    roster::{OpenFeature, Roster},
    speculation::Speculation,
    tally::Tally,
    turn::{News, Shared, Turn, take_turn},
};
use crate::{
    clock::Time,
    config::Settings,
    error::Exit,
    graph::{FeatureName, Graph, Node, State, Status, TaskId},
    process::{Cancel, Cancelled, WakeLock},
    run::{
        attempt::{AttemptSummary, Lead},
        context::{RunOptions, Runner},
        event::Event,
        limits::{Budget, Outages},
        pending::hold_lost_work,
        remote::Coordinator,
        status::Presence,
    },
    store::record::Outcome,
    workspace::{Slot, Slots},
};

/// By default a run has room for this many attempts at its start, and again whenever work lands.
const FEWEST_ITERATIONS: u32 = 50;
/// How soon a new task, a request to stop or the deadline is noticed.
const POLL: Duration = Duration::from_millis(200);

struct Scheduler<'a> {
    roster: Roster<'a>,
    settings: &'a Settings,
    shared: Arc<Shared>,
    /// How many tasks may be under way, at the gates included.
    window: usize,
    max_iterations: u32,
    /// Features that the budget has turned away. The others go on.
    unfunded: BTreeSet<FeatureName>,
    under_way: HashMap<TaskId, Node>,
    speculation: Speculation,
    wake_lock: Option<WakeLock>,
}

/// Work until nothing is ready. Every error is among the events, and the last event is the summary.
pub fn run(runner: &Runner, presence: &Presence, options: &RunOptions, settings: &Settings) -> Result<Exit> {
    let started = Instant::now();
    // A deadline must be able to stop the agents without looking like a signal.
    let runner = Runner { cancel: runner.cancel.child(), ..runner.clone() };
    let hurry = runner.cancel.child();
    let mut scheduler = Scheduler::new(&runner, presence, options, settings, &hurry)?;
    thread::scope(|threads| {
        let (_working, over) = mpsc::channel();
        threads.spawn(|| keep_watch(over, &runner, presence, options.until, &hurry));
        if let Err(error) = scheduler.start() {
            scheduler.fail(None, &error);
        }
        scheduler.work();
    });
    let tally = scheduler.roster.close();
    // What there is to say of the lock must come before the summary.
    drop(scheduler.wake_lock);
    Ok(tally.sum_up(&runner, options.feature.as_ref(), started.elapsed()))
}

/// The scheduler may be waiting for a remote when the deadline or a request to stop comes.
fn keep_watch(over: Receiver<()>, runner: &Runner, presence: &Presence, until: Option<Time>, hurry: &Cancel) {
    while over.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
        if until.is_some_and(|until| until <= Time::now()) {
            runner.cancel.cancel();
        } else if presence.info.is_asked_to_stop(&runner.repo) {
            hurry.cancel();
        }
    }
}

impl<'a> Scheduler<'a> {
    fn new(
        runner: &Runner,
        presence: &'a Presence,
        options: &'a RunOptions,
        settings: &'a Settings,
        hurry: &Cancel,
    ) -> Result<Self> {
        let jobs = if options.once { 1 } else { settings.jobs };
        let remote =
            options.remote.as_deref().map(|name| Coordinator::new(runner, name, settings, hurry.clone()));
        let shared = Shared {
            budget: Budget::new(settings.caps.run, jobs),
            outages: Outages::default(),
            stopping: runner.cancel.child(),
            until: options.until,
            // Another machine could not see the work that a task was begun on.
            speculates: settings.speculate && !options.once && options.remote.is_none(),
        };
        // With one slot each task starts from the one before.
        let window = if jobs == 1 { 1 } else { 2 * jobs };
        // Where agents go on while gates run, the gates need ports of their own.
        let first_gate_slot = if jobs == 1 && !shared.speculates { 0 } else { jobs };
        let gate_jobs = settings.gate_jobs.unwrap_or(jobs);
        let roster = Roster {
            runner: runner.clone(),
            remote: remote.transpose()?,
            slots: Slots::new(0, jobs),
            gate_slots: Slots::new(first_gate_slot, gate_jobs),
            // A critic may run the product while the gates do.
            critic_slots: Slots::new(first_gate_slot + gate_jobs, jobs),
            opened: BTreeMap::new(),
            tally: Tally::new(runner.events.clone()),
            started: SystemTime::now(),
            presence,
            options,
        };
        Ok(Self {
            shared: Arc::new(shared),
            max_iterations: FEWEST_ITERATIONS,
            unfunded: BTreeSet::new(),
            under_way: HashMap::new(),
            speculation: Speculation::default(),
            wake_lock: None,
            roster,
            settings,
            window,
        })
    }

    fn start(&mut self) -> Result<()> {
        self.roster.remote.iter().try_for_each(|remote| remote.pull())?;
        hold_lost_work(&self.roster.runner, self.roster.options.feature.as_ref())?;
        let graph = self.roster.runner.store.read()?.graph()?;
        self.allow_for(&graph);
        let Roster { runner, presence, options, .. } = &self.roster;
        let (pid, jobs, until) = (presence.info.pid, self.settings.jobs, options.until);
        runner.events.emit(Event::RunStart { pid, jobs, max_iterations: self.max_iterations, until });
        if self.settings.keep_awake {
            self.wake_lock = keep_awake(runner)?;
        }
        let open = graph.nodes().filter(|node| node.needs_work() && self.roster.wants(node)).count();
        if jobs > 1
            && open > 2
            && graph.ready().iter().filter(|node| node.needs_work() && self.roster.wants(node)).count() == 1
        {
            let free = "`git ralph graph` shows why, and `git ralph edit ID --not-after OTHER` frees one";
            runner
                .events
                .notice(format!("only one of {open} tasks can start, so the other slots wait; {free}"));
        }
        if open > 0
            && let Some(gap) = self.settings.sandbox_backend()?.gap()
        {
            runner.events.notice(gap);
        }
        self.roster.early(&graph)?.iter().for_each(|name| drop(self.open(name)));
        Ok(())
    }

    /// The default cap grows with the tasks, since a workflow adds most of its own as it goes.
    fn allow_for(&mut self, graph: &Graph) {
        let open = graph.nodes().filter(|node| node.needs_work() && self.roster.wants(node)).count();
        let twice = u32::try_from(open * 2).unwrap_or(u32::MAX);
        self.max_iterations = self.settings.max_iterations.unwrap_or(self.max_iterations.max(twice));
    }

    fn open(&mut self, name: &FeatureName) -> Option<Arc<OpenFeature>> {
        self.roster.open(name, &self.shared.budget).inspect_err(|error| self.fail(Some(name), error)).ok()
    }

    fn work(&mut self) {
        let (sender, news) = mpsc::channel();
        let mut seen = None;
        loop {
            self.heed_outside();
            let mut waits_for_others = false;
            if !self.roster.tally.has_stopped() {
                // Readiness changes only with the state, or with what other machines do.
                let tip = self.roster.runner.store.tip().ok();
                if self.speculation.ripen()
                    || self.roster.remote.is_some()
                    || self.under_way.is_empty()
                    || seen != Some(tip)
                {
                    seen = Some(tip);
                    let dispatched = self.dispatch(&sender);
                    waits_for_others =
                        dispatched.inspect_err(|error| self.fail(None, error)).unwrap_or(false);
                }
            }
            if self.under_way.is_empty() && !waits_for_others {
                break;
            }
            for news in news.recv_timeout(POLL).into_iter().chain(news.try_iter()) {
                seen = None;
                match news {
                    News::SlotFree => {}
                    News::AtTheGates(lead) => self.speculation.offer(lead),
                    News::Done(task, turn) => self.hear(task, turn),
                }
            }
        }
        let remote = self.roster.remote.as_ref().filter(|_| !self.roster.runner.cancel.is_cancelled());
        if let Some(Err(error)) = remote.map(|remote| remote.share()) {
            self.fail(None, &error);
        }
    }

    fn heed_outside(&mut self) {
        let Roster { runner, presence, options, tally, .. } = &mut self.roster;
        if let Some(until) = options.until.filter(|&until| until <= Time::now()) {
            tally.stop(Exit::Capped, format!("it is past {until}"));
            runner.cancel.cancel();
        } else if runner.cancel.is_cancelled() || presence.info.is_asked_to_stop(&runner.repo) {
            tally.stop(Exit::Done, "cancelled".into());
        }
        if tally.has_stopped() {
            self.shared.stopping.cancel();
        }
    }

    /// Fill the free slots. Returns whether other machines have work that could come to us.
    fn dispatch(&mut self, sender: &Sender<News>) -> Result<bool> {
        if !self.has_room(self.speculation.is_open()) {
            return Ok(false);
        }
        let remote = self.roster.remote.clone();
        remote.iter().try_for_each(|remote| remote.poll())?;
        let view = self.roster.runner.store.read()?;
        let graph = view.graph()?;
        self.allow_for(&graph);
        let leased = remote.as_ref().map(|remote| remote.leased()).transpose()?.unwrap_or_default();
        // Another machine's task is ours to recover once its lease has run out.
        let mut due = Vec::new();
        for node in graph.nodes().filter(|node| remote.is_some() && node.status == Status::Running) {
            if !matches!(view.task(node.id)?.state, State::Running { claim } if claim.by_person) {
                due.push(node);
            }
        }
        due.extend(graph.ready());
        due.retain(|node| self.roster.wants(node) && !self.under_way.contains_key(&node.id));
        let is_wanted = |node: &Node| self.roster.wants(node) && !self.under_way.contains_key(&node.id);
        let followers = self.speculation.followers(&view, &graph, self.window == 1, is_wanted)?;
        self.shared.budget.expect(self.under_way.len() + due.len() + followers.len());

        let mut cap = None;
        let has_room = self.has_room(false);
        let ready =
            due.iter().filter(|node| has_room && !leased.contains(&node.id)).map(|&node| (node, None));
        for (node, lead) in ready.chain(followers.iter().map(|(node, lead)| (node, Some(lead)))) {
            let shares_files = |other: &Node| {
                other.feature == node.feature
                    && lead.is_none_or(|lead| lead.task != other.id)
                    && other.files.iter().any(|file| node.files.contains(file))
            };
            if !self.roster.wants(node)
                || self.under_way.contains_key(&node.id)
                || self.under_way.values().any(shares_files)
            {
                continue;
            }
            if self.unfunded.contains(&node.feature)
                && let Some(why) = self.shared.budget.shortage(&node.feature)
            {
                cap = Some(why);
                continue;
            }
            let begun = self.roster.tally.iterations + u32::try_from(self.under_way.len())?;
            if begun >= self.max_iterations {
                cap = Some(format!("the run has reached its cap of {begun} attempts"));
                break;
            }
            let has_room = self.has_room(lead.is_some()) && !self.roster.tally.has_stopped();
            let Some(slot) = self.roster.slots.try_take().filter(|_| has_room) else { break };
            let Some(feature) = self.open(&node.feature) else { continue };
            let others = due.iter().copied().chain(self.under_way.values());
            let others =
                others.filter(|other| other.feature == node.feature).map(|other| view.task(other.id));
            if !feature.session.catalog.gives_way(&view.task(node.id)?, others)? {
                let busy = || due.iter().copied().chain(self.under_way.values()).chain([node]);
                self.roster.release_worktrees(|name| busy().any(|other| other.feature == *name));
                self.launch(node, lead.cloned(), feature, slot, sender.clone())?;
            }
        }
        // Until the last attempt has ended, what it leaves of its share may be enough for one more.
        if let Some(why) = cap.filter(|_| self.under_way.is_empty()) {
            self.roster.tally.stop(Exit::Capped, why);
        }
        let is_elsewhere = |node: &Node| leased.contains(&node.id) && !self.under_way.contains_key(&node.id);
        Ok(!self.roster.tally.has_stopped()
            && graph.nodes().any(|node| is_elsewhere(node) && self.roster.wants(node)))
    }

    /// One slot has room for a second task only on top of the first.
    fn has_room(&self, follows_a_lead: bool) -> bool {
        self.under_way.len() < self.window.max(1 + usize::from(follows_a_lead))
    }

    fn launch(
        &mut self,
        node: &Node,
        lead: Option<Arc<Lead>>,
        feature: Arc<OpenFeature>,
        slot: Slot,
        sender: Sender<News>,
    ) -> Result<()> {
        let (shared, id) = (self.shared.clone(), node.id);
        lead.iter().for_each(|lead| self.speculation.tried(lead, id));
        thread::Builder::new().spawn(move || {
            let turn = || take_turn(&shared, &feature, id, lead.as_deref(), slot, &sender);
            let turn = catch_unwind(AssertUnwindSafe(turn))
                .unwrap_or_else(|_| Err(anyhow!("the attempt on '{id}' crashed")));
            drop(feature);
            let _ = sender.send(News::Done(id, turn));
        })?;
        self.under_way.insert(id, node.clone());
        Ok(())
    }

    fn hear(&mut self, task: TaskId, turn: Result<Turn>) {
        self.speculation.forget(task);
        let Some(node) = self.under_way.remove(&task) else { return };
        match turn {
            Ok(Turn::Attempted(ended)) => self.count(&node, &ended),
            Ok(Turn::Thwarted(ended, problem)) => {
                self.count(&node, &ended);
                self.fail(Some(&node.feature), &problem.into());
            }
            Ok(Turn::Recovered(ended)) => self.roster.tally.recovered(&node.feature, &ended),
            Ok(Turn::Passed) => {}
            Ok(Turn::Unfunded) => drop(self.unfunded.insert(node.feature)),
            Ok(Turn::OutOfTime(why)) => self.roster.tally.stop(Exit::Capped, why),
            Err(error) => self.fail(Some(&node.feature), &error),
        }
    }

    fn count(&mut self, node: &Node, ended: &AttemptSummary) {
        self.roster.tally.attempted(node, ended);
        if ended.outcome == Outcome::Proven && self.settings.max_iterations.is_none() {
            let room = self.roster.tally.iterations.saturating_add(FEWEST_ITERATIONS);
            self.max_iterations = self.max_iterations.max(room);
        }
        if let Some(error) = &ended.fatal {
            // Such as a bad key or a cost that is unknown: every feature would pay to meet it.
            self.fail(None, error);
        } else if self.roster.options.once && (self.roster.tally.iterations > 0 || ended.was_only_judged) {
            self.roster.tally.stop(Exit::Done, "one attempt was asked for".into());
        }
    }

    /// An error of one feature leaves the others to go on.
    fn fail(&mut self, feature: Option<&FeatureName>, error: &anyhow::Error) {
        if !self.roster.runner.cancel.is_cancelled() && !error.is::<Cancelled>() {
            self.roster.tally.failed(feature, error);
        }
        self.heed_outside();
    }
}
