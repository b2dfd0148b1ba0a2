mod node;
mod playwright;
mod python;
mod runners;
#[path = "../../it/gates/scenario.rs"]
pub mod scenario;
