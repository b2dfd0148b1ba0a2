//! The task graph and its store.

mod commands;
mod convergence;
mod damage;
mod editing;
mod elsewhere;
mod frozen;
mod holds;
mod inbox;
mod parents;
mod pruning;
mod readiness;
mod reliability;
mod repositories;
mod secrets;
mod sync;
mod upkeep;

use git_ralph::{
    clock::Time,
    git::Repo,
    graph::{Claim, Closed, ClosedBy, Evidence, State, Task, TaskId},
    hash::{Digest, Oid},
    store::Store,
};
use serde_json::Value;

use crate::support::Project;

fn project() -> Project {
    Project::with(&[("README.md", "A project.\n")])
}

fn store_of(project: &Project) -> Store {
    Store::open(&Repo::open(&project.dir).unwrap())
}

/// A task whose id follows from its title.
fn task(title: &str) -> Task {
    Task::new(id_of(title), title)
}

fn id_of(title: &str) -> TaskId {
    TaskId::derived(Digest::of(title))
}

fn done(closed_by: ClosedBy, commit: Option<Oid>) -> State {
    let evidence = (closed_by == ClosedBy::Proof).then_some(Evidence::Suite);
    State::Done(Closed { closed_by, closed: Time::now(), commit, evidence, reason: None })
}

fn running(store: &Store, worktree: &str) -> State {
    let (clone, start) = (store.clone_id().unwrap(), store.repo().head().unwrap());
    let claim = Claim { by_person: false, clone, worktree: worktree.into(), start, since: Time::now() };
    State::Running { claim }
}

/// Put a task in a state that only the loop would.
fn set(project: &Project, id: &str, state: State) {
    store_of(project).transact("Set", |txn| txn.update(id.parse()?, |task| task.state = state)).unwrap();
}

fn close(project: &Project, id: &str) {
    set(project, id, done(ClosedBy::Proof, None));
}

/// The titles that a listing command prints, in order.
#[track_caller]
fn titles(project: &Project, args: &[&str]) -> Vec<String> {
    let title = |task: &Value| task["title"].as_str().unwrap().to_owned();
    project.json(args).as_array().unwrap().iter().map(title).collect()
}

/// Clones of one bare remote, which is `remote` in the scratch directory.
fn clones<const N: usize>() -> [Project; N] {
    let seed = project();
    seed.git(&["clone", "-q", "--bare", ".", "../remote"]);
    std::array::from_fn(|n| clone(&seed, &format!("clone-{n}"), &[]))
}

fn clone(world: &Project, name: &str, options: &[&str]) -> Project {
    let (url, dir) = (format!("file://{}", world.scratch("remote").display()), world.scratch(name));
    world.git(&[&["clone", "-q", &url, dir.to_str().unwrap()], options].concat());
    world.at(dir)
}

#[track_caller]
fn assert_sound(project: &Project) {
    let problems = store_of(project).check().unwrap();
    assert!(problems.is_empty(), "{problems:?}");
    project.git(&["fsck", "--strict", "--no-dangling"]);
}
