//! The configured remotes, and publishing a branch on one while the user waits.

use anyhow::{Context, Result, ensure};

use super::Repo;
use crate::{hash::Oid, process::Timeout};

/// What a remote says of one branch.
pub struct RemoteBranch {
    pub tip: Option<Oid>,
    /// The remote's HEAD points at it.
    pub is_default: bool,
}

impl Repo {
    pub fn has_remote(&self, name: &str) -> Result<bool> {
        Ok(!name.starts_with('-') && self.git(["remote", "get-url", name]).output()?.succeeded())
    }

    /// Where a remote is, after any `insteadOf` rewriting.
    pub fn remote_url(&self, remote: &str) -> Result<String> {
        Ok(self.git(["ls-remote", "--get-url", "--end-of-options", remote]).run()?.text())
    }

    pub fn remote_branch(&self, remote: &str, branch_ref: &str, timeout: &Timeout) -> Result<RemoteBranch> {
        let list = self.git(["ls-remote", "--symref", "--end-of-options", remote, "HEAD", branch_ref]);
        let listed =
            list.output_within(timeout)?.with_context(|| format!("'{remote}' did not answer in time"))?;
        ensure!(listed.succeeded(), "cannot list '{remote}': {}", listed.stderr);
        let listing = listed.text();
        let entries = || listing.lines().filter_map(|line| line.split_once('\t'));
        Ok(RemoteBranch {
            tip: entries().find(|(_, name)| *name == branch_ref).map(|(id, _)| id.parse()).transpose()?,
            is_default: entries()
                .any(|(target, name)| name == "HEAD" && target.strip_prefix("ref: ") == Some(branch_ref)),
        })
    }

    /// Move a remote's branch to `new`, provided that it is still at `old`, where `None` is absent.
    pub fn push_branch(&self, remote: &str, branch_ref: &str, old: Option<Oid>, new: Oid) -> Result<()> {
        let lease = format!("--force-with-lease={branch_ref}:{}", old.map(String::from).unwrap_or_default());
        let push = self.git(["push", "--no-follow-tags", &lease, "--end-of-options", remote]);
        let pushed = push.arg(format!("{new}:{branch_ref}")).output()?;
        ensure!(pushed.succeeded(), "the push to '{remote}' failed: {}", pushed.stderr);
        Ok(())
    }
}

impl Repo {
    /// The remotes that are folders on this machine.
    pub fn local_remotes(&self) -> Vec<std::path::PathBuf> {
        let config = self.gix().config_snapshot();
        let sections = config.plumbing().sections_by_name("remote").into_iter().flatten();
        let urls = sections.flat_map(|section| [section.values("url"), section.values("pushurl")].concat());
        let top = self.checkout().unwrap_or(self.common_dir());
        urls.map(|url| top.join(url.to_string().trim_start_matches("file://")))
            .filter(|dir| dir.is_dir())
            .collect()
    }
}
