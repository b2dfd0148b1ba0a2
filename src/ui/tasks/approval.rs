//! What a person reads before approving it.

use std::{collections::BTreeSet, io::Write};

use anyhow::Result;
use console::style;
use serde::Serialize;

use super::{command, heading};
use crate::{
    graph::{Hold, TaskId},
    ui::text,
};

#[derive(Default, Serialize)]
pub struct Approval {
    pub task: Option<TaskId>,
    pub title: Option<String>,
    pub hold: Option<Hold>,
    /// The agent's own account of the change.
    pub summary: Option<String>,
    pub diff: Option<String>,
    /// The task's commands that came from another clone.
    pub commands: BTreeSet<String>,
    pub approved: bool,
}

impl Approval {
    /// The reason comes last, since a long diff scrolls away what is above it.
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        if let Some((id, title)) = self.task.zip(self.title.as_ref()) {
            writeln!(out, "{}\n", heading(id, title))?;
        }
        for line in self.diff.iter().flat_map(|diff| diff.lines()) {
            let line = command(line);
            match line.trim_start_matches('"').chars().next() {
                Some('+') => writeln!(out, "{}", style(line).green())?,
                Some('-') => writeln!(out, "{}", style(line).red())?,
                _ => writeln!(out, "{line}")?,
            }
        }
        // On one line, so that an agent cannot write what looks like the section below.
        let summary = self.summary.as_deref().map(|summary| ("The agent says", text::clip(summary, 1000)));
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
