//! What a run does once for a feature, before it pays the first agent.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use anyhow::Result;

use super::{
    environment::FailedHook,
    session::FeatureSession,
    settings::{caps_money, describe, run_flags},
};
use crate::{
    agent::is_custom,
    error::Problem,
    gate::{GateRun, NotRun, Symptom, blind_spots, brief, excerpt},
    graph::Task,
    hash::Oid,
    run::event::Event,
    threads::Locked,
    workspace::{LEARN_HINT, LikelyCause},
};

impl FeatureSession {
    /// Announce the settings, keep the flags that `finish` will need, and see that the gates can run at all.
    pub fn survey(&self, first: &Task) -> Result<()> {
        let survey = || {
            let tip = self.branch.tip()?;
            let terms = describe(self.repo(), self.settings(), first, tip)?;
            // It comes first, since `--detach` shows nothing after the terms.
            self.warn_of_unknown_cost(&terms.agent);
            self.emit(Event::FeatureStart(terms));
            self.repo().require_identity()?;
            self.try_hook(tip)?;
            self.gate_worktrees.surveying(self.base, || self.try_gates(tip))?;
            self.remember_flags()
        };
        let mut surveyed = self.surveyed.locked();
        Ok(surveyed.get_or_insert_with(|| survey().map_err(|error| Problem::of(&error))).clone()?)
    }

    /// The gates that fail on `tip`. Work lands only with no new failure, so a green start stays green.
    pub fn failing_at(&self, tip: Oid) -> Result<Vec<Arc<GateRun>>> {
        if !self.began_red.load(Relaxed) {
            return Ok(Vec::new());
        }
        let mut runs = self.gates.survey(tip, &self.root.stack(tip)?.gates, &self.log_dir()?)?;
        runs.retain(|run| !run.passed());
        Ok(runs)
    }

    /// Any other agent whose cost is unknown has been refused by now.
    fn warn_of_unknown_cost(&self, agent: &str) {
        if caps_money(self.settings()) && is_custom(agent) {
            self.runner.events.notice(format!(
                "unless '{agent}' reports its cost, the cap on money will stop this run after one attempt; \
                 `--until` and `--max-iterations` work with any agent"
            ));
        }
    }

    fn try_hook(&self, tip: Oid) -> Result<()> {
        let tried = FailedHook::try_on(
            &self.root,
            &self.gate_worktrees,
            tip,
            &self.log_dir()?.join("pre-commit.log"),
        );
        let Some(FailedHook { symptom, cause, is_hopeless }) = tried.map_err(|why| self.explain(why))? else {
            return Ok(());
        };
        if is_hopeless {
            let problem = Problem::new(format!(
                "the pre-commit hook cannot run in a worktree:\n{}",
                brief(&symptom.output)
            ));
            return Err(LikelyCause::add_to(cause.as_ref(), problem.hint(LEARN_HINT)).into());
        }
        let (feature, excerpt) = (self.name().clone(), symptom.output.clone());
        self.emit(Event::BaseFails { feature, gate: "pre-commit".into(), tests: Vec::new(), excerpt });
        self.suspect(cause);
        self.base_faults.locked().hook = Some(symptom);
        Ok(())
    }

    fn suspect(&self, cause: Option<LikelyCause>) {
        self.base_faults.locked().has_likely_cause |= cause.is_some();
        cause
            .iter()
            .for_each(|cause| self.runner.events.notice(format!("the likely cause: {}", cause.to_hint())));
    }

    fn explain(&self, why: NotRun) -> anyhow::Error {
        let NotRun::Setup(failed) = &why else { return why.into() };
        let cause = self.root.likely_cause(&failed.command, "", &excerpt(&failed.log));
        LikelyCause::add_to(cause.as_ref(), Problem::of(&why.into()).hint(LEARN_HINT)).into()
    }

    fn try_gates(&self, tip: Oid) -> Result<()> {
        let runs = self.gates.survey(tip, &self.root.stack(tip)?.gates, &self.log_dir()?);
        let runs = runs.map_err(|why| self.explain(why))?;
        blind_spots(&runs).into_iter().for_each(|line| self.runner.events.notice(line));
        for run in runs {
            let cause = || self.root.likely_cause(&run.gate.command, &run.gate.dir, run.excerpt());
            if run.could_not_start() {
                let problem = Problem::new(format!(
                    "the gate '{}' cannot start:\n{}",
                    run.gate.command,
                    run.excerpt().trim()
                ))
                .hint(
                    "install what it needs, or name a command that does: git config ralph.setup \"COMMAND\"",
                )
                .hint("or name another gate: git config ralph.gate \"COMMAND\"");
                let cause = cause().filter(|cause| cause.is_evident);
                return Err(LikelyCause::add_to(cause.as_ref(), problem.hint(LEARN_HINT)).into());
            } else if !run.passed() {
                self.began_red.store(true, Relaxed);
                let (gate, tests, excerpt) = (run.gate.name.clone(), run.failing(), run.excerpt().into());
                self.emit(Event::BaseFails { feature: self.name().clone(), gate, tests, excerpt });
                let names_no_test = Symptom::of_gate(&run).is_some();
                self.base_faults.locked().has_gate |= names_no_test;
                self.suspect(cause().filter(|cause| names_no_test || cause.is_evident));
            }
        }
        Ok(())
    }

    fn remember_flags(&self) -> Result<()> {
        let feature = self.store().read()?.feature(self.name())?;
        let flags = run_flags(self.repo(), &feature, self.base, &self.flags)?;
        if flags == feature.run_flags {
            return Ok(());
        }
        self.store().trust(flags.iter().flat_map(|flags| flags.gates.iter().chain(&flags.setup)))?;
        self.store().transact(&format!("Remember the flags of {}", self.name()), |txn| {
            txn.put_feature(&crate::store::record::Feature { run_flags: flags, ..txn.feature(self.name())? })
        })
    }
}
