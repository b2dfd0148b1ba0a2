//! `git ralph finish`.

use std::fmt;

use anyhow::{Context, Result, bail};
use clap::ArgGroup;
use serde::Serialize;

use super::{judgement::Judgement, pull_request};
use crate::{
    audit::LostWork,
    cli::running,
    config::Flags,
    error::{Exit, Hint, Problem},
    forge::{self, Destination, Forge},
    git::Repo,
    graph::{FeatureName, State, Status, Task},
    hash::Oid,
    run,
    store::{
        Store, View,
        record::{Base, some_of},
        redact,
    },
    ui::{Ui, text},
    workflow::{Catalog, preflight, stage::failing_flows},
};

/// Rebase a feature, run the gates again, and merge it or open a pull request
///
/// It refuses while a task is unfinished, or a review or QA has not passed. Without --merge, --pr or --push
/// it stops after the gates. The feature's worktrees are removed only once it is merged or pushed.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  git ralph finish csv --pr\n  git ralph finish csv --merge --squash")]
#[command(group = ArgGroup::new("way").args(["merge", "pr", "push"]))]
#[command(group = ArgGroup::new("pushing").args(["pr", "push"]))]
pub struct Args {
    /// The feature to finish [default: the only one with unmerged work]
    #[arg(value_name = "FEATURE")]
    feature: Option<FeatureName>,

    /// Fast-forward the base branch to the feature
    #[arg(long)]
    merge: bool,

    /// Push the feature, and open or update its pull request with `gh` or `glab`
    #[arg(long)]
    pr: bool,

    /// Push the feature's branch, and the records that `verify` needs
    #[arg(long)]
    push: bool,

    /// Merge or push all the work as one commit
    #[arg(long, requires = "way")]
    squash: bool,

    /// The message for --squash [default: the feature's request, and the commits' subjects]
    #[arg(short, long, value_name = "TEXT", requires = "squash", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    message: Option<String>,

    /// The remote to push to
    #[arg(long, default_value = "origin", requires = "pushing")]
    remote: String,

    /// Finish even if a review did not pass, an end-to-end flow is failing, or the branch lacks work that was
    /// done in another clone
    #[arg(long)]
    overrule: bool,

    /// A gate to use instead of the last run's or the configured ones; repeatable
    #[arg(long = "gate", value_name = "CMD")]
    gates: Vec<String>,
    /// A set-up command to use instead of the last run's or the configured ones; repeatable
    #[arg(long, value_name = "CMD")]
    setup: Vec<String>,
    /// Allow tests that already fail on the base branch to keep failing
    #[arg(long)]
    accept_failures: bool,
}

#[derive(Serialize)]
struct Finished<'a> {
    feature: &'a FeatureName,
    commit: Oid,
    merged_into: Option<&'a str>,
    pushed_to: Option<&'a str>,
    pull_request: Option<String>,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let repo = crate::cli::repo()?;
    let store = Store::open(&repo);
    store.refuse_in_attempt()?;
    let view = store.read()?;
    let feature = &args.feature.clone().map_or_else(|| only_unmerged(&view, "finish"), Ok)?;
    let (branch, base) = view.feature(feature)?.base.map(|base| (base.branch, base.commit)).unzip();
    let catalog = Catalog::load(&repo, base.filter(|base| repo.has(*base)).map_or_else(|| repo.head(), Ok)?)?;
    let flags = Flags {
        gates: args.gates.clone(),
        setup: args.setup.clone(),
        accept_failures: args.accept_failures,
        ..Flags::default()
    };
    let runner = running::runner(ui, &repo)?;
    run::replay(&runner, feature, &flags)?;
    run::hold_lost_work(&runner, Some(feature))?;
    require_ready(&store.read()?, &catalog, feature, args.overrule)?;
    let forge = args.pr.then(|| reach_forge(&repo, &args.remote, feature, branch.flatten())).transpose()?;
    let destination =
        (args.pr || args.push).then(|| Destination::find(&repo, &args.remote, feature)).transpose()?;

    let proven = run::prove_feature(&runner, feature, &flags)?;
    // Only now is the feature locked, and the gates may have taken long.
    let view = store.read()?;
    let judgements = require_ready(&view, &catalog, feature, args.overrule)?;
    let (base, tip) = (proven.base.commit, proven.tip);
    let commit = if args.squash && tip != base {
        let (tasks, pushed) = (view.work_of(feature)?, destination.as_ref().and_then(|it| it.theirs));
        proven.squash(pull_request::request(&tasks), args.message.as_deref(), pushed)?
    } else {
        tip
    };
    let mut finished = Finished { feature, commit, merged_into: None, pushed_to: None, pull_request: None };
    if tip == base {
        ui.say(format_args!("'{}' has nothing that its base lacks", feature.branch()));
    } else if let Some(destination) = destination {
        let forge =
            forge.map(|forge| base_branch(feature, &proven.base).map(|it| (forge, it))).transpose()?;
        let published = destination.push(&store, base, tip, commit)?;
        finished.pushed_to = Some(&args.remote);
        if let Some(Problem { message, hints, .. }) = published.records_refused.as_ref().map(Problem::of) {
            ui.warn(format_args!("`verify` will find no proofs or approvals there: {message}"));
            hints.iter().for_each(|hint| ui.hint(hint));
        }
        if let Some((forge, branch)) = forge {
            let text = pull_request::describe(&view, &catalog, feature, &judgements, commit, &proven.proof)?;
            let presented = forge::present(&view, &*forge, &published, branch, text);
            let (url, answered) = presented
                .context("the branch is pushed, but its pull request is not up to date")
                .hint("fix that, and finish again")?;
            if answered > 0 {
                ui.say(format_args!("answered {}", text::count(answered, "review thread")));
            }
            finished.pull_request = Some(url);
        }
    } else if args.merge {
        let branch = base_branch(feature, &proven.base)?;
        fast_forward(&repo, branch, base, commit)?;
        finished.merged_into = Some(branch);
    }

    ui.result(&finished, |out| Ok(writeln!(out, "{}", text::line(&finished.to_string()))?))?;
    if finished.merged_into.is_some() && !repo.gix().remote_names().is_empty() {
        ui.hint("share it with `git push`, and its proofs with `git ralph sync`");
    } else if finished.pull_request.is_some() {
        ui.hint(format_args!(
            "`git ralph feedback {feature}` turns its reviews and failed checks into tasks"
        ));
    }
    if args.merge || args.pr || args.push {
        proven.remove_worktrees()?;
    } else {
        ui.hint(format_args!(
            "`git ralph finish {feature} --merge` merges it, and `--pr` opens a pull request"
        ));
    }
    Ok(Exit::Done)
}

impl fmt::Display for Finished<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (branch, commit) = (self.feature.branch(), self.commit.short());
        match (&self.pull_request, self.pushed_to, self.merged_into) {
            (Some(url), ..) => f.write_str(url),
            (_, Some(remote), _) => write!(f, "pushed {branch} to {} at {commit}", redact(remote)),
            (.., Some(base)) => write!(f, "merged {branch} into {base} at {commit}"),
            _ => write!(f, "{branch} is proven at {commit}"),
        }
    }
}

/// A client that is missing or signed out is found before the gates run and anything is pushed.
fn reach_forge(
    repo: &Repo,
    remote: &str,
    feature: &FeatureName,
    base: Option<String>,
) -> Result<Box<dyn Forge>> {
    let forge = forge::choose(repo, remote, base.as_deref());
    let reached = forge.and_then(|forge| forge.find(&feature.branch()).map(|_| forge));
    reached.hint("`--push` serves any other host, and `--merge` needs none")
}

/// The feature that a command means when it is given none.
pub fn only_unmerged(view: &View, command: &str) -> Result<FeatureName> {
    let repo = view.store().repo();
    let (head, mut names) = (repo.head()?, Vec::new());
    for feature in view.features()? {
        if let Some(tip) = feature.landed.filter(|&tip| repo.has(tip))
            && !repo.is_merged(tip, head)?
        {
            names.push(feature.name);
        }
    }
    match names.as_slice() {
        [only] => Ok(only.clone()),
        [] => bail!(
            Problem::usage("no feature has work that HEAD lacks")
                .hint(format!("name one: git ralph {command} FEATURE"))
        ),
        _ => {
            let choices = names.iter().take(5).map(|name| format!("git ralph {command} {name}"));
            bail!(choices.fold(Problem::usage("several features have unmerged work"), Problem::hint))
        }
    }
}

/// `sync` shares that a task is done, but not the branch that has its commit.
fn require_all_work(view: &View, feature: &FeatureName, tasks: &[Task]) -> Result<()> {
    let (repo, record) = (view.store().repo(), view.feature(feature)?);
    let mut lacking = LostWork::of(view, &record)?.first().map(|lost| lost.task.id);
    let unseen = record.landed.filter(|&landed| !repo.has(landed));
    let task = tasks.iter().find(|task| unseen.is_some() && task.state.commit() == unseen);
    if let Some((task, tip)) = task.zip(repo.read_ref(&feature.branch_ref())?)
        && !view.has_work(Some(tip), task)?
    {
        lacking = Some(task.id);
    }
    let (Some(task), branch) = (lacking, feature.branch()) else { return Ok(()) };
    let problem = Problem::new(format!("'{task}' is done, but '{branch}' in this clone lacks its work"))
        .hint(format!("push '{branch}' from the clone that has it, and pull it here"))
        .hint("`--overrule` finishes without it");
    bail!(problem.exit(Exit::NotProven));
}

/// QA may have passed without seeing a failure: one that came by `sync`, or that was found on earlier code.
fn require_no_failing_flow(
    view: &View,
    catalog: &Catalog,
    feature: &FeatureName,
    tasks: &[Task],
) -> Result<()> {
    let flows = failing_flows(view, feature)?;
    if flows.is_empty() {
        return Ok(());
    }
    let problem = Problem::new(format!(
        "these end-to-end flows failed when they last ran: {}",
        some_of(&flows, 5)
    ))
    .hint(format!(
        "send in a new run: git ralph results {feature} FILE --commit {}  # with --replace if they are gone",
        feature.branch()
    ));
    let judge = tasks.iter().find(|task| catalog.judges_end_to_end(task));
    let fix =
        judge.map(|judge| format!("or have QA send them back to be fixed: git ralph reopen {}", judge.id));
    bail!(
        fix.into_iter()
            .fold(problem, Problem::hint)
            .hint("`--overrule` finishes anyway")
            .exit(Exit::NotProven)
    );
}

fn require_ready(
    view: &View,
    catalog: &Catalog,
    feature: &FeatureName,
    overrule: bool,
) -> Result<Vec<Judgement>> {
    crate::cli::require_feature(view, feature)?;
    let tasks = view.work_of(feature)?;
    let mut open: Vec<_> = tasks.iter().filter(|task| !task.status().has_ended()).collect();
    open.sort_by_key(|task| task.status() != Status::Held);
    if !open.is_empty() && open.iter().all(|task| task.state.is_pending()) {
        let held = open.iter().filter(|task| task.status() == Status::Held).take(5);
        let steps =
            held.map(|task| format!("git ralph approve {}  # {}", task.id, text::clip(&task.title, 40)));
        let problem = Problem::new(format!(
            "'{feature}' has {} that must wait for approval",
            text::count(open.len(), "task")
        ));
        bail!(
            steps
                .chain(
                    (!open.iter().any(|task| task.status() == Status::Held))
                        .then(|| format!("git ralph run {feature}"))
                )
                .fold(problem, Problem::hint)
                .hint(format!("`git ralph review {feature}` goes through them, and can send work back"))
                .exit(Exit::NotProven)
        );
    }
    if !open.is_empty() {
        let problem =
            Problem::new(format!("'{feature}' still has {}", text::count(open.len(), "unfinished task")));
        let named = open.iter().take(5).map(|task| {
            let title = text::clip(&task.title, 40);
            match &task.state {
                State::Held { hold } => format!("{}  # {title}", hold.next_step(task.id)),
                _ => format!("{} is {}: {title}", task.id, task.status()),
            }
        });
        let go_on = format!("go on with `git ralph run {feature}`, or give one up with `git ralph drop ID`");
        bail!(named.fold(problem, Problem::hint).hint(go_on).exit(Exit::NotProven));
    }

    if !overrule {
        require_all_work(view, feature, &tasks)?;
        require_no_failing_flow(view, catalog, feature, &tasks)?;
    }

    let mut judgements = Vec::new();
    for task in tasks {
        let attempts = view.attempts(task.id)?;
        // A review that was dropped before it began was not wanted, and says nothing.
        let is_moot = preflight::is_review(&task) || attempts.is_empty() && task.status() == Status::Dropped;
        if !is_moot && catalog.role(&task.role).is_ok_and(|role| role.judges()) {
            let last = attempts.into_iter().rfind(|attempt| attempt.verdict.is_some());
            let (verdict, summary) = last.map(|last| (last.verdict, last.summary)).unwrap_or_default();
            judgements.push(Judgement { task, verdict, summary });
        }
    }
    if let Some(Judgement { task, .. }) = judgements.iter().find(|judgement| !judgement.stands() && !overrule)
    {
        bail!(
            Problem::new(format!("the {} of '{feature}' did not pass", task.role))
                .hint(format!(
                    "see why with `git ralph show {0}`, and try again with `git ralph reopen {0}`",
                    task.id
                ))
                .hint("or go on in spite of it with `--overrule`")
                .exit(Exit::NotProven)
        );
    }
    Ok(judgements)
}

fn base_branch<'a>(feature: &FeatureName, base: &'a Base) -> Result<&'a str, Problem> {
    base.branch.as_deref().ok_or_else(|| {
        Problem::new(format!("'{feature}' did not start from a branch"))
            .hint(format!("give it one with `git ralph run {feature} --update --base BRANCH`"))
    })
}

/// The branch gets exactly the commit that was proven, or stays as it is.
fn fast_forward(repo: &Repo, branch: &str, from: Oid, to: Oid) -> Result<()> {
    let full = format!("refs/heads/{branch}");
    if repo.current_branch()?.as_deref() == Some(branch) && repo.checkout().is_some() {
        return repo.fast_forward_checkout(to).hint("commit or stash what is in the way, and finish again");
    }
    if repo.is_checked_out(&full)? {
        bail!(
            Problem::new(format!("'{branch}' is checked out in another worktree")).hint("finish from there")
        );
    }
    if !repo.swap_ref(&full, Some(from), Some(to))? {
        bail!(
            Problem::new(format!("'{branch}' has moved, or is no local branch"))
                .hint("finish again, or use `--pr`")
        );
    }
    Ok(())
}
