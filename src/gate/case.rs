//! What is put before the judge, and what it can answer.

use std::{fmt, path::Path};

use super::Access;
use crate::{
    config::Gate,
    graph::Task,
    hash::{Digest, Oid},
    store::record::{Outcome, Pins},
};

#[derive(Clone, Copy, Debug)]
pub struct Case<'a> {
    pub task: &'a Task,
    /// What the feature started from.
    pub base: Oid,
    pub parent: Oid,
    /// The same as `parent` to ask whether the task may close with no change.
    pub commit: Oid,
    pub gates: &'a [Gate],
    /// Used only if the task is about a user interface.
    pub ui_gate: Option<&'a Gate>,
    pub access: &'a Access,
    pub expect: Expect,
    /// The feature's pins as of `parent`.
    pub pins: &'a Pins,
    pub accept_failures: bool,
    /// The parent had no gates, and these were detected on the commit.
    pub fresh: bool,
    pub log_dir: &'a Path,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expect {
    Green,
    /// Tests written first, which must fail.
    Red,
    /// The code for those tests. The case's parent is the commit before `red`.
    GreenAfterRed {
        red: Oid,
    },
    /// A parent task whose children have ended has only its checks to pass.
    ChecksOnly,
}

/// Why a commit may not land.
#[derive(Clone, Debug, PartialEq)]
pub struct Objection {
    pub outcome: Outcome,
    /// One line.
    pub reason: String,
    /// For the next prompt; bounded.
    pub feedback: String,
    /// What a person could approve to lift it.
    pub approval: Option<Digest>,
}

impl Objection {
    /// `detail` follows the reason in the feedback.
    pub fn new(outcome: Outcome, reason: impl Into<String>, detail: impl fmt::Display) -> Self {
        let reason: String = reason.into().replace(char::is_control, " ").chars().take(400).collect();
        let feedback = format!("{reason}\n\n{detail}").trim_end().to_owned();
        Self { outcome, reason, feedback, approval: None }
    }

    pub(super) fn unless_approved(mut self, approval: Digest) -> Self {
        self.feedback += "\n\nUndo that part of the change. If the task cannot be done without it, leave it as \
                          it is and say why in your summary: the task will then wait for a person's approval.";
        Self { approval: Some(approval), ..self }
    }
}

impl fmt::Display for Objection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

/// Within this module an objection travels as an error, so that `?` ends the judging.
impl std::error::Error for Objection {}
