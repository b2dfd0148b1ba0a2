//! Agents, and the supervision of every process that runs an agent's code.

#[path = "../../support/calls.rs"]
pub mod calls;
#[path = "../../support/jobs.rs"]
pub mod jobs;

mod api;
mod chat_server;
mod custom;
mod streams;
mod supervision;
