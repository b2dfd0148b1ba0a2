//! What every part of a run works with, and what the user asked of it.

use super::event::Events;
use crate::{clock::Time, config::Flags, git::Repo, graph::FeatureName, process::Cancel, store::Store};

#[derive(Clone)]
pub struct Runner {
    pub repo: Repo,
    pub store: Store,
    pub events: Events,
    pub cancel: Cancel,
}

impl Runner {
    pub fn new(repo: &Repo, events: Events, cancel: Cancel) -> Self {
        Self { repo: repo.clone(), store: Store::open(repo), events, cancel }
    }
}

#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// `None` is every feature that has ready tasks.
    pub feature: Option<FeatureName>,
    pub flags: Flags,
    pub base: Option<String>,
    /// Rebase each feature onto its base's tip first.
    pub update: bool,
    pub once: bool,
    pub until: Option<Time>,
    /// The remote through which to share the work with other machines.
    pub remote: Option<String>,
}
