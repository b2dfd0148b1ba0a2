//! The real agent CLIs against a scripted model, and bubblewrap.

#[path = "../../support/calls.rs"]
pub mod calls;
#[path = "../../support/jobs.rs"]
pub mod jobs;
pub mod model;
#[path = "../../support/outliving.rs"]
mod outliving;

mod adapters;
mod bubblewrap;
mod runs;
