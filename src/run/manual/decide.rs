//! A person's approval and a person's answer. The command line and the page both come here.

use anyhow::Result;

use super::replay::replay;
use crate::{
    audit::review::Consent,
    config::Flags,
    error::Problem,
    graph::{Author, Status, Task, TaskId, Transition},
    hash::Digest,
    run::{
        context::Runner,
        pending::{Withdrawal, settle, withdraw},
    },
    store::{Note, NoteKind, Store, Txn},
};

/// Approve all that a task asks for, accept its work, and move its branch as far as that allows. `shown`
/// comes from the model that the person read, so nothing else can be approved by it. No gate runs.
pub fn approve(store: &Store, id: TaskId, shown: Digest) -> Result<Task> {
    settle(store, &approve_without_settling(store, id, shown)?.feature)?;
    store.read()?.task(id)
}

/// As [`approve`], but the branch waits for [`settle`], which can serve several approvals at once.
pub fn approve_without_settling(store: &Store, id: TaskId, shown: Digest) -> Result<Task> {
    store.transact(&format!("Approve {id}"), |txn| {
        let consent = Consent::of(txn, &txn.task(id)?)?;
        if consent.digest() != shown {
            let stale = Problem::new(format!("'{id}' changed while you were reading"));
            return Err(stale.hint("read it again with `git ralph review`").into());
        }
        txn.transition(id, Transition::Approve(consent.digests()))
    })
}

/// Answer a held task and release it. If it waited for approval, its work is taken out and sent back.
pub fn answer(runner: &Runner, id: TaskId, text: &str) -> Result<Task> {
    let (task, was_withdrawn) = runner.store.transact("Answer a held task", |txn| {
        let task = txn.task(id)?;
        if task.status() != Status::Held {
            let mut problem = Problem::new(format!("'{id}' is {}, and waits for no answer", task.status()));
            // Its work has landed, so no attempt would ever read a note.
            problem = match task.state.has_landed() {
                true => problem.hint(format!("to send its work back: git ralph reject {id} -m TEXT")),
                false => problem.hint(format!("git ralph note {id} TEXT")),
            };
            return Err(problem.into());
        }
        add_note(txn, id, NoteKind::Answer, text)?;
        let was_withdrawn = task.state.is_pending() && withdraw(txn, &task, Withdrawal::Answered)?;
        Ok((txn.reopen(id)?, was_withdrawn))
    })?;
    was_withdrawn.then(|| replay(runner, &task.feature, &Flags::default())).transpose()?;
    Ok(task)
}

/// Record a text on a task as written by the user.
pub fn add_note(txn: &mut Txn, task: TaskId, kind: NoteKind, text: &str) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Problem::usage("the text is empty").hint("say what the next attempt should know").into());
    }
    let by = txn.store().repo().gix().config_snapshot().string("user.name").map(|name| name.to_string());
    txn.put(&Note { by, ..Note::new(task, Author::Person, kind, text.trim()) })
}
