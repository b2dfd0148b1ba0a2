//! Remembering the commits that records name, so that the trail outlives their branches.
//!
//! In this clone a ref keeps the commits themselves. Other clones get a [`LandedChange`] for each.

use std::collections::HashMap;

use anyhow::Result;

use super::{
    Record, Store, Txn, View,
    record::{Attempt, LandedChange},
};
use crate::{git::Fingerprint, graph::FeatureName, hash::Oid};

const LANDED_REF: &str = "refs/ralph/landed";

/// The most commits that one squash is taken to hold.
const MAX_SERIES: usize = 2000;

/// Where no record marks the start of a feature, this many commits in a row without trailers do.
const MAX_UNMARKED: usize = 10;

/// A line of landed commits, newest first.
pub struct Series {
    changes: Vec<LandedChange>,
    /// For each way of squashing the newest few, how many they are.
    lengths: HashMap<Fingerprint, usize>,
}

impl Series {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// The newest commits, if together they make this change.
    pub fn squashed_as(&self, fingerprint: Fingerprint) -> Option<&[LandedChange]> {
        let length = self.lengths.get(&fingerprint).filter(|_| fingerprint != Fingerprint::EMPTY)?;
        self.changes.get(..*length)
    }
}

impl Store {
    /// Whether this clone has landed the commit, or work on top of it.
    pub fn has_landed_here(&self, commit: Oid) -> Result<bool> {
        self.repo.read_ref(LANDED_REF)?.map_or(Ok(false), |kept| self.repo.is_ancestor(commit, kept))
    }
}

impl View {
    /// From its record or, for a commit that has none, from the commit itself.
    pub fn landed_change(&self, commit: Oid) -> Result<Option<LandedChange>> {
        match self.record(&commit.to_string())? {
            None => LandedChange::of(&self.store.repo, commit),
            recorded => Ok(recorded),
        }
    }

    /// The commits that lead up to `last`.
    pub fn series(&self, last: Oid) -> Result<Series> {
        let recorded = |commit: Oid| self.record::<LandedChange>(&commit.to_string());
        let is_recorded = recorded(last)?.is_some();
        let (mut series, mut next) = (Series { changes: Vec::new(), lengths: HashMap::new() }, last);
        let (mut sum, mut unmarked) = (Fingerprint::EMPTY, 0);
        while series.changes.len() < MAX_SERIES && unmarked < MAX_UNMARKED {
            let change = if is_recorded { recorded(next) } else { self.landed_change(next) };
            let Some(change) = change? else { break };
            unmarked = if is_recorded || !change.trailers.is_empty() { 0 } else { unmarked + 1 };
            (sum, next) = (sum + change.fingerprint, change.parent);
            series.changes.push(change);
            series.lengths.entry(sum).or_insert(series.changes.len());
        }
        Ok(series)
    }
}

impl Txn {
    /// Have every landed commit remembered that is not yet, as in a state that an older version wrote.
    pub fn remember_all_landed(&mut self) -> Result<()> {
        let tips = self.features()?.into_iter().filter_map(|feature| Some((feature.name, feature.landed?)));
        self.landed = self.all_attempts()?.iter().filter_map(Attempt::landed).chain(tips).collect();
        Ok(())
    }

    /// Record and keep the commits that this transaction's records name, back to their feature's base.
    pub(super) fn remember_landed(&mut self) -> Result<()> {
        let (repo, mut kept) = (self.store.repo.clone(), Vec::new());
        for (feature, commit) in std::mem::take(&mut self.landed) {
            if self.is_remembered(commit)? || !repo.has(commit) {
                continue;
            }
            for commit in self.unremembered(&feature, commit)? {
                LandedChange::of(&repo, commit)?.map_or(Ok(()), |change| self.put(&change))?;
            }
            kept.push(commit);
        }
        if kept.is_empty() { Ok(()) } else { repo.keep(LANDED_REF, &kept) }
    }

    /// `commit` itself, and the others of its feature if they were rewritten or a person made them.
    fn unremembered(&self, feature: &FeatureName, commit: Oid) -> Result<Vec<Oid>> {
        let (repo, mut found) = (&self.store.repo, vec![commit]);
        let base = self.feature(feature)?.base.map(|base| base.commit).filter(|&base| repo.has(base));
        if let Some((base, parent)) = base.zip(repo.parent_of(commit)?)
            && parent != base
            && repo.has(parent)
            && !self.is_remembered(parent)?
        {
            for earlier in
                repo.commits_and_merges_between(&[base], parent)?.into_iter().rev().take(MAX_SERIES)
            {
                found.extend((!self.is_remembered(earlier)?).then_some(earlier));
            }
        }
        Ok(found)
    }

    fn is_remembered(&self, commit: Oid) -> Result<bool> {
        Ok(self.record::<LandedChange>(&commit.to_string())?.is_some())
    }
}
