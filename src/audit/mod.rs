//! The trail, rebuilt from git history.
//!
//! [`Trail`] ties a commit to its attempts and proofs. Everything else here is a way of reading that:
//! in order, for one line, or summed up.

pub mod attempt;
mod cache;
pub mod dates;
pub mod diff;
pub mod eval;
mod index;
pub mod log;
mod lost;
pub mod notes;
pub mod prompts;
pub mod report;
mod reverts;
pub mod review;
mod squash;
mod trace;
mod trail;
mod unmerged;
pub mod verify;
pub mod why;

pub use lost::{LostWork, RemainingWork};
pub use reverts::Reverts;
pub use trail::{FoundBy, ProofStatus, Provenance, Tie, Trail};
pub use unmerged::base_tip;

pub use crate::git::{Commit, History, Selection};
