//! `git ralph verify`

use std::io::Write;

use anyhow::Result;
use console::style;
use serde::Serialize;

use crate::{
    audit::{
        ProofStatus, Trail,
        verify::{Chain, Rerun, Span, Verified},
    },
    config::{Flags, Settings},
    error::{Exit, Problem},
    files, run,
    store::View,
    ui::{Ui, text},
};

/// The name under which its worktree and its logs are kept.
const PLACE: &str = "verify-rerun";

/// Check that the gates passed on each commit's exact files
///
/// It looks for each commit's proof, the record that its gates passed. A rebased commit has none, and is
/// accepted if a later commit has one.
///
/// With --rerun it trusts no proof, and runs the gates again on every commit. It uses the gates that you
/// give, or those of the commit before the range. That works in CI and in a plain clone. Exits 3 if any
/// commit fails.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  git ralph verify\n  git ralph verify --rerun origin/main..HEAD")]
pub struct Args {
    /// A range, a feature or a branch [default: every feature, or else HEAD]
    #[arg(value_name = "RANGE")]
    range: Option<String>,
    /// Run the gates again on each commit
    #[arg(long)]
    rerun: bool,
    /// Require a proof of each commit itself, even a rebased one
    #[arg(long)]
    each: bool,
    /// A gate to use instead of the configured or detected ones; repeatable
    #[arg(long = "gate", value_name = "CMD", requires = "rerun")]
    gates: Vec<String>,
    /// A set-up command that prepares the worktree; repeatable
    #[arg(long, value_name = "CMD", requires = "rerun")]
    setup: Vec<String>,
    /// Allow tests that already failed before a commit to keep failing
    #[arg(long, requires = "rerun")]
    accept_failures: bool,
}

#[derive(Serialize)]
struct Summary {
    ok: bool,
    gaps: usize,
    commits: Vec<Verified>,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let view = super::view()?;
    let trail = Trail::open(&view)?;
    let mut commits = Vec::new();
    for span in Span::all(&view, args.range.as_deref())?.iter().filter(|span| !span.commits.is_empty()) {
        let chain = Chain::of(&trail, span)?;
        commits.extend(if args.rerun {
            rerun(ui, &args, &view, span, &chain)?
        } else {
            chain.check(args.each)
        });
    }
    let gaps = commits.iter().filter(|commit| !commit.ok).count();
    let summary = Summary { ok: gaps == 0, gaps, commits };
    ui.result(&summary, |out| print(out, &summary))?;

    let mut failed = summary.commits.iter().filter(|commit| !commit.ok);
    if view.tip().is_none() && failed.clone().any(|commit| commit.standing == ProofStatus::Attributed) {
        ui.hint("this clone has no proofs or approvals; fetch them with `git ralph sync`");
    }
    if failed.any(|commit| !commit.rerun) {
        ui.hint("run the gates on these commits with `git ralph verify --rerun`");
    }
    Ok(if summary.ok { Exit::Done } else { Exit::NotProven })
}

fn rerun(ui: &Ui, args: &Args, view: &View, span: &Span, chain: &Chain) -> Result<Vec<Verified>> {
    let (store, repo) = (view.store(), view.store().repo());
    let base = span.base.map_or_else(|| repo.empty_tree(), Ok)?;
    let feature = view.features()?.into_iter().find(|feature| feature.name.branch() == span.name);
    let planned =
        feature.map(|feature| feature.gates).filter(|gates| gates.iter().all(|gate| store.is_trusted(gate)));
    let flags = Flags {
        gates: args.gates.clone(),
        setup: args.setup.clone(),
        accept_failures: args.accept_failures,
        feature_gates: planned.unwrap_or_default(),
        ..Flags::default()
    };
    let settings = Settings::load(repo, base, &flags)?;
    if settings.gates.is_empty() {
        let problem =
            Problem::new(format!("no gate is set or detected on the commit before '{}'", span.name));
        return Err(problem.hint("the commits cannot choose their own; name one with --gate COMMAND").into());
    }
    let gates = run::gate_runner_for(repo, store, &settings, PLACE)?.doubting();
    let log_dir = repo.state_dir()?.join(PLACE).join("logs").join(base.short());
    // Only the last run's logs are of use.
    files::remove_all(&log_dir)?;
    ui.say(format_args!("running the gates on {}", text::count(span.commits.len(), "commit")));
    Rerun { view, gates: &gates, settings: &settings, base, log_dir: &log_dir }
        .check(chain, |commit| if ui.json { Ok(()) } else { ui.result(commit, |out| print_one(out, commit)) })
}

fn print_one(out: &mut dyn Write, commit: &Verified) -> Result<()> {
    let mark = if commit.ok { style("ok ").green() } else { style("gap").red() };
    let (id, subject) = (style(commit.commit.short()).yellow(), text::clip(&commit.subject, 50));
    text::write_folded(out, 13, format_args!("{mark} {id} {subject}: {}", text::line(&commit.reason)))?;
    for line in commit.detail.iter().flat_map(|detail| detail.lines().skip(2)) {
        writeln!(out, "    {}", text::block(line))?;
    }
    Ok(())
}

fn print(out: &mut dyn Write, summary: &Summary) -> Result<()> {
    // Those that were run again have been shown already.
    summary.commits.iter().filter(|commit| !commit.rerun).try_for_each(|commit| print_one(out, commit))?;
    let all = text::count(summary.commits.len(), "commit");
    Ok(match summary.gaps {
        _ if summary.commits.is_empty() => writeln!(out, "there is no commit to verify"),
        0 => writeln!(out, "{all} verified"),
        gaps => writeln!(out, "{} in {all}", text::count(gaps, "gap")),
    }?)
}
