//! Where the gates do not say which tests ran, before the change or after it, the diff must show that none was taken out.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use crate::{
    gate::{
        findings::{Findings, Halt, listed, quoted},
        lines,
        report::{TestId, TestStatus},
        results::GateResults,
        runner::GateRun,
        suite::{Effect, TestChange},
        terms::Goal,
    },
    stack::{is_code, is_focus_marker, is_skip_marker},
    store::record::{Concern, ConcernKind, some_of},
};

pub fn check(results: &GateResults) -> Result<Findings, Halt> {
    let diff = results.diff;
    let suites: Vec<_> = results.runs.iter().map(Arc::as_ref).filter(|run| run.is_suite()).collect();
    // Tests written first may not compile yet, which hides the others from the report.
    let are_named =
        diff.terms.goal != Goal::Red && !suites.is_empty() && suites.iter().all(|run| run.report.names_all());
    // A run that failed may have stopped before it reached all of its tests.
    let had_all =
        |run: &&GateRun| results.earlier(run).is_some_and(|was| was.passed() && was.report.names_all());
    if are_named && suites.iter().all(had_all) {
        return Ok(Findings::default());
    }
    let files = diff.tests.files.iter().filter(|file| !diff.allows(&file.path));
    let files: BTreeMap<_, _> = files.map(|file| (file.path.as_str(), file)).collect();
    let mut taken: Vec<_> = files.values().filter_map(|file| Some((*file, removed_from(file)?))).collect();

    // A new file has no earlier test to skip, unless some moved there. A focus marker skips other files' too.
    let heirs: HashSet<_> = diff.tests.files.iter().flat_map(|file| &file.heirs).collect();
    let changes = diff.changes.iter().filter(|change| files.contains_key(change.path.to_string().as_str()));
    let changes: Vec<_> = changes.cloned().collect();
    let may_skip = !are_named || suites.iter().any(|run| skips_an_untracked_test(results, run));
    let is_marker = |line: &str| may_skip && is_skip_marker(line) || is_focus_marker(line);
    for hit in lines::added(diff.repo, &changes, "a marker", is_marker)? {
        let counts = |file: &&&TestChange| {
            file.old.is_some() || heirs.contains(&file.path) || is_focus_marker(&hit.quote)
        };
        let what = format!("adds a skip or focus marker at {}", hit.place());
        taken.extend(files.get(hit.path.as_str()).filter(counts).map(|file| (*file, what)));
    }
    if taken.is_empty() {
        return Ok(Findings::default());
    }

    let (files, deeds): (Vec<_>, Vec<_>) = taken.into_iter().unzip();
    let mut seen = HashSet::new();
    let paths = files.iter().map(|file| file.path.clone()).filter(|path| seen.insert(path.clone())).collect();
    let parts = files.iter().map(|file| file.fingerprint());
    let concern = Concern::new(ConcernKind::TestRemoved, &some_of(&deeds, 3), paths, parts);
    Ok(Findings::default().concern(concern, listed(deeds)))
}

/// Whether a test is skipped that is not new, and of which the baseline says nothing.
fn skips_an_untracked_test(results: &GateResults, run: &GateRun) -> bool {
    let added: HashSet<_> = results.diff.tests.added().into_iter().flat_map(|(_, names)| names).collect();
    let is_tracked = |id: &TestId| results.earlier(run).is_some_and(|was| was.report.tests.contains_key(id));
    let mut skipped = run.report.tests.iter().filter(|(_, status)| **status == TestStatus::Skipped);
    skipped.any(|(id, _)| !is_tracked(id) && !added.contains(id.stem()))
}

fn removed_from(file: &TestChange) -> Option<String> {
    if file.effect != Effect::Edits {
        None
    } else if file.new.is_none() && file.heirs.is_empty() && !file.inline && is_code(&file.path) {
        Some(format!("removes {}", file.path))
    } else {
        (!file.removed.is_empty()).then(|| format!("removes {} from {}", quoted(&file.removed), file.path))
    }
}
