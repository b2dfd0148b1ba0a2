//! One attempt on one task, as a chain of values that are each made from the one before:
//!
//! ```text
//! Planned -> Claimed -> Snapshot -> Candidate -> Proven -> Landed
//! ```
//!
//! A stage returns the next value or a [`Stop`]. Either way [`end`] records the outcome, and [`policy`]
//! decides what becomes of the task. The [`journal`] has the phase that was reached, from which
//! [`recover`] ends the attempt of a run that died.

mod adopt;
mod advice;
mod agent_call;
mod call;
mod candidate;
mod claim;
mod critic;
mod criticism;
mod ending;
mod finding_checks;
mod hooks;
mod inbox;
mod journal;
mod landing;
mod lead;
pub mod message;
mod plan;
mod policy;
mod recover;
mod snapshot;
mod stop;

pub use adopt::adopt;
pub use agent_call::AgentCall;
pub use call::{call_agent, lay_out, prompts};
pub use candidate::{Candidate, make_candidate};
pub use claim::{Claimed, Planned};
pub use critic::Critic;
pub use ending::{AttemptSummary, end, hold};
pub use hooks::commit as commit_with_hooks;
pub use landing::{Landed, land, land_in_place};
pub use lead::{Lead, Leading};
pub use plan::{Part, WorkPlan};
pub use recover::{recover, recover_own};
pub use snapshot::Snapshot;
pub use stop::Stop;
