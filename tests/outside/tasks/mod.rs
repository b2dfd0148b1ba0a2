//! The store under strace, and in repositories that need a recent git.

mod faults;

use crate::support::formats::exercise_the_store;

#[test]
fn reftable_works_with_sha1() {
    exercise_the_store(&["--ref-format=reftable"]);
}

#[test]
fn reftable_works_with_sha256() {
    exercise_the_store(&["--ref-format=reftable", "--object-format=sha256"]);
}
