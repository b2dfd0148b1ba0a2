//! The trail, rebuilt from git history.
//!
//! [`Trail`] ties a commit to its attempts and proofs. Everything else here is a way of reading that:
//! in order, for one line, or summed up.

pub mod attempt;
pub mod dates;
pub mod diff;
pub mod eval;
mod footprint;
mod history;
mod index;
pub mod log;
mod memo;
pub mod notes;
pub mod prompts;
pub mod report;
mod squash;
mod trail;
pub mod verify;
pub mod why;

pub use history::{Commit, History, Selection};
pub use trail::{Link, Provenance, Standing, Tie, Trail};
