//! Gating the exact commit that will land, and landing it.
//!
//! Landing spans two refs, so it goes in an order that can be recovered: the proof, then the branch,
//! then the task's status.

use anyhow::Result;

use super::{
    attempt::{Attempt, Ended},
    candidate::Candidate,
    course::{Part, brief},
    pinned::Pinned,
    queue::Footing,
};
use crate::{
    clock::Time,
    config::Gate,
    gate::{self, Access, Case, Expect, Objection},
    graph::{State, Task},
    hash::Oid,
    store::{
        Txn,
        record::{Outcome, Pins, Proof},
    },
    threads::overlap,
};

/// The proof of a candidate, and of its red commit if that lands too.
pub(super) struct Proofs {
    pub green: Proof,
    red: Option<Proof>,
}

impl Attempt<'_> {
    /// Take a proposal to its end. A hook's rejection of failing tests is no failure of the tester.
    pub fn judge(&mut self, proposed: Result<Candidate>) -> Result<Ended> {
        if !matches!(self.course.part, Part::Red) {
            return self.land(proposed?);
        }
        let is_hook = |error: &anyhow::Error| {
            error.downcast_ref::<Objection>().is_some_and(|it| it.outcome == Outcome::HookRejected)
        };
        let (candidate, lands) = match (proposed, self.record.snapshot) {
            (Err(error), Some(commit)) if is_hook(&error) => {
                (Candidate { parent: self.record.start, red: None, commit }, false)
            }
            (proposed, _) => (proposed?, true),
        };
        let verdict = self.verdict(candidate, &self.lane.footing()?.pins)?;
        self.lane.watch.check(self.lane)?;
        self.keep_red(lands.then_some(candidate.commit), &verdict?.green)
    }

    fn land(&mut self, original: Candidate) -> Result<Ended> {
        let lane = self.lane;
        let mut lost = None;
        loop {
            let stack = |under: &Footing| {
                let candidate = match original.rebased(lane.repo(), under.commit)? {
                    Ok(candidate) => candidate,
                    Err(paths) => return Ok(Err(paths)),
                };
                let judges = self.judges(candidate)?;
                let pins = gate::pins_after(lane.repo(), &self.case(candidate, &judges, &under.pins))?;
                Ok(Ok((
                    Footing { commit: candidate.commit, pins: pins.clone() },
                    (candidate, under.pins.clone(), pins),
                )))
            };
            let (place, (candidate, before, after)) =
                match lane.queue.join(lost.take(), || lane.footing(), stack)? {
                    Ok(joined) => joined,
                    Err(paths) => {
                        let reason =
                            format!("it conflicts with work that landed meanwhile, in {}", paths.join(", "));
                        return Err(self.clash(original, reason, "")?.into());
                    }
                };
            let failures = lane.runner.events.withhold(self.task.id);
            let sync = || lane.repo().sync_commits(candidate.commits());
            let ((), verdict) = overlap(sync, || self.verdict(candidate, &before))?;
            if !place.reach_front() {
                lost = Some(place);
                continue;
            }
            failures.tell();
            lane.watch.check(lane)?;
            let proofs = match verdict {
                Ok(proofs) => proofs,
                Err(objection) => {
                    drop(place);
                    return Err(self.blame(original, candidate, &before, objection)?.into());
                }
            };
            if self.publish(candidate, &proofs, &after)? {
                // Those behind need only the branch, not the rest of the record.
                place.landed();
                return self.close();
            }
        }
    }

    pub fn verdict(&self, candidate: Candidate, pins: &Pins) -> Result<Result<Proofs, Objection>> {
        let bench = &self.lane.bench;
        if !self.role.gated {
            let checks: Vec<_> = self.task.checks.iter().map(|check| Gate::check(&check.command)).collect();
            let proof = bench.prove(candidate.commit, &checks, &self.dir)?;
            return Ok(proof.map(|green| Proofs { green, red: None }));
        }
        // The task's own checks are for all of it, so they wait for its last pair.
        let partial = self.course.has_sequel.then(|| Task { checks: Vec::new(), ..self.task.clone() });
        let judges = self.judges(candidate)?;
        let case =
            Case { task: partial.as_ref().unwrap_or(&self.task), ..self.case(candidate, &judges, pins) };
        let green = match bench.judge(&case)? {
            Ok(green) => green,
            Err(objection) => return Ok(Err(objection)),
        };
        let red = candidate.red.filter(|red| red.lands);
        let red = red.map(|red| {
            bench.judge(&Case { commit: red.commit, expect: Expect::Red, access: &Access::Tests, ..case })
        });
        Ok(red.transpose()?.transpose().map(|red| Proofs { green, red }))
    }

    /// A change that passes alone, and fails only on what landed meanwhile, is no fault of the agent.
    fn blame(
        &self,
        original: Candidate,
        rebased: Candidate,
        pins: &Pins,
        objection: Objection,
    ) -> Result<Objection> {
        if original == rebased || self.verdict(original, pins)?.is_err() {
            return Ok(objection);
        }
        let reason =
            format!("it passes alone, but not with work that landed meanwhile: {}", objection.reason);
        self.clash(original, reason, &objection.feedback)
    }

    fn clash(&self, original: Candidate, reason: String, detail: &str) -> Result<Objection> {
        let repo = self.lane.repo();
        let subject = |commit: &Oid| {
            Ok(format!(
                "\n- {} {}",
                commit.short(),
                repo.message_of(*commit)?.lines().next().unwrap_or_default()
            ))
        };
        let landed = repo.commits_between(&[original.parent], self.lane.branch.tip()?)?;
        let landed: String = landed.iter().rev().take(20).map(subject).collect::<Result<_>>()?;
        let detail = format!("Your work is now on top of these commits:{landed}\n\n{detail}");
        Ok(Objection::new(Outcome::Conflict, reason, detail))
    }

    /// Store the proof and move the branch. Returns false if the candidate must be judged again.
    fn publish(&mut self, candidate: Candidate, proofs: &Proofs, pins: &Pins) -> Result<bool> {
        if !self.record_proof(candidate, proofs, pins)? {
            return Ok(false);
        }
        let lane = self.lane;
        let Candidate { parent, commit, .. } = candidate;
        let landed = match self.lease {
            Some(lease) => lease.land(&lane.branch, parent, commit)?,
            None => lane.watch.advance(&lane.branch, parent, commit)?,
        };
        if !landed {
            self.unprove();
        }
        if !landed && self.lease.is_some_and(|lease| lease.is_lost()) {
            return Err(Objection::new(Outcome::Interrupted, "another machine took the task over", "").into());
        }
        Ok(landed)
    }

    /// Returns false if the task has gained checks, which the proof lacks.
    pub fn record_proof(&mut self, candidate: Candidate, proofs: &Proofs, pins: &Pins) -> Result<bool> {
        let (store, Proofs { green, red }) = (self.lane.store(), proofs);
        let mut record = self.record.clone();
        record.outcome = Outcome::Proven;
        record.ended = Time::now();
        (record.reason, record.feedback) = (None, None);
        record.commit = Some(candidate.commit);
        record.proof = Some(green.key());
        record.evidence = green.shows();
        record.approval = green.approval.or(record.approval);

        let (id, snapshot, dir) = (record.id, record.snapshot, self.dir.clone());
        let prove = |txn: &mut Txn| {
            let now = txn.task(self.task.id)?;
            let gained: Vec<_> =
                now.checks.iter().filter(|check| !self.task.checks.contains(check)).cloned().collect();
            if !self.has_claim(&now.state) || !txn.untrusted(&now)?.is_empty() {
                let reason = format!("the task was changed meanwhile, and is {}", now.status());
                return Err(Objection::new(Outcome::Interrupted, reason, "").into());
            } else if brief(&now) != brief(&self.task) {
                return Err(Objection::new(Outcome::Interrupted, "the task was edited meanwhile", "").into());
            } else if !txn.graph_around(&now)?.blockers(now.id).is_empty() {
                let reason = "the task gained a subtask or a dependency meanwhile";
                return Err(Objection::new(Outcome::Deferred, reason, "").into());
            } else if !gained.is_empty() {
                self.task.checks.extend(gained);
                return Ok(false);
            }
            // With no change the tree has a proof already, which says more of the commit that made it.
            if candidate.commit != candidate.parent || txn.proof(green.key())?.is_none() {
                txn.put(green)?;
            }
            if let (Part::Green(tests), Some(proof), Some(red)) = (&self.course.part, red, candidate.red) {
                txn.put(proof)?;
                let (commit, proof) = (Some(red.commit), Some(proof.key()));
                txn.put(&crate::store::record::Attempt { commit, proof, ..(**tests).clone() })?;
            }
            if *pins != Pins::default() {
                txn.put(&Pinned { commit: candidate.commit, pins: pins.clone() })?;
            }
            txn.put(&record).map(|()| true)
        };
        let save_log = || store.save_log(id, snapshot, &dir);
        let (_, is_recorded) = overlap(save_log, || store.transact(&format!("Prove {id}"), prove))?;
        if is_recorded {
            self.record = record;
        }
        Ok(is_recorded)
    }

    /// The proof stands, but its commit did not reach the branch.
    pub fn unprove(&mut self) {
        self.record.outcome = Outcome::Interrupted;
        (self.record.commit, self.record.proof, self.record.evidence) = (None, None, None);
    }

    /// Under a lease the remote says whose the task is, and the state may lag behind.
    pub fn has_claim(&self, state: &State) -> bool {
        match (state, self.lease) {
            (State::Running { claim }, _) if *claim == self.claim => true,
            (State::Running { .. } | State::Open, Some(lease)) => !lease.is_lost(),
            _ => false,
        }
    }
}
