//! Judging a commit: commands, test reports, rules on the diff, and proofs.

mod access;
mod case;
pub mod suite;

pub use access::Access;
pub use case::{Cancelled, Case, Expect, Objection, SetupFailed};
pub use suite::paths::is_test_path;
