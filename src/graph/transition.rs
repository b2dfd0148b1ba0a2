//! Every way in which a task's state can change. Nothing else assigns to it.

use super::task::{Claim, Closed, Hold, State, Task};
use crate::hash::{Digest, Oid};

#[derive(Clone, Debug, PartialEq)]
pub enum Transition {
    /// A run or a person begins work on it.
    Claim(Claim),
    /// An attempt ended and another may begin. `failed` uses up one of its attempts.
    Retry {
        failed: bool,
    },
    /// It must wait for a person.
    Hold {
        hold: Hold,
        failed: bool,
    },
    /// Its work has landed, beyond a commit that waits for approval.
    Wait {
        commit: Oid,
    },
    /// A person agreed to these things. Work that has landed then waits only for the branch, and any other
    /// is judged again.
    Approve(Vec<Digest>),
    /// It is to be worked on afresh, with all of its attempts.
    Reopen,
    Close(Closed),
    Drop {
        reason: Option<String>,
    },
    /// It takes a state that was decided elsewhere: by an imported file, by its subtasks, or before a claim.
    Restore(State),
}

impl Transition {
    /// A hold that is not the fault of an attempt.
    pub fn hold(hold: Hold) -> Self {
        Self::Hold { hold, failed: false }
    }
}

impl Task {
    pub fn apply(&mut self, transition: Transition) {
        self.failures = match transition {
            Transition::Retry { failed } | Transition::Hold { failed, .. } => {
                self.failures.saturating_add(failed.into())
            }
            Transition::Reopen | Transition::Wait { .. } | Transition::Close(_) => 0,
            _ => self.failures,
        };
        self.state = match transition {
            Transition::Claim(claim) => State::Running { claim },
            Transition::Retry { .. } | Transition::Reopen => State::Open,
            Transition::Hold { hold, .. } => State::Held { hold },
            Transition::Approve(digests) => {
                self.approved.extend(digests);
                match &self.state {
                    State::Held { hold: Hold { commit: Some(commit), .. } } => {
                        State::Pending { commit: Some(*commit) }
                    }
                    State::Held { hold } if hold.kind.takes_approval() => State::Open,
                    other => other.clone(),
                }
            }
            Transition::Wait { commit } => State::Pending { commit: Some(commit) },
            Transition::Close(closed) => State::Done(closed),
            Transition::Drop { reason } => State::Dropped { reason },
            Transition::Restore(state) => state,
        };
    }
}
