//! What a person reads before approving it.

use std::{collections::BTreeSet, io::Write};

use anyhow::Result;
use console::style;
use serde::Serialize;

use super::{command, heading};
use crate::{
    git::FilePatch,
    graph::{Hold, Task, TaskId},
    stack,
    store::record::Concern,
    ui::text,
};

#[derive(Default, Serialize)]
pub struct Approval {
    pub task: Option<TaskId>,
    pub title: Option<String>,
    pub hold: Option<Hold>,
    pub proposal: Option<ProposedWork>,
    pub concerns: Vec<Concern>,
    /// The agent's reasons for them.
    pub flags: Vec<String>,
    /// The agent's own account of the change.
    pub summary: Option<String>,
    pub diff: Option<String>,
    /// The task's commands that came from another clone.
    pub commands: BTreeSet<String>,
    pub approved: bool,
}

/// What a task that an agent proposed asks for, besides its title.
#[derive(Serialize)]
pub struct ProposedWork {
    body: String,
    acceptance: Vec<String>,
    checks: Vec<String>,
}

impl ProposedWork {
    pub fn of(task: &Task) -> Self {
        let checks = task.checks.iter().map(|check| check.command.clone()).collect();
        Self { body: task.body.clone(), acceptance: task.acceptance.clone(), checks }
    }

    fn write(&self, out: &mut dyn Write) -> Result<()> {
        let body = self.body.lines().map(text::line);
        let criteria = self.acceptance.iter().map(|criterion| format!("- {}", text::line(criterion)));
        let checks = self.checks.iter().map(|check| format!("$ {}", command(check)));
        body.chain(criteria).chain(checks).try_for_each(|line| Ok(writeln!(out, "  {line}")?))
    }
}

impl Approval {
    /// Each concern comes with its hunks, and the rest of the change after them. The reason is said again
    /// at the end, since a long diff scrolls away what is above it.
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        if let Some((id, title)) = self.task.zip(self.title.as_ref()) {
            writeln!(out, "{}", heading(id, title))?;
        }
        self.proposal.iter().try_for_each(|work| work.write(out))?;
        let mut files = FilePatch::split(self.diff.as_deref().unwrap_or_default());
        for concern in &self.concerns {
            text::write_folded(out, 0, format_args!("\n{}", style(text::line(&concern.reason)).bold()))?;
            for path in &concern.files {
                files.extract_if(.., |file| file.is_of(path)).try_for_each(|file| write_patch(out, file))?;
            }
        }
        if !files.is_empty() {
            writeln!(
                out,
                "\n{}",
                style(if self.concerns.is_empty() { "The change" } else { "The rest of the change" }).bold()
            )?;
        }
        let (lockfiles, others): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|file| stack::is_lockfile(file.file_name()));
        others.into_iter().try_for_each(|file| write_patch(out, file))?;
        for file in lockfiles {
            let folded = format!(
                "{}: {} not shown",
                text::line(file.file_name()),
                text::count(file.text.lines().count(), "line")
            );
            writeln!(out, "{}", style(folded).dim())?;
        }
        // On one line, so that an agent cannot write what looks like the section below.
        let summary =
            self.summary.as_deref().map(|summary| ("The agent's summary", text::clip(summary, 1000)));
        let reason =
            self.hold.as_ref().map(|hold| ("Held for approval", text::block(hold.reason.trim_end())));
        for (title, said) in summary.into_iter().chain(reason) {
            writeln!(out, "\n{}", style(title).bold())?;
            text::write_folded(out, 0, textwrap::indent(&said, "  "))?;
        }
        if !self.commands.is_empty() {
            writeln!(
                out,
                "\n{}",
                style("Commands from another clone, which will run on this machine").bold()
            )?;
        }
        self.commands.iter().try_for_each(|untrusted| Ok(writeln!(out, "  $ {}", command(untrusted))?))
    }
}

fn write_patch(out: &mut dyn Write, file: FilePatch) -> Result<()> {
    for line in file.text.lines().map(command) {
        match line.trim_start_matches('"').chars().next() {
            Some('+') => writeln!(out, "{}", style(line).green())?,
            Some('-') => writeln!(out, "{}", style(line).red())?,
            _ => writeln!(out, "{line}")?,
        }
    }
    Ok(())
}
