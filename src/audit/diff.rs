//! What an attempt changed, and how two attempts differ.

use anyhow::Result;
use serde::Serialize;

use super::attempt::AttemptWork;
use crate::{
    error::Problem,
    git::{DiffOptions, Repo},
    store::record::Attempt,
};

#[derive(Debug, Serialize)]
pub struct Diff {
    pub from: String,
    pub to: String,
    /// In the unified format; empty if there is no difference.
    pub diff: String,
    /// What a reader should know in order not to misread it.
    pub remark: Option<String>,
}

impl Diff {
    pub fn of_attempt(repo: &Repo, attempt: &Attempt, options: &DiffOptions) -> Result<Self> {
        let work = work(repo, attempt)?;
        let diff = repo.diff(work.from, work.to, options)?;
        Ok(Self { from: work.from.short(), to: attempt.id.to_string(), diff, remark: None })
    }

    /// What landed between the two is left out, by moving the first onto the start of the second.
    pub fn between(repo: &Repo, old: &Attempt, new: &Attempt, options: &DiffOptions) -> Result<Self> {
        let (first, second) = (work(repo, old)?, work(repo, new)?);
        let is_sequel =
            repo.is_ancestor(first.to, second.from)? || repo.is_ancestor(second.to, first.from)?;
        let moved = if is_sequel { None } else { Some(repo.apply(first.from, first.to, second.from)?) };
        let (from, remark) = match moved {
            Some(moved) if moved.conflicts.is_empty() => (moved.tree, None),
            Some(_) => (
                first.to,
                Some("this includes what landed between their starts, which conflicts with the first".into()),
            ),
            None => (first.to, None),
        };
        let diff = repo.diff(from, second.to, options)?;
        Ok(Self { from: old.id.to_string(), to: new.id.to_string(), diff, remark })
    }
}

fn work(repo: &Repo, attempt: &Attempt) -> Result<AttemptWork> {
    let away = || {
        Problem::new(format!("the work of '{}' is not in this clone", attempt.id))
            .hint("`git ralph sync --logs`, where it ran and then here, brings it unless it was collected")
    };
    Ok(AttemptWork::of(repo, attempt)?.ok_or_else(away)?)
}
