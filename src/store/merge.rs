//! Taking in another clone's state. It needs no common base, and cannot conflict.

use anyhow::{Context, Result, ensure};

use super::{
    STATE_REF, Store, Txn, View,
    document::Document,
    files::{INDEX_DIR, damaged},
    txn::moved_by_another,
    view::{FEATURES, TASKS, decode_task, task_at},
};
use crate::{graph::TaskId, hash::Oid};

impl Store {
    /// Make the state include `theirs`. Returns the tasks that changed, or `None` if it did already.
    pub fn merge(&self, theirs: Oid) -> Result<Option<Vec<TaskId>>> {
        self.refuse_in_attempt()?;
        let _one_writer = self.repo.lock("state")?;
        let ours = self.read().map(|view| view.tip).or_else(|_| self.tip())?;
        if let Some(ours) = ours
            && self.repo.is_ancestor(theirs, ours)?
        {
            return Ok(None);
        }
        let (_, is_indexed) = View::open_unindexed(self, Some(theirs))?;
        let new = if is_indexed && ours.map_or(Ok(true), |ours| self.repo.is_ancestor(ours, theirs))? {
            ensure!(self.repo.swap_ref(STATE_REF, ours, Some(theirs))?, moved_by_another());
            theirs
        } else {
            let mut txn = Txn::new(self.read_at(ours)?);
            txn.take_in(theirs)?;
            // Cycles stay: refusing one would lose an edit that was valid where it was made.
            txn.settle()?;
            txn.commit(ours, "Merge another clone's state")?.unwrap_or(theirs)
        };
        let changes = self.repo.changes(ours.map_or_else(|| self.repo.empty_tree(), Ok)?, new)?;
        Ok(Some(changes.iter().filter_map(|change| task_at(&change.path)).collect()))
    }
}

impl Txn {
    fn take_in(&mut self, theirs: Oid) -> Result<()> {
        let repo = self.store.repo.clone();
        self.merged = Some(theirs);
        for change in repo.changes(self.tip.map_or_else(|| repo.empty_tree(), Ok)?, theirs)? {
            let path = String::from_utf8(change.path.into()).context("a record's name is not UTF-8")?;
            // Records are never deleted, so what only we have is new here.
            let Some(entry) = change.new.filter(|_| !path.starts_with(INDEX_DIR) && path != "format") else {
                continue;
            };
            self.merge_file(path, repo.blob(entry.id)?)?;
        }
        Ok(())
    }

    pub(super) fn merge_file(&mut self, path: String, theirs: Vec<u8>) -> Result<()> {
        let dir = path.split('/').next().unwrap_or_default();
        let ours = self.files.get(&path)?.map(|ours| ours.into_owned());
        let merged = match &ours {
            None => theirs,
            Some(ours) if !path.ends_with(".json") => theirs.max(ours.clone()),
            Some(ours) => {
                let ours = Document::parse(ours).map_err(|why| damaged(&path, why))?;
                let is_sound = dir != TASKS || decode_task(&path, &theirs).is_ok();
                match Document::parse(&theirs) {
                    Ok(theirs) if is_sound && [TASKS, FEATURES].contains(&dir) => ours.merge_cells(theirs),
                    Ok(theirs) if is_sound => ours.merge_whole(theirs)?,
                    // Theirs is damaged, and pushing ours will repair it.
                    _ => ours,
                }
                .to_bytes()?
            }
        };
        if ours.as_ref() == Some(&merged) {
            return Ok(());
        }
        if dir == TASKS {
            let before = ours.map(|ours| decode_task(&path, &ours)).transpose()?;
            let after = decode_task(&path, &merged).context("the other clone's state cannot be merged")?;
            self.touch(before.as_ref(), &after);
        }
        self.view.files.put(path, merged);
        Ok(())
    }
}
