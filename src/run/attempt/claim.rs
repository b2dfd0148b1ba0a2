//! The first two stages: an attempt that is planned, and one whose task is ours.

use std::{fs, ops::Deref};

use anyhow::Result;

use super::{
    journal::{Journal, Phase},
    lead::Lead,
    plan::WorkPlan,
    policy::Circumstances,
};
use crate::{
    config::Route,
    files::remove_all,
    graph::{Claim, State, Task, Transition},
    process::Cancel,
    run::{event::Event, feature::FeatureSession, remote::Lease},
    store::record::{Attempt, Outcome},
    workflow::Role,
};

/// An attempt of which nothing is written yet.
pub struct Planned<'a> {
    pub session: &'a FeatureSession,
    /// As it was before the claim, so that nothing an agent does to the state can ease its terms.
    pub task: Task,
    pub role: &'a Role,
    pub plan: WorkPlan,
    pub lease: Option<&'a Lease>,
    /// The unproven work that it starts on.
    pub lead: Option<&'a Lead>,
    pub by_person: bool,
}

/// An attempt whose task is marked as running.
pub struct Claimed<'a> {
    pub planned: Planned<'a>,
    pub claim: Claim,
    pub journal: Journal,
}

impl<'a> Planned<'a> {
    pub fn new(
        session: &'a FeatureSession,
        task: Task,
        plan: WorkPlan,
        lease: Option<&'a Lease>,
    ) -> Result<Self> {
        Ok(Self {
            role: session.catalog.role(&plan.role)?,
            session,
            task,
            plan,
            lease,
            lead: None,
            by_person: false,
        })
    }

    pub fn route(&self) -> Route {
        self.session.settings().route(&self.plan.role, &self.task.labels, self.task.failures > 0)
    }

    /// What stops its agents: the run's end, or the loss of its lease or of the work that it starts on.
    pub fn cancel(&self) -> &'a Cancel {
        let lost = self.lease.map(|lease| &lease.lost).or(self.lead.map(|lead| &lead.lost));
        lost.unwrap_or(&self.session.runner.cancel)
    }

    /// The attempt's record before anything has happened.
    pub fn blank_record(&self) -> Result<Attempt> {
        // The flags go with the work, unless a person has rejected it in spite of them.
        let previous = self
            .plan
            .previous
            .as_ref()
            .filter(|previous| previous.outcome != Outcome::Withdrawn && !self.by_person);
        let flags = previous.map(|previous| previous.flags.clone()).unwrap_or_default();
        Ok(Attempt {
            flags,
            began_on: self.lead.map(|lead| lead.task),
            ..Attempt::blank(&self.task, self.plan.role.clone(), self.plan.start)?
        })
    }

    /// Returns `None` if someone has changed the task since it was picked.
    pub fn claim(
        self,
        record: Attempt,
        worktree: String,
        slot: usize,
        template: Option<&str>,
    ) -> Result<Option<Claimed<'a>>> {
        let (id, store) = (record.id, self.session.store());
        let claim = Claim {
            by_person: self.by_person,
            clone: store.clone_id()?,
            worktree,
            start: self.plan.start,
            since: record.started,
        };
        let journal = Journal::new(record, Phase::Claimed, self.session.attempt_dir(id.task, id.number));
        remove_all(&journal.dir)?;
        fs::create_dir_all(&journal.dir)?;
        journal.save()?;
        let is_ours = store.transact(&format!("Start {id}"), |txn| {
            if txn.task(id.task)? != self.task {
                return Ok(false);
            }
            template.map(|template| txn.put_prompt(template)).transpose()?;
            txn.update(id.task, |task| {
                task.apply(Transition::Claim(claim.clone()));
                task.attempts = id.number;
            })?;
            Ok(true)
        })?;
        if !is_ours {
            return Ok(None);
        }
        let (title, role) = (self.task.title.clone(), self.plan.role.clone());
        self.session.emit(Event::TaskStart { task: id.task, title, attempt: id.number, role, slot });
        Ok(Some(Claimed { planned: self, claim, journal }))
    }
}

impl Claimed<'_> {
    pub(super) fn circumstances(&self) -> Circumstances<'_> {
        let Planned { task, plan, session, .. } = &self.planned;
        Circumstances {
            task,
            record: &self.journal.record,
            previous: plan.previous.as_ref(),
            was_told: plan.was_told,
            max_attempts: session.settings().max_attempts,
        }
    }

    /// Whether this is an earlier attempt, whose work a person has approved since, and no new one.
    pub(super) fn is_only_judged(&self) -> bool {
        self.plan.previous.as_ref().is_some_and(|previous| previous.id == self.journal.record.id)
    }

    /// Whether a task in this state is still ours. Under a lease the remote decides that, and the
    /// state may lag behind.
    pub fn owns(&self, state: &State) -> bool {
        match (state, self.lease) {
            (State::Running { claim }, _) if *claim == self.claim => true,
            (State::Running { .. } | State::Open, Some(lease)) => !lease.is_lost(),
            _ => false,
        }
    }
}

impl<'a> Deref for Claimed<'a> {
    type Target = Planned<'a>;

    fn deref(&self) -> &Planned<'a> {
        &self.planned
    }
}
