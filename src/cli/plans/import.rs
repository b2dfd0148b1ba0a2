//! `git ralph import`

use std::{
    io::{self, IsTerminal},
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail};
use serde::{Serialize, Serializer, ser::Error};

use super::source::Source;
use crate::{
    cli::input,
    config::Settings,
    error::Problem,
    graph::{FeatureName, Graph, TaskId},
    import::{Format, ImportCounts, Imported, ReadOptions},
    store::{Store, Txn, View},
    ui::{
        Ui, Verbosity,
        tasks::{self, Row},
        text::count,
    },
};

const WARNINGS_SHOWN: usize = 30;

/// Create tasks from a plan that you already have
///
/// The format is recognised from the content: a Markdown checklist, PRD or plan of numbered headings,
/// prd.json, spec-kit, Kiro, BMAD, Cursor, GSD, Task Master, ralphy, an RBP spec, Beads, Backlog.md's folder,
/// GitHub issues, or a CSV export from Jira or Linear. If a plan could be read in two ways, a warning says
/// which was chosen. Importing a file again applies your edits to its tasks, and what is done stays done.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  git ralph import specs/login/tasks.md --dry-run\n  \
    gh issue list --limit 1000 --json number,title,body,labels,state | git ralph import -")]
pub struct Args {
    /// The plan's file or folder; with `-` or nothing, it is read from stdin
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,

    /// The feature to add the tasks to [default: named after the plan]
    #[arg(long, value_name = "FEATURE")]
    feature: Option<FeatureName>,

    /// Show the tasks, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,

    /// Give an agent N subtasks at a time [default: 5 in BMAD stories, otherwise 1]
    #[arg(long, value_name = "N")]
    phase_size: Option<NonZeroUsize>,

    /// Read the file as this format, instead of detecting it
    #[arg(long)]
    format: Option<Format>,

    /// Which list of a Task Master file to read [default: master]
    #[arg(long)]
    tag: Option<String>,
}

pub fn run(ui: &Ui, args: Args) -> Result<()> {
    let Args { file, feature, dry_run, phase_size, format, tag } = args;
    let store = Store::open(&crate::cli::repo()?);
    let path = file.as_deref().filter(|path| *path != Path::new("-"));
    let options = ReadOptions { path, format, phase_size, tag: tag.as_deref(), ..ReadOptions::default() };
    import(&store, &options, feature, dry_run, |view, imported| {
        warn(ui, imported);
        let graph = if ui.json || dry_run { view.graph()? } else { Graph::new(Vec::new()) };
        let tasks = Rows { view, graph, ids: &imported.tasks };
        ui.result(&Json { imported, dry_run, tasks: &tasks }, |out| {
            if dry_run {
                tasks::graph::tree(out, &tasks.each().collect::<Result<Vec<_>>>()?)?;
            }
            Ok(writeln!(out, "{}", summary(imported, dry_run))?)
        })?;
        if !imported.gates.is_empty() && !Settings::without_detection(store.repo())?.gates.is_empty() {
            ui.warn("ralph.gate is set, and is used instead of the plan's gates");
        }
        if !dry_run && imported.counts.done < imported.counts.tasks {
            ui.hint(format!("git ralph run {}", imported.feature));
        }
        Ok(())
    })
}

/// Import a file as part of another command. The summary goes to stderr, since it is not that command's
/// result.
pub fn import_file<T>(
    ui: &Ui,
    store: &Store,
    path: &Path,
    dry_run: bool,
    then: impl FnOnce(&View, FeatureName) -> Result<T>,
) -> Result<T> {
    let options = ReadOptions { path: Some(path), ..ReadOptions::default() };
    import(store, &options, None, dry_run, |view, imported| {
        warn(ui, imported);
        ui.say(summary(imported, dry_run));
        then(view, imported.feature.clone())
    })
}

/// Before a run spends a night on a file that could be read in two ways, have the user agree to the reading.
/// One that has been imported already was agreed to then.
pub fn confirm_reading(ui: &Ui, store: &Store, path: &Path) -> Result<()> {
    let source = Source::read(store.repo(), &ReadOptions { path: Some(path), ..ReadOptions::default() })?;
    let doubts: Vec<_> =
        source.plan.warnings.iter().filter(|it| it.is_doubt).map(ToString::to_string).collect();
    if doubts.is_empty() && source.plan.reading.is_none() {
        return Ok(());
    }
    let imported = store.rehearse(|txn| source.apply(txn, None))?;
    let ImportCounts { tasks, added, updated, removed, .. } = imported.counts;
    let mut reasons = if added > 0 { doubts } else { Vec::new() };
    // The last import may have had another --format, and this one would undo it.
    if removed > 0 && added + updated == tasks {
        reasons.push(format!("this reading keeps no task as the last import made it, and drops {removed}"));
    }
    if reasons.is_empty() {
        return Ok(());
    }
    let file = path.to_string_lossy();
    let mut message = format!("'{file}' can be read in more than one way");
    if !ui.json && io::stdin().is_terminal() && io::stderr().is_terminal() {
        reasons.iter().for_each(|reason| ui.warn(reason));
        ui.say(summary(&imported, true));
        if input::confirm("Run it as it was read?")? {
            return Ok(());
        }
    } else {
        message = format!("{message}, and there is no terminal to ask at:\n{}", reasons.join("\n"));
    }
    let (file, feature) = (shlex::try_quote(&file).unwrap_or_default(), imported.feature);
    bail!(
        Problem::usage(message).hint(format!("see the tasks: git ralph import {file} --dry-run")).hint(
            format!("accept them, or add a --format: git ralph import {file} && git ralph run {feature}")
        )
    )
}

/// Apply a plan in one transaction, and let `report` see the state that results.
fn import<T>(
    store: &Store,
    options: &ReadOptions,
    feature: Option<FeatureName>,
    dry_run: bool,
    report: impl FnOnce(&View, &Imported) -> Result<T>,
) -> Result<T> {
    let source = Source::read(store.repo(), options)?;
    let message = format!("Import a plan ({})", source.plan.format);
    let apply = |txn: &mut Txn| source.apply(txn, feature);
    if dry_run {
        return store.rehearse(|txn| {
            let imported = apply(txn)?;
            txn.settle()?;
            report(txn, &imported)
        });
    }
    let imported = store.transact(&message, apply)?;
    store.trust(&imported.gates)?;
    report(&store.read()?, &imported)
}

fn warn(ui: &Ui, imported: &Imported) {
    let shown = if ui.verbosity == Verbosity::Verbose { usize::MAX } else { WARNINGS_SHOWN };
    imported.warnings.iter().take(shown).for_each(|warning| ui.warn(warning));
    if let more @ 1.. = imported.warnings.len().saturating_sub(shown) {
        ui.warn(format!("and {more} more, which -v shows"));
    }
}

fn summary(Imported { format, feature, counts, gates, reading, .. }: &Imported, dry_run: bool) -> String {
    let mut parts = vec![count(counts.tasks - counts.subtasks, "task")];
    parts.extend((counts.subtasks > 0).then(|| count(counts.subtasks, "subtask")));
    let edges = if counts.edges == 1 { "dependency" } else { "dependencies" };
    parts.extend([format!("{} {edges}", counts.edges), format!("{} done", counts.done)]);
    parts.extend((counts.held > 0).then(|| format!("{} held", counts.held)));
    let verb = if dry_run { "would import" } else { "imported" };
    let (parts, ImportCounts { added, updated, removed, .. }) = (parts.join(", "), counts);
    let mut lines = vec![match added + updated + removed {
        0 => format!("'{feature}' is up to date with its plan: {parts}"),
        _ => format!("{verb} the plan into '{feature}' (read as {format}): {parts}"),
    }];
    if updated + removed > 0 || (1..counts.tasks).contains(added) {
        lines.push(format!("{added} new, {updated} changed, {removed} dropped"));
    }
    lines.extend(reading.clone().filter(|_| *added > 0));
    if *format == Format::Checklist && *added > 1 {
        lines.push("a checklist's tasks run one at a time, in the order listed".into());
    }
    lines.extend(gates.iter().map(|gate| format!("gate: {}", tasks::command(gate))));
    lines.join("\n")
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    imported: &'a Imported,
    dry_run: bool,
    tasks: &'a Rows<'a>,
}

/// Tasks that are read only as they are printed, for there may be very many.
struct Rows<'a> {
    view: &'a View,
    graph: Graph,
    ids: &'a [TaskId],
}

impl Rows<'_> {
    fn each(&self) -> impl Iterator<Item = Result<Row>> {
        self.ids.iter().map(|&id| Ok(Row::new(self.view.task(id)?, &self.graph)))
    }
}

impl Serialize for Rows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut failure = None;
        let done =
            serializer.collect_seq(self.each().map_while(|row| row.map_err(|why| failure = Some(why)).ok()));
        failure.map_or(done, |why| Err(S::Error::custom(why)))
    }
}
