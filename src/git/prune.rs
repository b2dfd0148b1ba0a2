//! Moving a ref to new objects while `git gc --prune=now` may be running.
//!
//! Git reads the refs once and then deletes every loose object that they did not reach, however new it is.
//! So an object can go even after a ref has come to name it. But git never deletes a pack that is newer
//! than its reading of the refs, or that has a `.keep` file. While a `git gc` runs, we therefore copy new
//! objects into such a pack before the ref moves, as `git fetch` does.
//!
//! A bare `git prune` gives no sign that it is running. The spare links of `spare.rs` undo what it does.

use std::{fs, io, time::Duration};

use anyhow::{Context, Result};

use super::{Repo, pack::KeptPack};
use crate::hash::Oid;

/// Git itself disregards an older `gc.pid`.
const LONGEST_GC: Duration = Duration::from_secs(12 * 60 * 60);

const TRIES: usize = 10;

/// The cause of an error that writing the objects again would cure.
#[derive(Debug)]
pub(super) struct Pruned(pub Oid);

impl std::fmt::Display for Pruned {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the new object {} is gone, as `git gc --prune=now` or `git prune` can cause", self.0)
    }
}

impl std::error::Error for Pruned {}

impl Repo {
    pub(super) fn is_gc_running(&self) -> bool {
        let path = self.common_dir().join("gc.pid");
        let is_running = || {
            let pid =
                fs::read_to_string(&path).ok()?.split(' ').next()?.parse().ok().filter(|&pid| pid > 0)?;
            let is_alive = rustix::process::test_kill_process(rustix::process::Pid::from_raw(pid)?)
                != Err(rustix::io::Errno::SRCH);
            Some(
                is_alive && path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default() < LONGEST_GC,
            )
        };
        is_running().unwrap_or(false)
    }

    /// As [`Repo::swap_ref`], where `objects` are all that `new` needs and no ref reaches yet.
    pub(super) fn publish(&self, name: &str, old: Option<Oid>, new: Oid, objects: &[Oid]) -> Result<bool> {
        let pack = self.shield(objects)?;
        if !self.swap_ref(name, old, Some(new))? {
            return Ok(false);
        }
        // A `git gc` that began meanwhile may have read the ref as it was.
        if pack.is_none()
            && let Err(error) = self.shield(objects)
        {
            self.swap_ref(name, Some(new), old)?;
            return Err(error);
        }
        Ok(true)
    }

    /// Make sure that these objects are there, and that no `git gc` which is running now removes them.
    pub(super) fn shield(&self, objects: &[Oid]) -> Result<Option<KeptPack>> {
        self.add_spares(objects);
        self.despite_pruning(|| {
            // In this order, a `git gc` that ends between the two steps is not missed.
            let is_gc_running = self.is_gc_running();
            if let Some(&gone) = self.missing(objects)?.iter().find(|&&id| !self.restore_spare(id)) {
                return Err(Pruned(gone).into());
            }
            let pack = (is_gc_running && !objects.is_empty()).then(|| self.pack_objects(objects));
            pack.transpose().context("cannot keep new objects from the `git gc` that is running")
        })
    }

    /// Help a commit that was just made to last until it is used. Whoever gives it a ref checks properly.
    pub(super) fn shielded(&self, commit: Oid) -> Oid {
        if self.is_gc_running() {
            let _ = self.objects_of(commit).and_then(|objects| self.shield(&objects));
        }
        commit
    }

    /// Write again if the objects, or the temporary files that were to become them, were pruned.
    pub(super) fn despite_pruning<T>(&self, mut write: impl FnMut() -> Result<T>) -> Result<T> {
        let is_gone = |cause: &(dyn std::error::Error + 'static)| {
            cause.is::<Pruned>()
                || cause.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::NotFound)
        };
        for _ in 1..TRIES {
            let was_gc_running = self.is_gc_running();
            match write() {
                Err(error) if was_gc_running || self.is_gc_running() || error.chain().any(is_gone) => {}
                written => return written,
            }
        }
        write()
    }
}
