//! What a workflow adds to the loop: [`admit`] before the agent is called, [`review`] of its result,
//! and [`advance`] when the task closes. For a task outside any workflow they do next to nothing.

mod admit;
mod advance;
mod outside;
mod review;
mod spawn;
mod verdicts;

pub use self::{
    admit::admit,
    advance::advance,
    outside::failing_flows,
    review::{Reviewed, review},
    verdicts::{ResultsEffect, heed_results, reopen_reviews},
};
pub use super::task_context::{Facts, Stage};
