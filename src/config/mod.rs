//! Settings, resolved once into a value that the rest can trust.
//!
//! In rising order of strength: what is detected, the committed `.git-ralph/config`, git config,
//! the environment, and flags. The first two are read from a tree, never from a worktree, so
//! nothing that an agent writes can change how it is judged.

mod committed;
mod event_kind;
mod flags;
mod key;
mod parse;
mod route;
mod settings;
mod stated;

pub use event_kind::EventKind;
pub use flags::Flags;
pub use key::Key;
pub use parse::{Sandbox, dir as parse_dir, duration as parse_duration, usd as parse_usd};
pub use route::Route;
pub use settings::{Api, Cap, Caps, FileLimits, Price, Settings};

pub use crate::stack::{
    Gate, GateKind, SetupStep, Tooling, detect, holds_packages, ignore_pattern as pattern, is_manifest,
};

/// Where a project commits its settings, in git-config syntax.
pub const SHARED_CONFIG: &str = ".git-ralph/config";

/// The name of the agent that runs `ralph.agentCommand`.
pub const COMMAND_AGENT: &str = "command";
