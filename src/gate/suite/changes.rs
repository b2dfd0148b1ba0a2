//! What a change does to the tests: which it adds, moves, renames or edits.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::{
    doctest,
    growth::{is_assertion_or_row, meddles, only_grows, without_added_cases},
    inline::{examples, from_first_test},
    outline::{Outline, Role, Unit},
    syntax::Language,
};
use crate::{
    git::{Change, Entry, Repo},
    hash::{Digest, Oid},
    paths::file_name,
    stack::{is_code, is_named_as_test, is_test_path},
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
    /// The file is code or prose, and only the tests in it are meant.
    pub inline: bool,
    pub effect: Effect,
    /// The other files that now have some of its tests.
    pub heirs: BTreeSet<String>,
    /// Its tests that are nowhere any more, under any name.
    pub removed: Vec<String>,
    old_text: String,
    pub(super) new_text: String,
    pub(super) outlines: [Option<Outline>; 2],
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
            // A project's first tests have none to interfere with.
            if found.edits().next().is_some()
                && found.edits().all(|file| file.old.is_none())
                && !has_tests(repo, parent)?
            {
                found.files.iter_mut().for_each(|file| file.effect = Effect::Adds);
            }
        }
        Ok(found)
    }

    /// The files that gain tests, with the names of those that were neither moved nor renamed.
    pub fn added(&self) -> Vec<(&TestChange, Vec<&str>)> {
        let old = self.files.iter().flat_map(|file| &file.outlines[0]).flat_map(Outline::tests);
        let known: HashSet<_> =
            old.map(|(name, _)| name).chain(self.renamed.values().map(String::as_str)).collect();
        // A helper may have a test's name, and is known by being used from a file of tests.
        let users = self.files.iter().filter(|file| is_named_as_test(&file.path));
        let units = users.flat_map(|file| &file.outlines[1]).flat_map(|outline| &outline.units);
        let used: HashSet<_> = units.flat_map(Unit::body).collect();
        let gains = self.files.iter().map(|file| {
            let is_helper = |name| !file.inline && !is_named_as_test(&file.path) && used.contains(name);
            let names = file.outlines[1].iter().flat_map(runnable);
            (file, names.filter(|name| !known.contains(name) && !is_helper(*name)).collect::<Vec<_>>())
        });
        gains.filter(|(_, names)| !names.is_empty()).collect()
    }

    /// The file to which a Python doctest went unchanged, along with what it documents.
    pub fn heir_of_doctest(&self, path: &str, name: &str) -> Option<&str> {
        let file = self.files.iter().find(|file| file.path == path && doctest::may_hold(path))?;
        let examples = file.outlines[0].as_ref()?.units.iter().filter(|unit| unit.role == Role::Example);
        let owned = examples.filter_map(|unit| Some((unit.tokens.first()?, unit)));
        let (owner, unit) =
            owned.filter(|(owner, _)| name.ends_with(*owner)).max_by_key(|(owner, _)| owner.len())?;
        let has_it = |heir: &&TestChange| heir.outlines[1].iter().any(|new| new.units.contains(unit));
        // Next to a copy of a function, it would no longer test the original.
        let is_gone = file.new.is_none() || !doctest::has_owner(path, &file.new_text, owner);
        self.files.iter().filter(|_| is_gone).find(has_it).map(|heir| heir.path.as_str())
    }

    pub fn edits(&self) -> impl Iterator<Item = &TestChange> {
        self.files.iter().filter(|file| file.effect == Effect::Edits)
    }
}

impl TestChange {
    fn read(repo: &Repo, change: &Change) -> Result<Option<Self>> {
        let path = change.path.to_string();
        let inline = !is_test_path(&path);
        let is_rust = path.ends_with(".rs");
        if inline && !is_rust && !doctest::may_hold(&path) {
            return Ok(None);
        }
        let text = |entry: Option<Entry>| {
            let source = entry
                .filter(|entry| entry.is_file() && (is_code(&path) || change.old.and(change.new).is_some()));
            source.map(|entry| repo.text(entry.id)).transpose()
        };
        let (old_text, new_text) = (text(change.old)?, text(change.new)?);
        let texts = [old_text.as_deref(), new_text.as_deref()];
        let code = texts.map(|text| text.filter(|_| inline).unwrap_or_default());
        // Most changes leave the tests alone, and seeing that saves parsing.
        let is_same = match code {
            [old, new] if is_rust => {
                from_first_test(old) == from_first_test(new) && examples(old) == examples(new)
            }
            [old, new] => doctest::example_lines(old) == doctest::example_lines(new),
        };
        if inline && is_same {
            return Ok(None);
        }
        let outlines =
            texts.map(|text| outline(&path, if inline { text.unwrap_or_default() } else { text? }));
        if inline && matches!(&outlines, [Some(old), Some(new)] if old.units == new.units) {
            return Ok(None);
        }
        Ok(Some(Self {
            path,
            old: change.old,
            new: change.new,
            inline,
            effect: Effect::Edits,
            heirs: BTreeSet::new(),
            removed: Vec::new(),
            old_text: old_text.unwrap_or_default(),
            new_text: new_text.unwrap_or_default(),
            outlines,
        }))
    }

    /// Whether the test with this name in a report may have come from the old version.
    pub fn may_have_held(&self, suite: &str, stem: &str) -> bool {
        let is_data = !self.inline && !is_code(&self.path);
        self.old.is_some() && (suite == self.path || is_data || self.old_text.contains(stem))
    }

    pub fn has_test(&self, name: &str) -> bool {
        self.outlines[1].iter().flat_map(Outline::tests).any(|(own, _)| own == name)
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

    /// Whether it gained only assertions, rows of a table or lines of data, besides whole tests. Its
    /// new version then asks all that the old one did.
    pub fn only_gains_cases(&self) -> bool {
        let is_case = |line: &str| !is_code(&self.path) || is_assertion_or_row(line);
        let Some(rest) = without_added_cases(&self.old_text, &self.new_text, is_case) else { return false };
        match (&self.outlines[0], outline(&self.path, &rest)) {
            (Some(old), Some(rest)) => only_grows(old, &rest, |_| false),
            _ => !rest.is_empty() && rest == self.old_text,
        }
    }

    pub(super) fn only_adds(&self, has_moved: impl Fn(&Unit) -> bool) -> bool {
        match (&self.outlines, self.old) {
            ([Some(old), Some(new)], _) => only_grows(old, new, has_moved),
            ([_, new], None) => !new.as_ref().is_some_and(meddles),
            _ => false,
        }
    }
}

/// The outline of the tests in a file, whichever kind of file it is.
pub fn outline(path: &str, text: &str) -> Option<Outline> {
    match path {
        _ if is_test_path(path) => Outline::of_test_file(path, text),
        _ if doctest::may_hold(path) => Some(Outline::of_doctests(path, text)),
        _ => Outline::of_inline_tests(text),
    }
}

/// The names of the tests in a file.
pub fn test_names(path: &str, text: &str) -> Vec<String> {
    outline(path, text).iter().flat_map(runnable).map(String::from).collect()
}

/// The tests that an ordinary run should report: no benchmark, and no helper with a test's name.
fn runnable(outline: &Outline) -> impl Iterator<Item = &str> {
    let is_run = |(name, unit): &(&str, &Unit)| match outline.language {
        Language::Go => {
            let head = || unit.tokens.iter().take_while(|token| *token != "{");
            name.strip_prefix("Test").is_some_and(|rest| !rest.starts_with(char::is_lowercase))
                && head().all(|token| token != ",")
                && head().last().is_some_and(|token| token == ")")
        }
        Language::Python => {
            let has = |start: &str| unit.tokens.iter().any(|token| token.starts_with(start));
            (has("assert") || has("raises")) && !has("fixture")
        }
        Language::Rust | Language::Script => true,
    };
    outline.tests().filter(is_run).map(|(name, _)| name)
}

fn has_tests(repo: &Repo, tree: Oid) -> Result<bool> {
    Ok(repo.files(tree, "")?.iter().any(|(path, _)| is_test_path(&path.to_string())))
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
