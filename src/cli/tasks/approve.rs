//! `git ralph approve`.

use std::{
    collections::BTreeSet,
    io::{self, IsTerminal},
};

use anyhow::Result;

use crate::{
    cli::input::confirm,
    error::Problem,
    graph::{FeatureName, Hold, State, Status, Task, Transition},
    hash::Digest,
    run,
    store::{
        Store, View,
        record::{Attempt, Concern},
    },
    ui::{
        Ui,
        tasks::{Approval, ProposedWork, release},
        text,
    },
};

/// Show what tasks need approved, and approve exactly that
///
/// That may be a plan, a change to tests or gates, an agent's proposal, or commands that came from another clone. The branch
/// then moves as far as no concern is open, with no agent call and no gate run. Approvals can be given in
/// any order. At a terminal you are asked to confirm each.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  git ralph approve 7k2 --dry-run\n  git ralph approve 7k2\n  git ralph approve --all"
)]
pub struct Args {
    /// The tasks, or a feature [default: the one task that waits for approval]
    #[arg(value_name = "ID")]
    tasks: Vec<String>,
    /// Approve every task that waits for it, in the named features or in all
    #[arg(long)]
    all: bool,
    /// Approve all the commands from other clones that tasks and features would run, and nothing else
    #[arg(long, conflicts_with_all = ["tasks", "all"])]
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
    let store = view.store();
    store.refuse_in_attempt()?;
    let tasks = if args.commands { Vec::new() } else { choose(&view, &args.tasks, args.all)? };
    let mut requests = tasks.iter().map(|task| for_task(&view, task)).collect::<Result<Vec<_>>>()?;
    requests.extend(args.commands.then(|| for_commands(&view)).transpose()?);

    let must_confirm = !args.yes && !ui.json && io::stdin().is_terminal();
    for request in &mut requests {
        if !ui.json {
            ui.result(request, |out| request.write(out))?;
        }
        if !args.dry_run && (!must_confirm || confirm("Approve this?")?) {
            grant(request, store, ui)?;
            request.approved = true;
        }
    }
    if !args.dry_run {
        let mut features: BTreeSet<_> = tasks.iter().map(|task| task.feature.clone()).collect();
        // The same command may have been killed before it had moved a branch.
        features.extend(
            view.graph()?
                .nodes()
                .filter(|node| node.status == Status::Pending && args.all)
                .map(|node| node.feature.clone()),
        );
        features.iter().try_for_each(|feature| move_branch(store, feature, ui))?;
        if requests.is_empty() {
            ui.say("no task waits for approval");
        } else if requests.iter().all(|request| !request.approved) {
            return Err(Problem::new("nothing was approved")
                .hint("`git ralph reject ID -m TEXT` sends work back")
                .into());
        }
    }
    match requests.as_slice() {
        [one] if !args.all => ui.data(one),
        several => ui.data(&several),
    }
}

fn approval_of(task: &Task) -> Option<&Hold> {
    match &task.state {
        State::Held { hold } if hold.kind.takes_approval() => Some(hold),
        _ => None,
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
        if approval_of(&task).is_some() || task.attempts > 0 && !run::open_concerns(view, &task)?.is_empty() {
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
                .hint("git ralph approve --all")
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
    let (hold, commands) = (approval_of(task).cloned(), BTreeSet::from_iter(view.untrusted(task)?));
    let mut asking = run::open_concerns(view, task)?;
    // Work that nothing may build on has not landed, and is known by its hold.
    if let Some(digest) = hold.as_ref().filter(|hold| hold.commit.is_none()).and_then(|hold| hold.digest) {
        let attempt = view.attempts(task.id)?.into_iter().rfind(|attempt| attempt.approval == Some(digest));
        asking.extend(
            attempt
                .map(|attempt| (attempt.concerns.clone(), attempt))
                .map(|(concerns, attempt)| (attempt, concerns)),
        );
    }
    let was_approved = task.status() == Status::Pending && !task.approved.is_empty();
    if hold.is_none() && commands.is_empty() && asking.is_empty() && !was_approved {
        let nothing = Problem::new(format!("'{}' is {}, with nothing to approve", task.id, task.status()));
        return Err(nothing
            .hint(release(task).unwrap_or_else(|| format!("git ralph show {}", task.id)))
            .into());
    }
    let mut request = Approval {
        task: Some(task.id),
        title: Some(task.title.clone()),
        proposal: task.is_proposal().then(|| ProposedWork::of(task)),
        hold,
        commands,
        ..Approval::default()
    };
    for (attempt, concerns) in asking {
        let diff = diff(view, &attempt, &concerns)?;
        request.diff = request.diff.into_iter().chain(diff).reduce(|earlier, later| earlier + &later);
        request.concerns.extend(concerns);
        (request.flags, request.summary) = (attempt.flags, attempt.summary);
    }
    Ok(request)
}

/// The whole change or, in a clone that lacks it, the parts that the concerns are about.
fn diff(view: &View, attempt: &Attempt, concerns: &[Concern]) -> Result<Option<String>> {
    let repo = view.store().repo();
    if let Some((from, to)) = run::change_of(view, attempt)? {
        return repo.full_patch(from, to).map(Some);
    }
    let parts: Option<BTreeSet<_>> = concerns.iter().map(|concern| concern.diff.as_deref()).collect();
    match parts.filter(|parts| !parts.is_empty()) {
        Some(parts) => Ok(Some(parts.into_iter().collect())),
        None if attempt.snapshot.is_none() => Ok(None),
        None => Err(Problem::new(format!(
            "the work of '{}', which needs approval, is in another clone",
            attempt.id
        ))
        .hint("approve it there, or run `git ralph sync --logs` there and then here")
        .into()),
    }
}

fn grant(request: &Approval, store: &Store, ui: &Ui) -> Result<()> {
    store.trust(&request.commands)?;
    let parts = request.concerns.iter().flat_map(|concern| concern.parts.iter().copied());
    let digests: Vec<Digest> = parts.chain(request.hold.as_ref().and_then(|hold| hold.digest)).collect();
    let Some(id) = request.task.filter(|_| request.hold.is_some() || !digests.is_empty()) else {
        if !request.commands.is_empty() {
            ui.say(format_args!("approved {}", text::count(request.commands.len(), "command")));
        }
        return Ok(());
    };
    let task = super::change(store, &format!("Approve {id}"), |txn| {
        // A replay may move the commit, which changes nothing that was read.
        let shown = |hold: &Hold| (hold.digest, hold.reason.clone());
        if approval_of(&txn.task(id)?).map(shown) != request.hold.as_ref().map(shown) {
            let stale = Problem::new(format!("'{id}' changed while you were reading"));
            return Err(stale.hint(format!("git ralph approve {id}")).into());
        }
        txn.transition(id, Transition::Approve(digests))
    })?;
    if task.status() == Status::Open {
        super::released(ui, &task, "approved");
    } else {
        ui.say(format_args!("approved {id}"));
    }
    Ok(())
}

/// Move a feature's branch, and say how far it got.
fn move_branch(store: &Store, feature: &FeatureName, ui: &Ui) -> Result<()> {
    let position = || store.repo().read_ref(&feature.branch_ref());
    let (before, cleared) = (position()?, run::settle(store, feature)?);
    if let Some(now) = position()?.filter(|&now| Some(now) != before) {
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
