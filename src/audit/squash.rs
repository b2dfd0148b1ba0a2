//! Finding the attempts in a commit that was squashed or picked and then given a new message.
//!
//! If the base had not moved, the commit has the tree of the last attempt. Otherwise it has the fingerprint
//! of a series of landed commits, and only recent work is worth comparing it with. Both work from the
//! records alone, in a clone that never had the original commits.

use std::{collections::BTreeSet, rc::Rc};

use anyhow::Result;

use super::{Commit, FoundBy, History, Selection, Tie, Trail};
use crate::{
    git::{Change, Trailers},
    hash::Oid,
    store::record::{LandedChange, Proof},
};

/// How hard to look for a commit's patch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SquashSearch {
    Nowhere,
    /// In the last few attempts before the commit, and at the tip of every feature.
    Near,
    /// In many more attempts.
    Far,
}

impl Trail<'_> {
    pub(super) fn squashed_in(
        &self,
        commit: &Commit,
        proofs: &[Rc<Proof>],
        reach: SquashSearch,
    ) -> Result<Vec<Tie>> {
        // A merge has its work below it, and a shallow clone's last commit has nothing to compare with.
        let &[parent] = commit.parents.as_slice() else { return Ok(Vec::new()) };
        for key in proofs.iter().map(|proof| proof.key()) {
            for task in self.index.tasks_proven_by(key) {
                let attempts = self.attempts(task)?;
                for last in attempts.iter().filter(|it| it.proof == Some(key)).filter_map(|it| it.commit) {
                    let ties = self.attempts_up_to(parent, last)?;
                    if !ties.is_empty() {
                        return Ok(ties);
                    }
                }
            }
        }
        let (repo, candidates) = (self.repo(), self.landed_before(commit, reach)?);
        if candidates.is_empty() || !repo.has(parent) || !repo.has(commit.tree) {
            return Ok(Vec::new());
        }
        let changes = repo.changes(parent, commit.tree)?;
        let mut sharing = Vec::new();
        for last in candidates {
            sharing
                .extend(self.change(last)?.is_some_and(|it| may_share_a_file(&it, &changes)).then_some(last));
        }
        // Reading the files is the costly part, and most commits have nothing to do with any attempt.
        let fingerprint = if sharing.is_empty() { None } else { repo.fingerprint(&changes)? };
        let Some(fingerprint) = fingerprint else { return Ok(Vec::new()) };
        for last in sharing {
            let series = self.series.get(last, || self.view.series(last).map(Rc::new))?;
            let Some(squashed @ [.., first]) = series.squashed_as(fingerprint) else { continue };
            // Where the commits are here, their content has the last word.
            if repo.has(last)
                && repo.has(first.parent)
                && (repo.is_ancestor(last, parent)?
                    || !(repo.is_merged(last, commit.id)?
                        || repo.has_change(first.parent, last, commit.id)?))
            {
                continue;
            }
            let mut ties = Vec::new();
            for change in squashed {
                ties.extend(authors(
                    self.ties_of(change.commit, Trailers::find_all(&change.trailers))?,
                    FoundBy::Patch,
                ));
            }
            if !ties.is_empty() {
                return Ok(ties);
            }
        }
        Ok(Vec::new())
    }

    fn change(&self, commit: Oid) -> Result<Option<Rc<LandedChange>>> {
        self.changes.get(commit, || Ok(self.view.landed_change(commit)?.map(Rc::new)))
    }

    /// The attempts whose commits `last` has and `base` lacks. Where the commits are gone, the records
    /// still say what each was made on.
    fn attempts_up_to(&self, base: Oid, mut last: Oid) -> Result<Vec<Tie>> {
        let (repo, mut ties, mut seen) = (self.repo(), Vec::new(), BTreeSet::new());
        while !repo.has(last) {
            if !seen.insert(last) {
                return Ok(ties);
            }
            if let Some(change) = self.change(last)? {
                ties.extend(authors(
                    self.ties_of(last, Trailers::find_all(&change.trailers))?,
                    FoundBy::Tree,
                ));
                last = change.parent;
                continue;
            }
            let mut made = Vec::new();
            for task in self.index.tasks_at(last) {
                let attempts = self.attempts(task)?;
                made.extend(
                    attempts.iter().filter(|it| it.commit == Some(last) && it.start != last).cloned(),
                );
            }
            let Some(attempt) = made.into_iter().min_by_key(|attempt| attempt.ended) else { return Ok(ties) };
            last = attempt.start;
            ties.push(Tie::Recorded(attempt, FoundBy::Tree));
        }
        for commit in History::of(repo, &Selection::between(base, last))? {
            ties.extend(authors(self.direct_ties(&commit?)?, FoundBy::Tree));
        }
        Ok(ties)
    }

    /// The commits that a squash may have ended with.
    fn landed_before(&self, commit: &Commit, reach: SquashSearch) -> Result<Vec<Oid>> {
        let attempts = match reach {
            SquashSearch::Nowhere => return Ok(Vec::new()),
            SquashSearch::Near => 3,
            SquashSearch::Far => 100,
        };
        let end_of_its_second =
            u64::try_from(commit.time).unwrap_or(0).saturating_mul(1000).saturating_add(999);
        let mut landed = Vec::new();
        for attempt in self.timeline(end_of_its_second).take(attempts) {
            let attempt = attempt?;
            let task = attempt.id.task;
            landed.extend(attempt.commit);
            landed.extend(self.copies.get(task, || self.index.commits_of(self.view, task))?);
        }
        if self.index.timeline(end_of_its_second).next().is_some() {
            let tips =
                || Ok(self.view.features()?.into_iter().filter_map(|feature| feature.landed).collect());
            landed.extend(self.tips.get((), tips)?);
        }
        let mut seen = BTreeSet::from([commit.id]);
        landed.retain(|&landed| seen.insert(landed));
        Ok(landed)
    }
}

fn may_share_a_file(landed: &LandedChange, changes: &[Change]) -> bool {
    let is_changed =
        |file: &String| changes.binary_search_by(|it| it.path.as_slice().cmp(file.as_bytes())).is_ok();
    landed.files.as_ref().is_none_or(|files| files.iter().any(is_changed))
}

/// The ties to attempts that wrote something, as found by way of `link`.
fn authors(ties: Vec<Tie>, link: FoundBy) -> impl Iterator<Item = Tie> {
    ties.into_iter().filter(Tie::is_author).map(move |tie| match tie {
        Tie::Recorded(attempt, _) => Tie::Recorded(attempt, link),
        claimed => claimed,
    })
}
