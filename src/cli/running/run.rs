//! `git ralph run`

use std::{
    env, fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use anyhow::Result;
use serde::Serialize;

use crate::{
    cli::{plans, workflows},
    clock::{self, Time},
    config::{self, Flags, Settings},
    error::{Exit, Problem},
    git::Repo,
    graph::{FeatureName, Task, TaskId},
    process::{self, Cancel, Cmd},
    run::{self, Event, Events, Notifier, Options, Presence, RunInfo, Runner},
    store::Store,
    ui::{self, Ui, run::Display},
    workflow::preflight,
};

/// Set for the process that `--detach` starts.
const DETACHED: &str = "RALPH_DETACHED";

/// Give ready tasks to an agent, and land each one that the gates prove
///
/// Each task gets a fresh agent in a worktree of its own. Its work is committed, with your hooks,
/// and lands on the branch ralph/FEATURE only if the gates pass on a clean checkout of that commit.
/// Your own checkout is never touched. After a crash or Ctrl-C, the same command carries on.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  git ralph run\n  git ralph run -m \"Reject empty names\" --gate \"make test\"\n  git ralph run plan.md -j 4 --budget 20 --until 07:00 --detach"
)]
pub struct Args {
    /// The feature to work on, or a plan file to import first [default: every feature]
    #[arg(value_name = "FEATURE|FILE")]
    target: Option<String>,
    /// Add a task with this title first
    #[arg(short, long, value_name = "TITLE")]
    message: Option<String>,
    /// Show the order, the agent, the gates and the first prompt, and write nothing
    #[arg(long, conflicts_with = "detach")]
    dry_run: bool,
    /// Go on in the background
    #[arg(long)]
    detach: bool,
    /// How many agents work side by side
    #[arg(short, long, value_name = "N")]
    jobs: Option<usize>,
    /// Share the tasks with other machines through this remote
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
    /// The branch that the feature starts from [default: the current one]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// Rebase the feature onto its base's tip first
    #[arg(long)]
    update: bool,

    /// claude, codex, gemini, opencode or api [default: the first on PATH]
    #[arg(long, value_name = "AGENT", help_heading = "Agent", conflicts_with = "agent_command")]
    agent: Option<String>,
    /// A shell command that reads the prompt on stdin
    #[arg(long, value_name = "CMD", help_heading = "Agent")]
    agent_command: Option<String>,
    /// The model for every role
    #[arg(long, value_name = "MODEL", help_heading = "Agent")]
    model: Option<String>,
    /// The reasoning effort, as the agent names it
    #[arg(long, value_name = "LEVEL", help_heading = "Agent")]
    effort: Option<String>,
    /// A prompt template to use instead of the role's
    #[arg(long, value_name = "FILE", help_heading = "Agent")]
    prompt: Option<PathBuf>,

    /// A command that must pass, instead of the detected ones
    #[arg(long, value_name = "CMD", help_heading = "Gates")]
    gate: Vec<String>,
    /// A command that prepares a worktree, instead of the detected one
    #[arg(long, value_name = "CMD", help_heading = "Gates")]
    setup: Vec<String>,
    /// Write failing tests first, for every task
    #[arg(long, help_heading = "Gates")]
    tdd: bool,
    /// Let tests that fail on the base go on failing
    #[arg(long, help_heading = "Gates")]
    accept_failures: bool,
    /// Run a plan without its pre-flight review
    #[arg(long, help_heading = "Gates")]
    skip_review: bool,

    /// Make one attempt, and stop
    #[arg(long, help_heading = "Caps")]
    once: bool,
    /// Failed attempts before a task is held [default: 3]
    #[arg(long, value_name = "N", help_heading = "Caps")]
    max_attempts: Option<u32>,
    /// Attempts in all [default: 50, or twice the open tasks]
    #[arg(long, value_name = "N", help_heading = "Caps")]
    max_iterations: Option<u32>,
    /// The time that one attempt may take [default: 30m]
    #[arg(long, value_name = "DURATION", help_heading = "Caps", value_parser = config::parse_duration)]
    timeout: Option<Duration>,
    /// Dollars for the run
    #[arg(long, value_name = "USD", help_heading = "Caps", value_parser = config::parse_usd)]
    budget: Option<f64>,
    /// Stop at this local time, such as 07:00, or after this long, such as 8h
    #[arg(long, value_name = "TIME", help_heading = "Caps", value_parser = clock::parse_deadline)]
    until: Option<Time>,
}

pub fn run(ui: &Ui, args: Args) -> Result<Exit> {
    let repo = crate::cli::repo()?;
    let store = Store::open(&repo);
    let mut options = args.options();
    let base = args.base.as_deref().map(|base| repo.resolve(base)).transpose()?.flatten();
    let base = base.map_or_else(|| repo.head(), Ok)?;
    let settings = Settings::load(&repo, base, &options.flags)?;
    let title = args.message.as_deref().map(str::trim);
    if title == Some("") {
        return Err(Problem::usage("the title is empty").hint("git ralph run -m \"What to do\"").into());
    }
    if !args.dry_run {
        store.refuse_in_attempt()?;
    }
    if args.detach && env::var_os(DETACHED).is_none() {
        return detach(ui, &repo);
    }

    let plan = args.plan_file(&store)?;
    options.feature = match (plan, &args.target) {
        (Some(file), _) => Some(plans::import_file(ui, &store, file, None, args.dry_run)?),
        (None, Some(name)) => Some(name.parse()?),
        (None, None) => title.map(|_| FeatureName::default()),
    };
    let feature = options.feature.clone().unwrap_or_default();
    let task = title
        .map(|title| anyhow::Ok(Task { feature: feature.clone(), ..Task::new(TaskId::random()?, title) }))
        .transpose()?;
    if args.dry_run {
        let rehearsal = run::rehearse(&store.read()?, &options, task)?;
        ui.result(&rehearsal, |out| ui::run::rehearsal(out, &rehearsal))?;
        return Ok(Exit::Done);
    }
    if let Some(task) = task {
        add_once(&store, task)?;
    }
    if args.skip_review {
        let features = store.read()?.features()?.into_iter().map(|feature| feature.name);
        let mut wanted = features.filter(|name| options.feature.as_ref().is_none_or(|only| only == name));
        wanted.try_for_each(|name| preflight::skip(&store, &name))?;
    } else if let Some(file) = plan {
        preflight::require(
            &repo,
            &store,
            &settings,
            base,
            &feature,
            &encoding_rs::UTF_8.decode(&fs::read(file)?).0,
        )?;
    }

    let cancel = Cancel::on_signals()?;
    let mut imported = plan.map(|file| Event::PlanImported { feature, file: file.into() });
    loop {
        let exit = run_once(ui, &repo, &options, &settings, &cancel, imported.take())?;
        if exit != Exit::Waiting || !interview(ui, &repo, &options, &cancel)? {
            return Ok(exit);
        }
    }
}

fn run_once(
    ui: &Ui,
    repo: &Repo,
    options: &Options,
    settings: &Settings,
    cancel: &Cancel,
    first: Option<Event>,
) -> Result<Exit> {
    let presence = Arc::new(Presence::announce(repo)?);
    let log = run::events_dir(repo)?.join("notify.log");
    let notifier =
        settings.notify.clone().map(|command| Notifier::start(command, log.clone())).transpose()?;
    let audience = Arc::new(Mutex::new((Display::new(ui), notifier)));
    let events = Events::new({
        let (presence, audience) = (presence.clone(), audience.clone());
        move |event| {
            let (display, notifier) = &mut *audience.lock().unwrap_or_else(PoisonError::into_inner);
            let stamped = presence.record(event);
            notifier.iter().for_each(|notifier| notifier.hear(&stamped));
            // The work goes on although nobody reads of it.
            let _ = display.show(&stamped);
        }
    });
    first.into_iter().for_each(|event| events.emit(event));
    let exit = run::run(&Runner::new(repo, events, cancel.clone()), &presence, options, settings);
    presence.leave();
    if let Err(error) = Store::open(repo).tidy() {
        ui.detail(format_args!("the store was not packed: {error:#}"));
    }
    let notifier = audience.lock().unwrap_or_else(PoisonError::into_inner).1.take();
    if notifier.is_some_and(|notifier| !notifier.finish()) {
        ui.warn(format_args!("ralph.notify failed; its last output is in '{}'", log.display()));
    }
    exit
}

/// Ask the roles' questions at the terminal. Returns whether any was answered.
fn interview(ui: &Ui, repo: &Repo, options: &Options, cancel: &Cancel) -> Result<bool> {
    // Reading an answer does not look at the flag that Ctrl-C now sets.
    let over = cancel.child();
    std::thread::spawn({
        let over = over.clone();
        move || {
            over.sleep(Duration::MAX);
            over.signal().map(|signal| std::process::exit(Exit::Signal(signal).code().into()))
        }
    });
    let answered = workflows::interview(ui, repo, options.feature.as_slice());
    over.cancel();
    answered
}

/// The same command carries on after a crash, so it must not add its task a second time.
fn add_once(store: &Store, task: Task) -> Result<()> {
    store.transact(&format!("Add {}", task.id), |txn| {
        let is_same = |other: &Task| other.title == task.title && !other.status().has_ended();
        if txn.tasks_of(&task.feature)?.iter().any(is_same) { Ok(()) } else { txn.add(task).map(drop) }
    })
}

/// Start this same command again in the background, and return once it is under way.
fn detach(ui: &Ui, repo: &Repo) -> Result<Exit> {
    #[derive(Serialize)]
    struct Detached {
        run: String,
        pid: u32,
    }
    fs::create_dir_all(run::events_dir(repo)?)?;
    let log = tempfile::Builder::new().prefix("detached-").tempfile_in(run::events_dir(repo)?)?;
    let again = Cmd::new(env::current_exe()?).args(env::args_os().skip(1)).env(DETACHED, "1");
    let pid = process::detach(&again, log.path())?;
    loop {
        let is_alive = process::is_running(pid);
        let said =
            run::event_files(repo)?.into_iter().rev().map(|file| RunInfo::read(&file).collect::<Vec<_>>());
        let mut ours = said.filter(|said| {
            said.iter().any(|it| matches!(it.event, Event::RunStart { pid: it, .. } if it == pid))
        });
        let said = ours.next().unwrap_or_default();
        let ended = said
            .iter()
            .find_map(|it| if let Event::RunEnd(summary) = &it.event { Some(summary.exit) } else { None });
        let started = said.iter().find(|it| matches!(it.event, Event::FeatureStart(_) | Event::Wait { .. }));
        if let Some(started) = started.filter(|_| ended.is_none()) {
            let mut display = Display::plain(ui);
            said.iter().try_for_each(|stamped| display.show(stamped))?;
            let detached = Detached { run: started.run.clone(), pid };
            ui.result(&detached, |out| {
                Ok(writeln!(out, "run {} goes on in the background, as process {pid}", detached.run)?)
            })?;
            ui.hint("watch it with `git ralph tail`, or end it with `git ralph cancel`");
            return Ok(Exit::Done);
        } else if let Some(code) = ended {
            let mut display = Display::new(ui);
            said.iter().try_for_each(|stamped| display.show(stamped))?;
            return Ok(Exit::from_code(code));
        } else if !is_alive {
            let said = fs::read_to_string(log.path())?;
            return Err(Problem::new(said.trim().trim_start_matches("error: ")).into());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Args {
    fn options(&self) -> Options {
        let flags = Flags {
            agent: self.agent.clone(),
            agent_command: self.agent_command.clone(),
            model: self.model.clone(),
            effort: self.effort.clone(),
            prompt: self.prompt.clone(),
            gates: self.gate.clone(),
            setup: self.setup.clone(),
            jobs: self.jobs,
            max_attempts: self.max_attempts,
            max_iterations: self.max_iterations,
            timeout: self.timeout,
            budget: self.budget,
            tdd: self.tdd,
            accept_failures: self.accept_failures,
            feature_gates: Vec::new(),
        };
        let (base, remote) = (self.base.clone(), self.remote.clone());
        Options {
            feature: None,
            flags,
            base,
            update: self.update,
            once: self.once,
            until: self.until,
            remote,
        }
    }

    /// The target, if it names a file. A feature of the same name comes first.
    fn plan_file(&self, store: &Store) -> Result<Option<&Path>> {
        let Some(target) = self.target.as_deref() else { return Ok(None) };
        let name = target.parse::<FeatureName>().ok();
        if name.as_ref().map_or(Ok(false), |name| store.read()?.has_feature(name))? {
            Ok(None)
        } else if Path::new(target).is_file() {
            Ok(Some(Path::new(target)))
        } else if name.is_some() && (self.message.is_some() || self.remote.is_some()) {
            Ok(None)
        } else {
            let unknown = Problem::usage(format!("'{target}' is neither a feature nor a file"));
            Err(unknown
                .hint("see the features with `git ralph status`, or give a task with -m \"TITLE\"")
                .into())
        }
    }
}
