//! Making a commit with the user's hooks, in a gate's worktree, where no agent could switch them off.

use std::path::Path;

use anyhow::Result;

use super::stop::Stop;
use crate::{
    error::Problem,
    gate::{self, Failure, Symptom},
    git::{Change, Committed, Repo, Trailers},
    hash::Oid,
    process::{Cancelled, Limits},
    run::feature::FeatureSession,
    store::record::Outcome,
    workspace::LikelyCause,
};

/// What the hooks made of a commit.
pub enum Hooked {
    Made(Oid),
    /// The pre-commit hook objects to the change.
    ChangeRejected(Failure),
    /// What git or the commit-msg hook said.
    MessageRefused(String),
}

/// Commit the tree of `work` on `parent`, with the first of these messages that is accepted. If none is,
/// the refusal is that of the first.
pub fn try_messages(
    session: &FeatureSession,
    work: Oid,
    parent: Oid,
    messages: &[String],
    log_dir: &Path,
) -> Result<Hooked, Stop> {
    let mut first = None;
    for message in messages {
        match try_message(session, work, parent, message, log_dir)? {
            Hooked::MessageRefused(said) => first = first.or(Some(said)),
            decided => return Ok(decided),
        }
    }
    Ok(Hooked::MessageRefused(first.unwrap_or_default()))
}

/// The same outside an attempt. The inner error is what a hook had against it.
pub fn commit(
    session: &FeatureSession,
    work: Oid,
    parent: Oid,
    messages: &[String],
) -> Result<Result<Oid, String>> {
    match try_messages(session, work, parent, messages, &session.log_dir()?) {
        Ok(Hooked::Made(commit)) => Ok(Ok(commit)),
        Ok(Hooked::MessageRefused(said)) => Ok(Err(format!("git refused the commit:\n{said}"))),
        Ok(Hooked::ChangeRejected(failure)) | Err(Stop::Failed(failure)) => Ok(Err(failure.feedback)),
        Err(Stop::Error(error)) => Err(error),
        Err(_) => Err(Cancelled.into()),
    }
}

/// A refusal that only the user can do anything about.
pub fn refusal(said: &str, cause: Option<&LikelyCause>) -> Stop {
    let refused = Problem::new(format!("git refused the commit:\n{said}"));
    Stop::Error(
        LikelyCause::add_to(cause, refused.hint("the work is kept; fix this, then `git ralph run`")).into(),
    )
}

fn try_message(
    session: &FeatureSession,
    work: Oid,
    parent: Oid,
    message: &str,
    log_dir: &Path,
) -> Result<Hooked, Stop> {
    let repo = session.repo();
    if !repo.has_commit_hooks()? {
        return Ok(Hooked::Made(repo.commit_tree(repo.tree_of(work)?, parent, message.as_bytes(), None)?));
    }
    let log = log_dir.join("commit.log");
    let limits = Limits { wall: session.settings().gate_timeout, silence: None };
    let run_hooks = |work| {
        let ran = session.gate_worktrees.with_clean(work, |workspace| {
            workspace.worktree.set_head(parent)?;
            let committed = workspace.run(|worktree, scope, shadow| {
                worktree.commit_with_hooks(message, &scope, shadow, limits, &log)
            })?;
            let is_rejected = matches!(committed, Committed::ChangeRejected);
            Ok((committed, if is_rejected { workspace.snapshot(parent)?.0 } else { work }))
        });
        ran?.map_err(|failed| Stop::Failed(failed.into()))
    };
    let (mut committed, left) = run_hooks(work)?;
    // A formatter rewrites the files and then fails. A person would commit again.
    if let Some(edited) = with_hooks_edits(repo, parent, work, left)? {
        committed = run_hooks(edited)?.0;
    }
    match committed {
        Committed::As(commit)
            if repo.parent_of(commit)? == Some(parent)
                && Trailers::find_all(&repo.message_of(commit)?) == Trailers::find_all(message) =>
        {
            Ok(Hooked::Made(commit))
        }
        Committed::As(_) => {
            let spoilt = Problem::new("a hook removed the commit's trailers, or made commits of its own");
            Err(Stop::Error(spoilt.hint("the work is kept; fix the hook, then `git ralph run`").into()))
        }
        Committed::ChangeRejected => Ok(Hooked::ChangeRejected(rejection(&log))),
        Committed::Refused => Ok(Hooked::MessageRefused(gate::excerpt(&log))),
        Committed::Cancelled => Err(Stop::cancelled()),
    }
}

fn rejection(log: &Path) -> Failure {
    let said = gate::excerpt(log);
    let detail = format!("{said}\n\nAll of its output is in {}", log.display());
    let failure = Failure::new(Outcome::HookRejected, "the pre-commit hook rejected the change", detail);
    Failure { symptom: Some(Box::new(Symptom::of_hook(&said))), ..failure }
}

/// The work with a failed hook's edits to it, if there are any. A file that the hook made, such as its
/// report, is none, and neither is one that it deleted or put back as it was in `parent`.
fn with_hooks_edits(repo: &Repo, parent: Oid, work: Oid, left: Oid) -> Result<Option<Oid>> {
    let mut edits = Vec::new();
    for Change { path, old, new } in repo.changes(work, left)? {
        if old.is_some() && new.is_some() && new != repo.entry(parent, path.as_slice())? {
            edits.push((path, new));
        }
    }
    if edits.is_empty() {
        return Ok(None);
    }
    repo.write_snapshot(repo.edit_tree(work, edits)?, parent).map(Some)
}
