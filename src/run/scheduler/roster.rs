//! The features of a run: which it wants, and opening each when it is first needed.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::SystemTime,
};

use anyhow::Result;

use super::tally::Tally;
use crate::{
    graph::{FeatureName, Graph, Node, Status},
    run::{
        attempt::recover_own,
        branch::Branch,
        context::{RunOptions, Runner},
        feature::{FeatureLock, FeatureSession, OpenedFor},
        limits::Budget,
        remote::Coordinator,
        status::Presence,
    },
    workspace::{Pool, Seeds, Slots, Workspace},
};

pub struct OpenFeature {
    pub session: FeatureSession,
    pub agents: Pool,
    pub critics: Pool,
}

pub struct Roster<'a> {
    pub runner: Runner,
    pub presence: &'a Presence,
    pub options: &'a RunOptions,
    pub remote: Option<Arc<Coordinator>>,
    pub slots: Arc<Slots>,
    pub gate_slots: Arc<Slots>,
    pub critic_slots: Arc<Slots>,
    pub opened: BTreeMap<FeatureName, Arc<OpenFeature>>,
    pub tally: Tally,
    pub started: SystemTime,
}

impl Roster<'_> {
    pub fn wants(&self, node: &Node) -> bool {
        self.options.feature.as_ref().is_none_or(|name| *name == node.feature)
            && !self.tally.is_set_aside(&node.feature)
    }

    /// The features to open although none of their tasks may be ready. Opening one can make some so:
    /// it ends a dead run's attempts, and brings in what was merged.
    pub fn early(&self, graph: &Graph) -> Result<BTreeSet<FeatureName>> {
        if let Some(name) = &self.options.feature {
            return Ok([name.clone()].into());
        }
        let repo = &self.runner.repo;
        let has_branch =
            |node: &Node| repo.read_ref(&node.feature.branch_ref()).is_ok_and(|tip| tip.is_some());
        let may_gain = |node: &&Node| {
            node.status == Status::Running
                || (self.options.update || node.is_pending || !node.elsewhere.is_empty()) && has_branch(node)
        };
        let gaining = graph.nodes().filter(may_gain).map(|node| node.feature.clone());
        let lagging = self.remote.as_ref().map(|remote| remote.lagging()).transpose()?.unwrap_or_default();
        Ok(gaining.chain(Branch::all_waiting(repo)?).chain(lagging).collect())
    }

    pub fn open(&mut self, name: &FeatureName, budget: &Budget) -> Result<Arc<OpenFeature>> {
        if let Some(feature) = self.opened.get(name) {
            return Ok(feature.clone());
        }
        let file = self.presence.hold(&self.runner, name)?;
        let (gate_slots, remote) = (self.gate_slots.clone(), self.remote.clone());
        let lock = FeatureLock { file, gate_slots, remote, purpose: OpenedFor::Run };
        let mut session = FeatureSession::open(&self.runner, name, self.options, lock)?;
        recover_own(&session)?.iter().for_each(|ended| self.tally.recovered(name, ended));
        session.update(self.options)?;
        session.require_whole_line()?;

        budget.open_feature(session.store(), name, session.settings().caps.feature)?;
        let feature = Arc::new(OpenFeature {
            agents: Pool::new(&session.root, Workspace::FOR_AGENTS, &self.slots),
            critics: Pool::new(&session.root, Workspace::FOR_CRITICS, &self.critic_slots),
            session,
        });
        self.opened.insert(name.clone(), feature.clone());
        Ok(feature)
    }

    /// Free the worktrees of the features that have nothing to do, for those that have.
    pub fn release_worktrees(&self, is_busy: impl Fn(&FeatureName) -> bool) {
        for (_, feature) in self.opened.iter().filter(|(name, _)| !is_busy(name)) {
            feature.agents.remove_worktrees();
            feature.critics.offer_worktrees();
            feature.session.gate_worktrees.offer_worktrees();
        }
    }

    /// Keep only what makes the next run start soon. What cannot be deleted now is left for `gc`.
    fn free_disk(&self) {
        [&self.slots, &self.gate_slots, &self.critic_slots].iter().for_each(|slots| slots.trim_worktrees());
        let tips: Vec<_> = self.opened.values().flat_map(|feature| feature.session.branch.tip()).collect();
        let repo = &self.runner.repo;
        let _ = Seeds::of(repo).and_then(|seeds| seeds.keep_for(repo, &tips, self.started));
    }

    /// Give up every feature, once no attempt is under way.
    pub fn close(mut self) -> Tally {
        for (name, feature) in self.opened.iter().filter(|_| !self.runner.cancel.is_cancelled()) {
            // A person may have approved or rejected something since the last task began.
            let replay = || {
                if feature.session.branch.is_waiting()? {
                    feature.session.replay_line()?;
                    self.remote.iter().try_for_each(|remote| remote.share())?;
                }
                anyhow::Ok(())
            };
            if let Err(error) = replay() {
                self.tally.failed(Some(name), &error);
            }
        }
        // Whoever has pressed Ctrl-C is waiting.
        if !self.opened.is_empty() && !self.runner.cancel.is_cancelled() {
            self.free_disk();
        }
        self.tally
    }
}
