//! What the store knows of a feature beyond its tasks.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Pins;
use crate::{
    clock::Time,
    graph::{FeatureName, TaskId},
    hash::Oid,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Feature {
    pub name: FeatureName,
    /// Set by the feature's first run.
    pub base: Option<Base>,
    /// The last commit that a run landed, on the branch or waiting for it.
    pub landed: Option<Oid>,
    /// Gates that came with an imported plan. They replace detected ones.
    pub gates: Vec<String>,
    /// What the last run was given, for the commands that come after it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_flags: Option<RunFlags>,
    pub pins: Pins,
    /// When pending work was last withdrawn, which tells a live run to take it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_withdrawal: Option<Time>,
    /// The files that were imported into it.
    pub plans: BTreeSet<String>,
    /// The steps that have passed its code as it stands.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub judges: BTreeSet<TaskId>,
}

/// What a feature started from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Base {
    /// `None` if HEAD was detached.
    pub branch: Option<String>,
    pub commit: Oid,
}

/// A run's `--gate` and `--setup` flags.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunFlags {
    pub gates: Vec<String>,
    /// The configured or detected gates that those replaced. Any other has been added since.
    pub instead_of: Vec<String>,
    pub setup: Vec<String>,
}
