//! What git is set up with, and editing a file in git-config syntax.

use std::path::Path;

use anyhow::Result;

use super::Repo;
use crate::process::Cmd;

impl Repo {
    /// What `git version` prints.
    pub fn git_version(&self) -> Result<String> {
        Ok(self.git(["version"]).run()?.text())
    }

    /// The shell command that opens the user's editor.
    pub fn editor(&self) -> Result<String> {
        Ok(self.git(["var", "GIT_EDITOR"]).run()?.text())
    }

    /// The shell command of the user's pager, unless they have turned it off.
    pub fn pager(&self) -> Result<Option<String>> {
        let pager = self.git(["var", "GIT_PAGER"]).output()?.text();
        Ok(Some(pager).filter(|pager| !matches!(pager.as_str(), "" | "cat")))
    }

    /// The committer as `Name <address>`.
    pub fn committer_identity(&self) -> Result<String> {
        let identity = self.git(["var", "GIT_COMMITTER_IDENT"]).run()?.text();
        Ok(identity.split_inclusive('>').next().unwrap_or_default().into())
    }

    /// The settings whose names match a regular expression, with their values, as they are on the disk now.
    pub fn config_matching(&self, pattern: &str) -> Result<String> {
        Ok(self.git(["config", "--get-regexp", pattern]).output()?.text())
    }

    /// The names in one file that match a regular expression.
    pub fn config_names_in(&self, file: &Path, pattern: &str) -> Result<Vec<String>> {
        Ok(self.config_in(file).args(["-z", "--name-only", "--get-regexp", pattern]).output()?.records())
    }

    pub fn add_config(&self, file: &Path, name: &str, value: &str) -> Result<()> {
        self.config_in(file).args(["--add", name, value]).run().map(drop)
    }

    /// Git fails if the key is not there, so failure is ignored. Other trouble shows when a key is added.
    pub fn unset_config(&self, file: &Path, name: &str) -> Result<()> {
        self.config_in(file).args(["--unset-all", name]).output().map(drop)
    }

    fn config_in(&self, file: &Path) -> Cmd {
        self.git(["config", "--file"]).arg(file)
    }
}
