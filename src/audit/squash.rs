//! Finding the attempts in a commit that was squashed or picked and then given a new message.
//!
//! If the base had not moved, the commit has the tree of the last attempt. Otherwise it has the patch
//! of the series, and only recent work is worth comparing it with.

use std::{collections::BTreeSet, rc::Rc};

use anyhow::Result;

use super::{Commit, History, Link, Selection, Tie, Trail};
use crate::{git::Repo, hash::Oid, store::record::Proof};

/// How hard to look for a commit's patch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Nowhere,
    /// In the last few attempts before the commit.
    Near,
    /// In many more, and at the tip of every feature.
    Far,
}

impl Trail<'_> {
    pub(super) fn squashed_in(
        &self,
        commit: &Commit,
        proofs: &[Rc<Proof>],
        reach: Reach,
    ) -> Result<Vec<Tie>> {
        // A merge has its work below it, and a shallow clone's last commit has nothing to compare with.
        let &[parent] = commit.parents.as_slice() else { return Ok(Vec::new()) };
        for key in proofs.iter().map(|proof| proof.key()) {
            for task in self.index.tasks_proven_by(key) {
                let attempts = self.attempts(task)?;
                for last in attempts.iter().filter(|it| it.proof == Some(key)).filter_map(|it| it.commit) {
                    let ties = self.series(parent, last, Link::Tree)?;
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
        for last in candidates {
            if !self.footprints.could_hold(repo, &changes, last)? || repo.is_ancestor(last, parent)? {
                continue;
            }
            let fork = repo.merge_base(last, parent)?;
            for first in fork.into_iter().chain(repo.parent_of(last)?) {
                if repo.changes(first, last)?.iter().map(|it| &it.path).eq(changes.iter().map(|it| &it.path))
                    && patch_id(repo, first, last)? == patch_id(repo, parent, commit.id)?
                {
                    return self.series(first, last, Link::Patch);
                }
            }
        }
        Ok(Vec::new())
    }

    /// The attempts whose commits `last` has and `base` lacks. Where the commits are gone, each
    /// attempt's record still says what it started from.
    fn series(&self, base: Oid, mut last: Oid, link: Link) -> Result<Vec<Tie>> {
        let (repo, mut ties, mut seen) = (self.repo(), Vec::new(), BTreeSet::new());
        while !repo.has(last) {
            let mut made = Vec::new();
            for task in self.index.tasks_at(last) {
                let attempts = self.attempts(task)?;
                made.extend(
                    attempts.iter().filter(|it| it.commit == Some(last) && it.start != last).cloned(),
                );
            }
            let first = made.into_iter().min_by_key(|attempt| attempt.ended);
            let Some(attempt) = first.filter(|_| seen.insert(last)) else { return Ok(ties) };
            last = attempt.start;
            ties.push(Tie::Recorded(attempt, link));
        }
        for commit in History::of(repo, &Selection::between(base, last))? {
            ties.extend(self.direct_ties(&commit?)?.into_iter().filter(Tie::is_author).map(
                |tie| match tie {
                    Tie::Recorded(attempt, _) => Tie::Recorded(attempt, link),
                    claimed => claimed,
                },
            ));
        }
        Ok(ties)
    }

    fn landed_before(&self, commit: &Commit, reach: Reach) -> Result<Vec<Oid>> {
        let attempts = match reach {
            Reach::Nowhere => return Ok(Vec::new()),
            Reach::Near => 3,
            Reach::Far => 100,
        };
        let end_of_its_second =
            u64::try_from(commit.time).unwrap_or(0).saturating_mul(1000).saturating_add(999);
        let recent = self.timeline(end_of_its_second).take(attempts);
        let mut landed: Vec<_> =
            recent.filter_map(|it| it.map(|it| it.commit).transpose()).collect::<Result<_>>()?;
        if reach == Reach::Far && self.index.timeline(end_of_its_second).next().is_some() {
            landed.extend(self.footprints.tips(self.view)?);
        }
        landed.retain(|&landed| landed != commit.id);
        Ok(landed)
    }
}

/// Without context, so that changes nearby do not matter, and verbatim, since indentation does.
fn patch_id(repo: &Repo, old: Oid, new: Oid) -> Result<String> {
    let diff = repo.git(["diff-tree", "-p", "-U0", "--full-index", &old.to_string(), &new.to_string()]);
    Ok(repo.git(["patch-id", "--verbatim"]).input(diff.run()?.stdout).run()?.text())
}
