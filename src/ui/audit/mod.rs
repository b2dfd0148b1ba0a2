//! The trail as people see it.

pub mod log;
mod pager;

pub use pager::paged;
