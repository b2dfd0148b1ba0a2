//! The trail in order, newest first, produced as it is read.
//!
//! Asked about commits, it follows them, and puts each attempt before those that led up to it. Asked
//! about everything, it follows the attempts, since many have no commit, and reads just far enough into
//! history to know where each one's work is now.

mod entry;
mod filter;

use std::{
    collections::{HashMap, HashSet, VecDeque},
    iter::Peekable,
    rc::Rc,
};

use anyhow::Result;
pub use entry::{LogEntry, LoggedAttempt};
pub use filter::{Filter, OutcomeFilter, Tasks};

use super::{History, Provenance, Selection, Tie, Trail, index::millis, squash::SquashSearch};
use crate::{
    graph::TaskId,
    store::record::{Attempt, AttemptId},
};

/// Looking for a squash costs a hundred times more than reading trailers, so a log does it for only this
/// many commits that hold no known attempt.
const SEARCHED: usize = 200;

const FIRST_PAGE: usize = 20;

type Timeline<'a> = Box<dyn Iterator<Item = Result<Rc<Attempt>>> + 'a>;

pub struct Log<'a> {
    trail: &'a Trail<'a>,
    filter: &'a Filter,
    history: Peekable<History>,
    /// `None` when following commits.
    timeline: Option<Peekable<Timeline<'a>>>,
    /// Entries that history has yielded, each with its commit's place in the walk.
    waiting: VecDeque<(usize, LogEntry)>,
    /// Where history has attempts that the timeline has yet to reach.
    located: HashMap<AttemptId, (usize, Tie, Rc<Provenance>)>,
    seen: HashSet<(TaskId, u32, Option<u32>)>,
    /// Once the timeline has ended, history before this date has nothing that was asked for.
    horizon: i64,
    walked: usize,
    searched: usize,
}

impl<'a> Log<'a> {
    /// `history` is that of `selection`. Starting it before the trail is opened lets git work meanwhile.
    pub fn new(
        trail: &'a Trail,
        selection: &Selection,
        history: History,
        filter: &'a Filter,
    ) -> Result<Self> {
        // A commit is made before its gates run, and a day is longer than any of them.
        let mut horizon = filter.since.map_or(i64::MIN, |since| since.0.unix_timestamp() - 24 * 60 * 60);
        let timeline: Option<Timeline> = match &filter.tasks {
            _ if !selection.is_everything() => None,
            Some(Tasks::Known(tasks)) => {
                let mut attempts = Vec::new();
                for &task in tasks {
                    attempts.extend(trail.attempts(task)?.iter().cloned());
                }
                horizon = if attempts.is_empty() { horizon } else { i64::MAX };
                attempts.sort_by_key(|attempt| attempt.ended);
                Some(Box::new(attempts.into_iter().rev().map(Ok)))
            }
            _ => {
                let timeline = || trail.timeline(filter.until.map_or(u64::MAX, millis));
                // Read the first page now, while git is still starting. The trail keeps it for later.
                timeline()
                    .take(FIRST_PAGE)
                    .try_for_each(|attempt| LoggedAttempt::of(trail, &*attempt?).map(drop))?;
                Some(Box::new(timeline()))
            }
        };
        let (waiting, located, seen) = Default::default();
        let (history, timeline) = (history.peekable(), timeline.map(Iterator::peekable));
        Ok(Self { trail, filter, history, timeline, waiting, located, seen, horizon, walked: 0, searched: 0 })
    }

    fn advance(&mut self) -> Result<Option<LogEntry>> {
        loop {
            let Some(attempt) = self.next_attempt()? else {
                match self.waiting.pop_front() {
                    Some((_, entry)) => return Ok(Some(entry)),
                    None if self.walk_to(self.horizon)? => continue,
                    None => return Ok(None),
                }
            };
            if self.waiting_is_newer(&attempt)? {
                return Ok(self.waiting.pop_front().map(|(_, entry)| entry));
            }
            // Every copy of an attempt's commit was made after the attempt began.
            if !self.located.contains_key(&attempt.id) && self.walk_to(attempt.started.0.unix_timestamp())? {
                continue;
            }
            self.timeline.as_mut().and_then(Iterator::next);
            self.seen.insert(key(&attempt));
            let logged = match self.located.remove(&attempt.id) {
                Some((_, tie, at)) => LoggedAttempt::found(self.trail, &tie, &at)?,
                None => LoggedAttempt::of(self.trail, &attempt)?,
            };
            return Ok(Some(LogEntry::Attempt(logged.into())));
        }
    }

    /// Commits are dated to the second, so within one history's own order decides.
    fn waiting_is_newer(&self, attempt: &Attempt) -> Result<bool> {
        let Some((at, entry)) = self.waiting.front() else { return Ok(false) };
        let Some(time) = entry.time() else { return Ok(false) };
        let is_tied = time <= attempt.ended && time.0.unix_timestamp() == attempt.ended.0.unix_timestamp();
        Ok(match self.located.get(&attempt.id) {
            Some((place, _, holder)) if is_tied && at < place => match entry {
                // Of two tips with one date, git may list the parent before its child.
                LogEntry::Commit { commit, .. } => {
                    !self.trail.repo().is_ancestor(*commit, holder.commit.id)?
                }
                LogEntry::Attempt(_) => true,
            },
            _ => time > attempt.ended,
        })
    }

    fn next_attempt(&mut self) -> Result<Option<Rc<Attempt>>> {
        let Some(timeline) = &mut self.timeline else { return Ok(None) };
        timeline.next_if(Result::is_err).transpose()?;
        let next = timeline.peek().and_then(|next| next.as_ref().ok());
        Ok(next.filter(|next| self.filter.since.is_none_or(|since| next.ended >= since)).cloned())
    }

    /// Read one more commit, unless it is older than `oldest`.
    fn walk_to(&mut self, oldest: i64) -> Result<bool> {
        let next = self.history.next_if(|next| !next.as_ref().is_ok_and(|commit| commit.time < oldest));
        let Some(commit) = next.transpose()? else { return Ok(false) };
        let reach = match &self.timeline {
            _ if self.searched >= SEARCHED => SquashSearch::Nowhere,
            Some(_) => SquashSearch::Near,
            None => SquashSearch::Far,
        };
        let at = Rc::new(self.trail.trace(commit, reach)?);
        self.walked += 1;
        for tie in &at.ties {
            self.meet(tie, &at)?;
        }
        if !at.ties.iter().any(Tie::is_author) {
            self.searched += 1;
            self.waiting.push_back((self.walked, LogEntry::of_commit(&at)));
        }
        Ok(true)
    }

    /// An attempt is shown once, with the newest commit that holds it.
    fn meet(&mut self, tie: &Tie, at: &Rc<Provenance>) -> Result<()> {
        let (task, number) = tie.name();
        if !self.seen.insert((task, number, tie.attempt().map(|attempt| attempt.id.nonce))) {
            return Ok(());
        }
        if let (Some(attempt), Some(_)) = (tie.attempt(), &self.timeline) {
            self.located.insert(attempt.id, (self.walked, tie.clone(), at.clone()));
            return Ok(());
        }
        let mut entries = vec![LoggedAttempt::found(self.trail, tie, at)?];
        for earlier in tie.attempt().map_or(Ok(Vec::new()), |attempt| self.trail.before(attempt))? {
            entries.push(LoggedAttempt::of(self.trail, &earlier)?);
        }
        self.waiting
            .extend(entries.into_iter().map(|logged| (self.walked, LogEntry::Attempt(logged.into()))));
        Ok(())
    }
}

fn key(attempt: &Attempt) -> (TaskId, u32, Option<u32>) {
    (attempt.id.task, attempt.id.number, Some(attempt.id.nonce))
}

impl Iterator for Log<'_> {
    type Item = Result<LogEntry>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.advance().transpose()? {
                Ok(entry) if !self.filter.allows(&entry) => {}
                next => return Some(next),
            }
        }
    }
}
