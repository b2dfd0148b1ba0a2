//! Agents, and the supervision of every process that runs an agent's code.

#[path = "../../support/jobs.rs"]
pub mod jobs;

mod supervision;
