//! Proving the exact commit that will land, and landing it.
//!
//! Landing spans two refs, so it goes in an order that can be recovered: the proof, then the branch,
//! then the task's status.

use anyhow::{Context, Result};

use super::{
    candidate::Candidate,
    claim::Claimed,
    critic::{Critic, weigh_critique},
    journal::Phase,
    plan::{Part, brief},
    policy::goes_back,
    stop::Stop,
};
use crate::{
    clock::Time,
    gate::{self, Access, Failure, Goal, Passed, RoleWork, Terms},
    hash::Oid,
    run::feature::{Pinned, QueuePlace},
    store::{
        Txn,
        record::{Attempt, Concern, ConcernKind, Outcome, Pins, Proof},
    },
    threads::overlap,
};

/// A candidate on which the gates passed.
pub struct Proven {
    candidate: Candidate,
    passed: Passed,
    /// Those that nobody has approved, and that keep the branch from reaching the commit.
    concerns: Vec<Concern>,
    /// The pins that it was proven with.
    pins_before: Pins,
    /// The proof of its red commit, if that lands too.
    red: Option<Proof>,
}

/// An attempt whose commit is on the feature's line. Only its task is left to be closed.
pub struct Landed;

/// Take a candidate through the feature's queue, as often as it takes.
pub fn land(
    attempt: &mut Claimed,
    mut candidate: Candidate,
    mut critic: Option<&Critic>,
) -> Result<Landed, Stop> {
    if matches!(attempt.plan.part, Part::Red) {
        return Err(keep_red(attempt, candidate)?);
    }
    loop {
        let (proven, place) = match critic.take() {
            Some(critic) => prove_with_critic(attempt, &candidate, critic)?,
            None => prove_in_queue(attempt, &candidate)?,
        };
        if record_proof(attempt, &proven)? && move_branch(attempt, &proven)? {
            // Those behind need only the branch, not the rest of the record.
            place.landed(&proven.passed.pins);
            return Ok(Landed);
        }
        candidate.critique = proven.candidate.critique;
    }
}

/// Prove commits that the feature has already, where they stand.
pub fn land_in_place(attempt: &mut Claimed, candidate: &Candidate) -> Result<Landed, Stop> {
    loop {
        let pins = attempt.session.line_end()?.pins;
        let mut proven = weigh_concerns(attempt, prove(attempt, candidate.clone(), &pins)??)?;
        proven.passed.pins = pins;
        if record_proof(attempt, &proven)? {
            return Ok(Landed);
        }
    }
}

/// Tests written first wait off the branch for the code that makes them pass.
fn keep_red(attempt: &Claimed, candidate: Candidate) -> Result<Stop, Stop> {
    let proven = prove(attempt, candidate, &attempt.session.line_end()?.pins)?;
    let Proven { candidate, passed, .. } = weigh_concerns(attempt, proven?)?;
    Ok(Stop::Red {
        commit: candidate.is_committed.then_some(candidate.commit),
        proof: Box::new(passed.proof),
    })
}

/// As [`prove_in_queue`], while the critic reads the change. A failed gate stops the critic.
fn prove_with_critic<'a>(
    attempt: &mut Claimed<'a>,
    candidate: &Candidate,
    critic: &Critic,
) -> Result<(Proven, QueuePlace<'a>), Stop> {
    let concerns = expected_concerns(attempt, candidate)?;
    let (mut journal, unwanted) = (attempt.journal.clone(), attempt.cancel().child());
    let (read, queued) = overlap(
        || Ok(critic.read(attempt, &mut journal, candidate, &concerns, &unwanted)),
        || Ok(prove_in_queue(attempt, candidate).inspect_err(|_| unwanted.cancel())),
    )?;
    attempt.journal = journal;
    let (Proven { mut candidate, pins_before, concerns, .. }, place) = queued?;
    read?;
    candidate.critique = weigh_critique(attempt, candidate.commit, &concerns)?;
    // The gates' answers are remembered, so this runs none of them again.
    let proven = prove(attempt, candidate, &pins_before)??;
    Ok((weigh_concerns(attempt, proven)?, place))
}

/// The critic must see the concerns, and some take the gates to find. So where there is a sign of any, the
/// gates go first. That also spares the critic work that is about to go back.
fn expected_concerns(attempt: &Claimed, candidate: &Candidate) -> Result<Vec<Concern>, Stop> {
    if !candidate.shows_concern && !candidate.is_flagged && !attempt.plan.was_told {
        return Ok(Vec::new());
    }
    let pins = attempt.session.pinned_at(candidate.parent)?.pins;
    Ok(weigh_concerns(attempt, prove(attempt, candidate.clone(), &pins)??)?.concerns)
}

/// Prove the candidate on top of all that is ahead of it, and wait until all that has landed.
fn prove_in_queue<'a>(attempt: &Claimed<'a>, original: &Candidate) -> Result<(Proven, QueuePlace<'a>), Stop> {
    let (session, repo) = (attempt.session, attempt.session.repo());
    let stack_on = |under: &Pinned| {
        let candidate = match original.rebased(repo, under.commit)? {
            Ok(candidate) => candidate,
            Err(paths) => return Ok(Err(paths)),
        };
        let preview = gate::preview(
            repo,
            candidate.commit,
            &candidate.terms(attempt, &under.pins, &attempt.journal.dir)?,
        )?;
        let pins = preview.map_or_else(|_| under.pins.clone(), |preview| preview.pins);
        Ok(Ok((Pinned { commit: candidate.commit, pins }, (candidate, under.pins.clone()))))
    };
    let mut lost = None;
    loop {
        let (place, (candidate, pins)) =
            match session.queue.join(lost.take(), || session.line_end(), stack_on)? {
                Ok(joined) => joined,
                Err(paths) => {
                    let reason =
                        format!("it conflicts with work that landed meanwhile, in {}", paths.join(", "));
                    return Err(conflict(attempt, original, reason, "")?);
                }
            };
        let failures = session.runner.events.withhold(attempt.task.id);
        let ((), proven) =
            overlap(|| repo.sync_commits(candidate.commits()), || prove(attempt, candidate.clone(), &pins))?;
        if !place.reach_front() {
            lost = Some(place);
            continue;
        }
        failures.tell();
        let failure = match proven {
            Ok(proven) => return Ok((weigh_concerns(attempt, proven)?, place)),
            Err(failure) => failure,
        };
        drop(place);
        // A change that passes alone, and fails only on what landed meanwhile, is no fault of the agent.
        let alone = || prove(attempt, original.clone(), &session.pinned_at(original.parent)?.pins);
        if original.parent == candidate.parent || alone()?.is_err() {
            return Err(failure.into());
        }
        let reason = format!("it passes alone, but not with work that landed meanwhile: {}", failure.reason);
        return Err(conflict(attempt, original, reason, &failure.feedback)?);
    }
}

/// Prove a candidate and, if it has one, the red commit under it.
fn prove(attempt: &Claimed, candidate: Candidate, pins: &Pins) -> Result<Result<Proven, Failure>> {
    let (gates, terms) = (&attempt.session.gates, candidate.terms(attempt, pins, &attempt.journal.dir)?);
    let passed = match gate::prove(gates, candidate.commit, &terms)? {
        Ok(passed) => passed,
        Err(failure) => return Ok(Err(failure)),
    };
    let red = candidate.red.filter(|red| red.lands).map(|red| {
        let role = Some(RoleWork { access: Access::Tests, start: candidate.parent, work: red.commit });
        // How its tests fail was settled in the tester's attempt.
        gate::prove(
            gates,
            red.commit,
            &Terms { goal: Goal::Red, role, is_flagged: true, critique: None, ..terms },
        )
    });
    Ok(red.transpose()?.transpose().map(|red| Proven {
        candidate,
        passed,
        concerns: Vec::new(),
        pins_before: pins.clone(),
        red: red.map(|red| red.proof),
    }))
}

/// Work with concerns lands as pending, unless the agent is to hear of them first or nothing may build on
/// it. A person is there to approve their own work at once.
fn weigh_concerns(attempt: &Claimed, mut proven: Proven) -> Result<Proven, Stop> {
    let (session, mut raised) = (attempt.session, std::mem::take(&mut proven.passed.concerns));
    // A person who approved this very work as a whole is not asked again about its parts.
    if let Some(held) = attempt.plan.previous.as_ref().filter(|_| attempt.is_only_judged())
        && held.is_approved_whole(&attempt.task)
    {
        raised.retain(|raised| raised.concern.kind == ConcernKind::Critic);
        proven.passed.proof.approval = held.approval;
    }
    let concerns = || raised.iter().map(|raised| &raised.concern);
    // A task with criteria still to come is open again when this lands, and other machines learn that work
    // waits only from the states of tasks.
    let has_sequel = attempt.plan.has_sequel && !matches!(attempt.plan.part, Part::Red);
    let must_ask_now = attempt.by_person || has_sequel && attempt.lease.is_some();
    if goes_back(concerns(), &attempt.circumstances())
        || concerns().any(|concern| must_ask_now || !session.may_build_on(concern))
    {
        return Err(Stop::Concerns(raised));
    }
    proven.concerns = session.with_diffs(raised, proven.candidate.parent, proven.candidate.commit)?;
    proven.passed.proof.approval = Concern::digest_of(&proven.concerns).or(proven.passed.proof.approval);
    Ok(proven)
}

fn conflict(attempt: &Claimed, original: &Candidate, reason: String, detail: &str) -> Result<Stop> {
    let repo = attempt.session.repo();
    let subject = |commit: &Oid| {
        Ok(format!("\n- {} {}", commit.short(), repo.message_of(*commit)?.lines().next().unwrap_or_default()))
    };
    let landed = repo.commits_between(&[original.parent], attempt.session.branch.tip()?)?;
    let landed: String = landed.iter().rev().take(20).map(subject).collect::<Result<_>>()?;
    Ok(Stop::Conflict {
        reason,
        detail: format!("Your work is now on top of these commits:{landed}\n\n{detail}"),
    })
}

/// Store the proof and the record. Returns false if the task has gained checks, which the proof lacks.
fn record_proof(attempt: &mut Claimed, proven: &Proven) -> Result<bool, Stop> {
    let (store, proof) = (attempt.session.store(), &proven.passed.proof);
    let draft = attempt.journal.record.clone();
    let mut concerns: Vec<_> =
        store.read()?.attempts(attempt.task.id)?.into_iter().flat_map(|earlier| earlier.concerns).collect();
    concerns.retain(|concern| {
        proof.approval.or(draft.approval).is_some() && concern.is_approved(&attempt.task.approved)
    });
    concerns.dedup_by(|one, other| one.parts == other.parts);
    let record = Attempt {
        concerns: [concerns, proven.concerns.clone()].concat(),
        outcome: Outcome::Proven,
        ended: Time::now(),
        commit: Some(proven.candidate.commit),
        proof: Some(proof.key()),
        evidence: proof.shows(),
        approval: proof.approval.or(draft.approval),
        ..draft
    };
    let write = |txn: &mut Txn| {
        let now = txn.task(attempt.task.id)?;
        let is_proven = now.checks.iter().all(|check| attempt.task.checks.contains(check));
        if !attempt.owns(&now.state) || !txn.untrusted(&now)?.is_empty() {
            return Ok(Err(Stop::Interrupted(format!(
                "the task was changed meanwhile, and is {}",
                now.status()
            ))));
        } else if brief(&now) != brief(&attempt.task) {
            return Ok(Err(Stop::Interrupted("the task was edited meanwhile".into())));
        } else if txn.graph_around(&now)?.has_unmet_needs(now.id) {
            return Ok(Err(Stop::Deferred("the task gained a subtask or a dependency meanwhile".into())));
        } else if is_proven {
            put_proofs(txn, &attempt.plan.part, proven)?;
            txn.put(&record)?;
        }
        Ok(Ok((!is_proven).then_some(now.checks)))
    };
    let ((), written) = overlap(
        || attempt.journal.save_log(store),
        || store.transact(&format!("Prove {}", record.id), write),
    )?;
    if let Some(mut checks) = written? {
        checks.retain(|check| !attempt.task.checks.contains(check));
        attempt.planned.task.checks.extend(checks);
        return Ok(false);
    }
    // The state now says as much, so the journal's file need not.
    let work = attempt.journal.finished().cloned().context("unfinished work was proven")?;
    (attempt.journal.record, attempt.journal.phase) = (record, Phase::Proven(work));
    Ok(true)
}

fn put_proofs(
    txn: &mut Txn,
    part: &Part,
    Proven { candidate, passed, red, pins_before, .. }: &Proven,
) -> Result<()> {
    // With no change the tree has a proof already, which says more of the commit that made it.
    if candidate.commit != candidate.parent || txn.proof(passed.proof.key())?.is_none() {
        txn.put(&passed.proof)?;
    }
    if let (Part::Green(tests), Some(proof), Some(red)) = (part, red, candidate.red) {
        txn.put(proof)?;
        txn.put(&Attempt { commit: Some(red.commit), proof: Some(proof.key()), ..(**tests).clone() })?;
    }
    // If the commit is ever taken out, the line goes on from its parent, with the pins that were there.
    if txn.record::<Pinned>(&candidate.parent.to_string())?.is_none() {
        txn.put(&Pinned { commit: candidate.parent, pins: pins_before.clone() })?;
    }
    txn.put(&Pinned { commit: candidate.commit, pins: passed.pins.clone() })
}

/// Returns false if the branch had moved, so that the candidate must be proven again.
fn move_branch(attempt: &mut Claimed, proven: &Proven) -> Result<bool, Stop> {
    let (Candidate { parent, commit, .. }, must_wait) =
        (proven.candidate.clone(), !proven.concerns.is_empty());
    let session = attempt.session;
    let has_landed = match attempt.lease {
        Some(lease) => lease.land(&session.branch, parent, commit, must_wait),
        None => session.branch.advance(Some(parent), commit, must_wait),
    };
    if has_landed? {
        return Ok(true);
    }
    attempt.journal.unprove();
    match attempt.lease.is_some_and(|lease| lease.is_lost()) {
        true => Err(Stop::Interrupted("another machine took the task over".into())),
        false => Ok(false),
    }
}
