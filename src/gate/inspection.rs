//! All that can be known of a commit without running anything.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{
    harness::{self, HarnessChange, Trial},
    suite::{self, TestChange, TestChanges, pins::PinUpdate},
    terms::{Goal, Terms, is_empty_project},
};
use crate::{
    config::{Gate, GateKind},
    git::{Change, Repo},
    hash::{Digest, Oid},
    stack::looks_like_linter,
    store::record::Pins,
};

pub(super) struct Inspection<'a> {
    pub repo: &'a Repo,
    pub terms: &'a Terms,
    pub commit: Oid,
    /// Sorted by path, and without the runner's own documents.
    pub changes: Vec<Change>,
    pub tests: TestChanges,
    pub harness: Vec<HarnessChange>,
    /// Whether the change creates an empty project's test set-up.
    pub creates_test_setup: bool,
}

impl<'a> Inspection<'a> {
    pub fn of(repo: &'a Repo, commit: Oid, terms: &'a Terms) -> Result<Self> {
        let mut changes = repo.changes(terms.parent, commit)?;
        changes.retain(|change| !terms.documents.iter().any(|path| change.path == *path));
        let tests = TestChanges::of(repo, terms.parent, &changes)?;
        let mut harness = harness_changes(repo, terms, &changes)?;
        let creates_test_setup = terms.gates_are_new
            || harness.iter().any(|change| change.fills_gap) && is_empty_project(repo, terms.parent)?;
        harness.retain(|change| !(creates_test_setup && change.is_set_up));
        Ok(Self { repo, terms, commit, changes, tests, harness, creates_test_setup })
    }

    /// Whether the commit needs no gate.
    pub fn is_only_documents(&self) -> bool {
        self.terms.goal == Goal::Documents && self.changes.is_empty()
    }

    pub fn touches(&self, path: &str) -> bool {
        self.changes.binary_search_by(|change| change.path.as_slice().cmp(path.as_bytes())).is_ok()
    }

    /// Whether the task or a person lets the tests in this file mean something new.
    pub fn allows(&self, path: &str) -> bool {
        self.allows_given(&self.terms.approved, path)
    }

    pub fn allows_given(&self, approved: &BTreeSet<Digest>, path: &str) -> bool {
        let is_approved = |file: &TestChange| file.path == path && approved.contains(&file.fingerprint());
        self.terms.task.as_ref().is_some_and(|task| suite::allows(task, path))
            || !approved.is_empty() && self.tests.edits().any(is_approved)
    }

    pub fn allowed_edits(&self) -> impl Iterator<Item = &TestChange> {
        self.tests.edits().filter(|file| self.allows(&file.path))
    }

    /// The earlier tests that this commit's code must pass.
    pub fn pins_to_pass(&self) -> Result<Pins> {
        self.update_pins(&self.terms.approved, true)
    }

    /// The feature's pins once the commit has landed with these approvals.
    pub fn pins_after(&self, approved: &BTreeSet<Digest>) -> Result<Pins> {
        match self.terms.goal {
            // The terms of the green half take in the whole pair.
            Goal::Red => Ok(self.terms.pins.clone()),
            _ => self.update_pins(approved, false),
        }
    }

    fn update_pins(&self, approved: &BTreeSet<Digest>, is_for_now: bool) -> Result<Pins> {
        let (agreed, open): (Vec<_>, Vec<_>) =
            self.harness.iter().partition(|change| approved.contains(&change.fingerprint));
        let scripts =
            open.into_iter().filter(|change| change.trial == Some(Trial::Script { is_pinned: true }));
        let update = PinUpdate {
            scripts: scripts.map(|script| &script.change).collect(),
            approved_harness: agreed.into_iter().map(|change| &change.path).collect(),
            is_for_now,
            parent: self.terms.parent,
            changes: &self.changes,
            tests: &self.tests.files,
            is_allowed: &|path| self.allows_given(approved, path),
            is_named: &|path| self.terms.task.as_ref().is_some_and(|task| suite::names(task, path)),
            approved,
        };
        update.advance(self.repo, &self.terms.pins)
    }
}

/// The changes to the harness, each with a trial only if these terms allow for one.
fn harness_changes(repo: &Repo, terms: &Terms, changes: &[Change]) -> Result<Vec<HarnessChange>> {
    let mut gates = terms.all_gates();
    let mut found = harness::changes(repo, terms.parent, &gates, changes)?;
    if terms.task.is_none() || !matches!(terms.goal, Goal::Green | Goal::GreenAfterRed { .. }) {
        found.iter_mut().for_each(|change| change.trial = None);
    }
    // Only builds and tests are run with old scripts, so what any other gate starts cannot be tried.
    let is_repeated = |gate: &Gate| {
        matches!(gate.kind, GateKind::Build | GateKind::Test) && !looks_like_linter(&gate.command)
    };
    gates.retain(|gate| !is_repeated(gate));
    let is_script = |change: &HarnessChange| matches!(change.trial, Some(Trial::Script { .. }));
    let scripts: Vec<_> =
        found.iter().filter(|it| is_script(it)).map(|script| script.change.clone()).collect();
    let shared = harness::changes(repo, terms.parent, &gates, &scripts)?;
    for change in found.iter_mut().filter(|change| shared.iter().any(|other| other.path == change.path)) {
        change.trial = None;
    }
    Ok(found)
}
