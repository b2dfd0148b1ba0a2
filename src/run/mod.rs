//! The loop. It prints nothing, and emits typed [`Event`]s.
//!
//! The [`scheduler`] gives each ready task a slot, in which an [`attempt`] takes it from a claim to a
//! landed commit on its [`feature`]. [`manual`] has the commands that put a person's work through the
//! same stages.

mod attempt;
mod branch;
mod context;
mod event;
mod feature;
mod limits;
mod manual;
mod pending;
mod remote;
mod scheduler;
mod status;

pub use context::{RunOptions, Runner};
pub use event::*;
pub use feature::require_gate;
pub use manual::{
    Bench, Learned, Rejected, Rejection, add_note, answer, approve, approve_without_settling, close, force,
    gate_runner_for, learn, prove_feature, recover_crashed, reject, reject_without_replay, replay, take,
};
pub use pending::{Withdrawal, exchange, hold_lost_work, settle, withdraw};
pub use scheduler::{DryRun, dry_run, run};
pub use status::{
    Feed, Notifier, Overview, Presence, RunInfo, RunState, RunStatus, event_files, events_dir, last_stops,
    overview, runs,
};
