//! The loop: scheduling, the attempt, landing and limits. It prints nothing, and emits typed events.
//!
//! [`schedule`] picks a task and gives it a slot for a [`turn`]. From there an attempt flows one way:
//! [`course`] decides what it is to do, [`call`] runs the agent and takes a snapshot, [`candidate`]
//! makes the commit, [`landing`] has it gated in the [`queue`], and [`settle`] records the outcome.

mod attempt;
mod beside;
mod branch;
mod budget;
mod call;
mod candidate;
mod course;
mod event;
mod feed;
mod head;
mod landing;
mod lane;
mod lease;
mod live;
mod message;
mod notify;
mod outage;
mod overview;
mod person;
mod pinned;
mod queue;
mod recap;
mod recover;
mod rehearsal;
mod remote;
mod roster;
mod schedule;
mod settle;
mod standing;
mod terms;
mod turn;
mod vigil;
mod watch;

pub use beside::{bench_for, update};
pub use event::*;
pub use feed::Feed;
pub use live::{Presence, RunInfo, event_files, events_dir};
pub use notify::Notifier;
pub use overview::{Overview, RunState, RunStatus, overview, runs};
pub use person::{close, force, take};
pub use rehearsal::{Rehearsal, rehearse};
pub use schedule::run;
pub use terms::require_gate;

use crate::{
    clock::Time, config::Flags, git::Repo, graph::FeatureName, process::Cancel, store::Store, threads::Locked,
};

/// What every part of a run works with.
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
pub struct Options {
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
