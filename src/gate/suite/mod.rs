//! What a change does to a project's tests. How each language writes its tests is known to `stack/`.

mod changes;
mod file;
mod growth;
mod moves;
mod permission;
pub mod pins;

pub use changes::TestChanges;
pub use file::{Effect, TestChange};
pub use growth::only_adds_fixtures;
pub use permission::{allows, names};

pub use crate::stack::{code_tokens, test_names};

/// Whether two versions of a Rust file differ in nothing but their tests, comments and layout.
pub fn same_but_for_tests(old: &str, new: &str) -> bool {
    crate::stack::is_same_but_for_tests(".rs", old, new)
}
