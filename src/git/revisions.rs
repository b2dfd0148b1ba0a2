//! Asking git which commits a history has.

use anyhow::Result;

use super::Repo;
use crate::{clock::Time, hash::Oid, process::Cmd};

impl Repo {
    /// The commit that a revision typed by a person names.
    pub fn resolve(&self, revision: &str) -> Result<Option<Oid>> {
        let commit = format!("{revision}^{{commit}}");
        let output = self.git(["rev-parse", "--verify", "--quiet", "--end-of-options", &commit]).output()?;
        output.succeeded().then(|| output.text().parse()).transpose()
    }

    /// Whether `git log` would take this word as a revision or a range.
    pub fn is_revision(&self, word: &str) -> Result<bool> {
        Ok(self.git(["rev-parse", "--end-of-options", word, "--"]).output()?.succeeded())
    }

    pub fn merge_base(&self, one: Oid, other: Oid) -> Result<Option<Oid>> {
        let output = self.git(["merge-base", &one.to_string(), &other.to_string()]).output()?;
        output.succeeded().then(|| output.text().parse()).transpose()
    }

    /// The commits that `tip` has and the `others` lack, oldest first, without merges.
    pub fn commits_between(&self, others: &[Oid], tip: Oid) -> Result<Vec<Oid>> {
        commits(self.rev_list(others, tip).args(["--reverse", "--no-merges"]))
    }

    /// The commits that `tip` has and the `others` lack, oldest first, merges included.
    pub fn commits_and_merges_between(&self, others: &[Oid], tip: Oid) -> Result<Vec<Oid>> {
        commits(self.rev_list(others, tip).arg("--reverse"))
    }

    /// The single-parent commits that `tip` has and the `others` lack, and that this address has committed
    /// since a time. Newest first.
    pub fn committed_by(&self, email: &str, since: Time, others: &[Oid], tip: Oid) -> Result<Vec<Oid>> {
        let list = self.rev_list(others, tip).args(["--min-parents=1", "--max-parents=1", "-F", "-i"]);
        commits(list.args([format!("--committer=<{email}>"), max_age(since)]))
    }

    /// The commits of `tip` that changed a file, on any side of a merge. Newest first.
    pub fn commits_changing(&self, tip: Oid, path: &str) -> Result<Vec<Oid>> {
        commits(self.rev_list(&[], tip).args(["--full-history", "--", &format!(":(top,literal){path}")]))
    }

    pub(super) fn rev_list(&self, others: &[Oid], tip: Oid) -> Cmd {
        let hidden = others.iter().map(|other| format!("^{other}"));
        self.git(["rev-list", "--topo-order", &tip.to_string()]).args(hidden)
    }
}

/// Run a command that prints one commit a line.
pub(super) fn commits(list: Cmd) -> Result<Vec<Oid>> {
    list.run()?.text().lines().map(str::parse).collect()
}

fn max_age(since: Time) -> String {
    format!("--max-age={}", since.0.unix_timestamp())
}
