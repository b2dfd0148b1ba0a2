//! Giving a person a task, and a worktree to do it in.

use std::path::PathBuf;

use anyhow::Result;

use super::open::open;
use crate::{
    clock::Time,
    error::{Exit, Problem},
    git::TAKEN,
    graph::{Claim, State, Task, Transition},
    hash::Oid,
    run::{
        attempt::{Planned, WorkPlan, lay_out},
        context::{RunOptions, Runner},
        feature::{FeatureSession, OpenedFor},
    },
    workspace::Workspace,
};

pub fn worktree_name(task: &Task) -> String {
    format!("{}{}", TAKEN, task.id)
}

/// Claim a task, and return a worktree to do it in. Taking it again returns the same one, untouched.
pub fn take(runner: &Runner, task: &Task) -> Result<PathBuf> {
    require_free(runner, task)?;
    let session = open(runner, &task.feature, &RunOptions::default(), OpenedFor::Command)?;
    require_unblocked(runner, task)?;
    let (name, tip) = (worktree_name(task), session.branch.tip()?);
    let (workspace, start) = match taken(&session, task)? {
        Some(found) => found,
        None => {
            let mut workspace = Workspace::open(&session.root, &name, 0, tip)?;
            if let Err(error) = lay_out(&mut by_hand(&session, task, tip)?, &mut workspace) {
                workspace.remove()?;
                return Err(error);
            }
            workspace.remember_start(tip)?;
            (workspace, tip)
        }
    };
    let claim =
        Claim { by_person: true, clone: runner.store.clone_id()?, worktree: name, start, since: Time::now() };
    runner.store.transact(&format!("Take {}", task.id), |txn| {
        require_free(runner, &txn.task(task.id)?)?;
        txn.transition(task.id, Transition::Claim(claim))
    })?;
    Ok(workspace.worktree.path().into())
}

/// The worktree that was taken for a task, and the commit that it started from.
pub fn taken(session: &FeatureSession, task: &Task) -> Result<Option<(Workspace, Oid)>> {
    let found = Workspace::find(&session.root, &worktree_name(task), 0, session.branch.tip()?)?;
    Ok(found.and_then(|workspace| workspace.start().map(|start| (workspace, start))))
}

pub fn by_hand<'a>(session: &'a FeatureSession, task: &Task, start: Oid) -> Result<Planned<'a>> {
    let plan = WorkPlan::by_hand(&session.store().read()?, task, start)?;
    Ok(Planned { by_person: true, ..Planned::new(session, task.clone(), plan, None)? })
}

pub fn require_free(runner: &Runner, task: &Task) -> Result<()> {
    let id = task.id;
    let problem = match &task.state {
        State::Done(_) | State::Dropped { .. } => {
            Problem::new(format!("task '{id}' is {} already", task.status()))
                .hint(format!("git ralph reopen {id}"))
        }
        state if state.is_pending() => {
            Problem::new(format!("the work on task '{id}' is proven, and waits for an approval"))
                .hint("see what waits with `git ralph status`")
                .hint(format!("or take the work out: git ralph reject {id} -m \"...\""))
                .exit(Exit::Waiting)
        }
        State::Running { claim } if claim.clone != runner.store.clone_id()? => {
            Problem::new(format!("task '{id}' is being worked on in another clone"))
                .hint(format!("if it is not: git ralph reopen {id}"))
        }
        State::Running { claim } if !claim.by_person => {
            Problem::new(format!("a run is working on task '{id}'"))
                .hint("end it with `git ralph cancel`; if it has died, `git ralph run` saves its work")
                .exit(Exit::Locked)
        }
        _ => return Ok(()),
    };
    Err(problem.into())
}

pub fn require_unblocked(runner: &Runner, task: &Task) -> Result<()> {
    let blockers = runner.store.read()?.graph_around(task)?.blockers(task.id);
    let Some(blocker) = blockers.first() else { return Ok(()) };
    let blocked = Problem::new(format!("task '{}' is blocked: {blocker}", task.id));
    Err(blocked.hint("see what can start with `git ralph ready`").into())
}
