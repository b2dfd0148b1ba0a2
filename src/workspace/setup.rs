//! How set-up ended in a worktree.

use std::{
    collections::HashMap,
    fmt, fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{listing::ChangeTime, seal::Seal, setup_inputs::SetupInputs};
use crate::{
    config::SetupStep,
    files::{remove_all, replace},
    hash::{Digest, Oid},
};

const FILE: &str = "setup.json";
const FILES_FILE: &str = "setup-files.json";

/// A checkout could not be set up.
#[derive(Clone, Debug)]
pub struct SetupFailed {
    pub command: String,
    pub log: PathBuf,
}

impl fmt::Display for SetupFailed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the set-up command '{}' failed; its output is in '{}'", self.command, self.log.display())
    }
}

impl std::error::Error for SetupFailed {}

/// Ends a set-up that must start again, now that one of its steps is known to start a service.
#[derive(Debug)]
pub(super) struct FoundService;

impl fmt::Display for FoundService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("set-up keeps leaving processes behind")
    }
}

impl std::error::Error for FoundService {}

/// Where in the list of set-up's steps each part starts.
#[derive(Clone, Copy, Default)]
pub(super) struct SetupParts {
    /// From here on the steps run for every use.
    pub repeated: usize,
    /// From here on they may leave processes behind, and so get no credentials.
    pub lingering: usize,
}

/// The last set-up that succeeded here.
#[derive(Serialize, Deserialize)]
pub(super) struct SetupRecord {
    pub steps: Vec<SetupStep>,
    pub tree: Oid,
    /// The untracked paths that it left.
    pub made: Vec<String>,
    /// Whether a seed has all that it left.
    #[serde(default)]
    pub has_seed: bool,
    /// An agent has added to what it left, or edited that.
    #[serde(default)]
    pub is_disturbed: bool,
    /// Only a worktree for gates has these.
    #[serde(default)]
    pub checks: Option<SetupChecks>,
}

/// What tells whether set-up's results are still those that a fresh clone would get.
#[derive(Serialize, Deserialize)]
pub(super) struct SetupChecks {
    pub inputs: SetupInputs,
    pub seal: Seal,
}

impl SetupRecord {
    pub fn load(side: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(side.join(FILE)).ok()?).ok()
    }

    pub fn save(&self, side: &Path) -> Result<()> {
        Ok(fs::write(side.join(FILE), serde_json::to_vec(self)?)?)
    }

    pub fn forget(side: &Path) -> Result<()> {
        remove_all(&side.join(FILE))
    }
}

/// What set-up and its services have left in a worktree, as of its last preparation.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct SetupFiles {
    /// Every untracked path. A folder stands for all that is in it.
    pub paths: Vec<String>,
    /// Those of them that are not known for packages, caches or included files.
    pub watched: Vec<String>,
    /// The watched folders that a tool or a service goes on writing to. Only a source there is work.
    pub busy: Vec<String>,
    /// The watched files that git does not ignore, with the digest of each source among them.
    pub files: HashMap<String, Option<Digest>>,
    pub listed: ChangeTime,
}

impl SetupFiles {
    pub fn load(side: &Path) -> Self {
        serde_json::from_slice(&fs::read(side.join(FILES_FILE)).unwrap_or_default()).unwrap_or_default()
    }

    pub fn save(&self, side: &Path) -> Result<()> {
        replace(&side.join(FILES_FILE), &serde_json::to_vec(self)?)
    }

    pub fn forget(side: &Path) -> Result<()> {
        remove_all(&side.join(FILES_FILE))
    }
}
