//! Which of the commits at a person's HEAD are their work on a task.

use anyhow::Result;

use crate::{
    error::Problem,
    git::{Repo, Trailers},
    graph::Task,
    hash::Oid,
};

/// The commit that the work is a change to, and the work. They are the same if there is none.
pub fn work_at_head(repo: &Repo, task: &Task, tip: Oid) -> Result<(Oid, Oid)> {
    let head = repo.head()?;
    let own = own_commits(repo, task, head, tip)?;
    let (Some(&(newest, _)), Some(&(_, start))) = (own.first(), own.last()) else { return Ok((head, head)) };
    let unbroken = own.chunk_by(|(_, parent), (next, _)| parent == next).next().unwrap_or_default();
    // What the feature has already is proven where it stands, so there is nothing to pick out.
    if unbroken.len() == own.len() || repo.is_ancestor(newest, tip)? {
        return Ok((unbroken.last().map_or(start, |&(_, parent)| parent), newest));
    }
    let mut work = start;
    for &(commit, parent) in own.iter().rev() {
        let merged = repo.apply(parent, commit, work)?;
        if !merged.conflicts.is_empty() {
            let tangled =
                format!("your commit {} builds on others that are no part of the task", commit.short());
            let hint = format!("put the work in the worktree of `git ralph take {}`", task.id);
            return Err(Problem::new(tangled).hint(hint).into());
        }
        work = repo.write_commit(merged.tree, &[start], "Work picked from HEAD\n")?;
    }
    Ok((start, work))
}

/// Those that the user has committed since the task was written and that no other task accounts for,
/// newest first, each with its parent.
fn own_commits(repo: &Repo, task: &Task, head: Oid, tip: Oid) -> Result<Vec<(Oid, Oid)>> {
    let email = repo.committer_email()?;
    let is_apart = !repo.is_ancestor(head, tip)?;
    let mut own = Vec::new();
    for commit in repo.committed_by(&email, task.created, is_apart.then_some(tip).as_slice(), head)? {
        let is_proven =
            !Trailers::find_all(&repo.message_of(commit)?).is_empty() || repo.read_note(commit)?.is_some();
        // An earlier `close` put a copy on the branch, and left no mark here.
        if is_proven || is_apart && repo.is_merged(commit, tip)? {
            break;
        }
        own.extend(repo.parent_of(commit)?.map(|parent| (commit, parent)));
    }
    Ok(own)
}
