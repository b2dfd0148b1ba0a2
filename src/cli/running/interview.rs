//! Putting an interviewing role's questions to the person at the terminal.

use std::io::{self, BufRead, IsTerminal, Write};

use anyhow::Result;

use crate::{
    git::Repo,
    graph::{Author, FeatureName, HoldKind, State, Status},
    store::{Note, NoteKind, Store},
    ui::{Ui, text},
    workflow::Catalog,
};

/// Ask for these features, or for all if none is given. Returns whether anything was answered, so
/// that the run can go on. With no terminal nothing is asked.
pub fn interview(ui: &Ui, repo: &Repo, features: &[FeatureName]) -> Result<bool> {
    if ui.json || !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Ok(false);
    }
    let (store, mut answered) = (Store::open(repo), false);
    let view = store.read()?;
    let is_wanted = |feature: &FeatureName| features.is_empty() || features.contains(feature);
    for node in view.graph()?.nodes().filter(|node| node.status == Status::Held && is_wanted(&node.feature)) {
        let (task, feature) = (view.task(node.id)?, view.feature(&node.feature)?);
        let (State::Held { hold }, Some(base)) = (&task.state, feature.base) else { continue };
        if hold.kind != HoldKind::Question
            || !Catalog::load(repo, base.commit)?.role(&task.role)?.interviews()
        {
            continue;
        }
        let question = text::block(&hold.reason);
        writeln!(
            io::stderr(),
            "\n{} asks:\n\n{question}\n\nEnd your answer with an empty line. Give none to answer later.",
            task.role
        )?;
        let answer = read_paragraph()?;
        if answer.is_empty() {
            continue;
        }
        answered = true;
        store.transact(&format!("answer {}", task.id), |txn| {
            txn.put(&Note::new(task.id, Author::Person, NoteKind::Answer, answer))?;
            // The task may have changed while the person was typing.
            if txn.task(task.id)?.state == task.state {
                txn.reopen(task.id)?;
            }
            Ok(())
        })?;
    }
    Ok(answered)
}

fn read_paragraph() -> io::Result<String> {
    let lines =
        io::stdin().lock().lines().take_while(|line| !line.as_ref().is_ok_and(|line| line.trim().is_empty()));
    Ok(lines.collect::<io::Result<Vec<_>>>()?.join("\n"))
}
