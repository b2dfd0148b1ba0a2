//! `git ralph approve`.

use std::{
    collections::BTreeSet,
    io::{self, IsTerminal},
};

use anyhow::Result;

use crate::{
    cli::input::confirm,
    error::Problem,
    git::Repo,
    graph::{FeatureName, Hold, HoldKind, State, Status, Task, Transition},
    store::{View, record::Attempt},
    ui::{
        Ui,
        tasks::{Approval, release},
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

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let view = super::view()?;
    view.store().refuse_in_attempt()?;
    let mut request =
        if args.commands { for_commands(&view)? } else { for_task(&view, choose(&view, args.task)?)? };
    if !ui.json {
        ui.result(&request, |out| request.write(out))?;
    }
    if !args.dry_run {
        if !args.yes && !ui.json && io::stdin().is_terminal() && !confirm("Approve this?")? {
            return Err(Problem::new("nothing was approved")
                .hint("`git ralph answer ID TEXT` sends work back")
                .into());
        }
        grant(&request, &view, ui)?;
        request.approved = true;
    }
    ui.data(&request)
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

fn for_commands(view: &View) -> Result<Approval> {
    let mut commands = BTreeSet::new();
    for node in view.graph()?.nodes() {
        commands.extend(view.untrusted(&view.task(node.id)?)?);
    }
    if commands.is_empty() {
        return Err(Problem::new("no command waits for approval").hint("git ralph run").into());
    }
    Ok(Approval { commands, ..Approval::default() })
}

fn for_task(view: &View, task: Task) -> Result<Approval> {
    let (hold, commands) = (approval_of(&task).cloned(), BTreeSet::from_iter(view.untrusted(&task)?));
    if hold.is_none() && commands.is_empty() {
        let nothing = Problem::new(format!("'{}' is {}, with nothing to approve", task.id, task.status()));
        return Err(nothing
            .hint(release(&task).unwrap_or_else(|| format!("git ralph show {}", task.id)))
            .into());
    }
    let asking = match hold.as_ref().and_then(|hold| hold.digest) {
        Some(digest) => view.attempts(task.id)?.into_iter().rfind(|attempt| attempt.approval == Some(digest)),
        None => None,
    };
    let diff = asking.as_ref().map(|attempt| diff(view.store().repo(), attempt)).transpose()?.flatten();
    let summary = asking.and_then(|attempt| attempt.summary);
    Ok(Approval {
        task: Some(task.id),
        title: Some(task.title),
        hold,
        summary,
        diff,
        commands,
        approved: false,
    })
}

fn diff(repo: &Repo, attempt: &Attempt) -> Result<Option<String>> {
    let Some(snapshot) = attempt.snapshot else { return Ok(None) };
    if !repo.has(snapshot) {
        let away =
            Problem::new(format!("the work of '{}', which needs approval, is in another clone", attempt.id));
        return Err(away.hint("approve it there, or run `git ralph sync --logs` there and then here").into());
    }
    repo.full_patch(attempt.start, snapshot).map(Some)
}

fn grant(request: &Approval, view: &View, ui: &Ui) -> Result<()> {
    view.store().trust(&request.commands)?;
    let Some((id, shown)) = request.task.zip(request.hold.as_ref()) else {
        ui.say(format_args!("approved {}", text::count(request.commands.len(), "command")));
        return Ok(());
    };
    let task = super::change(view.store(), &format!("Approve {id}"), |txn| {
        if approval_of(&txn.task(id)?) != Some(shown) {
            let stale = Problem::new(format!("'{id}' changed while you were reading"));
            return Err(stale.hint(format!("git ralph approve {id}")).into());
        }
        let asking = txn
            .attempts(id)?
            .into_iter()
            .rfind(|attempt| attempt.approval.is_some() && attempt.approval == shown.digest);
        let parts = asking.into_iter().flat_map(|attempt| attempt.concerns).flat_map(|concern| concern.parts);
        txn.transition(id, Transition::Approve(parts.chain(shown.digest).collect()))
    })?;
    super::released(ui, &task, "approved");
    Ok(())
}
