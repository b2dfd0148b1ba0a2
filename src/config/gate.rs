//! The commands that prepare a worktree and judge a commit.

use serde::{Deserialize, Serialize};

/// A command that must exit 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Gate {
    /// For people. It may hold any character.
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
    /// A task's own.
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

/// Whether a command plainly runs tests. In `ruff check tests` that is only the name of a folder.
pub(super) fn starts_a_test_runner(command: &str) -> bool {
    const RUNNERS: &str = "pytest unittest tox jest vitest mocha rspec nextest ctest phpunit --test";
    const LAUNCHERS: &str =
        "cargo go npm pnpm yarn bun deno run make just mix dotnet mvn gradle gradlew swift";
    let is_in = |names: &str, word: &str| names.split(' ').any(|name| word.rsplit('/').next() == Some(name));
    let words: Vec<_> = command.split_whitespace().collect();
    let is_target = |word: &str| word.split([':', '-']).next() == Some("test");
    words.iter().any(|word| is_in(RUNNERS, word))
        || words.array_windows().any(|[program, target]| is_in(LAUNCHERS, program) && is_target(target))
}

/// A command of a worktree's set-up.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SetupStep {
    pub command: String,
    /// As for a gate.
    pub dir: String,
}
