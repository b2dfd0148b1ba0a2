//! `refs/ralph`: records, their index, transactions, merging and sync.
//!
//! The state is the tree of one ref, and a transaction is one commit on it. A [`View`] reads one such
//! commit and takes no lock; a [`Txn`] is a view with changes laid over it.

mod check;
mod delivery;
mod document;
mod files;
pub mod inbox;
mod index;
mod landed;
mod local;
mod logs;
mod merge;
mod merged;
mod proposal;
pub mod record;
mod remote;
mod row;
pub mod secrets;
mod settle;
mod sync;
mod tasks;
mod txn;
mod upkeep;
mod view;

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
pub use landed::Series;
pub use logs::PROMPT_FILE;
pub use proposal::Proposal;
pub use record::{Heading, Lesson, Note, NoteKind, Record, Remembered};
pub use remote::{Remote, Unanswered};
pub use secrets::redact;
pub use sync::{Synced, SyncedLogs};
pub use txn::Txn;
pub use view::View;

use crate::{error::Problem, git::Repo, hash::Oid, process};

pub const STATE_REF: &str = "refs/ralph/state";

/// A handle that is cheap to clone and can be shared between threads.
#[derive(Clone)]
pub struct Store {
    repo: Repo,
    merged: Arc<merged::MergedCache>,
    /// Finding out takes a look at every ancestor of this process.
    is_in_attempt: Arc<OnceLock<bool>>,
}

impl Store {
    pub fn open(repo: &Repo) -> Self {
        Self { repo: repo.clone(), merged: Arc::default(), is_in_attempt: Arc::default() }
    }

    pub fn repo(&self) -> &Repo {
        &self.repo
    }

    /// The state as it is now.
    pub fn read(&self) -> Result<View> {
        self.read_at(self.tip()?)
    }

    /// The state as it was at one of its commits.
    pub fn read_at(&self, tip: Option<Oid>) -> Result<View> {
        View::open(self, tip)
    }

    pub fn tip(&self) -> Result<Option<Oid>> {
        self.repo.read_ref(STATE_REF)
    }

    /// Make all of these changes or none. When it returns, they are on the disk.
    pub fn transact<T>(&self, message: &str, change: impl FnOnce(&mut Txn) -> Result<T>) -> Result<T> {
        self.refuse_in_attempt()?;
        let _one_writer = self.repo.lock("state")?;
        let mut txn = Txn::new(self.read()?);
        let value = change(&mut txn)?;
        let old = txn.tip();
        txn.validate()?;
        txn.remember_landed()?;
        if let Some(new) = txn.write(message).context("cannot write the state, which is unchanged")? {
            self.move_tip(old, new)?;
        }
        Ok(value)
    }

    /// Go through a transaction, with all that it would refuse, and write nothing.
    pub fn rehearse<T>(&self, change: impl FnOnce(&mut Txn) -> Result<T>) -> Result<T> {
        let mut txn = Txn::new(self.read()?);
        let value = change(&mut txn)?;
        txn.validate()?;
        Ok(value)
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

    fn move_tip(&self, old: Option<Oid>, new: Oid) -> Result<()> {
        if !self.repo.swap_ref(STATE_REF, old, Some(new))? {
            let moved = Problem::new(format!("another program moved '{STATE_REF}', so nothing was written"));
            return Err(moved.hint("run the command again").into());
        }
        Ok(())
    }
}
