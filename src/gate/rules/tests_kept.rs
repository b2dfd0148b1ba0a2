//! Where the gates do not say which tests ran, the diff must show that none was taken out.

use std::collections::{BTreeMap, HashSet};

use crate::{
    config::GateKind,
    gate::{
        findings::{Findings, Halt, listed},
        lines::skip_markers,
        results::GateResults,
        suite::{Effect, TestChange},
        terms::Goal,
    },
    stack::is_code,
    store::record::{Concern, ConcernKind, some_of},
};

pub fn check(results: &GateResults) -> Result<Findings, Halt> {
    let diff = results.diff;
    let mut suites = results.runs.iter().filter(|run| run.gate.kind == GateKind::Test).peekable();
    // Tests written first may not compile yet, which hides the others from the report.
    if diff.terms.goal != Goal::Red && suites.peek().is_some() && suites.all(|run| run.report.names_all()) {
        return Ok(Findings::default());
    }
    let files = diff.tests.files.iter().filter(|file| !diff.allows(&file.path));
    let files: BTreeMap<_, _> = files.map(|file| (file.path.as_str(), file)).collect();
    let mut taken: Vec<_> = files
        .values()
        .flat_map(|file| removed_from(file).into_iter().map(|what| (file.path.clone(), what)))
        .collect();

    let mut changes = diff.changes.clone();
    changes.retain(|change| files.contains_key(change.path.to_string().as_str()));
    let markers = skip_markers(diff.repo, &changes)?.into_iter();
    taken.extend(
        markers
            .map(|hit| (hit.path.clone(), format!("{} (skip or focus marker: {})", hit.place(), hit.quote))),
    );
    if taken.is_empty() {
        return Ok(Findings::default());
    }

    let (paths, tests): (HashSet<_>, Vec<_>) = taken.into_iter().unzip();
    let (paths, parts): (_, Vec<_>) = files
        .values()
        .filter(|file| paths.contains(&file.path))
        .map(|file| (file.path.clone(), file.fingerprint()))
        .unzip();
    let reason = format!("the change takes tests out of the suite: {}", some_of(&tests, 3));
    Ok(Findings::default()
        .concern(Concern::new(ConcernKind::TestRemoved, &reason, paths, parts), listed(tests)))
}

fn removed_from(file: &TestChange) -> Vec<String> {
    if file.effect != Effect::Edits {
        Vec::new()
    } else if file.new.is_none() && file.heirs.is_empty() && !file.inline && is_code(&file.path) {
        vec![format!("{} (deleted)", file.path)]
    } else {
        file.removed.iter().map(|name| format!("{name} (removed from {})", file.path)).collect()
    }
}
