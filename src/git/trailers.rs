//! The five trailers on every landed commit.

use std::fmt;

use anyhow::Result;

use super::{Repo, revisions::commits};
use crate::{
    graph::{RoleName, TaskId},
    hash::{Digest, Oid},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trailers {
    pub task: TaskId,
    pub attempt: u32,
    pub role: RoleName,
    pub model: Option<String>,
    pub prompt_sha: Digest,
}

const UNKNOWN_MODEL: &str = "unknown";

impl Trailers {
    /// Every complete set in a message. A squash merge leaves several, indented, where git's own
    /// parser sees none.
    pub fn find_all(message: &str) -> Vec<Self> {
        let lines: Vec<&str> = message.lines().map(str::trim).collect();
        lines.array_windows().filter_map(Self::parse).collect()
    }

    fn parse([task, attempt, role, model, prompt_sha]: &[&str; 5]) -> Option<Self> {
        Some(Self {
            task: task.strip_prefix("Ralph-Task: ")?.parse().ok()?,
            attempt: attempt.strip_prefix("Ralph-Attempt: ")?.parse().ok()?,
            role: role.strip_prefix("Ralph-Role: ")?.parse().ok()?,
            model: Some(model.strip_prefix("Ralph-Model: ")?)
                .filter(|model| *model != UNKNOWN_MODEL)
                .map(Into::into),
            prompt_sha: prompt_sha.strip_prefix("Ralph-Prompt-SHA: ")?.parse().ok()?,
        })
    }
}

impl fmt::Display for Trailers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The agent names the model, so the name must not be able to add a line or overflow one.
        let model = self.model.iter().flat_map(|model| model.chars());
        let model: String = model.filter(char::is_ascii_graphic).take(80).collect();
        writeln!(f, "Ralph-Task: {}", self.task)?;
        writeln!(f, "Ralph-Attempt: {}", self.attempt)?;
        writeln!(f, "Ralph-Role: {}", self.role)?;
        writeln!(f, "Ralph-Model: {}", if model.is_empty() { UNKNOWN_MODEL } else { &model })?;
        writeln!(f, "Ralph-Prompt-SHA: {}", self.prompt_sha)
    }
}

impl Repo {
    /// The oldest commit of `tip` that names any task.
    pub fn first_naming_a_task(&self, tip: Oid) -> Result<Option<Oid>> {
        Ok(commits(self.rev_list(&[], tip).arg("--grep=Ralph-Task: "))?.pop())
    }

    /// The newest commit of any branch or tag that was made for a task, leaving out the history of `other`.
    pub fn last_made_for(&self, task: TaskId, other: Oid) -> Result<Option<Oid>> {
        let search = self.git(["rev-list", "-1", "--branches", "--remotes", "--tags", &format!("^{other}")]);
        Ok(commits(search.arg(format!("--grep=^Ralph-Task: {task}")))?.pop())
    }

    /// The newest commit of these revisions that names a task whose id starts so, be it a squash.
    pub fn last_naming(&self, task: &str, revisions: &[&str]) -> Result<Option<Oid>> {
        let trailer = format!("--grep=^[[:space:]]*Ralph-Task: {task}");
        Ok(commits(self.git(["rev-list", "-1", "--basic-regexp", &trailer]).args(revisions))?.pop())
    }
}
