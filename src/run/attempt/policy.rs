//! What becomes of a task whose attempt did not land: try again, or wait for a person.
//!
//! This is a pure function of how the attempt stopped and of the task's records.

use super::stop::Stop;
use crate::{
    gate::{Failure, Raised},
    graph::{Hold, HoldKind, Task, Transition},
    hash::Digest,
    store::record::{Attempt, Concern, ConcernKind, Outcome, one_line},
};

pub struct Circumstances<'a> {
    /// As it was before the claim.
    pub task: &'a Task,
    /// The attempt that this one went on from.
    pub previous: Option<&'a Attempt>,
    pub max_attempts: u32,
    pub by_person: bool,
}

#[derive(Debug, PartialEq)]
pub struct Decision {
    pub outcome: Outcome,
    pub reason: Option<String>,
    /// What the next attempt is told.
    pub feedback: Option<String>,
    pub concerns: Vec<Concern>,
    pub approval: Option<Digest>,
    pub transition: Transition,
}

pub fn decide(stop: &Stop, given: &Circumstances) -> Decision {
    let plain = |outcome, reason: &str| decide_on(&Failure::new(outcome, reason, ""), given);
    match stop {
        Stop::Failed(failure) => decide_on(failure, given),
        Stop::Concerns(raised) => on_concerns(raised, given),
        Stop::Red { .. } => Decision {
            reason: None,
            feedback: None,
            transition: Transition::Reopen,
            ..plain(Outcome::Red, "")
        },
        Stop::Asked(question) => decide_on(
            &Failure { reason: question.clone(), ..Failure::new(Outcome::Asked, "it asked a question", "") },
            given,
        ),
        Stop::Split => plain(Outcome::Split, "it was split into subtasks"),
        Stop::Deferred(reason) => plain(Outcome::Deferred, reason),
        Stop::Conflict { reason, detail } => {
            decide_on(&Failure::new(Outcome::Conflict, reason, detail), given)
        }
        Stop::Unavailable(reason) => keeping_feedback(plain(Outcome::Unavailable, reason), given),
        Stop::Interrupted(reason) => keeping_feedback(plain(Outcome::Interrupted, reason), given),
        Stop::Unsaved(error) | Stop::Error(error) => {
            // Further lines quote a hook or the set-up, whose output must not be synced.
            let said = format!("{error:#}");
            let reason = said.lines().next().unwrap_or_default().trim_end_matches(':');
            keeping_feedback(plain(Outcome::Interrupted, reason), given)
        }
    }
}

fn decide_on(Failure { outcome, reason, feedback }: &Failure, given: &Circumstances) -> Decision {
    // A person may try as often as they like.
    let failed = outcome.is_failure() && !given.by_person;
    let hold = |kind, reason| Transition::Hold { hold: Hold { kind, reason, digest: None }, failed };
    let transition = match outcome {
        Outcome::Asked => hold(HoldKind::Question, reason.clone()),
        Outcome::Blocked => hold(HoldKind::Blocked, reason.clone()),
        Outcome::BlockedEnv => hold(HoldKind::BlockedEnv, reason.clone()),
        _ if given.by_person => Transition::Restore(given.task.state.clone()),
        _ if failed && given.is_last_attempt() => {
            hold(HoldKind::Attempts, format!("no attempts are left; the last one ended: {reason}"))
        }
        _ => Transition::Retry { failed },
    };
    let (reason, feedback) = (Some(reason.clone()), Some(feedback.clone()));
    Decision { outcome: *outcome, reason, feedback, concerns: Vec::new(), approval: None, transition }
}

/// An agent is told once. If it insists, or has no chance left to, a person decides.
fn on_concerns(raised: &[Raised], given: &Circumstances) -> Decision {
    let concerns: Vec<_> = raised.iter().map(|raised| raised.concern.clone()).collect();
    let approval = Concern::digest_of(&concerns);
    let reason =
        one_line(&concerns.iter().map(|concern| concern.reason.as_str()).collect::<Vec<_>>().join("; "));
    let details: String = raised.iter().map(|raised| format!("{}\n\n", raised.detail)).collect();
    let advice = "Undo that part of the change. If the task cannot be done without it, leave it as it is and say \
                  why in your summary: the task will then wait for a person's approval.";
    let is_all = |kind| concerns.iter().all(|concern| concern.kind == kind);
    let outcome = if is_all(ConcernKind::NoChange) { Outcome::NoChange } else { Outcome::Rejected };
    let mut decision = decide_on(&Failure::new(outcome, &reason, details + advice), given);
    let insists = given.previous.is_some_and(|previous| previous.approval.is_some());
    if insists || given.is_last_attempt() || given.by_person || is_all(ConcernKind::Plan) {
        decision.outcome = Outcome::NeedsApproval;
        decision.transition = Transition::hold(Hold { kind: HoldKind::Approval, reason, digest: approval });
    }
    Decision { concerns, approval, ..decision }
}

/// Some endings say nothing of the work, so what was said of it before still holds.
fn keeping_feedback(decision: Decision, given: &Circumstances) -> Decision {
    let said = given.previous.map(|it| (it.feedback.clone(), it.concerns.clone(), it.approval));
    let (feedback, concerns, approval) = said.unwrap_or_default();
    Decision { feedback, concerns, approval, ..decision }
}

impl Circumstances<'_> {
    fn is_last_attempt(&self) -> bool {
        self.task.failures + 1 >= self.max_attempts
    }
}
