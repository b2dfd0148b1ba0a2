//! `git ralph log`.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::{
    audit::{
        History, Selection, Trail, attempt,
        dates::{parse_since, parse_until},
        log::{Filter, Log, LogEntry, OutcomeFilter, Tasks},
        notes,
    },
    clock::Time,
    error::Problem,
    graph::{FeatureName, RoleName, TaskId},
    store::View,
    ui::{self, Ui, audit::log::Layout, text},
};

/// Show every attempt, newest first, with its model, prompt, gates, evidence and cost
///
/// With no range it shows all attempts, including failed ones, and the commits of HEAD and of every feature's
/// branch. With a range or a path it shows the attempts that made those commits. A clone that has not run
/// `git ralph sync` shows only what the commits' trailers say.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph log\n  git ralph log main..ralph/search -- src\n  \
    git ralph log --outcome failed --since yesterday")]
pub struct Args {
    /// A range of commits as for `git log`, a task, or a feature
    #[arg(value_name = "ID", allow_negative_numbers = true)]
    range: Vec<String>,

    /// Only the commits that change these paths
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<OsString>,

    /// Only this feature's attempts
    #[arg(long, value_name = "FEATURE")]
    feature: Option<FeatureName>,

    /// Only this role's attempts
    #[arg(long, value_name = "ROLE")]
    role: Option<RoleName>,

    /// Only attempts whose model's name contains this
    #[arg(long)]
    model: Option<String>,

    /// Only attempts whose prompt's SHA starts with this
    #[arg(long, value_name = "SHA", alias = "prompt-sha")]
    prompt: Option<String>,

    /// Only attempts with this outcome, such as proven or gate_failed; `failed` means any failure
    #[arg(long, value_delimiter = ',')]
    outcome: Vec<OutcomeFilter>,

    /// Only from this date on, such as 2025-03-01, yesterday or 8h
    #[arg(long, value_name = "DATE", value_parser = parse_since)]
    since: Option<Time>,

    /// Only up to this date
    #[arg(long, value_name = "DATE", value_parser = parse_until)]
    until: Option<Time>,

    /// Show at most this many entries; 0 shows all
    #[arg(short = 'n', long, value_name = "N", alias = "max-count", default_value_t = 0)]
    limit: usize,

    /// Show one line for each attempt
    #[arg(long)]
    oneline: bool,

    /// Also list each commit that no attempt made, even with --json
    #[arg(long)]
    commits: bool,

    /// Rebuild the git notes of these commits, which `git log --notes=ralph` shows
    #[arg(long, conflicts_with_all = ["feature", "role", "model", "prompt", "outcome", "since", "until", "limit"])]
    rebuild_notes: bool,
}

pub fn run(mut args: Args, ui: &Ui) -> Result<()> {
    // Git's short way to give a limit, as in `-20`.
    for word in args.range.extract_if(.., |word| word.starts_with('-')) {
        args.limit = word[1..]
            .parse()
            .map_err(|_| Problem::usage(format!("'{word}' is no limit")).hint("git ralph log -n 20"))?;
    }
    let view = super::view()?;
    let repo = view.store().repo();
    let Args { feature, role, model, prompt, outcome: outcomes, since, until, .. } = args;
    let mut filter = Filter { tasks: None, feature, role, model, prompt, outcomes, since, until };
    let mut selection = Selection { revisions: Vec::new(), paths: args.paths };
    args.range.into_iter().try_for_each(|word| interpret(&view, word, &mut selection, &mut filter))?;

    let history = History::of(repo, &selection)?;
    let trail = Trail::open(&view)?;
    if args.rebuild_notes {
        return rebuild_notes(&trail, history, ui);
    }
    let log = Log::new(&trail, &selection, history, &filter)?;
    let limit = if args.limit == 0 { usize::MAX } else { args.limit };
    let mut attempts = 0;
    if ui.json {
        let wanted = log.filter(|entry| args.commits || !matches!(entry, Ok(LogEntry::Commit { .. })));
        let entries: Vec<_> = wanted.take(limit).collect::<Result<_>>()?;
        ui.data(&entries)?;
    } else {
        let layout = Layout { oneline: args.oneline, every_commit: args.commits, limit };
        ui::audit::page(repo, |out| ui::audit::log::write(out, log, layout).map(|shown| attempts = shown))?;
        match (view.tip(), attempts) {
            (None, 1..) => {
                ui.hint("this is from trailers alone; `git ralph sync` fetches proofs and failed attempts")
            }
            (_, 0) if args.limit == 0 => {
                ui.say("no attempt was found");
                if view.tip().is_none() {
                    ui.hint("start with `git ralph run -m TITLE`");
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// A word is a task's whole id, or else a revision, a feature or any other name of a task.
fn interpret(view: &View, word: String, selection: &mut Selection, filter: &mut Filter) -> Result<()> {
    let repo = view.store().repo();
    let is_task = word.parse::<TaskId>().map_or(Ok(false), |id| view.has_task(id))?;
    if !is_task && repo.is_revision(&word)? {
        selection.revisions.push(word);
        return Ok(());
    }
    if let Ok(feature) = word.parse()
        && view.has_feature(&feature)?
    {
        filter.feature = Some(feature);
        return Ok(());
    }
    if let Ok(Some(attempt)) = attempt::named(view, &word) {
        bail!(
            Problem::usage(format!("'{word}' is one attempt")).hint(format!("git ralph show {}", attempt.id))
        );
    }
    let could_be_an_id = TaskId::from_ascii(format!("{word:0<8}").as_bytes()).is_some();
    let everywhere = ["--branches", "--remotes", "--tags", "--ignore-missing", "HEAD"];
    let mut ids = match view.find(&word) {
        Ok(task) => view.descendants(task.id)?.iter().chain([&task]).map(|task| task.id).collect::<Vec<_>>(),
        Err(_) if could_be_an_id && repo.last_naming(&word, &everywhere)?.is_some() => {
            filter.tasks = Some(Tasks::Starting(word));
            return Ok(());
        }
        Err(error) => {
            let why = Problem::of(&error);
            let unknown = Problem::new(format!("'{word}' is no revision or feature, and {why}"));
            bail!(why.hints.into_iter().fold(unknown, Problem::hint).hint("put paths after `--`"));
        }
    };
    if let Some(Tasks::Known(earlier)) = filter.tasks.take() {
        ids.extend(earlier);
    }
    filter.tasks = Some(Tasks::Known(ids.into_iter().collect()));
    Ok(())
}

fn rebuild_notes(trail: &Trail, history: History, ui: &Ui) -> Result<()> {
    if trail.view.tip().is_none() {
        bail!(Problem::new("this clone has no proofs to make notes from").hint("git ralph sync"));
    }
    let written = notes::rebuild(trail, history)?;
    let json = serde_json::json!({ "notes": written });
    ui.result(&json, |out| Ok(writeln!(out, "wrote {}", text::count(written, "note"))?))?;
    ui.hint("git log --notes=ralph");
    Ok(())
}
