//! Following tests from file to file and from name to name.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{
    Effect, TestChange, TestChanges,
    growth::{is_fit_heir, only_grows, without},
    outline::{Outline, Role, Unit},
};
use crate::{
    git::Change,
    hash::Oid,
    paths::{file_name, folder},
    stack::{is_code, is_test_path},
};

impl TestChanges {
    /// Find where tests have gone, and so what the effect on each file is.
    pub(super) fn follow(&mut self, changes: &[Change]) {
        let arrivals = Arrivals::of(&self.files);
        let moved_code = moved_code(changes);
        let mut findings = Vec::new();
        for file in &self.files {
            let (mut heirs, mut removed, mut moved) = (BTreeSet::new(), Vec::new(), HashSet::new());
            let copy = file.old.filter(|_| file.new.is_none()).and_then(|old| arrivals.copy_of(file, old.id));
            heirs.extend(copy.map(|heir| heir.path.clone()));
            for (name, unit) in file.departures().filter(|_| copy.is_none()) {
                let Some((heir, now)) = arrivals.find(&file.path, name, unit) else {
                    removed.push(name.to_owned());
                    continue;
                };
                heirs.extend((heir.path != file.path).then(|| heir.path.clone()));
                self.renamed
                    .extend(now.test_name().filter(|now| *now != name).map(|now| (name.into(), now.into())));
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
        for (file, (effect, heirs, removed)) in self.files.iter_mut().zip(findings) {
            let receives = receivers.contains(&file.path) && (effect == Effect::Adds || file.old.is_none());
            (file.effect, file.heirs, file.removed) =
                (if receives { Effect::Moves } else { effect }, heirs, removed);
        }
    }
}

impl TestChange {
    fn moved_intact<'a>(
        &self,
        moved: &HashSet<&Unit>,
        arrivals: &Arrivals,
        mut heirs: impl Iterator<Item = &'a Self>,
    ) -> bool {
        let [Some(old), Some(new)] = &self.outlines else { return false };
        // When all the tests go, so does what stood around them.
        let is_vacated = new.tests().next().is_none();
        let has_moved = |unit: &Unit| match unit.role {
            Role::Test(_) => moved.contains(unit),
            Role::Example => arrivals.examples.contains(unit),
            _ => is_vacated,
        };
        // Tests that move next to a copy of a function no longer test the original.
        let calls = moved.iter().flat_map(|unit| unit.tokens.array_windows());
        let calls =
            calls.filter(|[before, _, after]| after == "(" && !matches!(before.as_str(), "." | "::" | "fn"));
        let called: HashSet<_> = calls.map(|[_, name, _]| name.as_str()).collect();
        let left_behind: HashSet<_> =
            functions(&self.new_text).filter(|name| called.contains(name)).collect();
        let is_fit = |heir: &Self| {
            heir.outlines[1].as_ref().is_some_and(|heir| is_fit_heir(old, heir))
                && !functions(&heir.new_text).any(|name| left_behind.contains(name))
        };
        only_grows(old, new, has_moved) && heirs.all(is_fit)
    }

    fn departures(&self) -> impl Iterator<Item = (&str, &Unit)> {
        let [old, new] = &self.outlines;
        // A version that does not parse says nothing about which tests are left.
        tests_only_in(old, new).filter(move |_| new.is_some() || self.new.is_none())
    }
}

fn functions(rust: &str) -> impl Iterator<Item = &str> {
    rust.split("fn ").skip(1).filter_map(|rest| rest.split(['(', '<']).next())
}

fn tests_only_in<'a>(
    these: &'a Option<Outline>,
    those: &Option<Outline>,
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
                .extend(new.iter().flat_map(|new| &new.units).filter(|unit| unit.role == Role::Example));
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
    // A runner may pick test files, and a test its data, by name.
    if from == to {
        return old.inline;
    }
    while !moved_code.contains(&(from.into(), to.into())) {
        if from.is_empty() || file_name(from) != file_name(to) {
            let is_under =
                |path: &str, top: &str| path.strip_prefix(top).is_some_and(|rest| rest.starts_with('/'));
            return moved_code.iter().any(|(old, new)| is_under(old, from) && is_under(new, to));
        }
        (from, to) = (folder(from), folder(to));
    }
    true
}
