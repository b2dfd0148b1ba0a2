//! What the store keeps beside tasks.

mod attempt;
mod change;
mod concern;
mod critique;
mod feature;
mod finding;
mod memory;
mod note;
mod outside_results;
mod proof;
mod usage;

pub use attempt::*;
pub use change::*;
pub use concern::*;
pub use critique::*;
pub use feature::*;
pub use finding::*;
pub use memory::*;
pub use note::*;
pub use outside_results::*;
pub use proof::*;
use serde::{Serialize, de::DeserializeOwned};
pub use usage::*;

use crate::{graph::FeatureName, hash::Oid};

/// A JSON object that is written, replaced and merged whole. Implementing this is all it takes to keep
/// a new kind in the store: see `Txn::put`, `View::record` and `View::records`.
pub trait Record: Serialize + DeserializeOwned + Send {
    /// The directory of the state that holds this kind.
    const DIR: &'static str;

    /// A name that is safe in a path and starts with two letters or digits, which choose its shard.
    /// Records that are read together should share a prefix.
    fn key(&self) -> String;

    /// A commit that the record says has landed on a feature. The store keeps it from `git gc`.
    fn landed(&self) -> Option<(FeatureName, Oid)> {
        None
    }
}

impl Record for Attempt {
    const DIR: &'static str = "attempts";

    fn key(&self) -> String {
        self.id.key()
    }

    fn landed(&self) -> Option<(FeatureName, Oid)> {
        Some((self.feature.clone(), self.commit?))
    }
}

impl Record for LandedChange {
    const DIR: &'static str = "changes";

    fn key(&self) -> String {
        self.commit.to_string()
    }
}

impl Record for Proof {
    const DIR: &'static str = "proofs";

    fn key(&self) -> String {
        Proof::key(self).to_string()
    }
}
