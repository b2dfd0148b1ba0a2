//! `git ralph sync`.

use anyhow::Result;
use serde::Serialize;

use crate::{
    audit::{self, History, Trail},
    config::Settings,
    graph::{Blocker, TaskId},
    run,
    store::{Remote, Synced, SyncedLogs, View},
    ui::{Ui, text},
};

/// Share tasks and their records with a remote: fetch, merge and push
///
/// Edits from different clones merge field by field, and never conflict. Nothing is force-pushed. If the
/// remote's tasks were deleted or rewound, they are restored. Branches are left to `git push`, but pending
/// commits are sent to a remote that has their feature's branch.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  git clone https://example.com/project.git && cd project\n  git ralph sync"
)]
pub struct Args {
    /// A remote's name or URL [default: the one that `git fetch` would use]
    #[arg(value_name = "REMOTE")]
    remote: Option<String>,

    /// Also exchange transcripts, gate output, pending commits and the work of failed attempts
    #[arg(long)]
    logs: bool,

    /// Only fetch and merge
    #[arg(long)]
    no_push: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    remote: &'a str,
    #[serde(flatten)]
    synced: &'a Synced,
    #[serde(skip_serializing_if = "Option::is_none")]
    logs: Option<SyncedLogs>,
    cycles: &'a [Blocker],
    /// Tasks that arrived with commands which wait for `approve`.
    untrusted: &'a [TaskId],
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let store = super::store()?;
    let settings = Settings::without_detection(store.repo())?;
    let remote = Remote::choose(store.repo(), args.remote.as_deref(), &settings)?;
    let synced = if args.no_push { store.fetch(&remote)? } else { store.sync(&remote)? };
    let logs = args.logs.then(|| store.sync_logs(&remote, !args.no_push)).transpose()?;
    for log in logs.iter().flat_map(|logs| &logs.kept_back) {
        ui.warn(format_args!("'{log}' was not pushed, since its work holds what looks like a secret"));
    }

    let before = store.tip()?;
    for feature in run::exchange(&store, &remote, !args.no_push, args.logs)? {
        ui.warn(format_args!(
            "the pending commits of '{feature}' here and on '{remote}' have diverged, and both are kept"
        ));
    }
    // An approval from another clone has ended tasks here.
    if !args.no_push && store.tip()? != before {
        store.sync(&remote)?;
    }
    let view = store.read()?;
    let (graph, mut untrusted) = (view.graph()?, Vec::new());
    for &id in synced.received.iter().filter(|&&id| graph.node(id).is_some()) {
        untrusted.extend((!view.untrusted(&view.task(id)?)?.is_empty()).then_some(id));
    }
    // Rebuilding the notes reads all of history, so it is done only if a finished task has arrived.
    if synced.received.iter().any(|&id| graph.node(id).is_none())
        && let Err(error) = rebuild_notes(&view)
    {
        ui.warn(format_args!("the commits' notes were not brought up to date: {error:#}"));
    }
    let cycles = graph.cycles();
    ui.say(match (synced.merged, synced.pushed) {
        _ if view.tip().is_none() => format!("neither this clone nor '{remote}' has any tasks"),
        (false, false) if logs.is_some() => format!("the tasks are as on '{remote}'"),
        (false, false) => format!("nothing new from '{remote}'"),
        (false, true) => format!("pushed to '{remote}'"),
        (true, pushed) => {
            let received = text::count(synced.received.len(), "task");
            format!(
                "merged '{remote}', with {received} new or changed{}",
                if pushed { ", and pushed" } else { "" }
            )
        }
    });
    if let Some(SyncedLogs { received, pushed, .. }) = logs {
        ui.say(format_args!("{} fetched, and {pushed} pushed", text::count(received, "log")));
    }
    for cycle in &cycles {
        ui.warn(format_args!("the clones' edits make a {cycle}, and its tasks are blocked"));
        ui.hint("`git ralph edit ID --not-after OTHER` removes an edge");
    }
    if !untrusted.is_empty() {
        ui.say(format_args!(
            "{} came with commands that will not run unapproved",
            text::count(untrusted.len(), "task")
        ));
        ui.hint("git ralph approve --commands");
    }
    let _ = super::tidy_in_background(&store);
    let report =
        Report { remote: &remote.to_string(), synced: &synced, logs, cycles: &cycles, untrusted: &untrusted };
    ui.data(&report)
}

/// Notes are derived from the state, so they are written again here rather than merged.
fn rebuild_notes(view: &View) -> Result<usize> {
    audit::notes::rebuild(&Trail::open(view)?, History::of(view.store().repo(), &Default::default())?)
}
