//! Where cargo keeps its downloads.

use crate::{stack::model::ToolCache, words::Words};

pub const CACHES: &[ToolCache] = &[ToolCache {
    name: "cargo",
    variables: Words("CARGO_HOME"),
    usual: ".cargo",
    linked: Words("config config.toml credentials credentials.toml bin/* registry/cache/*/*"),
    wanted_by: Words("Cargo.toml"),
    copied: Words("registry/index git/db"),
    ..ToolCache::NONE
}];
