//! The handle through which the state is read and changed.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock},
};

use anyhow::Result;

use super::secrets;
use crate::{error::Problem, git::Repo, graph::TaskId, hash::Oid, process};

pub const STATE_REF: &str = "refs/ralph/state";

/// Whether a task's commit is in a tip's history, which never changes but may take processes to tell.
type MergedCache = Mutex<HashMap<(TaskId, Oid, Oid), bool>>;

/// A handle that is cheap to clone and can be shared between threads.
#[derive(Clone)]
pub struct Store {
    pub(super) repo: Repo,
    pub(super) merged: Arc<MergedCache>,
    /// Finding out takes a look at every ancestor of this process.
    is_in_attempt: Arc<OnceLock<bool>>,
    knows_secrets: Arc<OnceLock<()>>,
}

impl Store {
    pub fn open(repo: &Repo) -> Self {
        Self {
            repo: repo.clone(),
            merged: Arc::default(),
            is_in_attempt: Arc::default(),
            knows_secrets: Arc::default(),
        }
    }

    pub fn repo(&self) -> &Repo {
        &self.repo
    }

    pub fn tip(&self) -> Result<Option<Oid>> {
        self.repo.read_ref(STATE_REF)
    }

    /// Read the included files once before anything is written, so that their secrets are redacted.
    pub(super) fn learn_secrets(&self) -> Result<()> {
        if self.knows_secrets.get().is_none() {
            secrets::learn_included(&self.repo)?;
            self.knows_secrets.get_or_init(|| ());
        }
        Ok(())
    }

    /// An agent may not change the state itself, or it could close its own task.
    pub fn refuse_in_attempt(&self) -> Result<()> {
        if *self.is_in_attempt.get_or_init(|| process::inside_attempt(self.repo.common_dir())) {
            let refused = Problem::new("this command is refused inside an attempt")
                .hint("an agent may use `git ralph add`, `edit --after`, `note`, `ask` and `remember`");
            return Err(refused.into());
        }
        Ok(())
    }
}
