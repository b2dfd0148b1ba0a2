//! Finding records by time, commit and tree, when the state files them by task.
//!
//! The index is a cache in the git directory, brought up to date from the difference between two
//! states. Its rows are only hints on where to look: every answer is read from the state and checked
//! there, so a row that has gone stale does no harm and none is ever removed.
//!
//! Without the cache every `log` and `why` would read all attempts, which at 20,000 takes 0.2 s: many times
//! as long as the rest of the command.

use std::{
    fs::File,
    io::{Read, Write},
};

use anyhow::{Context, Result, ensure};

use super::{History, Selection};
use crate::{
    clock::Time,
    git::{Repo, Trailers},
    graph::TaskId,
    hash::{Digest, Oid},
    store::{
        Record, View,
        record::{Attempt, LandedChange, Outcome, Proof},
    },
};

/// A file of another layout fails its checksums, and is made again.
const FILE: &str = "trail-1";

/// The first eight bytes of a hash, a task id, or a big-endian time.
pub type Word = [u8; 8];

/// Stands for a person's commits that this clone has yet to fetch.
const AWAITED: Word = [0; 8];

/// Pairs of a key and a value, sorted.
#[derive(Default)]
struct Table(Vec<[Word; 2]>);

impl Table {
    fn get(&self, key: Word) -> impl Iterator<Item = Word> {
        let start = self.0.partition_point(|row| u64::from_be_bytes(row[0]) < u64::from_be_bytes(key));
        self.0[start..].iter().take_while(move |row| row[0] == key).map(|row| row[1])
    }

    fn tasks(&self, key: Word) -> impl Iterator<Item = TaskId> {
        self.get(key).filter_map(|task| TaskId::from_ascii(&task))
    }
}

#[derive(Default)]
pub struct TrailIndex {
    task_by_time: Table,
    task_by_commit: Table,
    task_by_proof: Table,
    proof_by_tree: Table,
    change_by_task: Table,
}

impl TrailIndex {
    pub fn of(view: &View) -> Result<Self> {
        let (repo, Some(tip)) = (view.store().repo(), view.tip()) else { return Ok(Self::default()) };
        let (index, state) = Self::load(repo).ok().filter(|(_, state)| repo.has(*state)).unzip();
        let mut index = index.unwrap_or_default();
        let mut attempts = index.take_arrived(view)?;
        let (proofs, changes): (Vec<Proof>, Vec<LandedChange>) = match state {
            Some(state) if state == tip && attempts.is_empty() => return Ok(index),
            Some(state) => {
                let paths = repo.changes(state, tip)?.into_iter().map(|change| change.path.to_string());
                let paths: Vec<_> = paths.collect();
                attempts.extend(records_at(view, &paths)?);
                (records_at(view, &paths)?, records_at(view, &paths)?)
            }
            None => {
                attempts = view.records("")?;
                (view.records("")?, view.records("")?)
            }
        };
        attempts.iter().try_for_each(|attempt| index.add(repo, attempt))?;
        let trees = proofs.iter().map(|proof| [word(proof.tree.0.as_bytes()), proof_word(proof.key())]);
        index.proof_by_tree.0.extend(trees);
        for change in changes {
            let row = |it: Trailers| [word(it.task.as_str().as_bytes()), word(change.commit.0.as_bytes())];
            index.change_by_task.0.extend(Trailers::find_all(&change.trailers).into_iter().map(row));
        }
        for Table(rows) in index.tables() {
            rows.sort();
            rows.dedup();
        }
        // A repository that we may not write to is only slower to read.
        let _ = index.save(repo, tip);
        Ok(index)
    }

    /// When each attempt ended, as by [`millis`], and its task: newest first, from `until` back.
    pub fn timeline(&self, until: u64) -> impl Iterator<Item = (u64, TaskId)> {
        let rows = &self.task_by_time.0;
        let rows = &rows[..rows.partition_point(|row| u64::from_be_bytes(row[0]) <= until)];
        rows.iter().rev().filter_map(|[at, task]| Some((u64::from_be_bytes(*at), TaskId::from_ascii(task)?)))
    }

    /// The tasks with an attempt that made this commit, or was closed on it.
    pub fn tasks_at(&self, commit: Oid) -> impl Iterator<Item = TaskId> {
        self.task_by_commit.tasks(word(commit.0.as_bytes()))
    }

    /// The landed commits whose trailers name a task, rewritten ones included.
    pub fn commits_of(&self, view: &View, task: TaskId) -> Result<Vec<Oid>> {
        let mut commits = Vec::new();
        for start in self.change_by_task.get(word(task.as_str().as_bytes())) {
            commits.extend(view.records::<LandedChange>(&hex::encode(start))?.iter().map(|it| it.commit));
        }
        Ok(commits)
    }

    pub fn tasks_proven_by(&self, proof: Digest) -> impl Iterator<Item = TaskId> {
        self.task_by_proof.tasks(proof_word(proof))
    }

    pub fn proofs_on(&self, tree: Oid) -> impl Iterator<Item = Word> {
        self.proof_by_tree.get(word(tree.0.as_bytes()))
    }

    fn add(&mut self, repo: &Repo, attempt: &Attempt) -> Result<()> {
        let task = word(attempt.id.task.as_str().as_bytes());
        self.task_by_time.0.push([millis(attempt.ended).to_be_bytes(), task]);
        self.task_by_proof.0.extend(attempt.proof.map(|proof| [proof_word(proof), task]));
        let forced_at = (attempt.outcome == Outcome::Forced).then_some(attempt.start);
        let own = own_commits(repo, attempt)?;
        self.task_by_commit.0.extend(own.is_none().then_some([AWAITED, task]));
        for commit in attempt.commit.into_iter().chain(forced_at).chain(own.into_iter().flatten()) {
            self.task_by_commit.0.push([word(commit.0.as_bytes()), task]);
        }
        Ok(())
    }

    /// The attempts whose commits have been fetched since they were indexed.
    fn take_arrived(&mut self, view: &View) -> Result<Vec<Attempt>> {
        let mut arrived = Vec::new();
        for task in self.task_by_commit.tasks(AWAITED).collect::<Vec<_>>() {
            let attempts = view.attempts(task)?;
            if !attempts.iter().any(|attempt| matches!(own_commits(view.store().repo(), attempt), Ok(None))) {
                self.task_by_commit.0.retain(|row| *row != [AWAITED, word(task.as_str().as_bytes())]);
                arrived.extend(attempts);
            }
        }
        Ok(arrived)
    }

    fn tables(&mut self) -> [&mut Table; 5] {
        [
            &mut self.task_by_time,
            &mut self.task_by_commit,
            &mut self.task_by_proof,
            &mut self.proof_by_tree,
            &mut self.change_by_task,
        ]
    }

    /// Also returns the state that it is an index of.
    fn load(repo: &Repo) -> Result<(Self, Oid)> {
        let mut file = File::open(repo.lock_path(FILE))?;
        let (mut index, size) = (Self::default(), file.metadata()?.len());
        for Table(rows) in index.tables() {
            let mut header = [[0; 4]; 2];
            file.read_exact(header.as_flattened_mut())?;
            let [count, sum] = header.map(u32::from_be_bytes);
            ensure!(u64::from(count) * 16 < size);
            *rows = vec![[[0; 8]; 2]; count as usize];
            let bytes = rows.as_flattened_mut().as_flattened_mut();
            file.read_exact(bytes)?;
            ensure!(crc32fast::hash(bytes) == sum);
        }
        Ok((index, std::io::read_to_string(file)?.parse()?))
    }

    fn save(&mut self, repo: &Repo, state: Oid) -> Result<()> {
        let path = repo.lock_path(FILE);
        let dir = path.parent().context("the cache has no directory")?;
        let mut file = repo.create_in(dir, &mut false, || tempfile::NamedTempFile::new_in(dir))?;
        for Table(rows) in self.tables() {
            let bytes = rows.as_flattened().as_flattened();
            let header = [u32::try_from(rows.len())?, crc32fast::hash(bytes)].map(u32::to_be_bytes);
            file.write_all(header.as_flattened())?;
            file.write_all(bytes)?;
        }
        file.write_all(state.to_string().as_bytes())?;
        Ok(file.persist(path).map(drop)?)
    }
}

/// The commits of a person who closed a task where they stood. They have no trailers.
/// `None` if they are not in this clone.
pub fn own_commits(repo: &Repo, attempt: &Attempt) -> Result<Option<Vec<Oid>>> {
    let is_in_place = |commit: &Oid| attempt.is_by_person() && attempt.snapshot == Some(*commit);
    match attempt.commit.filter(is_in_place) {
        None => Ok(Some(Vec::new())),
        Some(last) if !repo.has(last) || !repo.has(attempt.start) => Ok(None),
        Some(last) if repo.parent_of(last)? == Some(attempt.start) => Ok(Some(vec![last])),
        Some(last) => {
            History::of(repo, &Selection::between(attempt.start, last))?.map(|it| Ok(Some(it?.id))).collect()
        }
    }
}

/// The records of one kind among these files of the state.
fn records_at<R: Record>(view: &View, paths: &[String]) -> Result<Vec<R>> {
    let keys = paths.iter().filter_map(|path| {
        path.strip_prefix(R::DIR)?.strip_prefix('/')?.rsplit('/').next()?.strip_suffix(".json")
    });
    keys.filter_map(|key| view.record(key).transpose()).collect()
}

pub fn millis(time: Time) -> u64 {
    (time.0.unix_timestamp_nanos() / 1_000_000).try_into().unwrap_or(0)
}

pub fn proof_word(key: Digest) -> Word {
    word(key.as_bytes())
}

fn word(bytes: &[u8]) -> Word {
    bytes.first_chunk().copied().unwrap_or_default()
}
