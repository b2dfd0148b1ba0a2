//! Commits as git lists them. Git does the walk, so ranges and pathspecs mean what they do in `git log`.

use std::{ffi::OsString, io::BufRead};

use anyhow::{Context, Result};

use super::{Repo, Trailers};
use crate::{clock::Time, hash::Oid, process::Streamed};

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: Oid,
    pub tree: Oid,
    pub parents: Vec<Oid>,
    /// The committer's date, in seconds.
    pub time: i64,
    pub message: String,
}

impl Commit {
    pub fn read(repo: &Repo, id: Oid) -> Result<Self> {
        let commit = repo.object(id)?.try_into_commit()?;
        Ok(Self {
            id,
            tree: commit.tree_id()?.into(),
            parents: commit.parent_ids().map(Oid::from).collect(),
            time: commit.time()?.seconds,
            message: commit.message_raw_sloppy().to_string(),
        })
    }

    /// The commits that `tip` has and the `others` lack, oldest first, without merges.
    pub fn between(repo: &Repo, others: &[Oid], tip: Oid) -> Result<Vec<Self>> {
        repo.commits_between(others, tip)?.into_iter().map(|id| Self::read(repo, id)).collect()
    }

    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    pub fn trailers(&self) -> Vec<Trailers> {
        // Most commits of most histories have none.
        if self.message.contains("Ralph-Task: ") { Trailers::find_all(&self.message) } else { Vec::new() }
    }

    const FORMAT: &str = "--format=%H %T %ct %P%n%B%x00";

    fn parse(record: &str) -> Option<Self> {
        let (header, message) = record.trim_start().split_once('\n')?;
        let mut fields = header.split(' ');
        Some(Self {
            id: fields.next()?.parse().ok()?,
            tree: fields.next()?.parse().ok()?,
            time: fields.next()?.parse().unwrap_or(0),
            parents: fields.filter_map(|parent| parent.parse().ok()).collect(),
            message: message.trim_end_matches('\0').into(),
        })
    }
}

impl Repo {
    /// The subjects of the newest commits that people wrote, which show the repository's style.
    pub fn recent_subjects(&self, tip: Oid, count: usize) -> Result<Vec<String>> {
        let (mut next, mut subjects) = (Some(tip), Vec::new());
        for _ in 0..count * 20 {
            let Some(id) = next.filter(|&id| subjects.len() < count && self.has(id)) else { break };
            let commit = Commit::read(self, id)?;
            let is_worded = commit.parents.len() < 2 && !commit.subject().starts_with("Revert \"");
            let object = self.object(id)?.try_into_commit()?;
            let is_by_bot = object.author().is_ok_and(|author| author.name.ends_with(b"[bot]"));
            if is_worded && !is_by_bot && commit.trailers().is_empty() {
                subjects.push(commit.subject().to_owned());
            }
            // Where all work is merged, the first parents are nothing but merges.
            next = commit.parents.last().copied();
        }
        Ok(subjects)
    }
}

/// Which commits to read.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// With none: HEAD and every feature's branch, here or fetched.
    pub revisions: Vec<String>,
    /// From the current directory.
    pub paths: Vec<OsString>,
}

impl Selection {
    pub fn between(old: Oid, new: Oid) -> Self {
        Self { revisions: vec![format!("{old}..{new}")], paths: Vec::new() }
    }

    pub fn is_everything(&self) -> bool {
        self.revisions.is_empty() && self.paths.is_empty()
    }
}

/// The commits of a selection, newest first, read as they are needed.
pub struct History {
    listing: Option<Streamed>,
    record: Vec<u8>,
}

impl History {
    pub fn of(repo: &Repo, selection: &Selection) -> Result<Self> {
        let list =
            repo.git_in_current_dir(["rev-list", "--no-commit-header", "--encoding=UTF-8", Commit::FORMAT])?;
        let list = match selection.revisions.as_slice() {
            [] => {
                list.args(["--ignore-missing", "HEAD"]).args(repo.feature_tips()?.iter().map(Oid::to_string))
            }
            revisions => list.arg("--end-of-options").args(revisions),
        };
        let list = list.arg("--").args(&selection.paths).env("GIT_FLUSH", "0");
        Ok(Self { listing: Some(list.stream()?), record: Vec::new() })
    }

    /// The commits of these tips from a time on, each after its parents. Clocks differ, so it begins a day early.
    pub fn since(repo: &Repo, tips: &[Oid], time: Time) -> Result<Vec<Commit>> {
        if tips.is_empty() {
            return Ok(Vec::new());
        }
        let oldest = format!("--max-age={}", (time.0.unix_timestamp() - 24 * 60 * 60).max(0));
        let list = repo.git(["rev-list", "--no-commit-header", "--encoding=UTF-8", Commit::FORMAT]);
        let list = list.args(["--date-order", "--reverse", &oldest]).args(tips.iter().map(Oid::to_string));
        Self { listing: Some(list.arg("--").stream()?), record: Vec::new() }.collect()
    }

    fn read(&mut self) -> Result<Option<Commit>> {
        let Some(listing) = &mut self.listing else { return Ok(None) };
        self.record.clear();
        listing.read_until(0, &mut self.record)?;
        if !self.record.ends_with(&[0]) {
            return self.listing.take().map(Streamed::finish).transpose().map(|_| None);
        }
        Commit::parse(&String::from_utf8_lossy(&self.record)).context("cannot read git's listing").map(Some)
    }
}

impl Iterator for History {
    type Item = Result<Commit>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}
