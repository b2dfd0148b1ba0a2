//! The checks that the runner makes, and the proofs that come of them.
