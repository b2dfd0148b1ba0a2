//! What becomes of a task whose attempt has concerns or did not land: try again, go on, or wait for a person.
//!
//! These are pure functions of how the attempt went and of the task's records.

use super::stop::Stop;
use crate::{
    gate::{Failure, Raised},
    graph::{Hold, HoldKind, Task, Transition},
    hash::Digest,
    store::record::{Attempt, Concern, Outcome},
};

pub struct Circumstances<'a> {
    /// As it was before the claim.
    pub task: &'a Task,
    /// This attempt's record so far.
    pub record: &'a Attempt,
    /// The attempt that this one went on from.
    pub previous: Option<&'a Attempt>,
    /// The work has been sent back once for a concern.
    pub was_told: bool,
    pub max_attempts: u32,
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

/// Whether the agent is to hear of these concerns before a person does.
pub fn goes_back<'a>(concerns: impl IntoIterator<Item = &'a Concern>, given: &Circumstances) -> bool {
    let is_settled = given.was_told || !given.record.flags.is_empty() || given.record.is_by_person();
    !is_settled && concerns.into_iter().any(|concern| concern.kind.is_the_agents_choice())
}

pub fn decide(stop: &Stop, given: &Circumstances) -> Decision {
    let plain = |outcome, reason: &str| on_failure(&Failure::new(outcome, reason, ""), given);
    match stop {
        Stop::Failed(failure) => on_failure(failure, given),
        Stop::Concerns(raised) => on_concerns(raised, given),
        Stop::Red { .. } => Decision {
            reason: None,
            feedback: None,
            transition: Transition::Reopen,
            ..plain(Outcome::Red, "")
        },
        Stop::Asked(question) => on_failure(
            &Failure { reason: question.clone(), ..Failure::new(Outcome::Asked, "it asked a question", "") },
            given,
        ),
        Stop::Split => plain(Outcome::Split, "it was split into subtasks"),
        Stop::Deferred(reason) => plain(Outcome::Deferred, reason),
        Stop::Conflict { reason, detail } => {
            on_failure(&Failure::new(Outcome::Conflict, reason, detail), given)
        }
        Stop::Preempted(lead) => {
            let reason = format!("it was begun on work for {lead} that then did not pass");
            keeping_feedback(plain(Outcome::Preempted, &reason), given)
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

fn on_failure(Failure { outcome, reason, feedback, .. }: &Failure, given: &Circumstances) -> Decision {
    // A person may try as often as they like.
    let by_person = given.record.is_by_person();
    let failed = outcome.is_failure() && !by_person;
    let hold = |kind, reason| Transition::Hold { hold: Hold::new(kind, reason), failed };
    let transition = match outcome {
        Outcome::Asked => hold(HoldKind::Question, reason.clone()),
        Outcome::Blocked => hold(HoldKind::Blocked, reason.clone()),
        Outcome::BlockedEnv => hold(HoldKind::BlockedEnv, reason.clone()),
        _ if by_person => Transition::Restore(given.task.state.clone()),
        _ if failed && given.task.failures + 1 >= given.max_attempts => {
            hold(HoldKind::Attempts, format!("no attempts are left; the last one ended: {reason}"))
        }
        _ => Transition::Retry { failed },
    };
    let (reason, feedback) = (Some(reason.clone()), Some(feedback.clone()));
    Decision { outcome: *outcome, reason, feedback, concerns: Vec::new(), approval: None, transition }
}

/// Concerns stop an attempt if they go back to the agent, or if nothing may build on its work.
fn on_concerns(raised: &[Raised], given: &Circumstances) -> Decision {
    let concerns: Vec<_> = raised.iter().map(|raised| raised.concern.clone()).collect();
    let approval = Concern::digest_of(&concerns);
    let details: String = raised.iter().map(|raised| format!("{}\n\n", raised.detail.trim_end())).collect();
    let advice = "The gates pass. If the task calls for this, leave it as it is and say why, with `git ralph flag \
                  REASON` or in your result's `flags`, and a person will review it. If not, undo that part.";
    let mut decision =
        on_failure(&Failure::new(Outcome::Unflagged, Concern::reasons(&concerns), details + advice), given);
    if !goes_back(&concerns, given) {
        let hold =
            Hold { digest: approval, ..Hold::new(HoldKind::Approval, given.record.explain(&concerns)) };
        (decision.outcome, decision.transition) = (Outcome::NeedsApproval, Transition::hold(hold));
    }
    Decision { concerns, approval, ..decision }
}

/// Some endings say nothing of the work, so what was said of it before still holds.
fn keeping_feedback(decision: Decision, given: &Circumstances) -> Decision {
    let said = given.previous.map(|it| (it.feedback.clone(), it.concerns.clone(), it.approval));
    let (feedback, concerns, approval) = said.unwrap_or_default();
    Decision { feedback, concerns, approval, ..decision }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        graph::{State, TaskId},
        hash::Oid,
        store::record::ConcernKind,
    };

    struct World {
        task: Task,
        record: Attempt,
        previous: Option<Attempt>,
        was_told: bool,
    }

    impl World {
        fn after(failures: u32) -> Self {
            let task = Task { failures, ..Task::new(TaskId::random().unwrap(), "Work") };
            let record = Attempt::blank(&task, task.role.clone(), Oid(gix::hash::Kind::Sha1.null())).unwrap();
            Self { task, record, previous: None, was_told: false }
        }

        fn decide(&self, stop: Stop) -> Decision {
            let Self { task, record, previous, was_told } = self;
            decide(
                &stop,
                &Circumstances {
                    task,
                    record,
                    previous: previous.as_ref(),
                    was_told: *was_told,
                    max_attempts: 3,
                },
            )
        }

        /// The outcome, the kind of hold, and the failures that the task then has.
        fn ends(&self, stop: Stop) -> (Outcome, Option<HoldKind>, u32) {
            let (decision, mut task) = (self.decide(stop), self.task.clone());
            task.apply(decision.transition);
            (
                decision.outcome,
                if let State::Held { hold } = task.state { Some(hold.kind) } else { None },
                task.failures,
            )
        }
    }

    fn failed(outcome: Outcome) -> Stop {
        Failure::new(outcome, "why", "detail").into()
    }

    fn concern(kind: ConcernKind) -> Stop {
        let concern = Concern::new(kind, "removes `a`", Vec::new(), [Digest::of("a")]);
        Stop::Concerns(vec![Raised { concern, detail: String::new() }])
    }

    #[test]
    fn a_failure_uses_an_attempt_and_the_last_one_holds_the_task() {
        assert_eq!(World::after(1).ends(failed(Outcome::GateFailed)), (Outcome::GateFailed, None, 2));
        assert_eq!(
            World::after(2).ends(failed(Outcome::TimedOut)),
            (Outcome::TimedOut, Some(HoldKind::Attempts), 3)
        );
    }

    #[test]
    fn what_is_not_the_agents_fault_uses_none_even_on_the_last_attempt() {
        for (stop, outcome, hold) in [
            (Stop::Conflict { reason: "clash".into(), detail: String::new() }, Outcome::Conflict, None),
            (Stop::Unavailable("limit".into()), Outcome::Unavailable, None),
            (Stop::cancelled(), Outcome::Interrupted, None),
            (Stop::Preempted(TaskId::random().unwrap()), Outcome::Preempted, None),
            (Stop::Error(anyhow::anyhow!("disk")), Outcome::Interrupted, None),
            (Stop::Split, Outcome::Split, None),
            (Stop::Deferred("later".into()), Outcome::Deferred, None),
            (Stop::Asked("which?".into()), Outcome::Asked, Some(HoldKind::Question)),
            (failed(Outcome::BlockedEnv), Outcome::BlockedEnv, Some(HoldKind::BlockedEnv)),
        ] {
            assert_eq!(World::after(2).ends(stop), (outcome, hold, 2));
        }
    }

    #[test]
    fn an_unflagged_concern_goes_back_once_for_free() {
        let mut world = World::after(2);
        assert_eq!(world.ends(concern(ConcernKind::TestRemoved)), (Outcome::Unflagged, None, 2));
        world.was_told = true;
        assert_eq!(
            world.ends(concern(ConcernKind::TestRemoved)),
            (Outcome::NeedsApproval, Some(HoldKind::Approval), 2)
        );
    }

    #[test]
    fn a_flagged_concern_and_a_plan_do_not_go_back() {
        let mut world = World::after(0);
        assert_eq!(world.ends(concern(ConcernKind::Plan)).0, Outcome::NeedsApproval);
        world.record.flags.push("It is obsolete".into());
        let Transition::Hold { hold, .. } = world.decide(concern(ConcernKind::TestRemoved)).transition else {
            panic!("not held")
        };
        assert_eq!(hold.reason, "removes `a`. The agent says: It is obsolete");
    }

    #[test]
    fn a_person_is_never_out_of_attempts() {
        let mut world = World::after(2);
        world.record.agent = Attempt::PERSON.into();
        assert_eq!(world.ends(failed(Outcome::GateFailed)), (Outcome::GateFailed, None, 2));
        assert_eq!(world.ends(concern(ConcernKind::Harness)).1, Some(HoldKind::Approval));
    }

    #[test]
    fn an_outage_keeps_what_was_said_of_the_work() {
        let mut world = World::after(1);
        world.previous = Some(Attempt { feedback: Some("fix the parser".into()), ..world.record.clone() });
        assert_eq!(world.decide(Stop::Unavailable("limit".into())).feedback.unwrap(), "fix the parser");
        assert_eq!(world.decide(failed(Outcome::GateFailed)).feedback.unwrap(), "why\n\ndetail");
    }
}
