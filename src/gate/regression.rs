//! Whether every test that ran before still runs.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::{
    GateRun, Objection,
    inspect::listed,
    lines::skip_markers,
    report::{Report, Status, TestId},
    review::Review,
    suite::Effect,
};
use crate::{
    git::Repo,
    hash::Digest,
    stack::is_code,
    store::record::{Outcome, some_of},
};

/// Two reports side by side, with moved and renamed tests matched up.
pub(super) struct Comparison<'a> {
    /// Each with what became of it.
    lost: Vec<(&'a TestId, &'static str)>,
    /// The tests that are new.
    pub gained: Vec<&'a TestId>,
}

impl<'a> Comparison<'a> {
    pub fn of(review: &Review, before: &'a Report, after: &'a Report) -> Self {
        let mut lost = Vec::new();
        let mut missing = Vec::new();
        for (id, was) in before.tests.iter().filter(|(_, was)| **was != Status::Skipped) {
            match (was, after.tests.get(id)) {
                (_, Some(Status::Skipped)) => lost.push((id, "skipped")),
                // A file that now loads is no longer listed, and nor is a passing test by a quiet runner.
                (_, Some(_)) | (Status::Broken, None) => {}
                (Status::Failed, None) if after.has_unnamed() => {}
                (_, None) => missing.push(id),
            }
        }
        let is_new =
            |(id, status): &(&TestId, &Status)| **status != Status::Skipped && !before.tests.contains_key(id);
        let mut gained: Vec<_> = after.tests.iter().filter(is_new).map(|(id, _)| id).collect();
        pair_off(&mut missing, &mut gained, |id| Some(family(id)), family);
        // Another test of the same name is this one only if the file that held it has changed.
        let may_have_moved = |id: &TestId| {
            review.touches(&id.suite)
                || review.tests.files.iter().any(|file| file.may_have_held(&id.suite, id.stem()))
        };
        pair_off(&mut missing, &mut gained, |id| may_have_moved(id).then(|| id.stem()), |id| id.stem());
        let renamed = |id: &TestId| review.tests.renamed.get(id.stem()).map(String::as_str);
        pair_off(&mut missing, &mut gained, renamed, |id| id.stem());
        let heir = |id: &TestId| review.tests.heir_of_doctest(&id.suite, &id.name);
        pair_off(&mut missing, &mut gained, heir, |id| id.suite.as_str());
        lost.extend(missing.into_iter().map(|id| (id, "missing")));
        Self { lost, gained }
    }
}

/// Take out of both lists the tests that share a key, one for one.
fn pair_off<'a, K: std::hash::Hash + Eq>(
    missing: &mut Vec<&'a TestId>,
    gained: &mut Vec<&'a TestId>,
    old_key: impl Fn(&'a TestId) -> Option<K>,
    new_key: impl Fn(&'a TestId) -> K,
) {
    let mut spare: HashMap<K, Vec<&TestId>> = HashMap::new();
    gained
        .iter()
        .filter(|_| !missing.is_empty())
        .for_each(|id| spare.entry(new_key(id)).or_default().push(id));
    let mut paired = HashSet::new();
    missing.retain(|id| {
        old_key(id).and_then(|key| spare.get_mut(&key)?.pop()).map(|heir| paired.insert(heir)).is_none()
    });
    gained.retain(|id| !paired.contains(id));
}

/// What stays the same when a test's parameters, or a time or a port in its name, do not.
fn family(id: &TestId) -> (&str, String) {
    let function = id.name.split_once('[').map_or(id.name.as_str(), |(function, _)| function);
    let is_phrase = function.contains([' ', '/']);
    (&id.suite, function.chars().filter(|c| !(is_phrase && c.is_ascii_digit())).collect())
}

impl Review<'_> {
    /// Object if a gate no longer runs some test, and nobody allowed that.
    pub(super) fn nothing_lost(&self, before: &GateRun, after: &GateRun) -> Result<()> {
        let (old, new) = (&before.report, &after.report);
        let is_excused = |id: &TestId| {
            self.touches(&id.suite) && self.allows(&id.suite)
                || self.allowed_edits().any(|file| file.may_have_held(&id.suite, id.stem()))
        };
        let lost = Comparison::of(self, old, new).lost.into_iter().filter(|(id, _)| !is_excused(id));
        let mut lost: Vec<_> = lost.map(|(id, fate)| format!("{id} ({fate})")).collect();
        let is_counted = old.has_unnamed() || new.has_unnamed();
        if lost.is_empty() && is_counted && new.ran() < old.ran() && self.allowed_edits().next().is_none() {
            lost.push(format!("{} of {}", old.ran() - new.ran(), old.ran()));
        }
        let reason = format!("tests that ran before no longer run under {}", after.title());
        self.unless_approved(&reason, lost, &after.output())
    }

    /// Where a gate does not say which tests ran, the diff must show that none was taken out.
    pub(super) fn nothing_taken_out(&self, repo: &Repo) -> Result<()> {
        let files = self.tests.files.iter().filter(|file| !self.allows(&file.path));
        let mut taken = Vec::new();
        for file in files.clone().filter(|file| file.effect == Effect::Edits) {
            if file.new.is_none() && file.heirs.is_empty() && !file.inline && is_code(&file.path) {
                taken.push(format!("{} (deleted)", file.path));
            } else {
                taken.extend(file.removed.iter().map(|name| format!("{name} (removed from {})", file.path)));
            }
        }
        let paths: HashSet<_> = files.map(|file| file.path.as_bytes()).collect();
        let changes: Vec<_> =
            self.changes.iter().filter(|change| paths.contains(change.path.as_slice())).cloned().collect();
        let markers = skip_markers(repo, &changes)?;
        taken.extend(
            markers.iter().map(|hit| format!("{} (skip or focus marker: {})", hit.place(), hit.quote)),
        );
        self.unless_approved("the change takes tests out of the suite", taken, "")
    }

    fn unless_approved(&self, reason: &str, tests: Vec<String>, output: &str) -> Result<()> {
        let digest = self.guarded.unwrap_or_else(|| Digest::of_all(&tests));
        if tests.is_empty() || self.relies_on(digest) {
            return Ok(());
        }
        let reason = format!("{reason}: {}", some_of(&tests, 3));
        let objection = Objection::new(Outcome::Rejected, reason, format!("{}\n{output}", listed(tests)));
        Err(objection.unless_approved(digest).into())
    }
}
