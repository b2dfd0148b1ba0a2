//! Sharing a run with other machines, through a git remote.

mod coordinator;
mod lease;
mod line;

pub use coordinator::Coordinator;
pub use lease::Lease;
