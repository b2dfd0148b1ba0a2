//! Which tests one run has lost and gained against another.

use std::collections::{HashMap, HashSet};

use super::{
    inspection::Inspection,
    report::{TestId, TestReport, TestStatus},
};

/// Two reports side by side, with moved and renamed tests matched up.
pub(super) struct ReportDiff<'a> {
    pub lost: Vec<(&'a TestId, Fate)>,
    /// The tests that are new.
    pub gained: Vec<&'a TestId>,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Fate {
    Skipped,
    Missing,
}

impl<'a> ReportDiff<'a> {
    pub fn of(diff: &Inspection, before: &'a TestReport, after: &'a TestReport) -> Self {
        let mut lost = Vec::new();
        let mut missing = Vec::new();
        for (id, was) in before.tests.iter().filter(|(_, was)| **was != TestStatus::Skipped) {
            match (was, after.tests.get(id)) {
                (_, Some(TestStatus::Skipped)) => lost.push((id, Fate::Skipped)),
                // A file that now loads is no longer listed, and nor is a passing test by a quiet runner.
                (_, Some(_)) | (TestStatus::Broken, None) => {}
                (TestStatus::Failed, None) if after.has_unnamed() => {}
                (_, None) => missing.push(id),
            }
        }
        let is_new = |(id, status): &(&TestId, &TestStatus)| {
            **status != TestStatus::Skipped && !before.tests.contains_key(id)
        };
        let mut gained: Vec<_> = after.tests.iter().filter(is_new).map(|(id, _)| id).collect();
        pair_off(&mut missing, &mut gained, |id| Some(family(id)), family);
        // Another test of the same name is this one only if the file that held it has changed.
        let may_have_moved = |id: &TestId| {
            diff.touches(&id.suite)
                || diff.tests.files.iter().any(|file| file.may_have_held(&id.suite, id.stem()))
        };
        pair_off(&mut missing, &mut gained, |id| may_have_moved(id).then(|| id.stem()), |id| id.stem());
        let renamed = |id: &TestId| diff.tests.renamed.get(id.stem()).map(String::as_str);
        pair_off(&mut missing, &mut gained, renamed, |id| id.stem());
        // A test with parameters is reported under names that its source does not spell out.
        let renamed_in = |id: &'a TestId| renamed(id).map(|_| id.suite.as_str());
        pair_off(&mut missing, &mut gained, renamed_in, |id| id.suite.as_str());
        let heir = |id: &TestId| diff.tests.heir_of_doctest(&id.suite, &id.name);
        pair_off(&mut missing, &mut gained, heir, |id| id.suite.as_str());
        lost.extend(missing.into_iter().map(|id| (id, Fate::Missing)));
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
