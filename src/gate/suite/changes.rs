//! What a change does to the tests: which it adds, moves, renames or edits.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::{
    growth::{is_fit_heir, meddles, only_grows, without},
    inline::from_first_test,
    outline::{Outline, Role, Unit},
    paths::{file_name, folder, is_code, is_named_as_test, is_snapshot, is_test_path},
};
use crate::{
    git::{Change, Entry, Repo},
    hash::{Digest, Oid},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Adds,
    /// Tests went unchanged to where their code went.
    Moves,
    /// An existing test may now mean something else, so its old version must be run.
    Edits,
}

#[derive(Debug)]
pub struct TestChange {
    pub path: String,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
    /// The file is Rust code, and only the tests in it are meant.
    pub inline: bool,
    pub effect: Effect,
    /// The other files that now have some of its tests.
    pub heirs: BTreeSet<String>,
    /// Its tests that are nowhere any more, under any name.
    pub removed: Vec<String>,
    /// A snapshot that only gained lines. Once its old version has passed, the new one says all
    /// that the old one did, so it need not stay pinned.
    pub is_grown_snapshot: bool,
    old_text: String,
    outlines: [Option<Outline>; 2],
}

#[derive(Debug, Default)]
pub struct TestChanges {
    pub files: Vec<TestChange>,
    /// The new names of tests whose bodies did not change.
    pub renamed: HashMap<String, String>,
}

impl TestChanges {
    pub fn of(repo: &Repo, parent: Oid, changes: &[Change]) -> Result<Self> {
        let files = changes.iter().filter_map(|change| TestChange::read(repo, change).transpose());
        let mut found = Self { files: files.collect::<Result<_>>()?, renamed: HashMap::new() };
        if !found.files.is_empty() {
            found.follow(changes);
            for file in found.files.iter_mut().filter(|file| file.old.is_none()) {
                if stands_in_for_code(repo, parent, &file.path)? {
                    file.effect = Effect::Edits;
                }
            }
        }
        Ok(found)
    }

    pub fn edits(&self) -> impl Iterator<Item = &TestChange> {
        self.files.iter().filter(|file| file.effect == Effect::Edits)
    }

    /// Find where tests have gone, and so what the effect on each file is.
    fn follow(&mut self, changes: &[Change]) {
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
                _ if file.inline && !moved.is_empty() && file.moved_intact(&moved, heir_files) => {
                    Effect::Moves
                }
                _ if file.only_adds() => Effect::Adds,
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
    fn read(repo: &Repo, change: &Change) -> Result<Option<Self>> {
        let path = change.path.to_string();
        let inline = !is_test_path(&path);
        if inline && !path.ends_with(".rs") {
            return Ok(None);
        }
        let text = |entry: Option<Entry>| {
            let source = entry.filter(|entry| entry.is_file() && (is_code(&path) || is_snapshot(&path)));
            source.map(|entry| repo.text(entry.id)).transpose()
        };
        let (old_text, new_text) = (text(change.old)?, text(change.new)?);
        let texts = [old_text.as_deref(), new_text.as_deref()];
        let [old_tests, new_tests] =
            texts.map(|text| from_first_test(text.filter(|_| inline).unwrap_or_default()));
        if inline && old_tests == new_tests {
            return Ok(None);
        }
        let outlines =
            texts.map(|text| outline(&path, if inline { text.unwrap_or_default() } else { text? }));
        if inline && matches!(&outlines, [Some(old), Some(new)] if old.units == new.units) {
            return Ok(None);
        }
        let mut new_lines = new_text.as_deref().unwrap_or_default().lines();
        let is_grown_snapshot = is_snapshot(&path)
            && old_text.as_ref().is_some_and(|old| old.lines().all(|line| new_lines.any(|new| new == line)));
        let (old, new, old_text) = (change.old, change.new, old_text.unwrap_or_default());
        let (effect, heirs, removed) = (Effect::Edits, BTreeSet::new(), Vec::new());
        Ok(Some(Self {
            path,
            old,
            new,
            inline,
            effect,
            heirs,
            removed,
            is_grown_snapshot,
            old_text,
            outlines,
        }))
    }

    /// Whether the test with this name in a report may have come from the old version.
    pub fn may_have_held(&self, suite: &str, stem: &str) -> bool {
        self.old.is_some() && (suite == self.path || !is_code(&self.path) || self.old_text.contains(stem))
    }

    /// The same wherever the same tests are changed in the same way, whatever the code around them.
    pub fn fingerprint(&self) -> Digest {
        let side = |entry: Option<Entry>, outline: &Option<Outline>| match outline {
            Some(outline) if self.inline => {
                Digest::of_all(outline.units.iter().flat_map(|unit| &unit.tokens)).to_string()
            }
            _ => entry.map(|entry| entry.id.to_string()).unwrap_or_default(),
        };
        let [old, new] = &self.outlines;
        Digest::of_all([self.path.clone(), side(self.old, old), side(self.new, new)])
    }

    fn only_adds(&self) -> bool {
        match (&self.outlines, self.old) {
            ([Some(old), Some(new)], _) => only_grows(old, new, |_| false),
            ([_, new], None) => !new.as_ref().is_some_and(meddles),
            _ => false,
        }
    }

    fn moved_intact<'a>(&self, moved: &HashSet<&Unit>, mut heirs: impl Iterator<Item = &'a Self>) -> bool {
        let [Some(old), Some(new)] = &self.outlines else { return false };
        // When all the tests go, so does what stood around them.
        let is_vacated = new.tests().next().is_none();
        only_grows(old, new, |unit| moved.contains(unit) || is_vacated && !matches!(unit.role, Role::Test(_)))
            && heirs.all(|heir| heir.outlines[1].as_ref().is_some_and(|heir| is_fit_heir(old, heir)))
    }

    fn departures(&self) -> impl Iterator<Item = (&str, &Unit)> {
        let [old, new] = &self.outlines;
        // A version that does not parse says nothing about which tests are left.
        tests_only_in(old, new).filter(move |_| new.is_some() || self.new.is_none())
    }
}

/// The outline of the tests in a file, whichever kind of file it is.
pub fn outline(path: &str, text: &str) -> Option<Outline> {
    if is_test_path(path) { Outline::of_test_file(path, text) } else { Outline::of_inline_tests(text) }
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
    // Data is found by its name, so renaming it changes the test.
    if from == to {
        return old.inline
            || is_named_as_test(&old.path) && is_named_as_test(&new.path)
            || old.path.ends_with(".rs");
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

/// Whether a new file among the tests would be imported in place of the code that they test.
fn stands_in_for_code(repo: &Repo, parent: Oid, path: &str) -> Result<bool> {
    let module = path.strip_suffix("/__init__.py").or_else(|| path.strip_suffix(".py")).map(file_name);
    let Some(module) = module.filter(|_| !is_named_as_test(path)) else {
        return Ok(path.contains("__mocks__/"));
    };
    for place in ["", "src/", "lib/"] {
        for form in [".py", "/__init__.py"] {
            if repo.entry(parent, format!("{place}{module}{form}").as_str())?.is_some() {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
