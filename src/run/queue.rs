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

use super::Locked;
use crate::{hash::Oid, store::record::Pins};

/// A commit to build on, and the tests that bind there.
#[derive(Clone)]
pub(super) struct Footing {
    pub commit: Oid,
    pub pins: Pins,
}

#[derive(Default)]
pub(super) struct Queue {
    line: Mutex<Line>,
    moved: Condvar,
}

#[derive(Default)]
struct Line {
    places: VecDeque<(u64, Footing)>,
    /// The tickets of those who lost their places and have yet to join again.
    displaced: BTreeSet<u64>,
    issued: u64,
}

/// Dropping it without [`Place::landed`] gives up every place behind it too.
pub(super) struct Place<'a> {
    queue: &'a Queue,
    ticket: u64,
}

impl Queue {
    /// Take the last place. `stack` puts the work on the footing before it, and returns the new
    /// footing, or why it cannot. A refusal counts only once it is against the branch itself.
    /// `lost` is the place that the work had before.
    pub fn join<T, E>(
        &self,
        lost: Option<Place<'_>>,
        branch: impl Fn() -> Result<Footing>,
        stack: impl Fn(&Footing) -> Result<Result<(Footing, T), E>>,
    ) -> Result<Result<(Place<'_>, T), E>> {
        let seniority = lost.as_ref().map_or(u64::MAX, |lost| lost.ticket);
        let mut line = self.line.locked();
        loop {
            line = self.wait(line, |line| line.displaced.range(..seniority).next().is_none());
            let last = line.places.back().cloned();
            let under = last.as_ref().map_or_else(&branch, |(_, footing)| Ok(footing.clone()))?;
            match (stack(&under)?, last) {
                (Ok((footing, stacked)), _) => {
                    line.issued += 1;
                    let ticket = line.issued;
                    line.places.push_back((ticket, footing));
                    return Ok(Ok((Place { queue: self, ticket }, stacked)));
                }
                (Err(refusal), None) => return Ok(Err(refusal)),
                (Err(refusal), Some((ticket, _))) => {
                    line = self.wait(line, |line| line.position(ticket).is_none());
                    if stack(&branch()?)?.is_err() {
                        return Ok(Err(refusal));
                    }
                }
            }
        }
    }

    fn wait<'a>(&self, line: MutexGuard<'a, Line>, until: impl Fn(&Line) -> bool) -> MutexGuard<'a, Line> {
        self.moved.wait_while(line, |line| !until(line)).unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

impl Line {
    fn position(&self, ticket: u64) -> Option<usize> {
        self.places.iter().position(|(other, _)| *other == ticket)
    }
}

impl Place<'_> {
    /// Wait to be at the front. Returns false if the place was lost.
    pub fn reach_front(&self) -> bool {
        let is_decided = |line: &Line| line.position(self.ticket).is_none_or(|at| at == 0);
        self.queue.wait(self.queue.line.locked(), is_decided).position(self.ticket).is_some()
    }

    pub fn landed(self) {
        self.queue.line.locked().places.retain(|(ticket, _)| *ticket != self.ticket);
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut line = self.queue.line.locked();
        if let Some(at) = line.position(self.ticket) {
            let behind = line.places.split_off(at);
            line.displaced.extend(behind.into_iter().map(|(ticket, _)| ticket));
        }
        line.displaced.remove(&self.ticket);
        self.queue.moved.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::{convert::Infallible, sync::mpsc, thread, time::Duration};

    use super::*;

    fn join<'a>(queue: &'a Queue, lost: Option<Place>) -> Place<'a> {
        let commit = Oid(gix::hash::Kind::Sha1.null());
        let footing = || Ok(Footing { commit, pins: Pins::default() });
        let Ok((place, ())) =
            queue.join(lost, footing, |_| Ok(Ok::<_, Infallible>((footing()?, ())))).unwrap();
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
            // This only gives the newcomer its chance to push in.
            assert!(newcomer.recv_timeout(Duration::from_millis(50)).is_err());
            let innocent = join(queue, Some(innocent));
            assert!(innocent.ticket < newcomer.recv().unwrap().ticket);
        });
    }
}
