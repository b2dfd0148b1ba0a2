//! A feature that is being worked on: its settings, its worktrees, its landing queue and its branch's history.

mod concerns;
mod environment;
mod pins;
mod queue;
mod rebase;
mod replay;
mod session;
mod settings;
mod survey;

pub use environment::{FailedHook, Probation};
pub use pins::Pinned;
pub use queue::QueuePlace;
pub use session::{FeatureLock, FeatureSession, OpenedFor, SPARE, gate_runner, workspace_root};
pub use settings::{
    FeatureSettings, Routed, agent_for, caps_money, critic_for, describe, require_gate, require_proof,
    unknown_cost,
};
