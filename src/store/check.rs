//! Finding and repairing damage, for `doctor`.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{
    STATE_REF, Store, Txn, View,
    document::Document,
    files::{INDEX_DIR, damaged},
    record::{Attempt, Feature, LandedChange, Note, OutsideResults, Proof, Record, Remembered},
    view::{FEATURES, TASKS, decode, decode_task, task_at, task_path},
};
use crate::{
    error::Problem,
    graph::{State, Task, TaskId},
    hash::Oid,
    threads,
};

impl Store {
    /// Everything that is wrong with the state. It reads every record.
    pub fn check(&self) -> Result<Vec<Problem>> {
        let (view, is_indexed) = View::open_unindexed(self, self.tip()?)?;
        let damage = view.damage()?;
        if !damage.is_empty() {
            return Ok(damage.iter().map(|(_, why)| Problem::of(why)).collect());
        }
        let stale = Problem::new("the index does not match the tasks").hint("`git ralph doctor` rebuilds it");
        let mut txn = Txn::new(view);
        txn.view.reindex()?;
        let cycles = txn.graph()?.cycles().into_iter().map(|cycle| {
            Problem::new(format!("tasks are blocked by a {cycle}"))
                .hint("`git ralph edit ID --not-after OTHER` removes an edge")
        });
        txn.write_index()?;
        let broken = self.repo.broken_refs()?.into_iter().map(|(name, _)| {
            Problem::new(format!("'{name}' has lost objects, which stops `git gc` too")).hint(format!(
                "fetch them from another clone, or give the ref up with `git update-ref -d {name}`"
            ))
        });
        Ok((!is_indexed || txn.files.differs()?)
            .then_some(stale)
            .into_iter()
            .chain(cycles)
            .chain(broken)
            .collect())
    }

    /// Put back the last sound version of each damaged record, and rebuild the index. A record that was
    /// never sound leaves the state, and stays in its history. Returns what was done, if anything.
    pub fn repair(&self) -> Result<Vec<String>> {
        self.refuse_in_attempt()?;
        let _one_writer = self.repo.lock("state")?;
        let mut done = self.recover()?;
        let Some(tip) = self.tip()? else { return Ok(done) };
        let (view, is_indexed) = View::open_unindexed(self, Some(tip))?;
        let mut txn = Txn::new(view);
        done.extend(self.repair_records(&mut txn)?);
        txn.write_index()?;
        if txn.files.differs()? || !is_indexed {
            done.push("rebuilt the index".into());
            txn.commit(Some(tip), "Repair the state")?;
        }
        Ok(done)
    }

    pub(super) fn repair_records(&self, txn: &mut Txn) -> Result<Vec<String>> {
        let (view, mut done) = (&mut txn.view, Vec::new());
        let at = view.tip.map_or(STATE_REF.into(), Oid::short);
        for (path, _) in view.damage()? {
            if let Some(bytes) =
                view.tip.map(|tip| self.last_sound_version(tip, &path)).transpose()?.flatten()
            {
                done.push(format!("restored '{path}' from the state's history"));
                view.files.put(path, bytes);
            } else if let Some(id) = task_at(path.as_bytes()).filter(|&id| task_path(id) == path) {
                // Whatever waited for it must not take it for done.
                let state = State::Dropped { reason: Some(format!("its record was unreadable at {at}")) };
                let lost = Document::of_task(&Task { state, ..Task::new(id, "A task that was lost") })?;
                done.push(format!("replaced '{path}', which was never sound, by a dropped task"));
                view.files.put(path, lost.to_bytes()?);
            } else {
                done.push(format!("removed '{path}', which `git show {at}:{path}` still shows"));
                view.files.remove(path);
            }
        }
        view.reindex()?;
        Ok(done)
    }

    fn last_sound_version(&self, tip: Oid, path: &str) -> Result<Option<Vec<u8>>> {
        for commit in self.repo.commits_changing(tip, path)? {
            let bytes = self.repo.entry(commit, path)?.and_then(|entry| self.repo.blob(entry.id).ok());
            if let Some(bytes) = bytes.filter(|bytes| examine(path, bytes).is_ok()) {
                return Ok(Some(bytes));
            }
        }
        Ok(None)
    }
}

impl View {
    /// The records that cannot be read, and the tasks that are needed but missing.
    fn damage(&self) -> Result<Vec<(String, anyhow::Error)>> {
        let (mut damage, mut needed) = (Vec::new(), BTreeSet::new());
        let mut files = self.files.list("")?;
        files.retain(|file| !file.path.starts_with(INDEX_DIR));
        let examined = threads::map(&files, threads::for_computing(files.len()), |file| {
            Ok(self.files.read(file).and_then(|bytes| examine(&file.path, &bytes)))
        })?;
        for (file, examined) in files.into_iter().zip(examined) {
            match examined {
                Ok(tasks) => needed.extend(tasks),
                Err(why) => damage.push((file.path, why)),
            }
        }
        for path in needed.into_iter().map(task_path) {
            if !self.files.has(&path)? {
                damage.push((path.clone(), damaged(&path, "it is missing")));
            }
        }
        Ok(damage)
    }
}

/// Read a record as what it should be, and return the tasks that it cannot do without.
fn examine(path: &str, bytes: &[u8]) -> Result<Vec<TaskId>> {
    match path.split('/').next().unwrap_or_default() {
        TASKS => {
            return decode_task(path, bytes)
                .map(|task| task.parent.into_iter().chain(task.depends_on).collect());
        }
        FEATURES => drop(decode::<Feature>(path, bytes)?),
        Attempt::DIR => drop(decode::<Attempt>(path, bytes)?),
        Proof::DIR => decode::<Proof>(path, bytes).map(drop)?,
        LandedChange::DIR => drop(decode::<LandedChange>(path, bytes)?),
        Note::DIR => drop(decode::<Note>(path, bytes)?),
        OutsideResults::DIR => drop(decode::<OutsideResults>(path, bytes)?),
        Remembered::DIR => drop(decode::<Remembered>(path, bytes)?),
        _ if path.ends_with(".json") => decode::<serde::de::IgnoredAny>(path, bytes).map(drop)?,
        _ => {}
    }
    Ok(Vec::new())
}
