//! All of the repository's worktrees, people's as well as ours.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::Repo;

/// The prefix of the name of a worktree that `git ralph take` made.
pub const TAKEN: &str = "taken-";

/// The git folder and the top directory of each linked worktree.
pub(super) fn registered(repo: &Repo) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    fs::read_dir(repo.common_dir().join("worktrees")).into_iter().flatten().flatten().filter_map(|entry| {
        let admin = entry.path();
        let link = admin.join(fs::read_to_string(admin.join("gitdir")).ok()?.trim_end());
        // Since 2.48 git can record the path relative to the git folder.
        let top = link.parent()?;
        Some((admin, top.canonicalize().unwrap_or_else(|_| top.into())))
    })
}

impl Repo {
    /// The top directory of every worktree, the main one included.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let main = self.common_dir().parent().filter(|_| self.common_dir().ends_with(".git"));
        let known = main.into_iter().chain(self.checkout()).map(PathBuf::from);
        let mut all: Vec<_> =
            known.chain(registered(self).map(|(_, top)| top)).filter(|top| top.is_dir()).collect();
        all.sort();
        all.dedup();
        all
    }

    /// Whether a person's worktree is on this branch, or is rebasing or bisecting it.
    pub fn is_checked_out(&self, branch_ref: &str) -> Result<bool> {
        let ours = self.state_dir()?.canonicalize().ok();
        let is_persons = |top: &Path| {
            ours.as_ref().is_none_or(|ours| !top.starts_with(ours))
                || top.file_name().is_some_and(|name| name.to_string_lossy().starts_with(TAKEN))
        };
        if self.uses_reftable() {
            let listed = self.git(["worktree", "list", "--porcelain", "-z"]).run()?.records();
            let is_on_it = |facts: &[String]| {
                let top = facts.first().and_then(|first| first.strip_prefix("worktree "));
                facts.contains(&format!("branch {branch_ref}"))
                    && top.is_some_and(|top| is_persons(top.as_ref()))
            };
            if listed.chunk_by(|_, next| !next.starts_with("worktree ")).any(is_on_it) {
                return Ok(true);
            }
        }
        let main = (!self.gix().is_bare()).then(|| self.common_dir().to_owned());
        let marks = ["HEAD", "rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"];
        let names_it = |text: String| {
            let name = text.trim().trim_start_matches("ref: ");
            name == branch_ref || branch_ref.strip_prefix("refs/heads/") == Some(name)
        };
        let linked = registered(self).filter(|(_, top)| is_persons(top)).map(|(admin, _)| admin);
        let mut admins = main.into_iter().chain(linked);
        Ok(admins
            .any(|admin| marks.iter().any(|mark| fs::read_to_string(admin.join(mark)).is_ok_and(names_it))))
    }
}
