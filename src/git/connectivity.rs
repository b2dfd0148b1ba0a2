//! Which objects are missing, as git sees it. Gix may go on finding them in a pack that has been deleted.

use anyhow::Result;

use super::{Repo, loose_ref::OWN_REFS};
use crate::hash::Oid;

impl Repo {
    pub(super) fn missing(&self, objects: &[Oid]) -> Result<Vec<Oid>> {
        let unsure: Vec<_> = objects.iter().copied().filter(|&id| !self.loose_path(id).exists()).collect();
        if unsure.is_empty() {
            return Ok(unsure);
        }
        let check = self.git(["cat-file", "--batch-check=%(objectname)"]).env("GIT_NO_LAZY_FETCH", "1");
        let found = check.input(one_a_line(&unsure)).run()?.text();
        found.lines().filter_map(|line| line.strip_suffix(" missing")).map(str::parse).collect()
    }

    /// Whether these commits have all their history, trees and blobs.
    pub fn are_whole(&self, commits: &[Oid]) -> Result<bool> {
        let walk = self.git(["rev-list", "--objects", "--quiet", "--exclude-promisor-objects", "--stdin"]);
        // The user's own history may be vast, and is not ours to check.
        let own = self.head().ok().filter(|&head| self.has(head)).map(|head| format!("^{head}"));
        let walked = walk.args(own).input(one_a_line(commits)).output()?;
        anyhow::ensure!(walked.code.is_some(), "'git rev-list' was interrupted");
        Ok(walked.succeeded())
    }

    pub(super) fn are_own_refs_whole(&self) -> Result<bool> {
        self.are_whole(&Vec::from_iter(self.own_refs()?.into_iter().map(|(_, tip)| tip)))
    }

    /// Those of the refs that we write which have lost an object.
    pub fn broken_refs(&self) -> Result<Vec<(String, Oid)>> {
        self.broken_among(&self.own_refs()?)
    }

    /// There may be thousands, and few are broken, so they are checked by halves.
    fn broken_among(&self, refs: &[(String, Oid)]) -> Result<Vec<(String, Oid)>> {
        if refs.is_empty() || self.are_whole(&Vec::from_iter(refs.iter().map(|(_, tip)| *tip)))? {
            return Ok(Vec::new());
        }
        match refs.split_at(refs.len() / 2) {
            ([], one) => Ok(one.to_vec()),
            (some, others) => Ok([self.broken_among(some)?, self.broken_among(others)?].concat()),
        }
    }

    fn own_refs(&self) -> Result<Vec<(String, Oid)>> {
        Ok(OWN_REFS.map(|prefix| self.refs_under(prefix)).into_iter().collect::<Result<Vec<_>>>()?.concat())
    }

    /// Every commit in the repository, whether or not a ref reaches it.
    pub fn all_commits(&self) -> Result<Vec<Oid>> {
        let format = "--batch-check=%(objecttype) %(objectname)";
        let listed = self.git(["cat-file", "--batch-all-objects", "--unordered", format]).run()?.text();
        listed.lines().filter_map(|line| line.strip_prefix("commit ")).map(str::parse).collect()
    }
}

pub(super) fn one_a_line(objects: &[Oid]) -> String {
    objects.iter().map(|id| format!("{id}\n")).collect()
}
