//! Installing a worktree's dependencies, once and then whenever a manifest changes.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Workspace;
use crate::{
    config::{self, SetupStep},
    files::remove_all,
    hash::Oid,
    process::{Cancelled, Cmd, Ended, Flow, Limits, supervise},
    stack::goes_stale,
};

const FILE: &str = "setup.json";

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

/// The last set-up that succeeded here.
#[derive(Serialize, Deserialize)]
pub(super) struct SetUp {
    steps: Vec<SetupStep>,
    tree: Oid,
    /// The untracked paths that it left.
    pub made: Vec<String>,
}

impl SetUp {
    pub fn load(side: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(side.join(FILE)).ok()?).ok()
    }
}

impl Workspace {
    pub(super) fn forget_setup(&mut self) -> Result<()> {
        self.set_up = None;
        remove_all(&self.side.join(FILE))
    }

    pub(super) fn must_set_up(&self, commit: Oid) -> Result<bool> {
        let repo = self.root.repo();
        match &self.set_up {
            None => Ok(!self.stack.setup.is_empty()),
            Some(done) if done.steps != self.stack.setup || !repo.has(done.tree) => Ok(true),
            Some(done) => {
                let changes = repo.changes(done.tree, commit)?;
                Ok(changes.iter().any(|change| config::is_manifest(change.path.to_string())))
            }
        }
    }

    pub(super) fn run_setup(&mut self, commit: Oid) -> Result<Result<(), SetupFailed>> {
        let (root, steps, log) = (self.root.clone(), self.stack.setup.clone(), self.side.join("setup.log"));
        // Husky and its like run `git config`, which must not reach the user's.
        let config = self.scratch().join("config");
        fs::copy(root.repo().common_dir().join("config"), &config)?;
        for step in &steps {
            (root.on_setup)(&step.command);
            let ended = self.run(|worktree, scope, _| {
                let cmd =
                    Cmd::shell(&step.command).dir(worktree.path().join(&step.dir)).env("GIT_CONFIG", &config);
                let limits = Limits { wall: root.settings.gate_timeout, silence: None };
                supervise(&cmd, &scope, limits, &log, &mut |_, _| Flow::Continue)
            })?;
            match ended {
                Ended::Exited(0) => {}
                Ended::Cancelled => return Err(Cancelled.into()),
                _ => return Ok(Err(SetupFailed { command: step.command.clone(), log })),
            }
        }
        if let Err(failed) = self.check_out(commit)? {
            return Ok(Err(failed));
        }
        let mut made = self.worktree.untracked()?;
        made.retain(|path| !goes_stale(path));
        let done = SetUp { steps, tree: root.repo().tree_of(commit)?, made };
        fs::write(self.side.join(FILE), serde_json::to_vec(&done)?)?;
        self.set_up = Some(done);
        Ok(Ok(()))
    }
}
