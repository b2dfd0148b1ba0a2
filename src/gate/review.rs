//! All that can be known of a case without running anything.

use std::cell::Cell;

use anyhow::Result;

use super::{
    Case, Expect,
    harness::{self, HarnessChange},
    suite::{self, TestChanges, pins::PinUpdate},
};
use crate::{
    config::Gate,
    git::{Change, Repo},
    hash::{Digest, Oid},
    store::record::Pins,
};

pub(super) struct Review<'a> {
    pub case: &'a Case<'a>,
    pub changes: Vec<Change>,
    pub tests: TestChanges,
    pub harness: Vec<HarnessChange>,
    /// Whether the change creates an empty project's test set-up.
    pub founds: bool,
    /// Of the changes to the harness and the edits to tests: what a person would approve.
    pub guarded: Option<Digest>,
    /// An approval without which there would have been an objection.
    pub relied_on: Cell<Option<Digest>>,
}

impl<'a> Review<'a> {
    pub fn of(repo: &Repo, case: &'a Case) -> Result<Self> {
        let changes = repo.changes(case.parent, case.commit)?;
        let tests = TestChanges::of(repo, case.parent, &changes)?;
        let checks = case.task.checks.iter().map(|check| Gate::check(&check.command));
        let gates: Vec<_> = case.gates.iter().chain(case.ui_gate).cloned().chain(checks).collect();
        let mut harness = harness::changes(repo, case.parent, &gates, &changes)?;
        let founds = case.fresh
            || harness.iter().any(|change| change.fills_gap) && is_empty_project(repo, case.parent)?;
        harness.retain(|change| !(founds && change.is_set_up));
        let prints = harness
            .iter()
            .map(|change| change.fingerprint)
            .chain(tests.edits().map(|file| file.fingerprint()));
        let prints: Vec<_> = prints.collect();
        let guarded = (!prints.is_empty()).then(|| Digest::of_all(prints.iter().map(Digest::as_bytes)));
        Ok(Self { case, changes, tests, harness, founds, guarded, relied_on: Cell::default() })
    }

    pub fn is_approved(&self) -> bool {
        self.guarded.is_some_and(|digest| self.case.task.approved.contains(&digest))
    }

    /// Whether a person approved this, which the proof will then say.
    pub fn relies_on(&self, approval: Digest) -> bool {
        let is_given = self.case.task.approved.contains(&approval);
        self.relied_on.update(|earlier| earlier.or(is_given.then_some(approval)));
        is_given
    }

    /// Whether the tests in a file that this change touches may mean something new.
    pub fn allows(&self, path: &str) -> bool {
        self.is_approved() || suite::allows(self.case.task, path)
    }

    pub fn allowed_edits(&self) -> impl Iterator<Item = &suite::TestChange> {
        self.tests.edits().filter(|file| self.allows(&file.path))
    }

    pub fn touches(&self, path: &str) -> bool {
        self.changes.binary_search_by(|change| change.path.as_slice().cmp(path.as_bytes())).is_ok()
    }

    /// What this change's code must pass.
    pub fn pins(&self, repo: &Repo) -> Result<Pins> {
        self.advance(repo, true)
    }

    fn advance(&self, repo: &Repo, is_for_now: bool) -> Result<Pins> {
        let step = PinUpdate {
            is_for_now,
            parent: self.case.parent,
            changes: &self.changes,
            tests: &self.tests.files,
            is_allowed: &|path| self.allows(path),
            is_named: &|path| suite::names(self.case.task, path),
            approved: &self.case.task.approved,
        };
        step.advance(repo, self.case.pins)
    }
}

/// The feature's pins once the case's commit has landed. Nothing is run.
pub fn pins_after(repo: &Repo, case: &Case) -> Result<Pins> {
    match case.expect {
        // The green half's case takes in the whole pair.
        Expect::Red => Ok(case.pins.clone()),
        _ => Review::of(repo, case)?.advance(repo, false),
    }
}

/// Whether there is no code yet: only prose, a licence and settings for git.
pub fn is_empty_project(repo: &Repo, tree: Oid) -> Result<bool> {
    Ok(repo.files(tree, "")?.iter().all(|(path, _)| {
        let path = path.to_string().to_lowercase();
        path.ends_with(".md") || [".", "licen", "readme", "docs/"].iter().any(|start| path.starts_with(start))
    }))
}
