//! What a slot does with the task it was given: every check that is free comes before the agent.

use std::time::Duration;

use anyhow::Result;

use super::{
    Event,
    attempt::{Attempt, Ended},
    budget::Budget,
    call::{self, Call},
    course::Course,
    lane::Lane,
    lease::Lease,
    outage::Outages,
    recover::recover,
    terms,
};
use crate::{
    agent::Agent,
    clock::Time,
    config::Route,
    gate,
    graph::{Hold, HoldKind, State, Task, TaskId},
    process::Cancel,
    workflow::stage::{self, Facts},
    workspace::{Pool, Slot},
};

/// What all of a run's slots share.
pub(super) struct Commons {
    pub budget: Budget,
    pub outages: Outages,
    /// No further attempt is to begin.
    pub stopping: Cancel,
    pub until: Option<Time>,
}

pub(super) enum Turn {
    Attempted(Ended),
    /// A dead run's attempt was brought to its end.
    Recovered(Ended),
    /// The task was held, changed or taken before an attempt began.
    Passed,
    /// The budget has no share for the attempt just now.
    Unfunded,
    /// No agent will be back before the deadline.
    OutOfTime(String),
}

/// `release` is called when the slot is given up, which is before the gates.
pub(super) fn take_turn(
    commons: &Commons,
    lane: &Lane,
    agents: &Pool,
    id: TaskId,
    slot: Slot,
    release: &dyn Fn(),
) -> Result<Turn> {
    let lease = match &lane.remote {
        Some(remote) => match remote.claim(id, &lane.branch)? {
            None => return Ok(Turn::Passed),
            lease => lease,
        },
        None => None,
    };
    let task = lane.store().read()?.task(id)?;
    let turn = match task.state.clone() {
        State::Open => Turning { commons, lane, lease: lease.as_ref() }.attempt(task, agents, slot, release),
        State::Running { claim } if lease.is_some() && !claim.by_person => {
            recover(lane, task, claim, lease.as_ref()).map(Turn::Recovered)
        }
        _ => Ok(Turn::Passed),
    };
    let released = lease.map_or(Ok(()), Lease::release);
    turn.and_then(|turn| released.map(|()| turn))
}

type Routed = (Box<dyn Agent>, Route);

struct Turning<'a> {
    commons: &'a Commons,
    lane: &'a Lane,
    lease: Option<&'a Lease>,
}

impl Turning<'_> {
    fn attempt(&self, task: Task, agents: &Pool, slot: Slot, release: &dyn Fn()) -> Result<Turn> {
        let (lane, Commons { budget, outages, .. }) = (self.lane, self.commons);
        let facts = match self.admit(&task)? {
            Ok(facts) => facts,
            Err(hold) => return lane.hold(&task, hold).map(|()| Turn::Passed),
        };
        let (view, number) = (lane.store().read()?, slot.number());
        let course = Course::of(&view, lane.settings(), &task, lane.branch.tip()?)?;
        let mut attempt = Attempt::new(lane, task, course, agents.name(&slot))?;
        attempt.lease = self.lease;

        if attempt.adopt_finished_work() {
            if !attempt.begin(number, None)? {
                return Ok(Turn::Passed);
            }
            drop(slot);
            release();
            let proposed = attempt.mark_finished().and_then(|()| attempt.propose());
            let result = attempt.judge(proposed);
            return attempt.conclude(result).map(Turn::Attempted);
        }

        let (agent, route) = match self.wait_for_agent(&attempt)? {
            Ok(available) => available,
            Err(turn) => return Ok(turn),
        };
        let Some(allowance) = budget.reserve(lane.name(), lane.settings().caps.attempt) else {
            return Ok(Turn::Unfunded);
        };
        let mut call = Call { agent, route, facts, prompts: Vec::new() };
        let called = agents.lend(&slot, attempt.course.start, |workspace| {
            attempt.lay_out(workspace)?;
            let (start, gates) = (attempt.course.start, lane.site.stack(attempt.course.start)?.gates);
            call.prompts = call::prompts(
                &lane.stage(&view, &attempt.task, start),
                &attempt.course,
                lane.base,
                &gates,
                &call,
            )?;
            attempt.address(&call);
            let template = call.prompts.first().map(|prompt| prompt.template.as_str());
            let has_begun = !self.commons.stopping.is_cancelled() && attempt.begin(number, template)?;
            Ok(has_begun.then(|| {
                self.lease.iter().try_for_each(|lease| lease.share())?;
                attempt.call(workspace, &call, &allowance, outages)
            }))
        });
        budget.settle(allowance, attempt.record.usage);
        let Some(called) = called? else { return Ok(Turn::Passed) };
        let proposed = called.and_then(|()| attempt.propose());
        // Only work that goes on to the gates frees its slot early; a failure may stop the run.
        if proposed.is_ok() {
            drop(slot);
            release();
        }
        let result = attempt.judge(proposed);
        attempt.conclude(result).map(Turn::Attempted)
    }

    fn admit(&self, task: &Task) -> Result<Result<Facts, Hold>> {
        let (lane, view) = (self.lane, self.lane.store().read()?);
        let untrusted = view.untrusted(task)?;
        if !untrusted.is_empty() {
            let reason = format!("it would run commands from another clone: {}", untrusted.join("; "));
            return Ok(Err(Hold { kind: HoldKind::Approval, reason, digest: None }));
        }
        let tip = lane.branch.tip()?;
        let (stack, role) = (lane.site.stack(tip)?, lane.catalog.role(&task.role)?);
        terms::require_proof(lane.repo(), &stack.gates, task, role, tip)?;
        // A project with no gate yet may get its UI gate from this very task.
        if role.gated
            && !stack.gates.is_empty()
            && let Some(objection) = gate::lacks_ui_gate(task, stack.ui_gate.as_ref())
        {
            return Ok(Err(Hold { kind: HoldKind::BlockedEnv, reason: objection.reason, digest: None }));
        }
        lane.survey(task)?;
        stage::admit(&lane.stage(&view, task, tip), &lane.bench, &lane.log_dir()?)
    }

    /// The agent that the task is routed to or, while that one is out, the fallback.
    fn wait_for_agent(&self, attempt: &Attempt) -> Result<Result<Routed, Turn>> {
        let (settings, Commons { outages, stopping, until, .. }) = (self.lane.settings(), self.commons);
        let route = settings.route(&attempt.course.role, &attempt.task.labels, attempt.task.failures > 0);
        let agent = terms::agent_for(settings, &route)?;
        let Some(mut outage) = outages.current(agent.name()) else { return Ok(Ok((agent, route))) };
        if let Some(name) = settings.fallback_agent.clone() {
            let route = Route { agent: Some(name), model: None, effort: None, prompt: route.prompt };
            match terms::agent_for(settings, &route).map(|it| (outages.current(it.name()), it)) {
                Ok((None, fallback)) => return Ok(Ok((fallback, route))),
                Ok((Some(other), _)) => outage.until = outage.until.min(other.until),
                // Without a fallback the run would have waited, so a broken one must not end it.
                Err(error) => self.lane.runner.events.notice(format!("cannot fall back: {error:#}")),
            }
        }
        if until.is_some_and(|until| until < outage.until) {
            return Ok(Err(Turn::OutOfTime(format!(
                "{}, and is not back before {}",
                outage.reason, outage.until
            ))));
        }
        self.lane.emit(Event::Wait { reason: outage.reason, until: outage.until });
        sleep_until(outage.until, stopping);
        // The graph and the branch may have changed meanwhile, so pick again.
        Ok(Err(Turn::Passed))
    }
}

/// By the clock on the wall, which goes on while the machine sleeps. Returns false if cancelled.
pub(super) fn sleep_until(time: Time, cancel: &Cancel) -> bool {
    while Time::now() < time && cancel.sleep(time.since(Time::now()).min(Duration::from_secs(10))) {}
    !cancel.is_cancelled()
}
