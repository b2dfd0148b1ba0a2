//! The earlier tests that work on top of a commit must still pass.

use serde::{Deserialize, Serialize};

use crate::{
    hash::Oid,
    store::record::{Pins, Record},
};

/// Stored with the proof, before the branch moves, so that neither a crash nor another machine can
/// build on the commit without them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pinned {
    pub commit: Oid,
    pub pins: Pins,
}

impl Record for Pinned {
    const DIR: &'static str = "pins";

    fn key(&self) -> String {
        self.commit.to_string()
    }
}
