//! Telling the environment's faults from the work's, so that no agent is paid to meet one twice.

use std::{path::Path, sync::MutexGuard};

use anyhow::Result;

use super::session::{BaseHealth, FeatureSession};
use crate::{
    error::{Exit, Problem},
    gate::{Failure, NotRun, Symptom, brief, excerpt},
    hash::Oid,
    process::{Cancelled, Ended, Limits},
    threads::Locked,
    workspace::{LEARN_HINT, LikelyCause, Pool, WorkspaceRoot},
};

/// One attempt's part in finding out whether the base is at fault. Where the base's failure has a likely cause,
/// attempts go one at a time until one has shown whether it was so.
pub struct Probation<'a> {
    session: &'a FeatureSession,
    /// Held by the attempt whose turn it is.
    health: Option<MutexGuard<'a, BaseHealth>>,
}

impl<'a> Probation<'a> {
    pub fn of(session: &'a FeatureSession) -> Self {
        Self { session, health: None }
    }

    /// Returns false if another attempt has shown the base to be at fault.
    pub fn wait_for_turn(&mut self) -> bool {
        let (session, is_suspect) = (self.session, self.session.base_faults.locked().has_likely_cause);
        self.health = is_suspect.then(|| session.base_health.locked()).filter(|it| **it != BaseHealth::Sound);
        self.health.as_deref() != Some(&BaseHealth::AtFault)
    }

    /// Work has passed the hooks and the gates, so what failed on the base no longer does.
    pub fn passed(&mut self) {
        *self.session.base_faults.locked() = Default::default();
        self.health.iter_mut().for_each(|health| **health = BaseHealth::Sound);
    }

    /// Returns the problem that stops the feature, if the failure is the base's.
    pub fn failed(&mut self, failure: &Failure) -> Option<Problem> {
        // If the base cannot be tried just now, the attempt must still be recorded.
        let fault = self.session.fault_of_environment(failure).ok()??;
        self.health.iter_mut().for_each(|health| **health = BaseHealth::AtFault);
        Some(fault)
    }
}

/// The pre-commit hook, having failed on a commit with no change at all.
pub struct FailedHook {
    pub symptom: Symptom,
    pub cause: Option<LikelyCause>,
    /// It lacks a program or a file, so no change could pass it.
    pub is_hopeless: bool,
}

impl FailedHook {
    pub fn try_on(
        root: &WorkspaceRoot,
        worktrees: &Pool,
        commit: Oid,
        log: &Path,
    ) -> Result<Option<Self>, NotRun> {
        if !root.repo().has_commit_hooks()? {
            return Ok(None);
        }
        let limits = Limits { wall: root.settings.gate_timeout, silence: None };
        let ran = worktrees.with_clean(commit, |workspace| {
            workspace.run(|worktree, scope, git_dir| worktree.run_pre_commit(&scope, git_dir, limits, log))
        });
        let cannot_start = match ran?.map_err(NotRun::Setup)? {
            Ended::Exited(0) => return Ok(None),
            Ended::Cancelled => return Err(NotRun::Error(Cancelled.into())),
            ended => matches!(ended, Ended::Exited(126 | 127)),
        };
        let symptom = Symptom::of_hook(&excerpt(log));
        let cause = cause_of(root, &symptom);
        let is_hopeless = cannot_start || cause.as_ref().is_some_and(|cause| cause.is_evident);
        Ok(Some(Self { symptom, cause, is_hopeless }))
    }
}

fn cause_of(root: &WorkspaceRoot, symptom: &Symptom) -> Option<LikelyCause> {
    let (script, dir) = match &symptom.gate {
        Some(gate) => (gate.command.clone(), gate.dir.as_str()),
        None => (root.repo().pre_commit_script().unwrap_or_default(), ""),
    };
    if symptom.is_silent() {
        root.absent_from(&script, dir)
    } else {
        root.likely_cause(&script, dir, &symptom.output)
    }
}

impl FeatureSession {
    /// The problem that stops the feature, if a failure is none of the work's: it names no test, and the line's end
    /// fails in just the same way.
    fn fault_of_environment(&self, failure: &Failure) -> Result<Option<Problem>> {
        let Some(symptom) = &failure.symptom else { return Ok(None) };
        let (tip, cause) = (self.branch.tip()?, cause_of(&self.root, symptom));
        // The work may be fixing it, and getting closer, with nothing to show for that.
        if symptom.is_silent() && cause.is_none() {
            return Ok(None);
        }
        let (subject, is_at_fault) = match &symptom.gate {
            Some(gate) => {
                let (gates, log_dir) = (&self.root.stack(tip)?.gates, &self.log_dir()?);
                let fails_alike = self.gates.fails_alike(tip, gates, log_dir, symptom, cause.is_some())?;
                (format!("the gate '{}'", gate.name), fails_alike)
            }
            // A hook may need its helper only once something is staged.
            None if cause.as_ref().is_some_and(|cause| cause.is_evident) => {
                let problem =
                    Problem::new(format!("the pre-commit hook lacks a file:\n{}", brief(&symptom.output)));
                return Ok(Some(stop(problem, cause.as_ref())));
            }
            None => {
                let on_base = self.base_faults.locked().hook.clone();
                ("the pre-commit hook".into(), on_base.is_some_and(|on_base| on_base.is_like(symptom)))
            }
        };
        let said = format!("{subject} fails just as it does with no change:\n{}", brief(&symptom.output));
        Ok(is_at_fault.then(|| stop(Problem::new(said.trim_end_matches([':', '\n'])), cause.as_ref())))
    }

    /// Whether all that names no test passed when this run tried the base.
    pub fn has_sound_base(&self) -> bool {
        let faults = self.base_faults.locked();
        faults.hook.is_none() && !faults.has_gate
    }
}

fn stop(problem: Problem, cause: Option<&LikelyCause>) -> Problem {
    let again = "the work is kept: once the base passes, `git ralph run` judges it with no new agent call";
    let problem =
        problem.hint(again).hint("if the task itself is to fix this, run again for another attempt");
    LikelyCause::add_to(cause, problem.hint(LEARN_HINT)).exit(Exit::NotProven)
}
