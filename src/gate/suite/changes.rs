//! What a change does to the tests: which it adds, moves, renames or edits.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::{
    file::{Effect, TestChange},
    moves,
};
use crate::{
    git::{Change, Repo},
    hash::Oid,
    stack::{self, TestOutline, TreeFile, Unit, UnitRole, is_named_as_test, is_test_path},
};

#[derive(Debug, Default)]
pub struct TestChanges {
    pub files: Vec<TestChange>,
    /// The new name of each test that lives on under another.
    pub renamed: HashMap<String, String>,
}

impl TestChanges {
    pub fn of(repo: &Repo, parent: Oid, changes: &[Change]) -> Result<Self> {
        let files = changes.iter().filter_map(|change| TestChange::read(repo, change).transpose());
        let mut found = Self { files: files.collect::<Result<_>>()?, renamed: HashMap::new() };
        if !found.files.is_empty() {
            found.renamed = moves::follow(&mut found.files, changes);
            for file in found.files.iter_mut().filter(|file| file.old.is_none()) {
                if stack::shadows_code(&TreeFile { repo, tree: parent, path: &file.path })? {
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
        let old = self.files.iter().flat_map(|file| &file.outlines[0]).flat_map(TestOutline::tests);
        let known: HashSet<_> =
            old.map(|(name, _)| name).chain(self.renamed.values().map(String::as_str)).collect();
        // A helper may be named like a test. It is recognised because a file of tests uses it.
        let users = self.files.iter().filter(|file| is_named_as_test(&file.path));
        let units = users.flat_map(|file| &file.outlines[1]).flat_map(|outline| &outline.units);
        let used: HashSet<_> = units.flat_map(Unit::body).collect();
        let gains = self.files.iter().map(|file| {
            let is_helper = |name| !file.inline && !is_named_as_test(&file.path) && used.contains(name);
            let names = file.outlines[1].iter().flat_map(TestOutline::runnable);
            (file, names.filter(|name| !known.contains(name) && !is_helper(*name)).collect::<Vec<_>>())
        });
        gains.filter(|(_, names)| !names.is_empty()).collect()
    }

    /// The file to which a doc test moved unchanged, along with what it documents.
    pub fn heir_of_doctest(&self, path: &str, name: &str) -> Option<&str> {
        let tests = stack::inline_tests(path)?;
        let file = self.files.iter().find(|file| file.path == path)?;
        let examples = file.outlines[0].as_ref()?.units.iter().filter(|unit| unit.role == UnitRole::Example);
        let owned = examples.filter_map(|unit| Some((tests.owner_of(unit)?, unit)));
        let (owner, unit) =
            owned.filter(|(owner, _)| name.ends_with(*owner)).max_by_key(|(owner, _)| owner.len())?;
        let has_it = |heir: &&TestChange| heir.outlines[1].iter().any(|new| new.units.contains(unit));
        // If the original function is still there, the moved test covers only a copy of it.
        let is_gone = file.new.is_none() || !tests.defines(path, &file.new_text, owner);
        self.files.iter().filter(|_| is_gone).find(has_it).map(|heir| heir.path.as_str())
    }

    pub fn edits(&self) -> impl Iterator<Item = &TestChange> {
        self.files.iter().filter(|file| file.effect == Effect::Edits)
    }
}

fn has_tests(repo: &Repo, tree: Oid) -> Result<bool> {
    Ok(repo.files(tree, "")?.iter().any(|(path, _)| is_test_path(&path.to_string())))
}
