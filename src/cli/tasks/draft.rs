//! A task as a file for a person to edit: TOML between two `+++` lines, then the body.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{changes::Changes, fields::Fields};
use crate::{
    cli::input::edit_text,
    error::Problem,
    git::Repo,
    graph::{FeatureName, Kind, RoleName, Task},
};

const FENCE: &str = "+++";

/// Every field must be there, so that deleting a line by accident deletes nothing from the task.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Draft {
    title: String,
    feature: FeatureName,
    role: RoleName,
    kind: Kind,
    priority: u32,
    parent: String,
    after: BTreeSet<String>,
    labels: BTreeSet<String>,
    files: BTreeSet<String>,
    acceptance: Vec<String>,
    checks: Vec<String>,
    tdd: bool,
    may_change_tests: bool,
    #[serde(skip)]
    body: String,
}

/// Let the user edit a task, and pass on only what they changed, so that whatever else happened to the
/// task meanwhile stays.
pub fn edit<T>(repo: &Repo, task: &Task, save: impl FnOnce(Changes) -> Result<T>) -> Result<T> {
    let before = Draft::of(task);
    let text = format!("{FENCE}\n{}{FENCE}\n\n{}\n", toml::to_string_pretty(&before)?, before.body);
    edit_text(repo, task.id.as_str(), &text, |text| save(Draft::parse(text)?.changes_from(before)))
}

impl Draft {
    fn of(task: &Task) -> Self {
        Self {
            title: task.title.clone(),
            feature: task.feature.clone(),
            role: task.role.clone(),
            kind: task.kind.clone(),
            priority: task.priority,
            parent: task.parent.map(String::from).unwrap_or_default(),
            after: task.depends_on.iter().map(ToString::to_string).collect(),
            labels: task.labels.clone(),
            files: task.files.clone(),
            acceptance: task.acceptance.clone(),
            checks: task.checks.iter().map(|check| check.command.clone()).collect(),
            tdd: task.tdd,
            may_change_tests: task.may_change_tests,
            body: trimmed(&task.body.replace("\r\n", "\n")),
        }
    }

    fn parse(text: &str) -> Result<Self> {
        let unfenced =
            || Problem::new(format!("the task's fields must stand between two '{FENCE}' lines at the top"));
        let rest = text.trim_start().strip_prefix(FENCE).ok_or_else(unfenced)?;
        let mut failure = None;
        // A line of pluses inside a multi-line string does not end the fields.
        for (at, fence) in rest.match_indices(&format!("\n{FENCE}")).take(100) {
            match toml::from_str(&rest[..at]) {
                Ok(draft) => return Ok(Self { body: trimmed(&rest[at + fence.len()..]), ..draft }),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        Err(failure.ok_or_else(unfenced)?).context("cannot read the task's fields")
    }

    fn changes_from(self, old: Self) -> Changes {
        fn changed<T: PartialEq>(old: &T, new: T) -> Option<T> {
            Some(new).filter(|new| new != old)
        }
        let only_in = |a: &BTreeSet<String>, b| a.difference(b).cloned().collect();
        Changes {
            not_after: only_in(&old.after, &self.after),
            remove_label: only_in(&old.labels, &self.labels),
            remove_file: only_in(&old.files, &self.files),
            remove_link: Vec::new(),
            no_checks: self.checks != old.checks,
            no_acceptance: self.acceptance != old.acceptance,
            no_parent: self.parent.is_empty() && !old.parent.is_empty(),
            no_tdd: old.tdd && !self.tdd,
            may_not_change_tests: old.may_change_tests && !self.may_change_tests,
            title: changed(&old.title, self.title),
            fields: Fields {
                after: only_in(&self.after, &old.after),
                labels: only_in(&self.labels, &old.labels),
                files: only_in(&self.files, &old.files),
                links: Vec::new(),
                body: changed(&old.body, self.body),
                acceptance: changed(&old.acceptance, self.acceptance).unwrap_or_default(),
                checks: changed(&old.checks, self.checks).unwrap_or_default(),
                feature: changed(&old.feature, self.feature),
                parent: changed(&old.parent, self.parent).filter(|parent| !parent.is_empty()),
                priority: changed(&old.priority, self.priority),
                role: changed(&old.role, self.role),
                kind: changed(&old.kind, self.kind),
                tdd: self.tdd && !old.tdd,
                may_change_tests: self.may_change_tests && !old.may_change_tests,
            },
        }
    }
}

/// The body without the blank lines around it. Its first line keeps its indent.
fn trimmed(body: &str) -> String {
    let blank: usize =
        body.split_inclusive('\n').take_while(|line| line.trim().is_empty()).map(str::len).sum();
    body[blank..].trim_end().to_owned()
}
