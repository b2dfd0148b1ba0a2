//! `git ralph approve`.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, IsTerminal},
};

use anyhow::Result;

use crate::{
    audit::review::{Approval, Consent},
    cli::input::confirm,
    error::Problem,
    graph::{FeatureName, Status, Task},
    hash::Oid,
    run,
    store::{Store, View},
    ui::{
        Ui,
        tasks::{release, write_approval},
        text,
    },
};

/// Show a change or a plan that waits for your approval, and approve it
///
/// That may be a plan, a change to tests or gates, a task that an agent proposed, or commands that came from
/// another clone. You approve exactly what is shown. The feature's branch then moves up to the next commit
/// that needs approval, with no agent call and no gate run. You can approve in any order. At a terminal you
/// are asked to confirm each one.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  git ralph approve 7k2 --dry-run\n  git ralph approve 7k2\n  git ralph approve --all"
)]
pub struct Args {
    /// The tasks, or a feature [default: the one task that waits for approval]
    #[arg(value_name = "ID")]
    tasks: Vec<String>,
    /// Approve every task that waits for approval, in the named features or in all
    #[arg(long)]
    all: bool,
    /// Approve only the checks and gates that came from other clones, so that they may run here
    #[arg(long, conflicts_with_all = ["tasks", "all"])]
    commands: bool,
    /// Show what would be approved, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask to confirm
    #[arg(short, long)]
    yes: bool,
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let view = super::view()?;
    let store = view.store();
    store.refuse_in_attempt()?;
    let tasks = if args.commands { Vec::new() } else { choose(&view, &args.tasks, args.all)? };
    let mut requests = tasks.iter().map(|task| for_task(&view, task)).collect::<Result<Vec<_>>>()?;
    requests.extend(args.commands.then(|| for_commands(&view)).transpose()?);

    // The same command may have been killed before it had moved a branch.
    let (graph, mut branches) = (view.graph()?, BTreeMap::new());
    let pending = graph.nodes().filter(|node| node.status == Status::Pending && args.all);
    for feature in tasks.iter().map(|task| &task.feature).chain(pending.map(|node| &node.feature)) {
        branches.insert(feature, store.repo().read_ref(&feature.branch_ref())?);
    }

    let must_confirm = !args.yes && !ui.json && io::stdin().is_terminal();
    let granted = requests.iter_mut().try_for_each(|request| {
        if !ui.json {
            ui.result(request, |out| write_approval(out, request))?;
        }
        if !args.dry_run && (!must_confirm || confirm("Approve this?")?) {
            grant(request, store, ui)?;
            request.approved = true;
        }
        anyhow::Ok(())
    });
    // Each branch moves once, and also if only the first few approvals could be given.
    if !args.dry_run {
        branches.iter().try_for_each(|(feature, before)| move_branch(store, feature, *before, ui))?;
    }
    granted?;
    if !args.dry_run && requests.is_empty() {
        ui.say("no task waits for approval");
    } else if !args.dry_run && requests.iter().all(|request| !request.approved) {
        let nothing = Problem::new("nothing was approved");
        return Err(nothing.hint("`git ralph reject ID -m TEXT` sends work back").into());
    }
    match requests.as_slice() {
        [one] if !args.all => ui.data(one),
        several => ui.data(&several),
    }
}

/// The named tasks, in the order given. A feature's name stands for those of its tasks that wait, and a
/// proposal comes with its subtasks.
fn choose(view: &View, names: &[String], all: bool) -> Result<Vec<Task>> {
    let mut tasks = if names.is_empty() { waiting(view, None, all)? } else { Vec::new() };
    for name in names {
        match name.parse::<FeatureName>() {
            Ok(feature) if view.has_feature(&feature)? => tasks.extend(waiting(view, Some(&feature), all)?),
            _ => {
                let task = view.find(name)?;
                let parts = if task.is_proposal() { view.descendants(task.id)? } else { Vec::new() };
                tasks.extend([task].into_iter().chain(parts.into_iter().filter(Task::is_proposal)));
            }
        }
    }
    let mut seen = BTreeSet::new();
    tasks.retain(|task| seen.insert(task.id));
    Ok(tasks)
}

/// The tasks that wait for approval, oldest first. Without `all` there must be just one.
fn waiting(view: &View, feature: Option<&FeatureName>, all: bool) -> Result<Vec<Task>> {
    let (graph, mut waiting) = (view.graph()?, Vec::new());
    for node in graph.nodes().filter(|node| feature.is_none_or(|feature| node.feature == *feature)) {
        let task = view.task(node.id)?;
        if (task.attempts > 0 || node.status == Status::Held) && Consent::of(view, &task)?.is_needed() {
            waiting.push(task);
        }
    }
    waiting.sort_by_key(Task::order);
    let problem = match waiting.len() {
        count if all || count == 1 => return Ok(waiting),
        0 => Problem::new("no task waits for approval")
            .hint("`git ralph approve --commands` is for commands that came from another clone"),
        _ => {
            let hint =
                |task: &Task| format!("git ralph approve {}  # {}", task.id, text::clip(&task.title, 60));
            waiting
                .iter()
                .map(hint)
                .fold(Problem::usage("several tasks wait for approval"), Problem::hint)
                .hint("`git ralph review` goes through them, and `git ralph approve --all` takes them all")
        }
    };
    Err(problem.into())
}

fn for_commands(view: &View) -> Result<Approval> {
    let mut commands = BTreeSet::new();
    for node in view.graph()?.nodes() {
        commands.extend(view.untrusted(&view.task(node.id)?)?);
    }
    // `finish` and `reject` run a feature's gates after its tasks have ended.
    for feature in view.features()? {
        let flags = feature.run_flags.unwrap_or_default();
        let stored = feature.gates.into_iter().chain(flags.gates).chain(flags.setup);
        commands.extend(stored.filter(|command| !view.store().is_trusted(command)));
    }
    if commands.is_empty() {
        return Err(Problem::new("no command waits for approval").hint("git ralph run").into());
    }
    Ok(Approval { commands, ..Approval::default() })
}

fn for_task(view: &View, task: &Task) -> Result<Approval> {
    let approval = Approval::of(view, task)?;
    let was_approved = task.status() == Status::Pending && !task.approved.is_empty();
    if approval.shown.is_none() && approval.commands.is_empty() && !was_approved {
        let nothing = Problem::new(format!("'{}' is {}, with nothing to approve", task.id, task.status()));
        return Err(nothing
            .hint(release(task).unwrap_or_else(|| format!("git ralph show {}", task.id)))
            .into());
    }
    Ok(approval)
}

fn grant(request: &Approval, store: &Store, ui: &Ui) -> Result<()> {
    store.trust(&request.commands)?;
    let Some((id, shown)) = request.task.zip(request.shown) else {
        if !request.commands.is_empty() {
            ui.say(format_args!("approved {}", text::count(request.commands.len(), "command")));
        }
        return Ok(());
    };
    let task = run::approve_without_settling(store, id, shown)?;
    if task.status() == Status::Open {
        super::released(ui, &task, "approved");
    } else {
        ui.say(format_args!("approved {id}"));
    }
    Ok(())
}

/// Move a feature's branch, and say how far it got.
fn move_branch(store: &Store, feature: &FeatureName, before: Option<Oid>, ui: &Ui) -> Result<()> {
    let cleared = run::settle(store, feature)?;
    if let Some(now) = store.repo().read_ref(&feature.branch_ref())?.filter(|&now| Some(now) != before) {
        ui.say(format_args!("{} is now at {}", feature.branch(), now.short()));
    }
    let view = store.read()?;
    let graph = view.graph()?;
    let mut left = Vec::new();
    for node in graph.nodes().filter(|node| node.feature == *feature) {
        left.extend((!view.is_proposal(node)?).then_some(node));
    }
    let held = left
        .iter()
        .filter(|node| node.is_pending && node.status == Status::Held)
        .min_by_key(|node| node.order);
    match held {
        Some(next) => ui.hint(format_args!("{} still waits: git ralph approve {0}", next.id)),
        None if left.iter().any(|node| node.is_pending) && cleared.is_none() => {
            ui.hint("`git ralph sync`, here and then in the clone that has the work, moves its branch");
        }
        None if left.iter().any(|node| node.is_pending) => ui.hint(format_args!("git ralph run {feature}")),
        None if store.repo().read_ref(&feature.waiting_ref())?.is_some() => ui.hint(format_args!(
            "{} is checked out or has a commit of yours, so it stays; `git ralph run {feature}` catches it up",
            feature.branch()
        )),
        None if left.is_empty() => ui.hint(format_args!("git ralph finish {feature} --merge")),
        None => {}
    }
    Ok(())
}
