//! Putting each commit before the gates again, with no proof taken on trust.
//!
//! A commit that names a task is judged as that task's attempt was, so a forged one that deletes a
//! test or edits the test script is caught as well as one that fails.

use std::path::Path;

use anyhow::Result;

use super::{Chain, Verified};
use crate::{
    audit::Provenance,
    config::{self, Settings},
    gate::{self, Access, Bench, Case, Expect, Objection},
    graph::{Author, Task},
    hash::Oid,
    store::{
        View,
        record::{Outcome, Pins},
    },
};

pub struct Rerun<'a> {
    pub view: &'a View,
    /// It must be [doubting](Bench::doubting).
    pub bench: &'a Bench,
    /// The user's, or those of `base`.
    pub settings: &'a Settings,
    pub base: Oid,
    pub log_dir: &'a Path,
}

impl Rerun<'_> {
    /// No commit leans on a later one here: copied trailers look just like a rebase.
    /// `judged` hears of each commit as soon as its gates have run.
    pub fn check(
        &self,
        chain: &Chain,
        mut judged: impl FnMut(&Verified) -> Result<()>,
    ) -> Result<Vec<Verified>> {
        let mut all = chain.check(true);
        let (mut pins, mut red) = (Pins::default(), None);
        for (it, verified) in chain.commits.iter().zip(&mut all) {
            let is_red = chain.partner(it).is_some();
            let expect = match red.take().filter(|red| it.commit.parents == [*red]) {
                _ if is_red => Expect::Red,
                Some(red) => Expect::GreenAfterRed { red },
                None => Expect::Green,
            };
            red = is_red.then_some(it.commit.id);
            let objection = self.judge(it, expect, &mut pins)?;
            (verified.rerun, verified.ok) = (true, objection.is_none());
            verified.reason = match &objection {
                Some(objection) => objection.reason.clone(),
                None if is_red => "tests written first still fail, under their green partner".into(),
                None => "the gates pass".into(),
            };
            // The feedback ends in advice that is meant for an agent.
            verified.detail = objection.filter(|it| it.outcome == Outcome::GateFailed).map(|it| it.feedback);
            judged(verified)?;
        }
        Ok(all)
    }

    fn judge(&self, it: &Provenance, expect: Expect, pins: &mut Pins) -> Result<Option<Objection>> {
        let (repo, commit, gates) = (self.view.store().repo(), it.commit.id, &self.settings.gates);
        let parent = match expect {
            Expect::GreenAfterRed { red } => repo.parent_of(red)?,
            _ => it.commit.parents.first().copied(),
        };
        let Some((task, parent)) = self.task(it)?.zip(parent) else {
            return Ok(gate::verdict(self.bench.prove(commit, gates, self.log_dir))?.flatten().err());
        };
        let docs = Access::Paths(vec![self.settings.docs_dir.clone()]);
        let changes = repo.changes(parent, commit)?;
        let was_gated = it.proofs.iter().any(|proof| !proof.gates.is_empty());
        if !was_gated
            && task.role != Default::default()
            && changes.iter().all(|change| docs.allows(&change.path.to_string()))
        {
            return Ok(None);
        }
        let case = Case {
            task: &task,
            base: self.base,
            parent,
            commit,
            gates,
            ui_gate: self.settings.ui_gate.as_ref(),
            access: if expect == Expect::Red { &Access::Tests } else { &Access::All },
            expect: if changes.is_empty() { Expect::ChecksOnly } else { expect },
            pins: &pins.clone(),
            accept_failures: self.settings.accept_failures
                || it.proofs.iter().flat_map(|proof| &proof.gates).any(|gate| !gate.failing.is_empty()),
            fresh: gate::is_empty_project(repo, parent)? && !config::detect(repo, commit)?.gates.is_empty(),
            log_dir: self.log_dir,
        };
        *pins = gate::pins_after(repo, &case)?;
        gate::inspect(repo, &case)?.map_or_else(|| self.bench.rehear(&case), |objection| Ok(Some(objection)))
    }

    /// The task to judge a commit as. A person's commit, a merge and a squash of known tasks have
    /// none, and only have to be green.
    fn task(&self, it: &Provenance) -> Result<Option<Task>> {
        let trailers = it.commit.trailers();
        let known: Vec<_> =
            trailers.iter().map(|named| self.view.try_task(named.task)).collect::<Result<_>>()?;
        let Some(first) = trailers.first().filter(|_| it.commit.parents.len() == 1) else { return Ok(None) };
        Ok(match known.into_iter().collect::<Option<Vec<_>>>() {
            Some(tasks) if tasks.len() > 1 => None,
            Some(tasks) => tasks.into_iter().next().map(|mut task| {
                // Its checks may be for a later commit of its own, or have come from another clone.
                let ran = |command: &str| {
                    it.proofs.iter().flat_map(|proof| &proof.gates).any(|run| run.gate.command == command)
                };
                task.checks
                    .retain(|check| ran(&check.command) && self.view.store().is_trusted(&check.command));
                task
            }),
            // Whatever allowed an edit is not on record here, so none is allowed.
            None => {
                Some(Task { author: Author::Agent, role: first.role.clone(), ..Task::new(first.task, "") })
            }
        })
    }
}
