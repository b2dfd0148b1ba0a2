//! Where a feature's branch and the stash should be while agents run unconfined, and putting the
//! branch back.
//!
//! It is kept in a file until the run ends in order, so that the next command can finish the watch of
//! one that died.

use std::{collections::BTreeSet, fs, path::PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::{
    clock::Time,
    error::Problem,
    files::{self, remove_all},
    git::{Repo, Trailers},
    graph::FeatureName,
    hash::Oid,
    run::{branch::Branch, context::Runner, remote::Coordinator},
    store::record::Outcome,
};

#[derive(Serialize, Deserialize)]
pub struct BranchGuard {
    since: Time,
    /// The file may lag behind, since the state tells of later landings.
    tip: Oid,
    stash: BTreeSet<Oid>,
    #[serde(skip)]
    file: Option<PathBuf>,
}

impl BranchGuard {
    pub fn begin(repo: &Repo, branch: &Branch) -> Result<Self> {
        Ok(Self { since: Time::now(), tip: branch.tip()?, stash: repo.stash()?, file: None })
    }

    pub fn arm(&mut self, repo: &Repo, feature: &FeatureName) -> Result<()> {
        self.file = Some(file_of(repo, feature));
        self.save()
    }

    /// Finish the watch of a run that died. No live one may hold the feature.
    pub fn inherit(runner: &Runner, branch: &Branch, remote: Option<&Coordinator>) -> Result<()> {
        let file = file_of(&runner.repo, &branch.feature);
        let left = fs::read(&file).ok().and_then(|json| serde_json::from_slice::<Self>(&json).ok());
        let left = left.filter(|left| runner.repo.has(left.tip));
        left.map_or(Ok(()), |left| Self { file: Some(file), ..left }.end(runner, branch, remote))
    }

    pub fn end(&mut self, runner: &Runner, branch: &Branch, remote: Option<&Coordinator>) -> Result<()> {
        let moved = self.check(runner, branch, remote)?;
        self.file.take().map_or(Ok(()), |file| remove_all(&file))?;
        moved.map_or(Ok(()), |moved| Err(Tampered::by(moved)))
    }

    pub fn advance(&mut self, branch: &Branch, old: Oid, new: Oid) -> Result<bool> {
        let is_moved = branch.advance(Some(old), new)?;
        if is_moved {
            self.tip = new;
        }
        Ok(is_moved)
    }

    /// Undo a move of the branch that nothing accounts for, and say so.
    pub fn check(
        &mut self,
        runner: &Runner,
        branch: &Branch,
        remote: Option<&Coordinator>,
    ) -> Result<Option<Problem>> {
        let repo = &runner.repo;
        // People use their stash all day, so this stops nothing.
        let before = std::mem::replace(&mut self.stash, repo.stash()?);
        for &gone in before.difference(&self.stash).filter(|&&gone| repo.has(gone)) {
            runner.store.keep_displaced(gone)?;
            runner
                .events
                .notice(format!("an entry left the stash; if that was not you: git stash store {gone}"));
        }
        let found = branch.find_tip()?;
        if found == Some(self.tip) {
            return if before == self.stash { Ok(None) } else { self.save().map(|()| None) };
        }

        let landed = runner.store.read()?.feature(&branch.feature)?.landed.filter(|&landed| repo.has(landed));
        if let Some(landed) = landed.filter(|&landed| repo.is_ancestor(self.tip, landed).unwrap_or(false)) {
            self.tip = landed;
        }
        let (name, back) = (branch.feature.branch(), self.tip.short());
        let moved = match found {
            Some(tip)
                if found == landed
                    || tip == self.tip
                    || self.is_explained(runner, branch, remote, tip)? =>
            {
                self.tip = tip;
                None
            }
            Some(tip) => {
                runner.store.keep_displaced(tip)?;
                let moved =
                    Problem::new(format!("'{name}' moved to {}, so it is moved back to {back}", tip.short()));
                Some(moved.hint(format!("if that was you: git branch --force {name} {}", tip.short())))
            }
            None if repo.is_merged(self.tip, repo.head()?)? => None,
            None => Some(Problem::new(format!("'{name}' was deleted, so it is put back at {back}"))),
        };
        if moved.is_some() {
            branch.advance(found, self.tip)?;
        }
        self.save()?;
        Ok(moved.map(|moved| moved.hint("`git ralph run` carries on")))
    }

    /// Whether another machine, a landing or a person put the branch there.
    fn is_explained(
        &self,
        runner: &Runner,
        branch: &Branch,
        remote: Option<&Coordinator>,
        tip: Oid,
    ) -> Result<bool> {
        let repo = &runner.repo;
        let shared = remote.map(|remote| remote.tip(branch)).transpose()?.flatten();
        if shared.map_or(Ok(false), |shared| repo.is_ancestor(tip, shared))? || branch.is_checked_out()? {
            return Ok(true);
        }
        if repo.is_ancestor(tip, self.tip)? {
            return Ok(false);
        }
        for trailers in Trailers::find_all(&repo.message_of(tip)?) {
            let mut attempts = runner.store.read()?.attempts(trailers.task)?.into_iter();
            if attempts.any(|it| {
                (it.outcome, it.commit) == (Outcome::Proven, Some(tip)) && it.feature == branch.feature
            }) {
                return Ok(true);
            }
        }
        // An agent's worktree has a HEAD, and so a reflog, of its own.
        repo.head_has_been_at(tip, self.since)
    }

    fn save(&self) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        files::replace(file, &serde_json::to_vec(self)?)
    }
}

fn file_of(repo: &Repo, feature: &FeatureName) -> PathBuf {
    repo.lock_path(&format!("vigils/{feature}"))
}

/// Marks an error that stops the whole run, and not only its feature.
#[derive(Debug)]
pub struct Tampered;

impl Tampered {
    pub fn by(change: Problem) -> anyhow::Error {
        anyhow::Error::new(change).context(Self)
    }
}

impl std::fmt::Display for Tampered {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the repository or its settings changed while an agent ran")
    }
}
