//! A second name for each loose object that we have lately written, where git's pruning does not look.
//!
//! They are hard links, so they take no room until git has packed or pruned the original. Making one may
//! fail, as on a file system without them, and that is never an error.

use std::{fs, path::PathBuf};

use anyhow::Result;

use super::Repo;
use crate::{
    clock::Time,
    files::{entries, remove_all},
    hash::Oid,
    threads,
};

/// Each period has a folder of links. The first write of a period deletes all but the one before it.
const PERIOD_SECONDS: i64 = 600;

/// Deleting a file's last name frees its blocks, for which some file systems wait for the disk each time.
const DELETES_AT_ONCE: usize = 16;
const LINKS_WORTH_A_THREAD: usize = 32;

impl Repo {
    pub(super) fn add_spares(&self, objects: &[Oid]) {
        let period = Time::now().0.unix_timestamp() / PERIOD_SECONDS;
        let [previous, current] =
            [period - 1, period].map(|period| self.spares_dir().join(period.to_string()));
        let is_new = !current.exists() && fs::create_dir_all(&current).is_ok();
        for &id in objects {
            let _ = fs::hard_link(self.loose_path(id), current.join(id.to_string()));
        }
        if is_new {
            let _ = self.drop_spares_except(&[previous, current]);
        }
    }

    pub fn drop_spares(&self) -> Result<()> {
        self.drop_spares_except(&[])
    }

    fn drop_spares_except(&self, periods: &[PathBuf]) -> Result<()> {
        let mut old = entries(&self.spares_dir());
        old.retain(|period| !periods.contains(period));
        if !old.is_empty() {
            self.restore_pruned()?;
        }
        let links: Vec<_> = old.iter().flat_map(|period| entries(period)).collect();
        threads::map(&links, (links.len() / LINKS_WORTH_A_THREAD).clamp(1, DELETES_AT_ONCE), |link| {
            remove_all(link)
        })?;
        old.iter().try_for_each(|period| remove_all(period))
    }

    /// If one of our refs has lost objects, put back all that have a spare. Returns whether any came back.
    pub fn restore_pruned(&self) -> Result<bool> {
        // Git may well have pruned only what nothing needs any more.
        let is_needed = !self.missing(&self.spares())?.is_empty() && !self.are_own_refs_whole()?;
        Ok(is_needed && self.restore_spares())
    }

    /// Put back every pruned object that has a spare. Returns whether there was any.
    pub(super) fn restore_spares(&self) -> bool {
        let missing = self.missing(&self.spares()).unwrap_or_default();
        missing.into_iter().filter(|&id| self.restore_spare(id)).count() > 0
    }

    pub(super) fn restore_spare(&self, id: Oid) -> bool {
        let path = self.loose_path(id);
        let restore = |spare: PathBuf| {
            let link = || fs::hard_link(&spare, &path);
            let is_linked = self.create_in(path.parent().unwrap_or(&path), &mut false, link).is_ok();
            if is_linked && !self.is_intact(id) {
                // A power cut can empty a file that no ref had come to name.
                let _ = fs::remove_file(&path);
            }
            path.exists()
        };
        let spares = entries(&self.spares_dir()).into_iter().map(|period| period.join(id.to_string()));
        spares.filter(|spare| spare.exists()).any(restore) && self.sync_objects(&[id]).is_ok()
    }

    fn is_intact(&self, id: Oid) -> bool {
        let (loose, mut buffer) = (gix::odb::loose::Store::at(self.objects_dir(), id.0.kind()), Vec::new());
        let found = loose.try_find(&id.0, &mut buffer);
        found.is_ok_and(|found| found.is_some_and(|object| object.verify_checksum(&id.0).is_ok()))
    }

    fn spares(&self) -> Vec<Oid> {
        let files = entries(&self.spares_dir()).into_iter().flat_map(|period| entries(&period));
        files.filter_map(|file| file.file_name()?.to_str()?.parse().ok()).collect()
    }

    fn spares_dir(&self) -> PathBuf {
        self.lock_path("spare")
    }
}
