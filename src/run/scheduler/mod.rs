//! Giving ready tasks to free slots.

mod awake;
mod dispatch;
mod dry_run;
mod roster;
mod speculation;
mod tally;
mod turn;

pub use dispatch::run;
pub use dry_run::{DryRun, dry_run};
