//! The ways in which an attempt ends without landing.

use crate::{
    gate::{Failure, Raised},
    hash::Oid,
    process::Cancelled,
    store::record::Proof,
};

#[derive(Debug)]
pub enum Stop {
    Failed(Failure),
    /// The work passes, but a person must agree to it first.
    Concerns(Vec<Raised>),
    /// Tests written first fail as they should. `commit` is absent if a hook would not have them.
    Red {
        commit: Option<Oid>,
        proof: Box<Proof>,
    },
    Asked(String),
    /// The agent made subtasks instead of finishing.
    Split,
    /// Another task must come first.
    Deferred(String),
    /// The work clashes with what landed meanwhile.
    Conflict {
        reason: String,
        detail: String,
    },
    /// A usage limit or an outage.
    Unavailable(String),
    Interrupted(String),
    /// The work could not be saved, and is only in its worktree.
    Unsaved(anyhow::Error),
    /// A real error, which ends the run too.
    Error(anyhow::Error),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// A cancel can come out of any process that is waited for, so it arrives as an error.
impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        if error.is::<Cancelled>() { Self::cancelled() } else { Self::Error(error) }
    }
}

impl Stop {
    pub fn cancelled() -> Self {
        Self::Interrupted("the attempt was cancelled".into())
    }
}
