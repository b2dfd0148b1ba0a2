//! The commands that prepare a worktree and check a commit.

use serde::{Deserialize, Serialize};

/// A command that must exit 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Gate {
    /// The name shown to people. It may hold any character.
    pub name: String,
    pub command: String,
    /// Where it runs, from the top of the worktree; empty for the top.
    pub dir: String,
    pub kind: GateKind,
}

/// In the order in which detected gates run: the quick ones first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum GateKind {
    Typecheck,
    Lint,
    Build,
    Test,
    Ui,
    /// A check that belongs to one task.
    Check,
}

impl Gate {
    /// A gate given as a bare command. It may well run tests, so it is held to their rules.
    pub fn custom(command: impl Into<String>) -> Self {
        let command = command.into();
        Self { name: command.clone(), command, dir: String::new(), kind: GateKind::Test }
    }

    /// A task's own check.
    pub fn check(command: impl Into<String>) -> Self {
        Self { kind: GateKind::Check, ..Self::custom(command) }
    }
}

/// A command of a worktree's set-up.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SetupStep {
    pub command: String,
    /// Where it runs, from the top of the worktree; empty for the top.
    pub dir: String,
}
