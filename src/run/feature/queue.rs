//! The landing queue of one feature.
//!
//! A finished attempt is rebased onto whatever is last in the queue and gated at once, on the bet
//! that everything ahead will land. Verdicts count only at the front. When one there does not land,
//! those behind it lose their places and join again, so none is blamed for another's fault. They do so
//! before any newcomer, or a task that keeps failing could keep them from ever landing.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::{Condvar, Mutex, MutexGuard},
};

use anyhow::Result;

use super::pins::Pinned;
use crate::{store::record::Pins, threads::Locked};

#[derive(Default)]
pub struct Queue {
    places: Mutex<Places>,
    moved: Condvar,
}

#[derive(Default)]
struct Places {
    taken: VecDeque<(u64, Pinned)>,
    /// The tickets of those who lost their places and have yet to join again.
    displaced: BTreeSet<u64>,
    issued: u64,
}

/// Dropping it without [`QueuePlace::landed`] gives up every place behind it too.
pub struct QueuePlace<'a> {
    queue: &'a Queue,
    ticket: u64,
}

impl Queue {
    /// Take the last place. `stack` puts the work on the commit before it, and returns the new
    /// last commit, or why it cannot. A refusal counts only once it is against the branch itself.
    /// `lost` is the place that the work had before.
    pub fn join<T, E>(
        &self,
        lost: Option<QueuePlace<'_>>,
        branch: impl Fn() -> Result<Pinned>,
        stack: impl Fn(&Pinned) -> Result<Result<(Pinned, T), E>>,
    ) -> Result<Result<(QueuePlace<'_>, T), E>> {
        let seniority = lost.as_ref().map_or(u64::MAX, |lost| lost.ticket);
        let mut places = self.places.locked();
        loop {
            places = self.wait(places, |places| places.displaced.range(..seniority).next().is_none());
            let last = places.taken.back().cloned();
            let under = last.as_ref().map_or_else(&branch, |(_, end)| Ok(end.clone()))?;
            match (stack(&under)?, last) {
                (Ok((end, stacked)), _) => {
                    places.issued += 1;
                    let ticket = places.issued;
                    places.taken.push_back((ticket, end));
                    return Ok(Ok((QueuePlace { queue: self, ticket }, stacked)));
                }
                (Err(refusal), None) => return Ok(Err(refusal)),
                (Err(refusal), Some((ticket, _))) => {
                    places = self.wait(places, |places| places.position(ticket).is_none());
                    if stack(&branch()?)?.is_err() {
                        return Ok(Err(refusal));
                    }
                }
            }
        }
    }

    fn wait<'a>(
        &self,
        places: MutexGuard<'a, Places>,
        until: impl Fn(&Places) -> bool,
    ) -> MutexGuard<'a, Places> {
        self.moved
            .wait_while(places, |places| !until(places))
            .unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

impl Places {
    fn position(&self, ticket: u64) -> Option<usize> {
        self.taken.iter().position(|(other, _)| *other == ticket)
    }
}

impl QueuePlace<'_> {
    /// Wait to be at the front. Returns false if the place was lost.
    pub fn reach_front(&self) -> bool {
        let is_decided = |places: &Places| places.position(self.ticket).is_none_or(|at| at == 0);
        self.queue.wait(self.queue.places.locked(), is_decided).position(self.ticket).is_some()
    }

    /// Those behind were judged on the pins that the diff foretold, and lose their places if the gates
    /// led to others.
    pub fn landed(self, pins: &Pins) {
        self.queue.places.locked().taken.retain(|(ticket, end)| *ticket != self.ticket || end.pins != *pins);
    }
}

impl Drop for QueuePlace<'_> {
    fn drop(&mut self) {
        let mut places = self.queue.places.locked();
        if let Some(at) = places.position(self.ticket) {
            let behind = places.taken.split_off(at);
            places.displaced.extend(behind.into_iter().map(|(ticket, _)| ticket));
        }
        places.displaced.remove(&self.ticket);
        self.queue.moved.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::{convert::Infallible, sync::mpsc, thread, time::Duration};

    use super::*;
    use crate::hash::Oid;

    fn join<'a>(queue: &'a Queue, lost: Option<QueuePlace>) -> QueuePlace<'a> {
        let commit = Oid(gix::hash::Kind::Sha1.null());
        let end = || Ok(Pinned { commit, pins: Pins::default() });
        let Ok((place, ())) = queue.join(lost, end, |_| Ok(Ok::<_, Infallible>((end()?, ())))).unwrap();
        place
    }

    #[test]
    fn the_displaced_go_before_a_newcomer() {
        let queue = Queue::default();
        let (failing, innocent) = (join(&queue, None), join(&queue, None));
        drop(failing);
        assert!(!innocent.reach_front());
        thread::scope(|scope| {
            let (joined, newcomer) = mpsc::channel();
            let queue = &queue;
            scope.spawn(move || joined.send(join(queue, None)).ok());
            // Whether or not the newcomer has asked yet, the displaced one is owed the next place.
            assert!(queue.places.locked().displaced.contains(&innocent.ticket));
            let innocent = join(queue, Some(innocent));
            assert!(innocent.ticket < newcomer.recv_timeout(Duration::from_secs(300)).unwrap().ticket);
        });
    }
}
