//! `git ralph run`

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::Result;

use super::{
    detach::{PAGE_LINE, detach, is_detached},
    foreground::run_in_foreground,
};
use crate::{
    cli::{page::PageArgs, plans},
    clock::{self, Time},
    config::{self, Flags, Settings},
    error::{Exit, Problem},
    graph::{FeatureName, Task, TaskId},
    import,
    run::{self, Event, RunOptions},
    store::{Store, View},
    ui::{self, Ui, audit::web::PageMode},
    workflow::preflight,
};

/// Have an agent work through the ready tasks, and keep each commit that passes the gates
///
/// Each task gets a fresh agent in a worktree of its own. Its work is committed, with your git hooks, and is
/// added to the branch ralph/FEATURE only if the gates pass on a clean checkout of that commit. Your own
/// checkout is never touched. After a crash or Ctrl-C, run the same command again to continue.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  git ralph run\n  git ralph run -m \"Reject empty names\" --gate \"make test\"\n  git ralph run plan.md -j 4 --budget 20 --until 07:00 --detach"
)]
#[command(mut_group("PageArgs", |group| group.requires("web")))]
pub struct Args {
    /// The feature to work on, or a plan file to import first [default: every feature]
    #[arg(value_name = "FEATURE|FILE")]
    target: Option<String>,
    /// Add a task with this title first
    #[arg(short, long, value_name = "TITLE")]
    message: Option<String>,
    /// Show the order of the tasks, the agent, the gates and the first prompt, and change nothing
    #[arg(long, conflicts_with = "detach")]
    dry_run: bool,
    /// Run in the background
    #[arg(long)]
    detach: bool,
    /// How many agents work at once [default: 1]
    #[arg(short, long, value_name = "N")]
    jobs: Option<usize>,
    /// Share the tasks with other machines through this remote
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
    /// The branch that the feature starts from [default: the current one]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// First rebase the feature onto the newest commit of its base branch
    #[arg(long)]
    update: bool,
    /// Watch the run in a browser, on a read-only page that is served until the run ends
    #[arg(long, conflicts_with = "dry_run")]
    web: bool,
    #[command(flatten)]
    page: PageArgs,

    /// claude, codex, gemini, opencode, copilot, cursor, goose, kiro, qwen, vibe, acp or api [default:
    /// claude, codex, gemini or opencode, whichever is found first]
    #[arg(long, value_name = "AGENT", help_heading = "Agent", conflicts_with = "agent_command")]
    agent: Option<String>,
    /// Use your own shell command as the agent; it gets the prompt on stdin
    #[arg(long, value_name = "CMD", help_heading = "Agent")]
    agent_command: Option<String>,
    /// The model to use, for every role
    #[arg(long, value_name = "MODEL", help_heading = "Agent")]
    model: Option<String>,
    /// The reasoning effort, in the agent's own terms, such as high
    #[arg(long, value_name = "LEVEL", help_heading = "Agent")]
    effort: Option<String>,
    /// A prompt template to use instead of the built-in one
    #[arg(long, value_name = "FILE", help_heading = "Agent")]
    prompt: Option<PathBuf>,

    /// A command that every commit must pass, instead of the configured or detected ones; repeatable
    #[arg(long, value_name = "CMD", help_heading = "Gates")]
    gate: Vec<String>,
    /// A set-up command such as `npm ci`, instead of the configured or detected ones; repeatable
    #[arg(long, value_name = "CMD", help_heading = "Gates")]
    setup: Vec<String>,
    /// Work test-first: one agent writes failing tests, and another makes them pass
    #[arg(long, help_heading = "Gates")]
    tdd: bool,
    /// Allow tests that already fail on the base branch to keep failing
    #[arg(long, help_heading = "Gates")]
    accept_failures: bool,
    /// Skip the review of the plan by the `preflight` role
    #[arg(long, help_heading = "Gates")]
    skip_review: bool,

    /// Make one attempt, and stop
    #[arg(long, help_heading = "Caps")]
    once: bool,
    /// How many attempts at one task may fail before it is held for you [default: 3]
    #[arg(long, value_name = "N", help_heading = "Caps")]
    max_attempts: Option<u32>,
    /// How many attempts the whole run may make [default: 50 or more, growing as work lands]
    #[arg(long, value_name = "N", help_heading = "Caps")]
    max_iterations: Option<u32>,
    /// How long one agent call may take [default: 30m]
    #[arg(long, value_name = "DURATION", help_heading = "Caps", value_parser = config::parse_duration)]
    timeout: Option<Duration>,
    /// The most that the run may spend, in US dollars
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
    let plan = args.plan_file(&store)?;
    if let Some(file) = plan.filter(|_| !args.dry_run && !is_detached()) {
        plans::confirm_reading(ui, &store, file)?;
    }
    if args.detach && !is_detached() {
        return detach(ui, &repo, &settings);
    }

    let task_in = |feature: &Option<FeatureName>| {
        let feature = feature.clone().unwrap_or_default();
        title.map(|title| anyhow::Ok(Task { feature, ..Task::new(TaskId::random()?, title) })).transpose()
    };
    let rehearse = |view: &View, feature: Option<FeatureName>| {
        let task = task_in(&feature)?;
        let rehearsal = run::dry_run(view, &RunOptions { feature, ..args.options() }, task)?;
        ui.result(&rehearsal, |out| ui::run::rehearsal(out, &rehearsal)).map(|()| Exit::Done)
    };
    options.feature = match (plan, &args.target) {
        (Some(file), _) if args.dry_run => {
            return plans::import_file(ui, &store, file, true, |view, feature| rehearse(view, Some(feature)));
        }
        (Some(file), _) => Some(plans::import_file(ui, &store, file, false, |_, feature| Ok(feature))?),
        (None, Some(name)) => Some(name.parse()?),
        (None, None) => title.map(|_| FeatureName::default()),
    };
    if args.dry_run {
        return rehearse(&store.read()?, options.feature);
    }
    task_in(&options.feature)?.map_or(Ok(()), |task| add_once(&store, task))?;
    let feature = options.feature.clone().unwrap_or_default();
    if args.skip_review {
        let features = store.read()?.features()?.into_iter().map(|feature| feature.name);
        let mut wanted = features.filter(|name| options.feature.as_ref().is_none_or(|only| only == name));
        wanted.try_for_each(|name| preflight::skip(&store, &name))?;
    } else if let Some(file) = plan.map(import::locate).filter(|file| file.is_file()) {
        preflight::require(
            &repo,
            &store,
            &settings,
            base,
            &feature,
            &encoding_rs::UTF_8.decode(&fs::read(file)?).0,
        )?;
    }

    if args.web {
        let page = args.page.open(ui, &store, PageMode::ReadOnly, "")?;
        // The address has the token, so it is no event: events are kept in files that agents can read.
        ui.tell(format_args!("{PAGE_LINE}{}", page.url));
        thread::spawn(move || page.server.serve());
    }
    let imported = plan.map(|file| Event::PlanImported { feature, file: file.into() });
    let exit = run_in_foreground(ui, &repo, &options, &settings, imported)?;
    if args.web {
        ui.hint("the page ends with the run; `git ralph review --web` opens it again");
    }
    Ok(exit)
}

/// The same command carries on after a crash, so it must not add its task a second time.
fn add_once(store: &Store, task: Task) -> Result<()> {
    store.transact(&format!("Add {}", task.id), |txn| {
        let is_same = |other: &Task| other.title == task.title && !other.status().has_ended();
        if txn.work_of(&task.feature)?.iter().any(is_same) { Ok(()) } else { txn.add(task).map(drop) }
    })
}

impl Args {
    fn options(&self) -> RunOptions {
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
        RunOptions {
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
        } else if Path::new(target).is_file()
            || Path::new(target).is_dir() && self.message.is_none() && self.remote.is_none()
        {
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
