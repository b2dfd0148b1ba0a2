//! What ties a commit to its attempts, and what is proven of it.
//!
//! The two are kept apart. Trailers and patches say whose work a commit is, and anyone can copy them.
//! Only a proof in the state, on the commit's very tree, says that it is proven.

use std::rc::Rc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{
    Commit,
    cache::AnswerCache,
    index::{self, TrailIndex, Word},
};
use crate::{
    git::{Repo, Trailers},
    graph::TaskId,
    hash::Oid,
    store::{
        Record, Series, View,
        record::{Attempt, LandedChange, Outcome, Proof},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProofStatus {
    /// Gates passed on this very tree.
    Proven,
    /// Tests written first fail on this very tree, as they should.
    Red,
    /// It holds an attempt's work, which was proven on another tree or of which there is no record here.
    Attributed,
    /// A person closed a task on it without proof.
    Forced,
    None,
}

/// How an attempt was found from a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FoundBy {
    Trailer,
    /// The attempt's record names the commit.
    Record,
    /// The commit has the tree that a series of attempts ended on.
    Tree,
    /// The commit makes the same change as a series of attempts.
    Patch,
    /// The attempt closed its task on this commit, but wrote none of it.
    Closing,
}

/// An attempt that a commit belongs to.
#[derive(Clone, Debug)]
pub enum Tie {
    Recorded(Rc<Attempt>, FoundBy),
    /// The state knows of no such landing, as in a clone that has not fetched it.
    Claimed(Trailers),
}

impl Tie {
    pub fn attempt(&self) -> Option<&Rc<Attempt>> {
        match self {
            Self::Recorded(attempt, _) => Some(attempt),
            Self::Claimed(_) => None,
        }
    }

    /// The task, and the attempt's number.
    pub fn name(&self) -> (TaskId, u32) {
        match self {
            Self::Recorded(attempt, _) => (attempt.id.task, attempt.id.number),
            Self::Claimed(trailers) => (trailers.task, trailers.attempt),
        }
    }

    pub fn link(&self) -> FoundBy {
        match self {
            Self::Recorded(_, link) => *link,
            Self::Claimed(_) => FoundBy::Trailer,
        }
    }

    /// Whether the commit holds the attempt's work.
    pub fn is_author(&self) -> bool {
        self.link() != FoundBy::Closing
    }
}

#[derive(Clone, Debug)]
pub struct Provenance {
    pub commit: Commit,
    pub standing: ProofStatus,
    /// Newest first. A squash has several.
    pub ties: Vec<Tie>,
    /// Every proof on the commit's own tree, green or red, with a task or without.
    pub proofs: Vec<Rc<Proof>>,
}

/// As much of a task's record as a log needs, which is several times quicker to read than all of it.
#[derive(Serialize, Deserialize)]
struct Titled {
    id: TaskId,
    title: String,
}

impl Record for Titled {
    const DIR: &'static str = "tasks";

    fn key(&self) -> String {
        self.id.to_string()
    }
}

pub struct Trail<'a> {
    pub view: &'a View,
    pub(super) index: TrailIndex,
    /// What is known of each landed commit, and of the line of commits that ends with it.
    pub(super) changes: AnswerCache<Oid, Option<Rc<LandedChange>>>,
    pub(super) series: AnswerCache<Oid, Rc<Series>>,
    /// The last commit of every feature.
    pub(super) tips: AnswerCache<(), Vec<Oid>>,
    /// Each task's landed commits, rewritten ones included.
    pub(super) copies: AnswerCache<TaskId, Vec<Oid>>,
    attempts: AnswerCache<TaskId, Rc<[Rc<Attempt>]>>,
    titles: AnswerCache<TaskId, String>,
    proofs: AnswerCache<Word, Option<Rc<Proof>>>,
}

impl<'a> Trail<'a> {
    pub fn open(view: &'a View) -> Result<Self> {
        let (changes, series, tips, copies, attempts, titles, proofs) = Default::default();
        Ok(Self {
            view,
            index: TrailIndex::of(view)?,
            changes,
            series,
            tips,
            copies,
            attempts,
            titles,
            proofs,
        })
    }

    pub fn repo(&self) -> &'a Repo {
        self.view.store().repo()
    }

    /// The attempts that the commit names, and those that name it.
    pub(super) fn direct_ties(&self, commit: &Commit) -> Result<Vec<Tie>> {
        self.ties_of(commit.id, commit.trailers())
    }

    pub(super) fn ties_of(&self, commit: Oid, trailers: Vec<Trailers>) -> Result<Vec<Tie>> {
        let mut ties: Vec<Tie> = Vec::new();
        for trailers in trailers {
            if ties.iter().all(|tie| tie.name() != (trailers.task, trailers.attempt)) {
                ties.push(self.named_by(trailers, commit)?);
            }
        }
        let has_trailers = !ties.is_empty();
        for task in self.index.tasks_at(commit) {
            for attempt in self.attempts(task)?.iter() {
                let link = if ties.iter().any(|tie| tie.attempt().is_some_and(|it| it.id == attempt.id)) {
                    continue;
                } else if attempt.commit == Some(commit) {
                    if has_trailers || attempt.start == commit { FoundBy::Closing } else { FoundBy::Record }
                } else if attempt.outcome == Outcome::Forced && attempt.start == commit {
                    FoundBy::Closing
                } else if !has_trailers
                    && index::own_commits(self.repo(), attempt)?.is_some_and(|own| own.contains(&commit))
                {
                    FoundBy::Record
                } else {
                    continue;
                };
                ties.push(Tie::Recorded(attempt.clone(), link));
            }
        }
        Ok(ties)
    }

    /// Two clones may each have made an attempt of that number.
    fn named_by(&self, trailers: Trailers, commit: Oid) -> Result<Tie> {
        let attempts = self.attempts(trailers.task)?;
        let landed = attempts.iter().filter(|it| it.id.number == trailers.attempt && it.commit.is_some());
        Ok(match landed.max_by_key(|attempt| attempt.commit == Some(commit)) {
            Some(attempt) => Tie::Recorded(attempt.clone(), FoundBy::Trailer),
            None => Tie::Claimed(trailers),
        })
    }

    /// A task's attempts, oldest first.
    pub fn attempts(&self, task: TaskId) -> Result<Rc<[Rc<Attempt>]>> {
        self.attempts.get(task, || Ok(self.view.attempts(task)?.into_iter().map(Rc::new).collect()))
    }

    pub(super) fn title(&self, task: TaskId) -> Result<String> {
        self.titles.get(task, || {
            Ok(self.view.record(task.as_str())?.map_or_else(String::new, |it: Titled| it.title))
        })
    }

    /// The attempts that led up to this one since the task last landed anything, newest first.
    pub fn before(&self, attempt: &Attempt) -> Result<Vec<Rc<Attempt>>> {
        let attempts = self.attempts(attempt.id.task)?;
        let earlier = attempts.iter().rev().skip_while(|other| other.id != attempt.id).skip(1);
        let is_unlanded = |other: &&Rc<Attempt>| other.commit.is_none() && other.outcome != Outcome::Forced;
        Ok(earlier.take_while(is_unlanded).cloned().collect())
    }

    /// The attempts that had ended by then, newest first.
    pub(super) fn timeline(&self, until_millis: u64) -> impl Iterator<Item = Result<Rc<Attempt>>> {
        self.index.timeline(until_millis).flat_map(|(ended, task)| match self.attempts(task) {
            Ok(all) => {
                all.iter().rev().filter(|it| index::millis(it.ended) == ended).cloned().map(Ok).collect()
            }
            Err(error) => vec![Err(error)],
        })
    }

    /// The proof that an attempt landed with.
    pub fn proof_of(&self, attempt: &Attempt) -> Result<Option<Rc<Proof>>> {
        attempt.proof.map_or(Ok(None), |key| self.proof_at(index::proof_word(key)))
    }

    pub(super) fn proof_at(&self, key: Word) -> Result<Option<Rc<Proof>>> {
        self.proofs.get(key, || Ok(self.view.records(&hex::encode(key))?.pop().map(Rc::new)))
    }
}
