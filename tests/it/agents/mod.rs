//! Agents, and the supervision of every process that runs an agent's code.

#[path = "../../support/calls.rs"]
pub mod calls;
#[path = "../../support/jobs.rs"]
pub mod jobs;
#[path = "../../support/outliving.rs"]
mod outliving;

mod api;
mod chat_server;
mod custom;
mod runs;
mod streams;
mod supervision;

fn supervised() -> crate::support::Project {
    crate::support::Project::nothing()
}
