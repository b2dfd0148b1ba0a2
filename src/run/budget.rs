//! Caps on money and tokens, shared by every slot.
//!
//! Some agents say what they spent only when they end, so each attempt is given a share of what is
//! left as a cap of its own. Attempts side by side then cannot overspend together. Shares that prove
//! too small are doubled, and fewer attempts then run at once.

use std::{
    collections::HashMap,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use anyhow::Result;

use super::Locked;
use crate::{
    config::{Cap, Caps},
    graph::FeatureName,
    store::{Store, record::Usage},
};

pub(super) struct Budget {
    /// At most this many shares are made of what is left.
    most_shares: AtomicUsize,
    /// How many tasks want one.
    demand: AtomicUsize,
    purses: Mutex<HashMap<Option<FeatureName>, Purse>>,
}

/// The run's (under `None`) or a feature's.
#[derive(Default)]
struct Purse {
    cap: Cap,
    /// What is spent, and what running attempts may still spend.
    usd: f64,
    tokens: u64,
    running: usize,
}

/// What one attempt may spend.
pub(super) struct Allowance {
    feature: FeatureName,
    pub cap: Cap,
    own: Cap,
    shares: usize,
}

impl Budget {
    pub fn new(cap: Cap, jobs: usize) -> Self {
        let purses = Mutex::new([(None, Purse { cap, ..Purse::default() })].into());
        Self { most_shares: jobs.into(), demand: jobs.into(), purses }
    }

    pub fn expect(&self, tasks: usize) {
        self.demand.store(tasks, Relaxed);
    }

    /// A feature's cap is on what all runs have spent on it.
    pub fn open_feature(&self, store: &Store, feature: &FeatureName, cap: Cap) -> Result<()> {
        let mut purse = Purse { cap, ..Purse::default() };
        let attempts = if cap == Cap::default() { Vec::new() } else { store.read()?.all_attempts()? };
        for attempt in attempts.iter().filter(|attempt| attempt.feature == *feature) {
            purse.add(attempt.usage.cost_usd, Some(attempt.usage.tokens()));
        }
        self.purses.locked().insert(Some(feature.clone()), purse);
        Ok(())
    }

    /// Name the cap that leaves no share for the feature just now, if there is one.
    pub fn shortage(&self, feature: &FeatureName) -> Option<String> {
        let purses = self.purses.locked();
        let (whose, purse) = [None, Some(feature.clone())]
            .iter()
            .find_map(|key| purses.get_key_value(key).filter(|(_, purse)| purse.is_empty()))?;
        let whose = whose.as_ref().map_or("the run".into(), |feature| format!("feature '{feature}'"));
        Some(format!("{whose} has reached its cap of {}", describe(purse.cap)?))
    }

    /// Set aside a share, if anything is left.
    pub fn reserve(&self, feature: &FeatureName, own: Cap) -> Option<Allowance> {
        let mut purses = self.purses.locked();
        let (mut cap, shares) = (own, self.most_shares.load(Relaxed).min(self.demand.load(Relaxed)));
        let keys = [None, Some(feature.clone())];
        for purse in keys.iter().filter_map(|key| purses.get(key)) {
            if purse.is_empty() {
                return None;
            }
            let share = purse.share(shares);
            cap.usd = cap.usd.into_iter().chain(share.usd).reduce(f64::min);
            cap.tokens = cap.tokens.into_iter().chain(share.tokens).min();
        }
        for key in keys {
            let purse = purses.entry(key).or_default();
            purse.add(cap.usd, cap.tokens);
            purse.running += 1;
        }
        Some(Allowance { feature: feature.clone(), cap, own, shares })
    }

    /// Put what was really spent in place of the share.
    pub fn settle(&self, allowance: Allowance, spent: Usage) {
        if allowance.was_cut_short(spent) {
            self.most_shares.fetch_min(allowance.shares.div_ceil(2), Relaxed);
        }
        let mut purses = self.purses.locked();
        for key in [None, Some(allowance.feature)] {
            let purse = purses.entry(key).or_default();
            purse.usd -= allowance.cap.usd.unwrap_or(0.0);
            purse.tokens = purse.tokens.saturating_sub(allowance.cap.tokens.unwrap_or(0));
            purse.add(spent.cost_usd, Some(spent.tokens()));
            purse.running -= 1;
        }
    }
}

impl Purse {
    fn add(&mut self, usd: Option<f64>, tokens: Option<u64>) {
        self.usd += usd.unwrap_or(0.0);
        self.tokens = self.tokens.saturating_add(tokens.unwrap_or(0));
    }

    fn is_empty(&self) -> bool {
        let left = self.share(1);
        left.usd.is_some_and(|usd| usd < 1e-6) || left.tokens == Some(0)
    }

    fn share(&self, shares: usize) -> Cap {
        let idle = shares.saturating_sub(self.running).max(1);
        Cap {
            usd: self.cap.usd.map(|cap| (cap - self.usd) / idle as f64),
            tokens: self.cap.tokens.map(|cap| cap.saturating_sub(self.tokens).div_ceil(idle as u64)),
        }
    }
}

impl Allowance {
    /// Whether the run's or the feature's cap stopped the attempt, which is then not its fault.
    pub fn was_cut_short(&self, spent: Usage) -> bool {
        let reaches = |cap: Cap| {
            cap.usd.zip(spent.cost_usd).is_some_and(|(cap, spent)| spent >= cap)
                || cap.tokens.is_some_and(|cap| spent.tokens() >= cap)
        };
        reaches(self.cap) && !reaches(self.own)
    }
}

/// "the run: $5", and so on for each cap that is set.
pub(super) fn describe_all(caps: Caps) -> impl Iterator<Item = String> {
    let all = [(caps.attempt, "spend an attempt"), (caps.feature, "the feature"), (caps.run, "the run")];
    all.into_iter().filter_map(|(cap, whose)| Some(format!("{whose}: {}", describe(cap)?)))
}

fn describe(cap: Cap) -> Option<String> {
    let parts = [cap.usd.map(|usd| format!("${usd}")), cap.tokens.map(|tokens| format!("{tokens} tokens"))];
    parts.into_iter().flatten().reduce(|usd, tokens| format!("{usd} or {tokens}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attempts_side_by_side_share_what_is_left() {
        let (budget, feature) =
            (Budget::new(Cap { usd: Some(9.0), tokens: None }, 3), FeatureName::default());
        let reserve = || budget.reserve(&feature, Cap::default());
        let [first, second, third] = [(); 3].map(|()| reserve().unwrap());
        assert_eq!([first.cap.usd, second.cap.usd, third.cap.usd], [Some(3.0); 3]);

        budget.settle(first, Usage { cost_usd: Some(1.0), ..Usage::UNKNOWN });
        let fourth = reserve().unwrap();
        assert_eq!(fourth.cap.usd, Some(2.0));

        budget.settle(fourth, Usage { cost_usd: Some(2.0), ..Usage::UNKNOWN });
        assert!(reserve().is_none());
        assert_eq!(budget.shortage(&feature).unwrap(), "the run has reached its cap of $9");
    }

    #[test]
    fn shares_are_only_for_tasks_that_want_one_and_grow_when_too_small() {
        let (budget, feature) =
            (Budget::new(Cap { usd: Some(8.0), tokens: None }, 8), FeatureName::default());
        budget.expect(4);
        let first = budget.reserve(&feature, Cap::default()).unwrap();
        assert_eq!(first.cap.usd, Some(2.0));
        budget.settle(first, Usage { cost_usd: Some(2.0), ..Usage::UNKNOWN });
        assert_eq!(budget.reserve(&feature, Cap::default()).unwrap().cap.usd, Some(3.0));
    }
}
