//! Choosing the tasks that start on another's work while that is still at the gates.
//!
//! The bet is that the work will pass. It is made only one task deep, and only where there is a wait to hide.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;

use crate::{
    graph::{Graph, Node, Task, TaskId},
    run::{
        attempt::{Claimed, Lead, Part},
        feature::FeatureSession,
    },
    store::{View, record::Attempt},
};

/// A shorter wait at the gates is not worth the risk of an agent call that has to be stopped.
const WORTH_HIDING: Duration = Duration::from_millis(400);

#[derive(Default)]
pub struct Speculation {
    offers: HashMap<TaskId, Offer>,
    /// Whether the last work to leave the gates was slow there. If not, an offer must first prove to be.
    gates_are_slow: bool,
}

struct Offer {
    lead: Arc<Lead>,
    since: Instant,
    is_open: bool,
    /// Each task is tried once, since it may turn out to be one that has to wait.
    tried: HashSet<TaskId>,
}

impl Speculation {
    pub fn offer(&mut self, lead: Arc<Lead>) {
        let offer = Offer { lead, since: Instant::now(), is_open: false, tried: HashSet::new() };
        self.offers.insert(offer.lead.task, offer);
    }

    /// The attempt on this task has ended.
    pub fn forget(&mut self, task: TaskId) {
        if let Some(offer) = self.offers.remove(&task) {
            self.gates_are_slow = offer.since.elapsed() >= WORTH_HIDING;
        }
    }

    /// Open the offers that have become worth taking. Returns whether there were any.
    pub fn ripen(&mut self) -> bool {
        let is_ripe = |offer: &Offer| self.gates_are_slow || offer.since.elapsed() >= WORTH_HIDING;
        let ripe = self.offers.values_mut().filter(|offer| !offer.is_open && is_ripe(offer));
        ripe.map(|offer| offer.is_open = true).count() > 0
    }

    pub fn is_open(&self) -> bool {
        self.offers.values().any(|offer| offer.is_open)
    }

    /// The tasks to try, each with the work that it would start on. With `one_slot` that is whichever task is
    /// next, since each then starts from the one before. Otherwise it is those that wait for nothing else.
    pub fn followers(
        &self,
        view: &View,
        now: &Graph,
        one_slot: bool,
        is_wanted: impl Fn(&Node) -> bool,
    ) -> Result<Vec<(Node, Arc<Lead>)>> {
        let mut followers = Vec::new();
        for Offer { lead, tried, .. } in self.offers.values().filter(|offer| offer.is_open) {
            let (then, feature) = (view.graph()?.assuming_landed(lead.task), view.task(lead.task)?.feature);
            let mut ready = then.ready();
            ready.retain(|node| is_wanted(node) && (one_slot || !now.is_ready(node.id)));
            ready.truncate(if one_slot { 1 } else { usize::MAX });
            ready.retain(|node| node.feature == feature && !tried.contains(&node.id));
            followers.extend(ready.into_iter().map(|node| (node.clone(), lead.clone())));
        }
        Ok(followers)
    }

    pub fn tried(&mut self, lead: &Lead, follower: TaskId) {
        self.offers.entry(lead.task).and_modify(|offer| _ = offer.tried.insert(follower));
    }
}

/// Whether the work is likely to land and to end its task, so that the next may start on it.
pub fn may_lead(attempt: &Claimed) -> bool {
    let (plan, Some(work)) = (&attempt.plan, attempt.journal.finished()) else { return false };
    let ends_task = matches!(plan.part, Part::Whole | Part::Green(_)) && !plan.has_sequel;
    let fell_short = |last: &Attempt| {
        last.outcome.is_sent_back() || last.critique.as_ref().is_some_and(|it| it.verdict.is_none())
    };
    let has_failed = attempt.task.failures > 0 || plan.previous.as_ref().is_some_and(fell_short);
    // These take effect as the work lands, and the next task should have them.
    let has_more =
        attempt.role.wants_report || !work.result.tasks.is_empty() || !work.result.learnings.is_empty();
    ends_task && !has_failed && !has_more
}

/// A judge must see work that has landed, and a parent may have nothing left to do once it has.
pub fn may_follow(session: &FeatureSession, task: &Task) -> Result<bool> {
    let role = session.catalog.role(&task.role)?;
    Ok(!role.wants_report && session.store().read()?.children(task.id)?.is_empty())
}
