//! Roles, prompts and workflows, which are data.
//!
//! The code here knows mechanisms only: a required result, checks on a document, a panel, an
//! approval, sending back, and spawning tasks. The files in `builtin/` combine them, and a project
//! can do the same under `.git-ralph/`.

mod builtin;
mod catalog;
pub mod document;
mod library;
mod map;
pub mod memory;
mod panel;
pub mod preflight;
mod prompt;
mod role;
pub mod stage;
mod stamp;
mod steps;

pub use catalog::Catalog;
pub use document::{Document, documents};
pub use library::{Library, PROJECT_DIR};
pub use map::map;
pub use prompt::{Briefing, Prompt, clip};
pub use role::Role;
pub use stage::{Facts, Stage};
pub use stamp::MAX_REQUEST_BYTES;
pub use steps::Workflow;
