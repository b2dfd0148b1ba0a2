//! `git ralph gc`.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use serde::Serialize;

use crate::{
    config::parse_duration,
    files::entries,
    store::Txn,
    ui::{Ui, text},
    workspace::{Seeds, left_out_dir, undeletable_notice},
};

/// Delete old transcripts and unused worktrees, and compact the stored tasks
///
/// Tasks, attempts, proofs and the work of every attempt are kept. So are the transcripts of unfinished
/// tasks, and any worktree that a run is using, that you have taken, or that has work from a crash.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph gc --older-than 7d --dry-run")]
pub struct Args {
    /// Delete transcripts, and the commits under refs/ralph/kept/, that are at least this old
    #[arg(long, value_name = "AGE", default_value = "30d", value_parser = age)]
    older_than: Duration,

    /// Show what would be deleted, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// Only compact the stored tasks, which also happens every few hundred writes
    #[arg(long, conflicts_with_all = ["older_than", "dry_run"])]
    pack_only: bool,
}

fn age(text: &str) -> Result<Duration> {
    if matches!(text, "0" | "0s" | "0d" | "now") { Ok(Duration::ZERO) } else { parse_duration(text) }
}

#[derive(Default, Serialize)]
struct Report {
    transcripts: usize,
    displaced: usize,
    worktrees: Vec<PathBuf>,
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let (store, mut report) = (super::store()?, Report::default());
    store.refuse_in_attempt()?;
    if !args.pack_only {
        if !args.dry_run {
            store.transact("Remember landed commits", Txn::remember_all_landed)?;
            store.drop_leftovers()?;
            Seeds::of(store.repo())?.clear()?;
        }
        report.transcripts = store.drop_old_logs(args.older_than, args.dry_run)?;
        report.displaced = store.drop_old_displaced(args.older_than, args.dry_run)?;
        report.worktrees = store.drop_idle_worktrees(args.dry_run)?;
        report.worktrees.iter().for_each(|path| ui.detail(path.display()));
        ui.say(format_args!(
            "{} {}, {} and {}",
            if args.dry_run { "would drop" } else { "dropped" },
            text::count(report.transcripts, "old transcript"),
            text::count(report.displaced, "displaced commit"),
            text::count(report.worktrees.len(), "idle worktree")
        ));
        let left_out = left_out_dir(store.repo())?;
        if !entries(&left_out).is_empty() {
            ui.hint(format_args!(
                "files that were too large or too many to commit are kept in '{}'; delete those that you do not need",
                left_out.display()
            ));
        }
    }
    if !args.dry_run {
        store.pack()?;
        store.undeletable()?.iter().for_each(|dir| ui.warn(undeletable_notice(dir)));
    }
    ui.data(&report)
}
