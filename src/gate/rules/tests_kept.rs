//! Where the gates do not say which tests ran, before the change or after it, the diff must show that none was taken out.

use std::collections::{BTreeMap, HashSet};

use crate::{
    config::GateKind,
    gate::{
        findings::{Findings, Halt, listed, quoted},
        lines,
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
    let mut suites = results.runs.iter().filter(|run| run.gate.kind == GateKind::Test).peekable();
    // A run that failed may have stopped before it reached all of its tests.
    let is_tracked = |run: &GateRun| {
        run.report.names_all()
            && results.earlier(run).is_some_and(|was| was.passed() && was.report.names_all())
    };
    // Tests written first may not compile yet, which hides the others from the report.
    if diff.terms.goal != Goal::Red && suites.peek().is_some() && suites.all(|run| is_tracked(run)) {
        return Ok(Findings::default());
    }
    let files = diff.tests.files.iter().filter(|file| !diff.allows(&file.path));
    let files: BTreeMap<_, _> = files.map(|file| (file.path.as_str(), file)).collect();
    let mut taken: Vec<_> = files.values().filter_map(|file| Some((*file, removed_from(file)?))).collect();

    // A new file has no earlier test to skip, unless some moved there. A focus marker skips other files' too.
    let heirs: HashSet<_> = diff.tests.files.iter().flat_map(|file| &file.heirs).collect();
    let changes = diff.changes.iter().filter(|change| files.contains_key(change.path.to_string().as_str()));
    let changes: Vec<_> = changes.cloned().collect();
    let is_marker = |line: &str| is_skip_marker(line) || is_focus_marker(line);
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

fn removed_from(file: &TestChange) -> Option<String> {
    if file.effect != Effect::Edits {
        None
    } else if file.new.is_none() && file.heirs.is_empty() && !file.inline && is_code(&file.path) {
        Some(format!("removes {}", file.path))
    } else {
        (!file.removed.is_empty()).then(|| format!("removes {} from {}", quoted(&file.removed), file.path))
    }
}
