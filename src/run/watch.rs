//! Noticing what an attempt did outside its worktree.
//!
//! Without confinement nothing tells an agent's change from the user's. So the run stops and says what
//! changed, and undoes only a forged proof and a branch that was moved to the agent's own commit.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    sync::Mutex,
};

use anyhow::Result;

use super::{
    Locked,
    branch::Branch,
    lane::Lane,
    site::{self, Site},
};
use crate::{
    error::Problem,
    git::Repo,
    graph::{Closed, ClosedBy, State, Status, TaskId},
    hash::{Digest, Oid},
    process::Confinement,
    store::{View, record::Outcome},
};

/// Everyday commands such as `git push -u` write these, and they decide nothing that we do.
const HARMLESS_SECTIONS: [&str; 5] = ["[branch", "[remote", "[submodule", "[lfs", "[safe"];

pub(super) struct Watch(Mutex<Expected>);

struct Expected {
    files: BTreeMap<PathBuf, Digest>,
    tip: Oid,
    unended: BTreeSet<TaskId>,
    stash: BTreeSet<Oid>,
}

impl Watch {
    pub fn begin(site: &Site, branch: &Branch) -> Result<Self> {
        let unended = unended(site, &site.runner.store.read()?)?;
        let (files, stash) = (fingerprints(site.repo())?, stash(site.repo()));
        Ok(Self(Mutex::new(Expected { files, tip: branch.tip()?, unended, stash })))
    }

    /// Move the branch, as something that is expected.
    pub fn advance(&self, branch: &Branch, old: Oid, new: Oid) -> Result<bool> {
        let mut expected = self.0.locked();
        let moved = branch.advance(Some(old), new)?;
        if moved {
            expected.tip = new;
        }
        Ok(moved)
    }

    /// `agents_head` is where an agent has just left its worktree's HEAD.
    pub fn check(&self, lane: &Lane, agents_head: Option<Oid>) -> Result<()> {
        let mut expected = self.0.locked();
        let (files, tip) = (fingerprints(lane.repo())?, lane.branch.tip()?);
        let mut changes = Vec::new();
        let paths: BTreeSet<_> = files.keys().chain(expected.files.keys()).collect();
        for path in paths.into_iter().filter(|path| files.get(*path) != expected.files.get(*path)) {
            changes.push(format!("'{}' changed", path.display()));
        }
        if tip != expected.tip && !is_accounted_for(lane, tip)? {
            // Left there, it would pass for a person's commit with the next run.
            let is_undone = agents_head == Some(tip) && lane.branch.advance(Some(tip), expected.tip)?;
            let (branch, from, to) = (lane.name().branch(), expected.tip.short(), tip.short());
            let undone = if is_undone { ", the agent's own commit, so it is moved back" } else { "" };
            changes.push(format!("'{branch}' moved from {from} to {to}{undone}"));
        }
        if lane.site.confinement == Confinement::Bubblewrap {
            // No agent could have done it.
            (expected.files, expected.tip) = (files, tip);
            changes.iter().for_each(|change| lane.site.runner.events.notice(change));
            return Ok(());
        }
        // People use their stash all day, so this stops nothing.
        let before = std::mem::replace(&mut expected.stash, stash(lane.repo()));
        for gone in before.difference(&expected.stash) {
            let notice = format!("an entry left the stash; if that was not you: git stash store {gone}");
            lane.site.runner.events.notice(notice);
        }
        changes.extend(reopen_forgeries(lane, &mut expected.unended, tip)?);
        if changes.is_empty() {
            expected.tip = tip;
            return Ok(());
        }
        let tampered = Problem::new(format!("during an unconfined attempt, {}", changes.join(", and ")))
            .hint("if that was you, run again; if not, undo it first, since an agent did it");
        Err(anyhow::Error::new(tampered).context(Tampered))
    }
}

/// Marks an error after which the attempt's work must not be taken up as finished.
#[derive(Debug)]
pub(super) struct Tampered;

impl std::fmt::Display for Tampered {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the repository is not as expected")
    }
}

/// Other machines, `git ralph close`, and a person on the branch may all move it.
fn is_accounted_for(lane: &Lane, tip: Oid) -> Result<bool> {
    let shared = lane.remote.as_ref().map(|remote| remote.tip(&lane.branch)).transpose()?.flatten();
    Ok(shared.map_or(Ok(false), |shared| lane.repo().is_ancestor(tip, shared))?
        || lane.store().read()?.feature(lane.name())?.landed == Some(tip)
        || lane.branch.is_checked_out()?)
}

fn reopen_forgeries(lane: &Lane, known: &mut BTreeSet<TaskId>, tip: Oid) -> Result<Vec<String>> {
    let view = lane.store().read()?;
    let now = unended(&lane.site, &view)?;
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
            && (lane.remote.is_some()
                || commit.map_or(Ok(false), |commit| lane.repo().is_ancestor(commit, tip))?);
        let subtasks = view.children(id)?;
        let ended_with_subtasks =
            task.checks.is_empty() && subtasks.iter().any(|it| it.status() == Status::Done);
        if !is_backed && !ended_with_subtasks {
            lane.store().transact(&format!("Reopen {id}, which has no proof"), |txn| txn.reopen(id))?;
            found.push(format!("task '{id}' was marked proven with no proof, so it is open again"));
        }
    }
    *known = now;
    Ok(found)
}

fn unended(site: &Site, view: &View) -> Result<BTreeSet<TaskId>> {
    if site.confinement == Confinement::Bubblewrap {
        return Ok(BTreeSet::new());
    }
    let graph = view.graph()?;
    Ok(graph
        .nodes()
        .filter(|node| node.feature == site.feature && !node.status.has_ended())
        .map(|node| node.id)
        .collect())
}

/// The stash's entries, which all worktrees share.
fn stash(repo: &Repo) -> BTreeSet<Oid> {
    let log = fs::read(repo.common_dir().join("logs/refs/stash")).unwrap_or_default();
    String::from_utf8_lossy(&log).lines().filter_map(|line| line.split(' ').nth(1)?.parse().ok()).collect()
}

/// A digest of each hook and config file.
fn fingerprints(repo: &Repo) -> Result<BTreeMap<PathBuf, Digest>> {
    let mut found = BTreeMap::new();
    for file in site::global_config().chain([repo.common_dir().join("config")]) {
        let text = String::from_utf8_lossy(&fs::read(&file)?).into_owned();
        let mut matters = true;
        let lines = text.lines().map(str::trim).filter(|line| {
            if line.starts_with('[') {
                matters =
                    !(line.ends_with(']') && HARMLESS_SECTIONS.iter().any(|name| line.starts_with(name)));
            }
            matters
        });
        found.insert(file, Digest::of_all(lines));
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
