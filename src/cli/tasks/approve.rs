//! `git ralph approve`.

use std::{
    collections::BTreeSet,
    io::{self, IsTerminal, Write},
};

use anyhow::Result;
use console::style;
use serde::Serialize;

use crate::{
    error::Problem,
    graph::{FeatureName, Hold, HoldKind, State, Status, Task, TaskId},
    store::View,
    ui::{
        Ui,
        tasks::{command, release},
        text,
    },
};

/// Show what a task needs approved, and approve exactly that
///
/// That may be a plan, a change to tests or gates, or commands that came from another clone. If it
/// changes afterwards, it needs approval again. At a terminal you are asked to confirm.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph approve 7k2 --dry-run\n  git ralph approve 7k2")]
pub struct Args {
    /// The task, or its feature [default: the one task that waits for approval]
    #[arg(value_name = "ID")]
    task: Option<String>,

    /// Approve all the commands from other clones that unended tasks would run, and nothing else
    #[arg(long, conflicts_with = "task")]
    commands: bool,

    /// Only show it
    #[arg(long)]
    dry_run: bool,

    /// Do not ask to confirm
    #[arg(short, long)]
    yes: bool,
}

#[derive(Default, Serialize)]
struct Request {
    task: Option<TaskId>,
    title: Option<String>,
    hold: Option<Hold>,
    diff: Option<String>,
    commands: BTreeSet<String>,
    approved: bool,
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let view = super::view()?;
    view.store().refuse_in_attempt()?;
    let mut request = if args.commands {
        Request::for_commands(&view)?
    } else {
        Request::for_task(&view, choose(&view, args.task)?)?
    };
    if !ui.json {
        ui.result(&request, |out| request.write(out))?;
    }
    if !args.dry_run {
        if !args.yes && !ui.json && io::stdin().is_terminal() && !confirm()? {
            return Err(Problem::new("nothing was approved")
                .hint("`git ralph answer ID TEXT` sends work back")
                .into());
        }
        request.grant(&view, ui)?;
    }
    ui.result(&request, |_| Ok(()))
}

fn confirm() -> Result<bool> {
    write!(io::stderr(), "Approve this? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

fn approval_of(task: &Task) -> Option<&Hold> {
    match &task.state {
        State::Held { hold } if hold.kind == HoldKind::Approval => Some(hold),
        _ => None,
    }
}

fn choose(view: &View, name: Option<String>) -> Result<Task> {
    let feature = match name.as_deref().map(|name| (name, name.parse::<FeatureName>())) {
        Some((_, Ok(feature))) if view.has_feature(&feature)? => Some(feature),
        Some((name, _)) => return view.find(name),
        None => None,
    };
    let graph = view.graph()?;
    let held = graph.nodes().filter(|node| node.status == Status::Held);
    let held = held.filter(|node| feature.as_ref().is_none_or(|feature| node.feature == *feature));
    let mut waiting = held.map(|node| view.task(node.id)).collect::<Result<Vec<_>>>()?;
    waiting.retain(|task| approval_of(task).is_some());
    if waiting.len() > 1 {
        let hint = |task: &Task| format!("git ralph approve {}  # {}", task.id, text::clip(&task.title, 60));
        return Err(waiting
            .iter()
            .map(hint)
            .fold(Problem::usage("several tasks wait for approval"), Problem::hint)
            .into());
    }
    let none = || {
        Problem::new("no task waits for approval")
            .hint("`git ralph approve --commands` is for commands that came from another clone")
    };
    Ok(waiting.pop().ok_or_else(none)?)
}

impl Request {
    fn for_commands(view: &View) -> Result<Self> {
        let mut commands = BTreeSet::new();
        for node in view.graph()?.nodes() {
            commands.extend(view.untrusted(&view.task(node.id)?)?);
        }
        if commands.is_empty() {
            return Err(Problem::new("no command waits for approval").hint("git ralph run").into());
        }
        Ok(Self { commands, ..Self::default() })
    }

    fn for_task(view: &View, task: Task) -> Result<Self> {
        let (hold, commands) = (approval_of(&task).cloned(), BTreeSet::from_iter(view.untrusted(&task)?));
        if hold.is_none() && commands.is_empty() {
            let nothing =
                Problem::new(format!("'{}' is {}, with nothing to approve", task.id, task.status()));
            return Err(nothing
                .hint(release(&task).unwrap_or_else(|| format!("git ralph show {}", task.id)))
                .into());
        }
        let diff = Self::diff(view, &task, hold.as_ref())?;
        Ok(Self { task: Some(task.id), title: Some(task.title), hold, diff, commands, approved: false })
    }

    /// The work of the attempt that asked for this approval.
    fn diff(view: &View, task: &Task, hold: Option<&Hold>) -> Result<Option<String>> {
        let Some(digest) = hold.and_then(|hold| hold.digest) else { return Ok(None) };
        let asking = view.attempts(task.id)?.into_iter().rfind(|attempt| attempt.approval == Some(digest));
        let Some((start, snapshot)) = asking.and_then(|attempt| Some((attempt.start, attempt.snapshot?)))
        else {
            return Ok(None);
        };
        let repo = view.store().repo();
        if !repo.has(snapshot) {
            let away =
                Problem::new(format!("the work that '{}' needs approved is in another clone", task.id));
            return Err(away
                .hint("approve it there, or run `git ralph sync --logs` there and then here")
                .into());
        }
        // Plumbing, and every file as text, so that no setting or attribute can hide part of the change.
        let diff = repo.git(["diff-tree", "-p", "--text", "-M", &start.to_string(), &snapshot.to_string()]);
        Ok(Some(diff.run()?.text()))
    }

    fn write(&self, out: &mut dyn Write) -> Result<()> {
        if let Some((id, title)) = self.task.zip(self.title.as_ref()) {
            writeln!(out, "{}  {}", style(id).yellow(), style(text::line(title)).bold())?;
        }
        if let Some(hold) = &self.hold {
            writeln!(out, "\n{}\n", text::block(hold.reason.trim_end()))?;
        }
        for line in self.diff.iter().flat_map(|diff| diff.lines()) {
            let line = command(line);
            match line.trim_start_matches('"').chars().next() {
                Some('+') => writeln!(out, "{}", style(line).green())?,
                Some('-') => writeln!(out, "{}", style(line).red())?,
                _ => writeln!(out, "{line}")?,
            }
        }
        if !self.commands.is_empty() {
            writeln!(out, "{}", style("Commands from another clone, which will run on this machine").bold())?;
        }
        self.commands.iter().try_for_each(|untrusted| Ok(writeln!(out, "  $ {}", command(untrusted))?))
    }

    fn grant(&mut self, view: &View, ui: &Ui) -> Result<()> {
        view.store().trust_all(&self.commands)?;
        self.approved = true;
        let Some((id, shown)) = self.task.zip(self.hold.as_ref()) else {
            ui.say(format_args!("approved {}", text::count(self.commands.len(), "command")));
            return Ok(());
        };
        let task = super::change(view.store(), &format!("Approve {id}"), |txn| {
            if approval_of(&txn.task(id)?) != Some(shown) {
                let stale = Problem::new(format!("'{id}' changed while you were reading"));
                return Err(stale.hint(format!("git ralph approve {id}")).into());
            }
            txn.update(id, |task| {
                task.approved.extend(shown.digest);
                task.state = State::Open;
            })
        })?;
        super::released(ui, &task, "approved");
        Ok(())
    }
}
