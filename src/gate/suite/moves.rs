//! Following tests from file to file and from name to name.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{
    file::{Effect, TestChange},
    growth::{only_grows, without},
};
use crate::{
    git::Change,
    hash::Oid,
    paths::{file_name, folder, is_inside},
    stack::{
        self, TestMove, TestOutline, Unit, UnitRole, is_code, is_named_as_test, is_same_language,
        is_test_path,
    },
};

/// The share of its lines, in percent, that a file keeps when it is renamed. Git uses the same.
const RENAMED_FILE: usize = 50;
/// The share of a test's words and values that a new test must have to be its successor.
const RENAMED_TEST: usize = 66;
/// The same for a test that takes the place of several, as one with parameters does.
const MERGED_TEST: usize = 90;

/// Finds where tests have gone, and sets each file's effect, heirs and removed tests. Returns the new
/// name of each test that was renamed.
pub fn follow(files: &mut [TestChange], changes: &[Change]) -> HashMap<String, String> {
    let arrivals = Arrivals::of(files);
    let moved_code = moved_code(changes);
    let (mut findings, mut renamed) = (Vec::new(), HashMap::new());
    let exact = files.iter().flat_map(|file| file.departures().map(move |(name, unit)| (file, name, unit)));
    let mut taken: HashSet<_> =
        exact.filter_map(|(file, name, unit)| Some(arrivals.find(&file.path, name, unit)?.1)).collect();
    for file in &*files {
        let (mut heirs, mut removed, mut moved) = (BTreeSet::new(), Vec::new(), HashSet::new());
        let copy = file.old.filter(|_| file.new.is_none()).and_then(|old| arrivals.copy_of(file, old.id));
        let new_file = copy.or_else(|| files.iter().find(|other| file.is_renamed_to(other)));
        heirs.extend(new_file.map(|heir| heir.path.clone()));
        // Where no stack can read the tests, a runner may well name each after its file.
        for heir in new_file.iter().filter(|_| file.outlines[0].is_none()) {
            renamed.extend(spellings(&file.path).into_iter().zip(spellings(&heir.path)));
        }
        for (name, unit) in file.departures().filter(|_| copy.is_none()) {
            let home = new_file.unwrap_or(file);
            let found = arrivals.find(&file.path, name, unit);
            let Some((heir, now)) = found.or_else(|| Some((home, home.successor_of(unit, &mut taken)?)))
            else {
                removed.push(name.to_owned());
                continue;
            };
            heirs.extend((heir.path != file.path).then(|| heir.path.clone()));
            renamed.extend(now.test_name().filter(|now| *now != name).map(|now| (name.into(), now.into())));
            if heir.path != file.path && now.tokens == unit.tokens {
                moved.insert(unit);
            }
        }
        let heir_files = heirs.iter().filter_map(|path| arrivals.by_path.get(path.as_str()).copied());
        let effect = match copy {
            Some(heir) if follows_its_code(file, heir, &moved_code) => Effect::Moves,
            _ if file.inline && !moved.is_empty() && file.moved_intact(&moved, &arrivals, heir_files) => {
                Effect::Moves
            }
            _ if file.only_adds(|unit| arrivals.examples.contains(unit)) => Effect::Adds,
            _ => Effect::Edits,
        };
        findings.push((effect, heirs, removed));
    }
    let moves = findings.iter().filter(|(effect, ..)| *effect == Effect::Moves);
    let receivers: HashSet<_> = moves.flat_map(|(_, heirs, _)| heirs.clone()).collect();
    for (file, (effect, heirs, removed)) in files.iter_mut().zip(findings) {
        let receives = receivers.contains(&file.path) && (effect == Effect::Adds || file.old.is_none());
        (file.effect, file.heirs, file.removed) =
            (if receives { Effect::Moves } else { effect }, heirs, removed);
    }
    renamed
}

impl TestChange {
    /// Whether this file is gone, and the other is new, much the same, and no less of a test by its name.
    fn is_renamed_to(&self, other: &Self) -> bool {
        let lines = |text| str::lines(text).map(str::trim).filter(|line| !line.is_empty()).collect();
        self.new.is_none()
            && other.old.is_none()
            && !self.inline
            && !other.inline
            && is_same_language(&self.path, &other.path)
            && is_named_as_test(&other.path) >= is_named_as_test(&self.path)
            && share(&lines(&self.old_text), &lines(&other.new_text)) >= RENAMED_FILE
    }

    /// The test of this file that most resembles one that is gone. It is a guess, which is safe because
    /// the old test is still run. `taken` has the tests that already succeed another.
    fn successor_of<'a>(&'a self, gone: &Unit, taken: &mut HashSet<&'a Unit>) -> Option<&'a Unit> {
        let wanted = words(gone);
        let candidates = tests_only_in(&self.outlines[1], &self.outlines[0]);
        let (_, best) = candidates
            .map(|(_, unit)| (share(&wanted, &words(unit)), unit))
            .filter(|(share, unit)| *share >= if taken.contains(unit) { MERGED_TEST } else { RENAMED_TEST })
            .max_by_key(|(share, unit)| (!taken.contains(unit), *share))?;
        taken.insert(best);
        Some(best)
    }

    /// Whether the `moved` inline tests mean the same in their new files, and the others are untouched.
    fn moved_intact<'a>(
        &self,
        moved: &HashSet<&Unit>,
        arrivals: &Arrivals,
        mut heirs: impl Iterator<Item = &'a Self>,
    ) -> bool {
        let [Some(old), Some(new)] = &self.outlines else { return false };
        // When all the tests leave, their module, imports and helpers may leave with them.
        let is_vacated = new.tests().next().is_none();
        let has_moved = |unit: &Unit| match unit.role {
            UnitRole::Test(_) => moved.contains(unit),
            UnitRole::Example => arrivals.examples.contains(unit),
            _ => is_vacated,
        };
        let Some(tests) = stack::inline_tests(&self.path) else { return false };
        let is_fit = |heir: &Self| {
            heir.outlines[1].as_ref().is_some_and(|destination| {
                tests.survive(&TestMove {
                    tests: moved,
                    source_before: old,
                    source_text: &self.new_text,
                    destination,
                    destination_text: &heir.new_text,
                })
            })
        };
        only_grows(old, new, has_moved) && heirs.all(is_fit)
    }

    /// The tests that the file no longer has in their old form.
    fn departures(&self) -> impl Iterator<Item = (&str, &Unit)> {
        let [old, new] = &self.outlines;
        // A version that does not parse says nothing about which tests are left.
        tests_only_in(old, new).filter(move |_| new.is_some() || self.new.is_none())
    }
}

/// The names and values in a test, without its own name.
fn words(test: &Unit) -> HashSet<&str> {
    test.body().into_iter().filter(|token| token.contains(char::is_alphanumeric)).collect()
}

/// How many of `these`, in percent, are among `those`.
fn share(these: &HashSet<&str>, those: &HashSet<&str>) -> usize {
    100 * these.intersection(those).count() / these.len().max(1)
}

/// A file's name, with and without its extension.
fn spellings(path: &str) -> [String; 2] {
    let name = file_name(path);
    [name, name.rsplit_once('.').map_or(name, |(stem, _)| stem)].map(String::from)
}

fn tests_only_in<'a>(
    these: &'a Option<TestOutline>,
    those: &Option<TestOutline>,
) -> impl Iterator<Item = (&'a str, &'a Unit)> {
    let units = match (these, those) {
        (Some(these), Some(those)) => without(these, those),
        _ => these.iter().flat_map(|these| &these.units).collect(),
    };
    units.into_iter().filter_map(|unit| Some((unit.test_name()?, unit)))
}

/// The tests and the files that a change brings, indexed by what they might be recognised by.
#[derive(Default)]
struct Arrivals<'a> {
    by_path: HashMap<&'a str, &'a TestChange>,
    by_blob: HashMap<(Oid, Option<&'a str>), &'a TestChange>,
    by_place: HashMap<(&'a str, &'a str), (&'a TestChange, &'a Unit)>,
    by_tokens: HashMap<&'a [String], (&'a TestChange, &'a Unit)>,
    by_name: HashMap<&'a str, (&'a TestChange, &'a Unit)>,
    by_body: HashMap<Vec<&'a str>, (&'a TestChange, &'a Unit)>,
    /// A doc test means the same wherever it stands.
    examples: HashSet<&'a Unit>,
}

impl<'a> Arrivals<'a> {
    fn of(files: &'a [TestChange]) -> Self {
        let mut all = Self::default();
        for file in files {
            all.by_path.insert(&file.path, file);
            if let (None, Some(new)) = (file.old, file.new) {
                all.by_blob.extend([((new.id, None), file), ((new.id, Some(file_name(&file.path))), file)]);
            }
            let [old, new] = &file.outlines;
            all.examples
                .extend(new.iter().flat_map(|new| &new.units).filter(|unit| unit.role == UnitRole::Example));
            for (name, unit) in tests_only_in(new, old) {
                all.by_place.insert((&file.path, name), (file, unit));
                all.by_tokens.insert(&unit.tokens, (file, unit));
                all.by_name.insert(name, (file, unit));
                all.by_body.insert(unit.body(), (file, unit));
            }
        }
        all
    }

    fn copy_of(&self, file: &'a TestChange, blob: Oid) -> Option<&'a TestChange> {
        [Some(file_name(&file.path)), None]
            .into_iter()
            .find_map(|name| self.by_blob.get(&(blob, name)).copied())
    }

    fn find(&self, path: &'a str, name: &'a str, unit: &'a Unit) -> Option<(&'a TestChange, &'a Unit)> {
        let in_place =
            self.by_place.get(&(path, name)).or_else(|| self.by_tokens.get(unit.tokens.as_slice()));
        in_place.or_else(|| self.by_body.get(&unit.body())).or_else(|| self.by_name.get(name)).copied()
    }
}

/// Each pair of folders between which a file of code has moved.
fn moved_code(changes: &[Change]) -> HashSet<(String, String)> {
    let paths = |wanted: fn(&&Change) -> bool| {
        let paths = changes.iter().filter(wanted).map(|change| change.path.to_string());
        paths.filter(|path| is_code(path) && !is_test_path(path))
    };
    let gone: HashMap<_, _> =
        paths(|change| change.new.is_none()).map(|path| (file_name(&path).to_owned(), path)).collect();
    let pair = |new: String| Some((folder(gone.get(file_name(&new))?).into(), folder(&new).into()));
    paths(|change| change.old.is_none()).filter_map(pair).collect()
}

/// Whether a test file's relative imports still lead where they did.
fn follows_its_code(old: &TestChange, new: &TestChange, moved_code: &HashSet<(String, String)>) -> bool {
    let (mut from, mut to) = (folder(&old.path), folder(&new.path));
    // A rename within a folder can hide a file from a runner, or from a test that reads it by name.
    if from == to {
        return old.inline;
    }
    while !moved_code.contains(&(from.into(), to.into())) {
        if from.is_empty() || file_name(from) != file_name(to) {
            return moved_code.iter().any(|(old, new)| is_inside(old, from) && is_inside(new, to));
        }
        (from, to) = (folder(from), folder(to));
    }
    true
}
