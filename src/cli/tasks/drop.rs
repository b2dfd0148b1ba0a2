//! `git ralph drop`.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::{
    cli::running,
    error::Problem,
    graph::{State, Status, Transition},
    run,
    ui::{Ui, text},
};

/// Give up on tasks, and on their subtasks
///
/// Nothing is deleted, and `reopen` undoes it. A task that depends on a dropped one stays blocked until that
/// dependency is removed. A task that only comes after it in a plan goes ahead. Pending commits of a dropped
/// task are removed, as `reject` does.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph drop 7k2 --reason \"The library does this now\"")]
pub struct Args {
    /// The tasks
    #[arg(value_name = "ID", required = true)]
    tasks: Vec<String>,

    /// Why, for whoever reads it later
    #[arg(short = 'm', long, value_name = "TEXT")]
    reason: Option<String>,
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let store = super::store()?;
    let view = store.read()?;
    for name in &args.tasks {
        let task = view.find(name)?;
        for task in
            view.descendants(task.id)?.iter().chain([&task]).filter(|it| it.status() == Status::Running)
        {
            run::recover_crashed(&running::runner(ui, store.repo())?, task)?;
        }
    }
    let (mut named, mut dropped, mut withdrawn) = (Vec::new(), BTreeSet::new(), Vec::new());
    super::change(&store, "Drop tasks", |txn| {
        for name in &args.tasks {
            let task = txn.find(name)?;
            if task.status() == Status::Done {
                let done = Problem::new(format!("'{}' is done, so there is nothing to give up", task.id));
                return Err(done
                    .hint(format!("to take its commit out: git ralph reject {} --drop -m TEXT", task.id))
                    .into());
            }
            named.push(task.id);
            for task in
                txn.descendants(task.id)?.into_iter().chain([task]).filter(|task| !task.status().has_ended())
            {
                if matches!(&task.state, State::Running { claim } if !claim.by_person) {
                    ui.warn(format_args!(
                        "{} is being worked on; `git ralph cancel --now` stops a run",
                        task.id
                    ));
                }
                withdrawn.extend(run::withdraw(txn, &task, run::Withdrawal::Dropped)?.then(|| task.clone()));
                txn.transition(task.id, Transition::Drop { reason: args.reason.clone() })?;
                dropped.insert(task.id);
            }
        }
        Ok(())
    })?;
    super::replay_lines(ui, &store, &withdrawn)?;
    ui.say(format_args!("dropped {}", text::count(dropped.len(), "task")));
    let graph = store.read()?.graph()?;
    let edges = graph.nodes().flat_map(|node| node.needs().map(|other| (node.id, other)));
    for (task, other) in edges.filter(|(_, other)| dropped.contains(other)).take(20) {
        ui.warn(format_args!(
            "{task} waits for {other}, and is blocked until `git ralph edit {task} --not-after {other}`"
        ));
    }
    super::report(ui, &store, &named)
}
