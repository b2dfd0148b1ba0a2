//! The trail as people see it.

pub mod attempt;
pub mod eval;
pub mod log;
mod pager;
pub mod report;
pub mod web;

pub use pager::{page, paged};
