//! Applying what an agent asked for with `git ralph add`, `ask` and the like.

use std::path::PathBuf;

use anyhow::Result;

use super::claim::Claimed;
use crate::{
    agent::AgentResult,
    files::remove_all,
    gate,
    graph::{Author, Task},
    run::feature::FeatureSession,
    store::{
        Note, NoteKind,
        inbox::{self, Applied, Message, SpawnLimits},
        redact,
    },
    workspace::Workspace,
};

const MOST_FLAGS: usize = 10;
/// In bytes.
const LONGEST_FLAG: usize = 1000;

pub fn inbox_of(workspace: &Workspace) -> PathBuf {
    workspace.scratch().join("inbox")
}

/// Apply what the agent left in its inbox and asked in its result. The inbox goes only once the journal has the
/// question and the flags, so that a crash loses neither.
pub fn deliver(attempt: &mut Claimed, workspace: &Workspace, result: &AgentResult) -> Result<Applied> {
    let mut messages = inbox::read(&inbox_of(workspace));
    messages.extend(result.questions.iter().cloned().map(Message::Ask));
    let applied = apply(attempt.session, &attempt.task, messages)?;
    let journal = &mut attempt.journal;
    journal.question = applied.question.clone().or(journal.question.take());
    add_flags(&mut journal.record.flags, applied.flags.iter().chain(&result.flags));
    journal.save()?;
    remove_all(&inbox_of(workspace))?;
    Ok(applied)
}

fn apply(session: &FeatureSession, task: &Task, messages: Vec<Message>) -> Result<Applied> {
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
    applied
        .refused
        .iter()
        .take(5)
        .for_each(|why| session.runner.events.notice(format!("{}: {why}", task.id)));
    Ok(applied)
}

/// The newest reasons are kept, since they are about the work as it now is.
fn add_flags<'a>(flags: &mut Vec<String>, reasons: impl Iterator<Item = &'a String>) {
    for reason in reasons.map(|reason| redact(reason.trim())).filter(|reason| !reason.is_empty()) {
        let reason = &reason[..reason.floor_char_boundary(LONGEST_FLAG)];
        flags.retain(|earlier| earlier != reason);
        flags.push(reason.into());
    }
    flags.drain(..flags.len().saturating_sub(MOST_FLAGS));
}
