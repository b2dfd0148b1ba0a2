//! Running the checks that come with the findings of a critic or a review step, so that the runner decides and not the model.

use std::path::Path;

use anyhow::Result;

use super::claim::Planned;
use crate::{
    config::Gate,
    gate::{Purpose, Query},
    hash::Oid,
    store::{Store, record::Finding},
};

/// Each may take as long as a gate. Later findings stand without theirs.
const MOST_CHECKS: usize = 10;

/// An agent of this clone wrote these. Checks that come from another clone's records are never run.
pub fn trust_checks(store: &Store, findings: &[Finding]) -> Result<()> {
    store.trust(findings.iter().filter_map(|finding| finding.check.as_ref()))
}

/// Try each blocking finding on `commit`. One whose check passes becomes a note. One whose check cannot
/// be run loses it, so that nobody is held to a broken command. Returns what the failing checks printed.
pub fn try_findings(
    attempt: &Planned,
    commit: Oid,
    findings: &mut [Finding],
    log_dir: &Path,
) -> Result<String> {
    let session = attempt.session;
    let mut checked = Vec::new();
    for finding in findings.iter_mut().filter(|finding| finding.blocking) {
        let is_usable = |command: &String| !command.trim().is_empty() && session.store().is_trusted(command);
        if let Some(command) = finding.check.take().filter(|it| is_usable(it) && checked.len() < MOST_CHECKS)
        {
            checked.push((finding, Gate::check(&command)));
        }
    }
    if checked.is_empty() {
        return Ok(String::new());
    }
    // The project's gates have been run already. They are named so that its builds are there for the checks.
    let mut gates = session.root.stack(commit)?.gates;
    for (_, check) in &checked {
        if !gates.contains(check) {
            gates.push(check.clone());
        }
    }
    let (purpose, task) = (Purpose::Finding, Some(attempt.task.id));
    let runs = session.gates.baseline(Query {
        subject: commit,
        base: None,
        gates: &gates,
        purpose,
        task,
        log_dir,
    })?;

    let mut printed = String::new();
    for (finding, check) in checked {
        let Some(run) = runs.iter().find(|run| run.gate == check && !run.could_not_start()) else { continue };
        if run.passed() {
            finding.blocking = false;
            finding.title = format!("{}, but its check passes", finding.title.trim().trim_end_matches('.'));
        } else {
            printed += &format!("{}\n\n", run.output());
        }
        finding.check = Some(check.command);
    }
    Ok(printed)
}
