//! What we know of each language and its tools.

mod query;

pub use query::tests::*;
