//! Noticing what an attempt did outside its worktree, where confinement could not prevent it.
//!
//! Little tells an agent's change from the user's. So the run stops and says what changed, and undoes
//! what would otherwise pass for proven: a closed task, and a move of the branch. Any commit that is
//! displaced stays under `refs/ralph/kept/`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use anyhow::Result;

use super::branch_guard::{BranchGuard, Tampered};
use crate::{
    error::Problem,
    graph::{Closed, ClosedBy, State, Status, TaskId},
    hash::{Digest, Oid},
    run::{branch::Branch, context::Runner, remote::Coordinator},
    sandbox::Backend,
    store::{View, record::Outcome},
    threads::Locked,
    workspace::WorkspaceRoot,
};

/// Everyday commands such as `git push -u` write these, and they decide nothing that we do.
const HARMLESS_SECTIONS: [&str; 5] = ["[branch", "[remote", "[submodule", "[lfs", "[safe"];

pub struct TamperWatch {
    runner: Runner,
    root: Arc<WorkspaceRoot>,
    branch: Branch,
    remote: Option<Arc<Coordinator>>,
    files: BTreeMap<PathBuf, Digest>,
    /// `None` where confinement protects them.
    refs: Option<Mutex<Expected>>,
}

struct Expected {
    unended: BTreeSet<TaskId>,
    guard: BranchGuard,
    /// Any slot's agent may have moved the branch, so no attempt under way is to land.
    moved: Option<Problem>,
}

impl TamperWatch {
    pub fn begin(
        runner: &Runner,
        root: &Arc<WorkspaceRoot>,
        branch: &Branch,
        remote: Option<Arc<Coordinator>>,
    ) -> Result<Self> {
        let refs = (root.sandbox != Backend::Bubblewrap).then(|| {
            let unended = unended(root, &runner.store.read()?)?;
            anyhow::Ok(Mutex::new(Expected {
                unended,
                guard: BranchGuard::begin(root.repo(), branch)?,
                moved: None,
            }))
        });
        Ok(Self {
            files: fingerprints(root)?,
            refs: refs.transpose()?,
            runner: runner.clone(),
            root: root.clone(),
            branch: branch.clone(),
            remote,
        })
    }

    /// Agents are about to run, and the watch must outlast this process.
    pub fn arm(&self) -> Result<()> {
        self.refs
            .iter()
            .try_for_each(|expected| expected.locked().guard.arm(&self.runner.repo, &self.root.feature))
    }

    /// The last agent has ended.
    pub fn disarm(&self) -> Result<()> {
        let Some(expected) = &self.refs else { return Ok(()) };
        expected.locked().guard.end(&self.runner, &self.branch, self.remote.as_deref())
    }

    /// Move the branch, as something that is expected.
    pub fn advance(&self, old: Oid, new: Oid) -> Result<bool> {
        match &self.refs {
            Some(expected) => expected.locked().guard.advance(&self.branch, old, new),
            None => self.branch.advance(Some(old), new),
        }
    }

    pub fn check(&self) -> Result<()> {
        let files = fingerprints(&self.root)?;
        let paths: BTreeSet<_> = files.keys().chain(self.files.keys()).collect();
        let changed = paths.into_iter().filter(|path| files.get(*path) != self.files.get(*path));
        let mut changes: Vec<_> = changed.map(|path| format!("'{}' changed", path.display())).collect();
        let mut moved = None;
        if let Some(mut expected) = self.refs.as_ref().map(Locked::locked) {
            let now = expected.guard.check(&self.runner, &self.branch, self.remote.as_deref())?;
            expected.moved = now.or(expected.moved.take());
            moved.clone_from(&expected.moved);
            changes.extend(reopen_forgeries(self, &mut expected.unended, self.branch.tip()?)?);
        }
        let undo = "if that was you, run again; if not, undo it first, since an agent did it";
        let mut hints = Vec::from_iter((!changes.is_empty()).then(|| undo.into()));
        if let Some(moved) = moved {
            changes.push(moved.message);
            hints.extend(moved.hints);
        }
        if changes.is_empty() {
            Ok(())
        } else {
            Err(Tampered::by(Problem { hints, ..Problem::new(changes.join(", and ")) }))
        }
    }
}

fn reopen_forgeries(watch: &TamperWatch, known: &mut BTreeSet<TaskId>, tip: Oid) -> Result<Vec<String>> {
    let view = watch.runner.store.read()?;
    let now = unended(&watch.root, &view)?;
    let mut found = Vec::new();
    for &id in known.difference(&now) {
        let Some(task) = view.try_task(id)? else {
            found.push(format!("task '{id}' vanished from the state"));
            continue;
        };
        let State::Done(Closed { closed_by: ClosedBy::Proof, commit, .. }) = task.state else { continue };
        let proves = |attempt: &crate::store::record::Attempt| {
            attempt.outcome == Outcome::Proven && attempt.commit == commit
        };
        let is_backed = view.attempts(id)?.iter().any(proves)
            && (watch.remote.is_some()
                || commit.map_or(Ok(false), |commit| watch.runner.repo.is_ancestor(commit, tip))?);
        let subtasks = view.children(id)?;
        let ended_with_subtasks =
            task.checks.is_empty() && subtasks.iter().any(|it| it.status() == Status::Done);
        if !is_backed && !ended_with_subtasks {
            watch.runner.store.transact(&format!("Reopen {id}, which has no proof"), |txn| txn.reopen(id))?;
            found.push(format!("task '{id}' was marked proven with no proof, so it is open again"));
        }
    }
    *known = now;
    Ok(found)
}

fn unended(root: &WorkspaceRoot, view: &View) -> Result<BTreeSet<TaskId>> {
    let graph = view.graph()?;
    Ok(graph
        .nodes()
        .filter(|node| node.feature == root.feature && !node.status.has_ended())
        .map(|node| node.id)
        .collect())
}

/// A digest of each hook and config file, as far as an agent could change it.
fn fingerprints(root: &WorkspaceRoot) -> Result<BTreeMap<PathBuf, Digest>> {
    let (repo, is_confined) = (root.repo(), root.sandbox == Backend::Bubblewrap);
    let (own, mut found) = ((!is_confined).then(|| repo.common_dir().join("config")), BTreeMap::new());
    for file in root.user_config.iter().chain(&own).filter(|file| file.is_file()) {
        let is_sealed =
            is_confined && file.canonicalize().is_ok_and(|real| root.sealed_config.contains(&real));
        let digest = if is_sealed { Some(Digest::of("sealed")) } else { settings_in(file) };
        found.extend(digest.map(|digest| (file.clone(), digest)));
    }
    if is_confined {
        return Ok(found);
    }
    let configured = repo.configured_hooks()?.filter(|dir| dir.is_absolute());
    let hooks = fs::read_dir(configured.unwrap_or_else(|| repo.common_dir().join("hooks")));
    for hook in hooks.into_iter().flatten().flatten().map(|entry| entry.path()) {
        let runs = fs::metadata(&hook).is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
        if runs && hook.extension().is_none_or(|it| it != "sample") {
            found.insert(hook.clone(), Digest::of(fs::read(hook)?));
        }
    }
    Ok(found)
}

/// `None` if the file has none that matter.
fn settings_in(file: &Path) -> Option<Digest> {
    let text = String::from_utf8_lossy(&fs::read(file).ok()?).into_owned();
    let mut matters = true;
    let lines = text.lines().map(str::trim).filter(|line| {
        if line.starts_with('[') {
            matters = !(line.ends_with(']') && HARMLESS_SECTIONS.iter().any(|name| line.starts_with(name)));
        }
        matters
    });
    let mut lines = lines.peekable();
    lines.peek().is_some().then(|| Digest::of_all(lines))
}
