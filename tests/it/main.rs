//! The suite that needs only Rust and git.

#[path = "../support/mod.rs"]
pub mod support;

mod agents;
mod audit;
mod gates;
mod guidance;
mod plans;
mod run;
mod setup;
mod tasks;
mod workflows;
