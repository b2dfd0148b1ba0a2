//! `git ralph graph`.

use anyhow::Result;

use super::filter::{explain_nothing, require_feature};
use crate::{
    graph::FeatureName,
    ui::{
        Ui,
        tasks::{Row, graph},
    },
};

/// Draw the tasks as a tree, or for Mermaid or Graphviz
///
/// For Mermaid and Graphviz, a solid arrow leads from a task to one that waits for it, and a dashed one from
/// a parent to its subtask.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  git ralph graph --feature search --all --format dot | dot -Tsvg > search.svg"
)]
pub struct Args {
    /// Only this task and its subtasks
    #[arg(value_name = "ID")]
    task: Option<String>,

    /// Only tasks of this feature
    #[arg(long, value_name = "FEATURE")]
    feature: Option<FeatureName>,

    /// Include tasks that are done or dropped
    #[arg(short, long)]
    all: bool,

    /// How to draw it
    #[arg(long, default_value = "tree")]
    format: Format,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Tree,
    Mermaid,
    Dot,
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let view = super::view()?;
    let unended = view.graph()?;
    args.feature.iter().try_for_each(|feature| require_feature(&view, feature))?;
    let mut tasks = match args.task.map(|name| view.find(&name)).transpose()? {
        Some(top) => view.descendants(top.id)?.into_iter().chain([top]).collect(),
        None if args.all => view.all_tasks()?,
        None => unended.nodes().map(|node| view.task(node.id)).collect::<Result<_>>()?,
    };
    tasks.retain(|task| args.all || !task.status().has_ended());
    tasks.retain(|task| args.feature.as_ref().is_none_or(|feature| task.feature == *feature));
    tasks.sort_by_cached_key(|task| (task.order(), task.id));
    if tasks.is_empty() {
        explain_nothing(ui, &view, "no task matches; `--all` includes ended ones");
    }
    let rows: Vec<_> = tasks.into_iter().map(|task| Row::new(task, &unended)).collect();
    ui.result(&rows, |out| match args.format {
        Format::Tree => graph::tree(out, &rows),
        Format::Mermaid => graph::mermaid(out, &rows),
        Format::Dot => graph::dot(out, &rows),
    })
}
