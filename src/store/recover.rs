//! Recovering from objects that are gone, as after `git prune` during a write.
//!
//! Objects that were written lately have spares, and then nothing is lost. Otherwise the state goes on from
//! its last commit that is whole, with every record merged in that can still be read from later ones.

use std::{collections::HashSet, sync::OnceLock};

use anyhow::Result;

use super::{STATE_REF, Store, Txn, files::INDEX_DIR, logs::LOGS};
use crate::{
    git::{NOTES_REF, WORKING_REF},
    hash::Oid,
};

/// Refs that can be made again or done without. One that is broken would stop the user's `git gc`.
const EXPENDABLE: [&str; 4] = [LOGS, NOTES_REF, WORKING_REF, "refs/ralph-remotes/"];

/// How many of the newest damaged commits are searched for records.
const SEARCHED: usize = 100;

static NOTICE: OnceLock<String> = OnceLock::new();

/// What the user should hear if this process had to recover the state. Any read may come to do that.
pub fn recovery_notice() -> Option<&'static str> {
    NOTICE.get().map(String::as_str)
}

impl Store {
    /// Returns what was done; nothing if no object is gone.
    pub(super) fn recover(&self) -> Result<Vec<String>> {
        self.refuse_in_attempt()?;
        // The caller may hold the state's lock. Other writers are safe, since the ref moves by compare-and-swap.
        let _one_at_a_time = self.repo.lock("recover")?;
        let mut done = Vec::new();
        if self.repo.restore_pruned()? {
            done.push("put back the objects that git had pruned".into());
        }
        for (name, tip) in self.repo.broken_refs()? {
            if name == STATE_REF {
                done.push(self.rebuild(tip)?);
            } else if EXPENDABLE.iter().any(|start| name.starts_with(start)) {
                self.repo.delete_refs(&[(name.clone(), tip)])?;
                done.push(format!("deleted '{name}', which had lost objects"));
            }
        }
        Ok(done)
    }

    fn rebuild(&self, broken: Oid) -> Result<String> {
        // The line of parents may be cut, so the state's commits are found by their generations.
        let mut commits = Vec::new();
        for commit in self.repo.all_commits()? {
            commits.extend(self.repo.own_generation(commit).map(|generation| (generation, commit)));
        }
        commits.sort();
        let whole = commits.partition_point(|&(_, commit)| self.repo.are_whole(&[commit]).unwrap_or(false));
        let (sound, damaged) = commits.split_at(whole);
        let mut txn = Txn::new(self.read_at(sound.last().map(|&(_, commit)| commit))?);
        let mut seen = HashSet::new();
        for &(_, commit) in damaged.iter().rev().take(SEARCHED) {
            let root = self.repo.object(commit)?.try_into_commit()?.tree_id()?.into();
            txn.salvage("", root, &mut seen)?;
        }
        self.repair_records(&mut txn)?;
        txn.commit(Some(broken), "Recover the state after objects were lost")?;
        let notice = "the state had lost objects and was recovered; its latest changes may be missing";
        Ok(NOTICE.get_or_init(|| notice.into()).clone())
    }
}

impl Txn {
    /// Merge in the records under a tree, passing over whatever cannot be read.
    fn salvage(&mut self, dir: &str, tree: Oid, seen: &mut HashSet<(String, Oid)>) -> Result<()> {
        let repo = self.store.repo.clone();
        let Some(tree) = repo.has(tree).then(|| repo.object(tree)).transpose()? else { return Ok(()) };
        for entry in tree.try_into_tree()?.decode()?.entries {
            let (path, id) = (format!("{dir}{}", entry.filename), Oid(entry.oid.into()));
            let is_known = self.files.stored_id(&path)? == Some(id.0) || !seen.insert((path.clone(), id));
            if is_known || path == "format" || format!("{path}/") == INDEX_DIR {
                continue;
            } else if entry.mode.is_tree() {
                self.salvage(&format!("{path}/"), id, seen)?;
            } else if repo.has(id) {
                // A record that cannot be merged is no reason to lose the others.
                let _ = self.merge_file(path, repo.blob(id)?);
            }
        }
        Ok(())
    }
}
