//! One task in full.

use std::io::Write;

use anyhow::Result;
use console::{Term, style};
use serde::Serialize;

use super::{Row, command, heading, release, standing, status};
use crate::{
    audit::Reverts,
    graph::{Author, FeatureName, HoldKind, Kind, Node, State, Status, Task, TaskId},
    store::{Note, View, record::Attempt},
    ui::text,
    workflow::{self, RoleDocument},
};

/// Another task that the one shown has to do with.
#[derive(Serialize)]
struct Relative {
    id: TaskId,
    title: String,
    status: Status,
    feature: FeatureName,
}

impl From<Task> for Relative {
    fn from(task: Task) -> Self {
        Self { id: task.id, status: task.status(), title: task.title, feature: task.feature }
    }
}

#[derive(Serialize)]
pub struct Detail {
    #[serde(flatten)]
    pub row: Row,
    subtasks: Vec<Relative>,
    notes: Vec<Note>,
    /// What a workflow's task wrote, read from history.
    documents: Vec<RoleDocument>,
    /// The attempts, oldest first; `attempts` is their number.
    history: Vec<Attempt>,
    /// Commands from another clone, which wait for `approve`.
    untrusted: Vec<String>,
    /// The parent, the dependencies and the links, each with what it is to the task.
    #[serde(skip)]
    relatives: Vec<(String, Relative)>,
}

impl Detail {
    pub fn gather(view: &View, task: Task) -> Result<Self> {
        let task = Reverts::of_tasks(view, [&Node::of(&task)])?.correct(task);
        let parent = task.parent.iter().map(|&id| ("parent", id));
        let after = task.depends_on.iter().map(|&id| (if task.needs(id) { "after" } else { "follows" }, id));
        let mut relatives = Vec::new();
        for (relation, id) in parent.chain(after).chain(task.links.iter().map(|link| (&*link.kind, link.to)))
        {
            relatives.extend(view.try_task(id)?.map(|other| (text::line(relation), other.into())));
        }
        Ok(Self {
            subtasks: view.children(task.id)?.into_iter().map(Into::into).collect(),
            notes: view.notes(task.id)?,
            documents: workflow::documents(view, &task)?,
            history: view.attempts(task.id)?,
            untrusted: if task.status().has_ended() { Vec::new() } else { view.untrusted(&task)? },
            relatives,
            row: {
                let graph = view.graph_around(&task)?;
                Row::new(task, &graph)
            },
        })
    }

    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let task = &self.row.task;
        writeln!(out, "{}", heading(task.id, &task.title))?;
        for (name, value) in self.facts().into_iter().filter(|(_, value)| !value.is_empty()) {
            writeln!(out, "{:9} {value}", style(name).dim())?;
        }
        if !task.body.trim().is_empty() {
            writeln!(out, "\n{}", text::block(task.body.trim_end()))?;
        }
        for RoleDocument { path, text } in &self.documents {
            writeln!(out, "\n{}\n\n{}", style(text::line(path)).bold(), text::block(text.trim_end()))?;
        }
        if let State::Held { hold } = &task.state {
            section(out, held(hold.kind), [prose(&text::block(&hold.reason))])?;
        }
        section(out, "Acceptance", task.acceptance.iter().map(|line| format!("- {}", text::block(line))))?;
        let checks = task.checks.iter().map(|check| {
            let by = if check.author == Author::Agent { "  (written by an agent)" } else { "" };
            format!("$ {}{}", command(&check.command), style(by).dim())
        });
        section(out, "Checks", checks)?;
        let untrusted = self.untrusted.iter().map(|untrusted| format!("$ {}", command(untrusted)));
        section(
            out,
            &format!("From another clone, and not run until `git ralph approve {}`", task.id),
            untrusted,
        )?;
        section(out, "Subtasks", self.subtasks.iter().map(|subtask| subtask.line(task)))?;
        section(out, "Notes", self.notes.iter().map(note))?;
        section(out, "Attempts", self.history.iter().map(attempt))
    }

    fn facts(&self) -> Vec<(&str, String)> {
        let Row { task, blocked_by, .. } = &self.row;
        let list =
            |items: &mut dyn Iterator<Item = &str>| items.map(text::line).collect::<Vec<_>>().join(", ");
        let remark = standing(task).filter(|_| task.status() != Status::Held);
        let remark = remark.map(|remark| format!(" ({remark})")).unwrap_or_default();
        let commit = match task.state {
            _ if let Some(commit) = task.state.commit() => commit.short(),
            _ => String::new(),
        };
        let options = [(task.tdd, "test-first"), (task.may_change_tests, "may change tests")];
        let by = match task.author {
            Author::Person => "",
            Author::Agent => " by an agent",
            Author::Forge => " from a pull request",
        };
        let mut facts = vec![
            ("status", format!("{}{remark}", status(task.status(), false))),
            ("next", release(task).unwrap_or_default()),
            ("blocked", blocked_by.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")),
            ("commit", commit),
            ("feature", task.feature.to_string()),
            ("role", task.role.to_string()),
            ("priority", task.priority.to_string()),
            (
                "kind",
                if task.kind == Kind::Task { String::new() } else { text::line(&task.kind.to_string()) },
            ),
            ("labels", list(&mut task.labels.iter().map(String::as_str))),
            ("files", list(&mut task.files.iter().map(String::as_str))),
            ("options", list(&mut options.into_iter().filter_map(|(is, option)| is.then_some(option)))),
            ("source", task.source_id.as_deref().map(text::line).unwrap_or_default()),
            ("created", format!("{}{by}", task.created)),
        ];
        facts.extend(self.relatives.iter().map(|(relation, other)| (relation.as_str(), other.line(task))));
        facts
    }
}

impl Relative {
    fn line(&self, of: &Task) -> String {
        let place =
            if self.feature == of.feature { String::new() } else { format!("  (in {})", self.feature) };
        let status = status(self.status, false);
        format!("{}  {status:7}  {}{place}", style(self.id).yellow(), text::line(&self.title))
    }
}

fn section(out: &mut dyn Write, heading: &str, items: impl IntoIterator<Item = String>) -> Result<()> {
    for (at, item) in items.into_iter().enumerate() {
        if at == 0 {
            writeln!(out, "\n{}", style(heading).bold())?;
        }
        writeln!(out, "  {}", item.trim_end().replace('\n', "\n    "))?;
    }
    Ok(())
}

fn held(kind: HoldKind) -> &'static str {
    match kind {
        HoldKind::Question => "Held for an answer",
        HoldKind::Approval => "Held for approval",
        HoldKind::Proposal => "Held until you approve it or drop it",
        HoldKind::Attempts => "Held after its last attempt",
        HoldKind::Manual => "Held for you to do",
        HoldKind::Lost => "Held because its commit is gone",
        HoldKind::Blocked => "Held as blocked",
        HoldKind::BlockedEnv => "Held for something that this machine lacks",
    }
}

/// Wrap text so that it fits under a section's deepest indent.
fn prose(safe: &str) -> String {
    text::fold(&Term::stdout(), 0, &textwrap::indent(safe, "    "))
        .replace("\n    ", "\n")
        .trim_start()
        .into()
}

fn note(note: &Note) -> String {
    let who = note.by.as_deref().map_or_else(|| note.author.to_string(), text::line);
    format!(
        "{}\n{}",
        style(format!("{}  {} by {who}", note.time, note.kind)).dim(),
        prose(&text::block(&note.text))
    )
}

fn attempt(attempt: &Attempt) -> String {
    let model = text::line(attempt.model.as_deref().unwrap_or(&attempt.agent));
    let took = text::duration(attempt.ended.since(attempt.started));
    let said = attempt.reason.as_ref().or(attempt.summary.as_ref());
    let said = said.map(|said| format!("\n{}", prose(&text::clip(said, 200)))).unwrap_or_default();
    let Attempt { id, role, outcome, usage, .. } = attempt;
    format!(
        "{}  {outcome}  {role}, {model}, {took}, {}{said}",
        style(id).yellow(),
        text::cost(usage.cost_usd)
    )
}
