//! The worktrees in which agents and gates run: making them, setting them up, and saving the work in them.

mod confine;
mod environment;
mod include;
mod pool;
mod prepare;
mod refused;
mod root;
mod setup;
mod snapshot;
mod tool_caches;
mod worktree;

pub use pool::{Pool, Slot, Slots};
pub use root::{OnSetup, WorkspaceRoot};
pub use setup::SetupFailed;
pub use snapshot::Unsaved;
pub use worktree::Workspace;
