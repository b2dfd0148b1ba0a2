//! Applying what an agent asked for with `git ralph add`, `ask` and the like.

use std::path::PathBuf;

use anyhow::Result;

use crate::{
    files::remove_all,
    gate,
    graph::{Author, Task},
    run::feature::FeatureSession,
    store::{
        Note, NoteKind,
        inbox::{self, Applied, Message, SpawnLimits},
    },
    workspace::Workspace,
};

pub fn inbox_of(workspace: &Workspace) -> PathBuf {
    workspace.scratch().join("inbox")
}

/// Apply what the agent left in its inbox, and these further messages.
pub fn deliver(
    session: &FeatureSession,
    task: &Task,
    workspace: &Workspace,
    more: impl IntoIterator<Item = Message>,
) -> Result<Applied> {
    let messages: Vec<_> = inbox::read(&inbox_of(workspace)).into_iter().chain(more).collect();
    if messages.is_empty() {
        return Ok(Applied::default());
    }
    let is_ui = gate::is_ui(task) && session.settings().ui_gate.is_some();
    let applied = session.store().transact(&format!("Apply the inbox of {}", task.id), |txn| {
        let applied = inbox::apply(txn, task, messages, SpawnLimits::from(session.settings()))?;
        // A split task never meets the UI gate itself, and its parts may not be worded like it.
        for &id in applied.added.iter().filter(|_| is_ui) {
            if txn.ancestors(&txn.task(id)?)?.iter().any(|above| above.id == task.id) {
                txn.update(id, |part| part.labels.extend(["ui".into()]))?;
            }
        }
        if !applied.refused.is_empty() {
            let refused = format!("The runner refused: {}", applied.refused.join("; "));
            txn.put(&Note::new(task.id, Author::Agent, NoteKind::Note, refused))?;
        }
        Ok(applied)
    })?;
    remove_all(&inbox_of(workspace))?;
    applied
        .refused
        .iter()
        .take(5)
        .for_each(|why| session.runner.events.notice(format!("{}: {why}", task.id)));
    Ok(applied)
}
