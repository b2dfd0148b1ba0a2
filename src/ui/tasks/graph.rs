//! Tasks and their edges, drawn for a terminal, for Mermaid or for Graphviz.

use std::io::Write;

use anyhow::Result;
use console::Term;

use super::Row;
use crate::{
    graph::{IdMap, Status, TaskId},
    ui::text,
};

const LABEL_WIDTH: usize = 60;

const FILLS: [(Status, &str); 6] = [
    (Status::Open, "#ffffff"),
    (Status::Running, "#cfe8ff"),
    (Status::Held, "#ffe9b3"),
    (Status::Pending, "#eef3c4"),
    (Status::Done, "#cdeccd"),
    (Status::Dropped, "#dddddd"),
];

/// Subtasks under their parents, each with what blocks it.
pub fn tree(out: &mut dyn Write, rows: &[Row]) -> Result<()> {
    let mut unseen: IdMap<Vec<&Row>> = rows.iter().map(|row| (row.task.id, Vec::new())).collect();
    let (mut roots, columns) = (Vec::new(), text::columns(&Term::stdout()));
    for row in rows {
        row.task.parent.and_then(|parent| unseen.get_mut(&parent)).unwrap_or(&mut roots).push(row);
    }
    // Tasks in a cycle of parents are under no root, so any row that is still unprinted is then treated
    // as one.
    for root in roots.into_iter().chain(rows) {
        let mut stack = vec![(root, String::new(), "", "")];
        while let Some((row @ Row { task, .. }, indent, branch, below)) = stack.pop() {
            let Some(subtasks) = unseen.remove(&task.id) else { continue };
            writeln!(out, "{}", row.line(&format!("{indent}{branch}{}", row.lead()), columns))?;
            stack.extend(subtasks.into_iter().rev().enumerate().map(|(from_last, subtask)| {
                let (branch, next) = if from_last == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
                (subtask, format!("{indent}{below}"), branch, next)
            }));
        }
    }
    Ok(())
}

pub fn mermaid(out: &mut dyn Write, rows: &[Row]) -> Result<()> {
    writeln!(out, "flowchart TD")?;
    // Labels may hold HTML and Markdown, so anything that could mean something goes as an entity.
    let escape = |c: char| {
        if c.is_alphanumeric() || " .,-/'".contains(c) {
            c.to_string()
        } else {
            format!("#{};", u32::from(c))
        }
    };
    for Row { task, .. } in rows {
        let title: String = text::clip(&task.title, LABEL_WIDTH).chars().map(escape).collect();
        writeln!(out, "  t_{0}[\"{0}<br>{title}\"]:::{1}", task.id, task.status())?;
    }
    for (from, to, edge) in edges(rows) {
        writeln!(out, "  t_{from} {} t_{to}", if edge == Edge::Dependency { "-->" } else { "-.->" })?;
    }
    FILLS
        .iter()
        .try_for_each(|(status, fill)| Ok(writeln!(out, "  classDef {status} fill:{fill},color:#000")?))
}

pub fn dot(out: &mut dyn Write, rows: &[Row]) -> Result<()> {
    writeln!(out, "digraph tasks {{\n  node [shape=box, style=\"rounded,filled\"];")?;
    for Row { task, .. } in rows {
        let title = text::clip(&task.title, LABEL_WIDTH);
        let title = title.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        let fill = FILLS.iter().find(|(status, _)| *status == task.status()).map_or("", |(_, fill)| fill);
        writeln!(
            out,
            "  \"{0}\" [label=\"{0} {1}\\n{title}\", fillcolor=\"{fill}\"];",
            task.id,
            task.status()
        )?;
    }
    for (from, to, edge) in edges(rows) {
        writeln!(
            out,
            "  \"{from}\" -> \"{to}\"{};",
            if edge == Edge::Dependency { "" } else { " [style=dashed]" }
        )?;
    }
    Ok(writeln!(out, "}}")?)
}

#[derive(PartialEq)]
enum Edge {
    Dependency,
    Subtask,
}

/// The edges among these tasks, from a dependency to what follows it and from a parent to its subtask.
fn edges(rows: &[Row]) -> impl Iterator<Item = (TaskId, TaskId, Edge)> {
    let shown: IdMap<()> = rows.iter().map(|row| (row.task.id, ())).collect();
    let all = rows.iter().flat_map(|Row { task, .. }| {
        let parent = task.parent.map(|parent| (parent, task.id, Edge::Subtask));
        parent.into_iter().chain(task.depends_on.iter().map(|&other| (other, task.id, Edge::Dependency)))
    });
    all.filter(move |(from, ..)| shown.contains_key(from))
}
