//! A project's tests, and what a change does to them.

mod changes;
mod doctest;
mod growth;
mod inline;
mod moves;
mod outline;
mod permission;
pub mod pins;
mod syntax;

pub use changes::{Effect, TestChange, TestChanges, test_names};
pub use growth::only_adds_fixtures;
pub use inline::same_but_for_tests;
pub use permission::{allows, names};
pub use syntax::code_tokens;
