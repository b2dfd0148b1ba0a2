//! Keeping the store small and quick. Nothing here ever prunes an object: that is left to `git gc`.

use std::{
    borrow::Cow,
    collections::BTreeSet,
    io::Read,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;

use super::{Store, View, logs::LOGS};
use crate::{
    clock::Time,
    files::{TRASH, UNDELETABLE, entries, matching, remove_all},
    git::WORKING_REF,
    graph::{FeatureName, State, Status, TaskId},
    hash::Oid,
};

/// Keeps the snapshots of attempts whose logs were dropped: one ref, however many they are.
const SNAPSHOTS_REF: &str = "refs/ralph/snapshots";

/// Each name starts with when it was made: a commit that was displaced last night may itself be old.
const KEPT: &str = "refs/ralph/kept/";

/// About 2,000 loose objects, well short of the 6,700 at which git would stop the user to pack them.
const WRITES_PER_PACK: i64 = 256;

impl Store {
    /// Whether it is time to pack. Of those who ask at once, only one is told so.
    pub fn claim_tidying(&self) -> Result<bool> {
        let Some(tip) = self.tip()? else { return Ok(false) };
        let writes = self.repo.generation(tip)?;
        let config = self.repo.gix().config_snapshot();
        let is_off =
            config.integer("gc.auto") == Some(0) || config.boolean("maintenance.auto") == Some(false);
        if writes < WRITES_PER_PACK || is_off {
            return Ok(false);
        }
        let (mut file, mut last) = (self.repo.lock("packed-at")?, String::new());
        file.read_to_string(&mut last)?;
        let is_due =
            last.trim().parse().map_or(true, |last: i64| last.abs_diff(writes) >= WRITES_PER_PACK as u64);
        if is_due {
            file.write_all_at(format!("{writes:20}").as_bytes(), 0)?;
        }
        Ok(is_due)
    }

    /// Clear up after a run that began with the state at `began_at`, and pack if it is time.
    pub fn tidy(&self, began_at: Option<Oid>) -> Result<()> {
        // A run that wrote nothing has no objects that git could have pruned.
        if self.tip()? != began_at {
            self.repo.restore_pruned()?;
        }
        self.release_working_commits()?;
        if self.claim_tidying()? { self.pack() } else { Ok(()) }
    }

    /// The work of a run that died stays held until its attempts have been recovered.
    fn release_working_commits(&self) -> Result<()> {
        if self.repo.read_ref(WORKING_REF)?.is_none() {
            return Ok(());
        }
        let (view, clone) = (self.read()?, self.clone_id()?);
        for node in view.graph()?.nodes().filter(|node| node.status == Status::Running) {
            if matches!(view.task(node.id)?.state, State::Running { claim } if claim.clone == clone && !claim.by_person)
            {
                return Ok(());
            }
        }
        self.repo.release_working_commits()
    }

    /// Let go of what is kept only in case a command is still at work.
    pub fn drop_leftovers(&self) -> Result<()> {
        self.repo.drop_spares()?;
        self.release_working_commits()
    }

    pub fn pack(&self) -> Result<()> {
        let _one_packer = self.repo.lock("pack")?;
        self.repo.restore_pruned()?;
        self.repo.repack()
    }

    /// Drop the old logs of ended tasks, but keep their snapshots. Returns how many.
    pub fn drop_old_logs(&self, older_than: Duration, dry_run: bool) -> Result<usize> {
        let _one_collector = self.repo.lock("pack")?;
        let view = self.read()?;
        let ended = view.all_nodes()?.into_iter().filter(|node| node.status.has_ended());
        let ended: BTreeSet<_> = ended.map(|node| node.id).collect();
        let (mut old, mut snapshots) = (Vec::new(), BTreeSet::new());
        for (name, log) in self.repo.refs_under(LOGS)? {
            let task = name.strip_prefix(LOGS).and_then(|key| key.split('-').next()?.parse::<TaskId>().ok());
            let commit = self.repo.object(log)?.try_into_commit()?;
            let saved = Time::from_unix(commit.author()?.time()?.seconds).unwrap_or_else(Time::now);
            if task.is_some_and(|task| ended.contains(&task)) && Time::now().since(saved) >= older_than {
                snapshots.extend(commit.parent_ids().map(Oid::from));
                old.push((name, log));
            }
        }
        if !dry_run && !old.is_empty() {
            self.repo.keep(SNAPSHOTS_REF, &Vec::from_iter(snapshots))?;
            self.repo.delete_refs(&old)?;
        }
        Ok(old.len())
    }

    /// Let go of the displaced commits that version 0.1.0 kept, once they are old. Returns how many.
    pub fn drop_old_displaced(&self, older_than: Duration, dry_run: bool) -> Result<usize> {
        let kept_at = |name: &str| Time::from_unix(name.strip_prefix(KEPT)?.split_once('-')?.0.parse().ok()?);
        let mut old = self.repo.refs_under(KEPT)?;
        old.retain(|(name, _)| kept_at(name).is_some_and(|at| Time::now().since(at) >= older_than));
        for (name, commit) in old.iter().filter(|_| !dry_run) {
            self.repo.swap_ref(name, Some(*commit), None)?;
        }
        Ok(old.len())
    }

    /// Remove the pooled worktrees that no run is using and no claim has work in, and the live output of
    /// ended tasks. Returns the worktrees' paths.
    pub fn drop_idle_worktrees(&self, dry_run: bool) -> Result<Vec<PathBuf>> {
        let mut worktrees = Vec::new();
        for dir in entries(&self.repo.state_dir()?) {
            let Ok(feature) = name_of(&dir).parse::<FeatureName>() else { continue };
            let locks = ["features", "spare"].map(|kind| self.repo.lock_file(&format!("{kind}/{feature}")));
            let locks = locks.into_iter().collect::<Result<Vec<_>>>()?;
            if locks.iter().any(|lock| lock.try_lock().is_err()) {
                continue;
            }
            let idle = idle_in(&self.read()?, &feature, &dir)?;
            worktrees.extend(idle.iter().filter(|path| path.join(".git").exists()).cloned());
            idle.iter()
                .filter(|_| !dry_run)
                .try_for_each(|path| self.repo.remove_worktree(path).map(drop))?;
        }
        Ok(worktrees)
    }

    /// Delete what was put aside for another user's files in it. Returns the features' folders where some remains.
    pub fn undeletable(&self) -> Result<BTreeSet<PathBuf>> {
        let mut found = matching(&self.repo.state_dir()?, &format!("*/{UNDELETABLE}*"));
        found.retain(|dir| remove_all(dir).is_err());
        Ok(found.iter().filter_map(|dir| dir.parent()).map(Into::into).collect())
    }
}

fn idle_in(view: &View, feature: &FeatureName, dir: &Path) -> Result<Vec<PathBuf>> {
    let is_pooled = |path: &PathBuf| {
        ["agent-", "gate-", "spare-", TRASH].iter().any(|kind| name_of(path).starts_with(kind))
            && !path.is_symlink()
    };
    let (mut idle, mut output) = (entries(dir), entries(&dir.join("attempts")));
    idle.retain(is_pooled);
    for node in view.graph()?.nodes().filter(|node| node.feature == *feature) {
        output.retain(|path| name_of(path) != node.id.as_str());
        if node.status == Status::Running
            && let State::Running { claim } = view.task(node.id)?.state
        {
            // What the runner knows of a worktree is beside it, under the same stem.
            idle.retain(|path| path.file_stem().is_none_or(|stem| *stem != *claim.worktree));
        }
    }
    Ok([idle, output].concat())
}

fn name_of(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}
