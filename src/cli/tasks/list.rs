//! `git ralph list`.

use std::{cmp::Reverse, collections::BinaryHeap};

use anyhow::Result;

use super::filter::{TaskFilter, explain_nothing, leave_to_exit};
use crate::{
    audit::Reverts,
    graph::{Graph, Node, Status},
    ui::Ui,
};

/// List the unfinished tasks, and what blocks each
///
/// Tasks are sorted by priority, and then in the order in which they were added.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  git ralph list --feature search --status blocked\n  git ralph list --all date"
)]
pub struct Args {
    /// Include tasks that are done or dropped
    #[arg(short, long)]
    all: bool,

    /// Only tasks with this status; repeatable
    #[arg(short, long, value_delimiter = ',')]
    status: Vec<Wanted>,

    #[command(flatten)]
    filter: TaskFilter,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Wanted {
    Open,
    /// Open, but waiting for another task
    Blocked,
    Running,
    Held,
    /// Passed its gates, but comes after a commit that waits for approval
    Pending,
    Done,
    Dropped,
}

impl Wanted {
    fn accepts(self, node: &Node, graph: &Graph) -> bool {
        match self {
            Self::Open => node.status == Status::Open,
            Self::Blocked => node.status == Status::Open && !graph.is_ready(node.id),
            Self::Running => node.status == Status::Running,
            Self::Held => node.status == Status::Held,
            Self::Pending => node.status == Status::Pending,
            Self::Done => node.status == Status::Done,
            Self::Dropped => node.status == Status::Dropped,
        }
    }
}

pub fn run(Args { all, status, filter }: Args, ui: &Ui) -> Result<()> {
    let view = super::view()?;
    let graph = view.graph()?;
    let wants_ended = all || status.contains(&Wanted::Done) || status.contains(&Wanted::Dropped);
    let mut everything = if wants_ended { view.all_nodes()? } else { Vec::new() };
    let reverts = Reverts::of_tasks(&view, &everything)?;
    everything.retain(|node| node.status.has_ended());
    everything.iter_mut().for_each(|node| node.status = reverts.status_of(node.id).unwrap_or(node.status));
    let nodes = graph.nodes().chain(&everything);
    let nodes =
        nodes.filter(|node| status.is_empty() || status.iter().any(|wanted| wanted.accepts(node, &graph)));
    // A heap sorts only as much as the page needs.
    let mut heap: BinaryHeap<_> = nodes
        .filter(filter.on_nodes(&view)?)
        .map(|node| Reverse((node.priority, node.order, node.id)))
        .collect();
    let ids = std::iter::from_fn(|| heap.pop()).map(|Reverse((.., id))| id);
    if !filter.print(ui, &view, &graph, &reverts, ids)? {
        let nothing =
            if wants_ended { "no task matches" } else { "no task matches; `--all` includes ended ones" };
        explain_nothing(ui, &view, nothing);
    }
    leave_to_exit((graph, view));
    Ok(())
}
