//! The gates that passed, on which tree, with which tests.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    graph::Evidence,
    hash::{Digest, Oid},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    pub tree: Oid,
    /// The digest of the gates' definitions.
    pub gates_sha: Digest,
    pub evidence: Evidence,
}

impl Proof {
    /// What the store files it under.
    pub fn key(&self) -> Digest {
        Digest::of_all([self.tree.to_string(), self.gates_sha.to_string()])
    }
}

/// Earlier versions of a feature's tests that its code must still pass.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pins(BTreeMap<String, Vec<Oid>>);
