//! What a slot does with the task it was given: every check that is free comes before the agent.

use std::{
    sync::{Arc, mpsc::Sender},
    time::Duration,
};

use anyhow::Result;

use super::{
    roster::OpenFeature,
    speculation::{may_follow, may_lead},
};
use crate::{
    clock::Time,
    config::Route,
    error::Problem,
    graph::{Hold, HoldKind, State, Task, TaskId},
    process::Cancel,
    run::{
        attempt::{
            self, AgentCall, AttemptSummary, Candidate, Claimed, Critic, Landed, Lead, Leading, Part,
            Planned, Snapshot, Stop, WorkPlan,
        },
        event::Event,
        feature::{FeatureSession, Probation, Routed, agent_for, critic_for, require_proof},
        limits::{Budget, Outages, charge_for},
        remote::Lease,
    },
    store::record::{Attempt, Usage},
    workflow::stage::{self, Facts},
    workspace::{Pool, Slot},
};

/// What all of a run's slots share.
pub struct Shared {
    pub budget: Budget,
    pub outages: Outages,
    /// No further attempt is to begin.
    pub stopping: Cancel,
    pub until: Option<Time>,
    /// Whether tasks may start on work that is still at the gates.
    pub speculates: bool,
}

/// What a turn tells the scheduler.
pub enum News {
    /// The agent is done, and the gates need no slot of its kind.
    SlotFree,
    AtTheGates(Arc<Lead>),
    Done(TaskId, Result<Turn>),
}

pub enum Turn {
    Attempted(AttemptSummary),
    /// The attempt failed as any other of its feature would.
    Thwarted(AttemptSummary, Problem),
    /// A dead run's attempt was brought to its end.
    Recovered(AttemptSummary),
    /// The task was held, changed or taken before an attempt began.
    Passed,
    /// The budget has no share for the attempt just now.
    Unfunded,
    /// No agent will be back before the deadline.
    OutOfTime(String),
}

/// With a `lead`, the task starts on that work and not on the end of the line.
pub fn take_turn(
    shared: &Shared,
    OpenFeature { session, agents, critics }: &OpenFeature,
    id: TaskId,
    lead: Option<&Lead>,
    slot: Slot,
    news: &Sender<News>,
) -> Result<Turn> {
    let lease = match &session.remote {
        Some(remote) => match remote.claim(id, &session.branch)? {
            None => return Ok(Turn::Passed),
            lease => lease,
        },
        None => None,
    };
    session.heed_withdrawals()?;
    let task = session.store().read()?.task(id)?;
    let is_ready = || {
        let graph = session.store().read()?.graph_around(&task)?;
        anyhow::Ok(lead.iter().fold(graph, |graph, lead| graph.assuming_landed(lead.task)).is_ready(id))
    };
    let turn = match task.state.clone() {
        // What it depends on may have been reopened just now.
        State::Open if !is_ready()? => Ok(Turn::Passed),
        State::Open => TurnContext { shared, session, agents, critics, lease: lease.as_ref(), lead, news }
            .attempt(task, slot),
        State::Running { claim } if lease.is_some() && !claim.by_person => {
            attempt::recover(session, task, claim, lease.as_ref()).map(Turn::Recovered)
        }
        _ => Ok(Turn::Passed),
    };
    let released = lease.map_or(Ok(()), Lease::release);
    turn.and_then(|turn| released.map(|()| turn))
}

/// A claimed attempt, and what came of its agent.
type Worked<'a> = (Claimed<'a>, Result<Snapshot, Stop>);

struct TurnContext<'a> {
    shared: &'a Shared,
    session: &'a FeatureSession,
    agents: &'a Pool,
    critics: &'a Pool,
    lease: Option<&'a Lease>,
    lead: Option<&'a Lead>,
    news: &'a Sender<News>,
}

impl<'a> TurnContext<'a> {
    fn attempt(&self, task: Task, slot: Slot) -> Result<Turn> {
        let mut probation = Probation::of(self.session);
        let ((mut claimed, snapshot), critic) = match self.begin(task, &slot, &mut probation) {
            Ok(Ok(begun)) => begun,
            Ok(Err(turn)) => return Ok(turn),
            // The unproven work may be the cause, as of a set-up that fails. Any other will come again.
            Err(_) if self.lead.is_some() => return Ok(Turn::Passed),
            Err(error) => return Err(error),
        };
        let candidate = snapshot.and_then(|snapshot| attempt::make_candidate(&mut claimed, snapshot));
        let may_lead = self.shared.speculates && may_lead(&claimed);
        // The critic has its share before the next agent can ask for all that is left.
        let critic = critic.filter(|_| candidate.is_ok()).map(|call| self.fund_critic(call, may_lead));
        // Only work that goes on to the gates frees its slot early; a failure may stop the run.
        if candidate.is_ok() {
            drop(slot);
            let _ = self.news.send(News::SlotFree);
        }
        let candidate = self.lead.iter().fold(candidate, |candidate, lead| lead.await_landing(candidate));
        let mut leading = candidate.as_ref().ok().filter(|_| may_lead).map(|it| self.offer(&claimed, it));
        let landed = candidate.and_then(|candidate| attempt::land(&mut claimed, candidate, critic.as_ref()));
        let landed = landed.map_err(|stop| if claimed.plan.is_moved { stop.without_blame() } else { stop });
        // Its followers are stopped before the base is tried, which takes as long as the gates.
        leading.take_if(|_| landed.is_err());
        critic.into_iter().for_each(|critic| self.charge_critic(critic, &claimed, &landed));

        let fault = weigh_base(&mut probation, &mut claimed, &landed);
        let ended = attempt::end(claimed, landed)?;
        leading.into_iter().for_each(|leading| leading.end(ended.outcome));
        Ok(match fault {
            Some(problem) => Turn::Thwarted(ended, problem),
            None => Turn::Attempted(ended),
        })
    }

    /// Take the attempt as far as the end of its agent's work. With it comes its critic, if it has one.
    fn begin(
        &self,
        task: Task,
        slot: &Slot,
        probation: &mut Probation,
    ) -> Result<Result<(Worked<'a>, Option<AgentCall>), Turn>> {
        let (session, mut on_lead) = (self.session, None);
        if let Some(lead) = self.lead {
            if may_follow(session, &task)? {
                on_lead = lead.on_top_of(session.repo(), session.branch.tip()?)?;
            }
            if on_lead.is_none() {
                return Ok(Err(Turn::Passed));
            }
        }
        let mut facts = match self.admit(&task)? {
            Ok(facts) => facts,
            Err(hold) => return attempt::hold(session, &task, hold).map(|()| Err(Turn::Passed)),
        };
        if !probation.wait_for_turn() {
            return Ok(Err(Turn::Passed));
        }
        facts.began_on = self.lead.map(|lead| (lead.task, lead.summary.clone()));
        // Admitting a task can take as long as the gates, and more may have landed meanwhile.
        let start = on_lead.map_or_else(|| session.branch.tip(), Ok)?;
        let view = session.store().read()?;
        let mut plan = WorkPlan::next(&view, session.settings(), &task, start)?;
        if plan.previous.as_ref().is_some_and(|previous| previous.failed_as_base) && session.has_sound_base()
        {
            plan.judge_again(&view, &task, start)?;
        }
        let planned = Planned { lead: self.lead, ..Planned::new(session, task, plan, self.lease)? };
        let critic = match self.wait_for_critic(&planned)? {
            Ok(critic) => critic.map(|routed| AgentCall::new(routed, facts.clone())),
            Err(turn) => return Ok(Err(turn)),
        };
        let worked = match planned.plan.finished_work() {
            // With no agent to call, there is nothing to gain by starting early.
            Some(_) if self.lead.is_some() => Err(Turn::Passed),
            Some((commit, result)) => {
                attempt::adopt(planned, self.agents.name(slot), slot.number(), commit, result)?
                    .ok_or(Turn::Passed)
            }
            None => self.work(planned, facts, slot)?,
        };
        Ok(worked.map(|worked| (worked, critic)))
    }

    fn offer(&self, attempt: &Claimed, candidate: &Candidate) -> Leading {
        let run = &self.session.runner.cancel;
        let leading = Leading::new(&attempt.journal.record, candidate.parent, candidate.commit, run);
        let _ = self.news.send(News::AtTheGates(leading.0.clone()));
        leading
    }

    /// Wait for an agent and a share of the budget, claim the task, and have the agent work on it.
    fn work(&self, mut planned: Planned<'a>, facts: Facts, slot: &Slot) -> Result<Result<Worked<'a>, Turn>> {
        let (session, Shared { budget, outages, stopping, .. }) = (self.session, self.shared);
        let (settings, route) = (session.settings(), planned.route());
        let routed = match self.wait_for_agent((agent_for(settings, &route)?, route))? {
            Ok(available) => available,
            Err(turn) => return Ok(Err(turn)),
        };
        let Some(allowance) = budget.reserve(session.name(), settings.caps.attempt) else {
            return Ok(Err(Turn::Unfunded));
        };
        let (start, mut call) = (planned.plan.start, AgentCall::new(routed, facts));
        let worked = self.agents.lend(slot, start, |workspace| {
            attempt::lay_out(&mut planned, workspace)?;
            let (view, gates) = (session.store().read()?, session.root.stack(start)?.gates);
            call.prompts = attempt::prompts(
                &session.stage(&view, &planned.task, start),
                &planned.plan,
                session.base,
                &gates,
                &call,
            )?;
            if stopping.is_cancelled() || planned.cancel().is_cancelled() {
                return Ok(None);
            }
            let record = call.address(planned.blank_record()?, &allowance);
            let template = call.prompts.first().map(|prompt| prompt.template.as_str());
            Ok(planned.claim(record, self.agents.name(slot), slot.number(), template)?.map(|mut claimed| {
                let snapshot = attempt::call_agent(&mut claimed, workspace, &call, &allowance, outages);
                (claimed, snapshot)
            }))
        });
        let charge = worked.iter().flatten().map(|(claimed, snapshot)| {
            let record = &claimed.journal.record;
            charge_for(record.usage, record.allowed, matches!(snapshot, Err(Stop::Unavailable(_))))
        });
        budget.settle(allowance, charge.sum());
        Ok(worked?.ok_or(Turn::Passed))
    }

    /// Whatever stands in the task's way and costs nothing to find out.
    fn admit(&self, task: &Task) -> Result<Result<Facts, Hold>> {
        let (session, view) = (self.session, self.session.store().read()?);
        let untrusted = view.untrusted(task)?;
        if !untrusted.is_empty() {
            let reason = format!("it would run commands from another clone: {}", untrusted.join("; "));
            return Ok(Err(Hold::new(HoldKind::Approval, reason)));
        }
        let tip = session.branch.tip()?;
        let (stack, role) = (session.root.stack(tip)?, session.catalog.role(&task.role)?);
        require_proof(session.repo(), &stack.gates, task, role, tip)?;
        session.survey(task)?;
        let admitted = stage::admit(&session.stage(&view, task, tip), &session.gates, &session.log_dir()?)?;
        let failing = session.failing_at(tip)?;
        Ok(admitted.map(|facts| facts.with_failing(&failing)))
    }

    /// The critic, if this attempt is to have one. Work could not land without it, so its outage and its
    /// budget are waited for before the work begins.
    fn wait_for_critic(&self, attempt: &Planned) -> Result<Result<Option<Routed>, Turn>> {
        let (session, Shared { budget, .. }) = (self.session, self.shared);
        let is_persons = attempt.plan.finished.is_some()
            && attempt.plan.previous.as_ref().is_some_and(Attempt::is_by_person);
        let is_a_change =
            matches!(attempt.plan.part, Part::Whole | Part::Green(_)) && !attempt.role.writes_nothing();
        let routed =
            if is_a_change && !is_persons { critic_for(session.settings(), &attempt.route())? } else { None };
        let Some(routed) = routed else { return Ok(Ok(None)) };
        let view = session.store().read()?;
        if session.catalog.will_review(&view, &attempt.task, &session.open_steps(&view)?)? {
            return Ok(Ok(None));
        } else if budget.shortage(session.name()).is_some() {
            return Ok(Err(Turn::Unfunded));
        }
        Ok(self.wait_for_agent(routed)?.map(Some))
    }

    /// A task that starts on this work will want a share of the budget too.
    fn fund_critic(&self, call: AgentCall, may_lead: bool) -> Critic<'a> {
        let (session, Shared { budget, outages, .. }) = (self.session, self.shared);
        let allowance =
            budget.reserve_beside(may_lead.into(), session.name(), session.settings().caps.attempt);
        Critic { call, worktrees: self.critics, allowance, outages }
    }

    fn charge_critic(&self, critic: Critic, attempt: &Claimed, landed: &Result<Landed, Stop>) {
        let Some(allowance) = critic.allowance else { return };
        let was_unavailable = matches!(landed, Err(Stop::Unavailable(_)));
        let charge =
            attempt.journal.new_critique().map(|it| charge_for(it.usage, it.allowed, was_unavailable));
        self.shared.budget.settle(allowance, charge.unwrap_or(Usage::NOTHING));
    }

    /// This agent or, while it is out, the fallback.
    fn wait_for_agent(&self, (agent, route): Routed) -> Result<Result<Routed, Turn>> {
        let (settings, Shared { outages, stopping, until, .. }) = (self.session.settings(), self.shared);
        let Some(mut outage) = outages.current(agent.name()) else { return Ok(Ok((agent, route))) };
        if let Some(name) = settings.fallback_agent.clone() {
            let route = Route { agent: Some(name), model: None, effort: None, prompt: route.prompt };
            match agent_for(settings, &route).map(|it| (outages.current(it.name()), it)) {
                Ok((None, fallback)) => return Ok(Ok((fallback, route))),
                Ok((Some(other), _)) => outage.until = outage.until.min(other.until),
                // Without a fallback the run would have waited, so a broken one must not end it.
                Err(error) => self.session.runner.events.notice(format!("cannot fall back: {error:#}")),
            }
        }
        if until.is_some_and(|until| until < outage.until) {
            return Ok(Err(Turn::OutOfTime(format!(
                "{}, and is not back before {}",
                outage.reason, outage.until
            ))));
        }
        self.session.emit(Event::Wait { reason: outage.reason, until: outage.until });
        sleep_until(outage.until, stopping);
        // The graph and the branch may have changed meanwhile, so pick again.
        Ok(Err(Turn::Passed))
    }
}

/// Learn what the attempt's end shows of the base. Returns the problem that stops the feature, if the base is to blame.
fn weigh_base(
    probation: &mut Probation,
    attempt: &mut Claimed,
    landed: &Result<Landed, Stop>,
) -> Option<Problem> {
    let fault = match landed {
        Err(Stop::Failed(failure)) => probation.failed(failure),
        Ok(Landed) if attempt.role.gated => {
            probation.passed();
            None
        }
        _ => None,
    };
    attempt.journal.record.failed_as_base = fault.is_some() && attempt.plan.finished.is_none();
    fault
}

/// By the clock on the wall, which goes on while the machine sleeps.
fn sleep_until(time: Time, cancel: &Cancel) {
    while Time::now() < time && cancel.sleep(time.since(Time::now()).min(Duration::from_secs(10))) {}
}
