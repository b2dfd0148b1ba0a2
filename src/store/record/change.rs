//! What is remembered of a landed commit, for clones that have the state and lack the commit.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::{
    git::{Commit, Fingerprint, Repo},
    hash::Oid,
};

const MAX_FILES: usize = 100;

/// It holds no code, so it can travel with the state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LandedChange {
    pub commit: Oid,
    pub parent: Oid,
    /// For a merge, only of what it changed beyond merging.
    pub fingerprint: Fingerprint,
    /// The files that it wrote. `None` if they are many, or if it deleted one and so may have moved lines.
    pub files: Option<Vec<String>>,
    /// As they are in its message.
    pub trailers: String,
}

impl LandedChange {
    /// `None` for a root commit, and if this clone lacks what it takes to tell.
    pub fn of(repo: &Repo, id: Oid) -> Result<Option<Self>> {
        let Some(commit) = repo.has(id).then(|| Commit::read(repo, id)).transpose()? else { return Ok(None) };
        let is_here = commit.parents.iter().all(|&parent| repo.has(parent));
        let Some((&parent, merged)) = commit.parents.split_first().filter(|_| is_here) else {
            return Ok(None);
        };
        let changes = repo.changes(parent, id)?;
        let Some(mut fingerprint) = repo.fingerprint(&changes)? else { return Ok(None) };
        for &other in merged {
            let Some(fork) = repo.merge_base(parent, other)? else { return Ok(None) };
            let Some(theirs) = repo.fingerprint(&repo.changes(fork, other)?)? else { return Ok(None) };
            fingerprint = fingerprint - theirs;
        }
        let is_listable =
            merged.is_empty() && changes.len() <= MAX_FILES && changes.iter().all(|it| it.new.is_some());
        Ok(Some(Self {
            commit: id,
            parent,
            fingerprint,
            files: is_listable.then(|| changes.iter().map(|change| change.path.to_string()).collect()),
            trailers: commit.trailers().iter().map(ToString::to_string).collect(),
        }))
    }
}
