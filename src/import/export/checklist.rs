//! A Markdown checklist: a box for each task, with its text and subtasks indented under it.

use std::io::Write;

use anyhow::Result;

use super::Forest;
use crate::graph::{Kind, Status, TaskId};

pub fn write(forest: &Forest, out: &mut dyn Write) -> Result<()> {
    write_under(forest, None, "", out)
}

fn write_under(forest: &Forest, parent: Option<TaskId>, indent: &str, out: &mut dyn Write) -> Result<()> {
    for task in forest.under(parent) {
        let title = task.title.split_whitespace().collect::<Vec<_>>().join(" ");
        let bullet = if task.kind == Kind::Group { "-" } else { "- [ ]" };
        match task.status() {
            Status::Done if bullet != "-" => writeln!(out, "{indent}- [x] {title}")?,
            Status::Dropped => writeln!(out, "{indent}{bullet} ~~{title}~~")?,
            _ => writeln!(out, "{indent}{bullet} {title}")?,
        }
        let indent = format!("{indent}  ");
        // Quoted, so that a box or a heading in the text is not read as a part of the list.
        for line in task.body.trim().replace('\r', "").lines() {
            writeln!(out, "{}", format!("{indent}> {line}").trim_end())?;
        }
        if !task.acceptance.is_empty() {
            writeln!(out, "{indent}- Acceptance criteria:")?;
        }
        for criterion in &task.acceptance {
            writeln!(out, "{indent}  - {}", criterion.split_whitespace().collect::<Vec<_>>().join(" "))?;
        }
        write_under(forest, Some(task.id), &indent, out)?;
    }
    Ok(())
}
