//! `git ralph finish`.

use anyhow::{Result, bail};
use serde::Serialize;

use super::{forge::Destination, judgement::Judgement, pull_request};
use crate::{
    cli::running,
    config::Flags,
    error::{Exit, Hint, Problem},
    git::Repo,
    graph::{FeatureName, State, Status, Task},
    hash::Oid,
    run,
    store::{Store, View, record::Base},
    ui::{Ui, text},
    workflow::{Catalog, preflight},
};

/// Rebase a feature onto its base, prove it again, and merge it or open a pull request
///
/// It refuses while a task is unfinished, or a review or QA has not passed. With neither --merge nor --pr
/// it stops after the gates. The feature's worktrees are removed only once it is merged or pushed.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph finish csv --pr")]
pub struct Args {
    /// The feature to finish [default: the only one with unmerged work]
    #[arg(value_name = "FEATURE")]
    feature: Option<FeatureName>,

    /// Fast-forward the base branch to the feature
    #[arg(long, conflicts_with = "pr")]
    merge: bool,

    /// Push the feature's branch and open a pull request with `gh`
    #[arg(long)]
    pr: bool,

    /// Where to push
    #[arg(long, default_value = "origin", requires = "pr")]
    remote: String,

    /// Go on although a review that did not pass was dropped or closed by force, or the branch lacks work
    /// that was done in another clone
    #[arg(long)]
    overrule: bool,

    /// A command that must pass, instead of the run's or the configured ones
    #[arg(long = "gate", value_name = "CMD")]
    gates: Vec<String>,
    /// A command that prepares the worktree, instead of the run's or the configured ones
    #[arg(long, value_name = "CMD")]
    setup: Vec<String>,
    /// Let tests that fail on the base go on failing, even if no task was allowed that
    #[arg(long)]
    accept_failures: bool,
}

#[derive(Serialize)]
struct Finished<'a> {
    feature: &'a FeatureName,
    commit: Oid,
    merged_into: Option<&'a str>,
    pull_request: Option<String>,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let repo = crate::cli::repo()?;
    let store = Store::open(&repo);
    store.refuse_in_attempt()?;
    let view = store.read()?;
    let feature = &args.feature.clone().map_or_else(|| only_unmerged(&repo, &view), Ok)?;
    let (branch, base) = view.feature(feature)?.base.map(|base| (base.branch, base.commit)).unzip();
    let catalog = Catalog::load(&repo, base.filter(|base| repo.has(*base)).map_or_else(|| repo.head(), Ok)?)?;
    let flags = Flags {
        gates: args.gates.clone(),
        setup: args.setup.clone(),
        accept_failures: args.accept_failures,
        ..Flags::default()
    };
    let runner = running::runner(ui, &repo)?;
    run::mend(&runner, feature, &flags)?;
    require_ready(&store.read()?, &catalog, feature, args.overrule)?;
    let destination = args
        .pr
        .then(|| Destination::find(&repo, &args.remote, feature, branch.flatten().as_deref()))
        .transpose()?;

    let proven = run::prove_feature(&runner, feature, &flags)?;
    // Only now is the feature locked, and the gates may have taken long.
    let view = store.read()?;
    let judgements = require_ready(&view, &catalog, feature, args.overrule)?;
    let mut finished = Finished { feature, commit: proven.tip, merged_into: None, pull_request: None };
    if proven.tip == proven.base.commit {
        ui.say(format_args!("'{}' has nothing that its base lacks", feature.branch()));
    } else if let Some(destination) = destination {
        let page = pull_request::describe(&view, &catalog, feature, &judgements, proven.tip, &proven.proof)?;
        finished.pull_request =
            Some(destination.open(base_branch(feature, &proven.base)?, proven.tip, &page)?);
    } else if args.merge {
        let branch = base_branch(feature, &proven.base)?;
        fast_forward(&repo, branch, proven.base.commit, proven.tip)?;
        finished.merged_into = Some(branch);
    }

    ui.result(&finished, |out| {
        Ok(match (&finished.pull_request, finished.merged_into) {
            (Some(url), _) => writeln!(out, "{}", text::line(url)),
            (_, Some(branch)) => writeln!(
                out,
                "merged {} into {} at {}",
                feature.branch(),
                text::line(branch),
                proven.tip.short()
            ),
            _ => writeln!(out, "{} is proven at {}", feature.branch(), proven.tip.short()),
        }?)
    })?;
    if finished.merged_into.is_some() && !repo.gix().remote_names().is_empty() {
        ui.hint("share it with `git push`, and its proofs with `git ralph sync`");
    }
    if args.merge || args.pr {
        proven.remove_worktrees()?;
    } else {
        ui.hint(format_args!(
            "`git ralph finish {feature} --merge` merges it, and `--pr` opens a pull request"
        ));
    }
    Ok(Exit::Done)
}

fn only_unmerged(repo: &Repo, view: &View) -> Result<FeatureName> {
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
            Problem::usage("no feature has work that HEAD lacks").hint("name one: git ralph finish FEATURE")
        ),
        _ => {
            let choices = names.iter().take(5).map(|name| format!("git ralph finish {name}"));
            bail!(choices.fold(Problem::usage("several features have unmerged work"), Problem::hint))
        }
    }
}

/// `sync` shares that a task is done, but not the branch that has its commit.
fn require_last_work(view: &View, feature: &FeatureName, tasks: &[Task]) -> Result<()> {
    let repo = view.store().repo();
    let missing = view.feature(feature)?.landed.filter(|&landed| !repo.has(landed));
    let task = tasks.iter().find(|task| missing.is_some() && task.state.commit() == missing);
    if let Some((task, tip)) = task.zip(repo.read_ref(&feature.branch_ref())?)
        && !view.has_work(Some(tip), task)?
    {
        let branch = feature.branch();
        let problem =
            Problem::new(format!("'{}' is done, but '{branch}' in this clone lacks its work", task.id))
                .hint(format!("push '{branch}' from the clone that has it, and pull it here"))
                .hint("`--overrule` finishes without it");
        bail!(problem.exit(Exit::NotProven));
    }
    Ok(())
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
                .hint("`git ralph reject ID -m TEXT` takes work out")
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
        require_last_work(view, feature, &tasks)?;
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
