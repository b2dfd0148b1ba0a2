//! `git ralph new`.

use std::{fs::File, io, path::Path};

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::library::{list, print, warn_of_uncommitted_files};
use crate::{
    error::{Exit, Problem},
    git::Repo,
    graph::{FeatureName, Kind, Task, TaskId},
    hash::Oid,
    import,
    store::Store,
    ui::{Ui, text},
    workflow::{Catalog, MAX_REQUEST_BYTES, Workflow, document::path_like},
};

/// Start a workflow, such as plan, build and review, from a request in your own words
///
/// It adds one task for each step. The built-in workflows are `feature` (from a request to a reviewed
/// change), `plan` (from an idea or a PRD to a specification and tasks), `reverse` (from existing code to a
/// specification) and `decompose` (from a specification to test-first tasks). A project can replace them, or
/// add its own, under .git-ralph/.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  git ralph new feature \"Export a report as CSV\" --feature csv
  git ralph run csv
  git ralph new --print prompts/dev.md")]
pub struct Args {
    /// feature, plan, reverse, decompose, or one of your own
    #[arg(value_name = "WORKFLOW", required_unless_present_any = ["list", "print"])]
    workflow: Option<String>,

    /// What you want; `-` reads it from stdin, and `plan` and `decompose` take a file too
    #[arg(value_name = "TEXT", required_unless_present_any = ["list", "print"])]
    text: Vec<String>,

    /// The feature to add the tasks to [default: named after the text]
    #[arg(long, value_name = "FEATURE")]
    feature: Option<FeatureName>,

    /// Have the agent answer the usual questions for a kind of work: feature, bug, refactor or hotfix
    #[arg(long)]
    kind: Option<String>,

    /// List the workflows and roles, and the files that define them
    #[arg(long, conflicts_with_all = ["workflow", "print"])]
    list: bool,

    /// Print a file that --list shows, to read it or to copy and edit it
    #[arg(long, value_name = "NAME", conflicts_with = "workflow")]
    print: Option<String>,
}

#[derive(Serialize)]
struct Started<'a> {
    workflow: &'a str,
    feature: &'a FeatureName,
    tasks: &'a [Task],
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let repo = crate::cli::repo()?;
    let Some(name) = &args.workflow else {
        return args.print.map_or_else(|| list(&repo, ui), |name| print(&repo, &name, ui));
    };
    let store = Store::open(&repo);
    let known = args.feature.as_ref().map(|feature| store.read()?.feature(feature)).transpose()?;
    let landed = known.as_ref().and_then(|feature| feature.landed);
    let base = repo.head()?;
    warn_of_uncommitted_files(&repo, ui)?;
    let catalog = Catalog::load(&repo, base)?;
    let workflow = catalog.workflow(name)?;

    let (mut request, subject) = request(&repo, workflow, &args.text.join(" "), landed.unwrap_or(base))?;
    if let Some(kind) = &args.kind {
        request += &format!("\n\n{}", catalog.library.find("kind", kind, "md")?.text.trim());
    }
    let feature = args.feature.unwrap_or_else(|| FeatureName::slug(&subject));
    let tasks = store.transact(&format!("new {name} in {feature}"), |txn| {
        let is_same = |task: &Task| task.step.as_ref().is_some_and(|step| step.workflow == workflow.name);
        if txn.tasks_of(&feature)?.iter().any(|task| is_same(task) && !task.status().has_ended()) {
            bail!(
                Problem::new(format!("the workflow '{name}' is already under way in '{feature}'")).hint(
                    format!("carry on with `git ralph run {feature}`, or name another with `--feature`")
                )
            );
        }
        let mut tasks = workflow.instantiate(txn, TaskId::random()?, &feature, &request)?;
        // The type of their commits follows from it.
        for (task, kind) in tasks.iter_mut().zip(args.kind.iter().cycle()) {
            *task = txn.update(task.id, |task| task.kind = Kind::Other(kind.clone()))?;
        }
        Ok(tasks)
    })?;

    ui.result(&Started { workflow: &workflow.name, feature: &feature, tasks: &tasks }, |out| {
        let width = tasks.iter().map(|task| task.role.as_str().len()).max().unwrap_or(0);
        tasks.iter().try_for_each(|task| {
            Ok(writeln!(out, "{}  {:width$}  {}", task.id, task.role, text::line(&task.title))?)
        })
    })?;
    ui.hint(format_args!("git ralph run {feature}"));
    Ok(Exit::Done)
}

/// The request as agents will see it, and the words to name a feature after.
fn request(repo: &Repo, workflow: &Workflow, typed: &str, tip: Oid) -> Result<(String, String)> {
    let path = Path::new(typed);
    let is_file_name = workflow.reads_file && !typed.contains(char::is_whitespace) && typed.ends_with(".md");
    let stem = || path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let (request, subject) = if typed == "-" {
        let request = import::decode(io::stdin().lock())?;
        (request.clone(), request.trim_start().lines().next().unwrap_or_default().into())
    } else if workflow.reads_file && path.is_file() {
        let read = || import::decode(File::open(path)?);
        (read().with_context(|| format!("cannot read '{typed}'"))?, stem())
    } else if is_file_name {
        // An earlier workflow's document is on the feature's branch, and not yet in the checkout.
        let missing = || {
            Problem::new(format!("there is no file '{typed}'"))
                .hint("check the path; for a file on a feature's branch, add `--feature`")
        };
        (repo.read_text(tip, typed)?.ok_or_else(missing)?, stem())
    } else {
        (typed.to_owned() + &path_notes(repo, typed, tip)?, typed.into())
    };
    if request.trim().is_empty() {
        bail!(Problem::usage("the request is empty").hint("say what you want, in quotes"));
    }
    if request.len() > MAX_REQUEST_BYTES {
        let large = Problem::new(format!("the request is over {} KiB", MAX_REQUEST_BYTES / 1024));
        bail!(large.hint("commit it as a file, and name that file in a short request"));
    }
    Ok((import::unix_lines(request.trim()), subject))
}

/// Notes that say where each relative path in a request leads, since agents work in another directory.
fn path_notes(repo: &Repo, typed: &str, tip: Oid) -> Result<String> {
    let mut notes = String::new();
    for word in path_like(typed).filter(|word| !word.starts_with('/')) {
        let is_meant_as_path = word.contains(['/', '.']) || !typed.contains(' ');
        let Some(full) = Path::new(word).canonicalize().ok().filter(|_| is_meant_as_path) else { continue };
        let inside = repo.checkout().and_then(|top| full.strip_prefix(top).ok()?.to_str());
        let place = match inside {
            Some(path) if repo.entry(tip, path)?.is_some() || !repo.files(tip, path)?.is_empty() => {
                path.into()
            }
            _ => full.to_string_lossy(),
        };
        if place != word {
            notes += &format!("\n\n`{word}` is `{place}`.");
        }
    }
    Ok(notes)
}
