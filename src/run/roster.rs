//! The features of a run: which it wants, and opening each when it is first needed.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::Result;

use super::{
    Options, Presence, Runner,
    budget::Budget,
    lane::{Lane, Tenure, Use},
    recover::recover_own,
    remote::Remote,
    standing::{self, Tally},
};
use crate::{
    graph::{FeatureName, Graph, Node, Status},
    workspace::{Pool, Slots},
};

pub(super) struct Feature {
    pub lane: Lane,
    pub agents: Pool,
}

pub(super) struct Roster<'a> {
    pub runner: Runner,
    pub presence: &'a Presence,
    pub options: &'a Options,
    pub remote: Option<Arc<Remote>>,
    pub slots: Arc<Slots>,
    pub gate_slots: Arc<Slots>,
    pub opened: BTreeMap<FeatureName, Arc<Feature>>,
    pub tally: Tally,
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
                || (self.options.update || !node.elsewhere.is_empty()) && has_branch(node)
        };
        let gaining = graph.nodes().filter(may_gain).map(|node| node.feature.clone());
        Ok(gaining.chain(standing::waiting(repo)?).collect())
    }

    pub fn open(&mut self, name: &FeatureName, budget: &Budget) -> Result<Arc<Feature>> {
        if let Some(feature) = self.opened.get(name) {
            return Ok(feature.clone());
        }
        let lock = self.presence.hold(&self.runner.repo, name)?;
        let (gate_slots, remote) = (self.gate_slots.clone(), self.remote.clone());
        let tenure = Tenure { lock, gate_slots, remote, purpose: Use::Run };
        let mut lane = Lane::open(&self.runner, name, self.options, tenure)?;
        recover_own(&lane)?.iter().for_each(|ended| self.tally.recovered(name, ended));
        lane.update(self.options)?;

        budget.open_feature(lane.store(), name, lane.settings().caps.feature)?;
        lane.watch.arm(&lane)?;
        let feature = Arc::new(Feature { agents: Pool::new(&lane.site, "agent", &self.slots), lane });
        self.opened.insert(name.clone(), feature.clone());
        Ok(feature)
    }

    /// Give up every feature, once no attempt is under way.
    pub fn close(mut self) -> Tally {
        for feature in self.opened.values() {
            if let Err(error) = feature.lane.watch.disarm(&feature.lane) {
                self.tally.failed(None, &error);
            }
        }
        self.tally
    }
}
