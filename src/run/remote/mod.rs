//! Sharing a run with other machines, through a git remote.

mod coordinator;
mod lease;

pub use coordinator::{Coordinator, Swap};
pub use lease::Lease;
