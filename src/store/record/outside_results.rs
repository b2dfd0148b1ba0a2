//! End-to-end results that the runner did not produce. They inform a judge, and are no part of any proof.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Record;
use crate::{
    clock::Time,
    graph::FeatureName,
    hash::{Digest, Oid},
};

/// What one `git ralph results` handed in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutsideResults {
    pub feature: FeatureName,
    /// The commit that the tests ran on.
    pub commit: Oid,
    pub passed: BTreeSet<String>,
    pub failed: BTreeSet<String>,
    pub skipped: BTreeSet<String>,
    /// Where and how they ran, in the words of whoever handed them in.
    pub message: Option<String>,
    /// Whether the feature's earlier results no longer count.
    pub replaces: bool,
    pub time: Time,
}

impl OutsideResults {
    /// How the keys of a feature's results start.
    pub fn prefix(feature: &FeatureName) -> String {
        hex::encode(&Digest::of(feature.as_str()).as_bytes()[..8])
    }
}

/// A feature's keys sort by time.
impl Record for OutsideResults {
    const DIR: &'static str = "results";

    fn key(&self) -> String {
        format!("{}-{:020}", Self::prefix(&self.feature), self.time.0.unix_timestamp_nanos())
    }
}
