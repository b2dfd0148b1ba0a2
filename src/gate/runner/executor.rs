//! Running gates on a tree, once however many ask.

use std::{
    fs,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{
    excerpt::excerpt,
    memo::{RunCache, RunKey, Try},
    run::{GateRun, Runs, may_run_tests},
};
use crate::{
    config::Gate,
    error::Problem,
    git::Repo,
    graph::TaskId,
    hash::Oid,
    process::{Ended, Scope},
    stack::{Narrowed, TestSelection, narrow},
    store::Store,
    workspace::{Pool, SetupFailed, TRIAL_MESSAGE, scope_for},
};

/// A source of clean, set-up checkouts that no agent touches.
pub trait Checkouts: Send + Sync {
    /// Run `job` in a checkout of `commit`.
    fn with(&self, commit: Oid, job: &mut dyn FnMut(&Scope) -> Result<()>) -> Result<(), NotRun>;
}

impl Checkouts for Pool {
    fn with(&self, commit: Oid, job: &mut dyn FnMut(&Scope) -> Result<()>) -> Result<(), NotRun> {
        self.with_clean(commit, |workspace| {
            workspace.run(|_, mut scope, _| {
                // Without it some test runners watch for changes and never exit.
                scope.env.push(("CI".into(), Some("true".into())));
                job(&scope)
            })
        })?
        .map_err(NotRun::Setup)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum GateEvent {
    Started { task: Option<TaskId>, gate: String, purpose: Purpose },
    Ended { task: Option<TaskId>, gate: String, purpose: Purpose, passed: bool, elapsed: Duration },
}

/// Why a gate is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Purpose {
    /// On the commit that is to land.
    Candidate,
    /// On what came before it.
    Baseline,
    /// Again, to see whether a failure is flaky.
    Rerun,
    /// On the new code with earlier versions of its tests.
    Pinned,
    /// On the old code with the new tests or checks, which should fail.
    Evidence,
    /// On a tree that was broken on purpose, to see whether the gate notices.
    Probe,
    /// To see whether what a reviewer found is so.
    Finding,
}

pub struct GateRunner {
    pub(super) repo: Repo,
    pub(super) store: Store,
    pub(super) memo: RunCache,
    pub(super) trusts_proofs: bool,
    checkouts: Arc<dyn Checkouts>,
    timeout: Duration,
    on_event: Arc<dyn Fn(GateEvent) + Send + Sync>,
    logs_written: AtomicUsize,
}

/// What do these gates say of this tree?
#[derive(Clone, Copy)]
pub struct Query<'a> {
    /// A commit, or a tree that exists only to be tried.
    pub subject: Oid,
    /// What the subject is a change to, which the gates get as `RALPH_BASE`. With `None` any earlier run on
    /// this tree will do, and a new one is given the subject itself.
    pub base: Option<Oid>,
    pub gates: &'a [Gate],
    pub purpose: Purpose,
    pub task: Option<TaskId>,
    pub log_dir: &'a Path,
}

/// How much of a query's gates to run.
#[derive(Clone, Copy)]
pub(super) enum Extent<'a> {
    All,
    /// None after the first run of which this is true.
    Until(&'a dyn Fn(&GateRun) -> bool),
    /// Each gate as its entry says, or whole if that is `None`.
    Selected(&'a [Option<Narrowed>]),
}

/// Why there are no runs.
#[derive(Debug)]
pub enum NotRun {
    Setup(SetupFailed),
    Error(anyhow::Error),
}

impl NotRun {
    /// For a tree that is only being tried. If it cannot be set up, it shows nothing.
    pub(in crate::gate) fn or_none<T: Default>(runs: Result<T, Self>) -> Result<T> {
        match runs {
            Ok(runs) => Ok(runs),
            Err(Self::Setup(_)) => Ok(T::default()),
            Err(Self::Error(error)) => Err(error),
        }
    }
}

impl From<anyhow::Error> for NotRun {
    fn from(error: anyhow::Error) -> Self {
        Self::Error(error)
    }
}

/// For a commit that is no agent's work, so that a set-up that fails is for a person to fix.
impl From<NotRun> for anyhow::Error {
    fn from(why: NotRun) -> Self {
        match why {
            NotRun::Setup(failed) => Problem::new(format!("{failed}\n{}", excerpt(&failed.log)).trim_end())
                .hint("fix it, or name another: git config ralph.setup \"COMMAND\"")
                .into(),
            NotRun::Error(error) => error,
        }
    }
}

impl GateRunner {
    pub fn new(
        repo: Repo,
        store: Store,
        checkouts: Arc<dyn Checkouts>,
        timeout: Duration,
        on_event: Arc<dyn Fn(GateEvent) + Send + Sync>,
    ) -> Self {
        Self {
            repo,
            store,
            memo: RunCache::default(),
            trusts_proofs: true,
            checkouts,
            timeout,
            on_event,
            logs_written: AtomicUsize::new(0),
        }
    }

    /// A runner that takes no stored proof's word for anything.
    pub fn doubting(self) -> Self {
        Self { trusts_proofs: false, ..self }
    }

    pub fn repo(&self) -> &Repo {
        &self.repo
    }

    /// Have the gates run again the next time that they are asked about this commit.
    pub fn forget(&self, commit: Oid) -> Result<()> {
        self.memo.forget(self.repo.tree_of(commit)?);
        Ok(())
    }

    /// One run of each gate.
    pub fn once(&self, query: Query) -> Result<Runs, NotRun> {
        self.memo.get(&self.keys(query, Try::First)?, query.base, |runs| self.fill(query, Extent::All, runs))
    }

    /// As [`once`](Self::once), but the gates after a run that `is_last` are spared.
    pub(in crate::gate) fn until(
        &self,
        query: Query,
        is_last: impl Fn(&GateRun) -> bool,
    ) -> Result<Runs, NotRun> {
        let fill = |runs: &mut [_]| self.fill(query, Extent::Until(&is_last), runs);
        self.memo.get(&self.keys(query, Try::First)?, query.base, fill)
    }

    /// One run of each gate, with only these tests where it can be told so. It is `None` if no gate can.
    pub(in crate::gate) fn selected(
        &self,
        query: Query,
        selection: &TestSelection,
        which: Try,
    ) -> Result<Option<Runs>, NotRun> {
        let narrowed = query.gates.iter().map(|gate| match may_run_tests(gate) {
            true => narrow(&self.repo, query.subject, gate, selection),
            false => Ok(None),
        });
        let narrowed = narrowed.collect::<Result<Vec<_>>>()?;
        if narrowed.iter().all(Option::is_none) {
            return Ok(None);
        }
        let mut keys = self.keys(query, which)?;
        keys.iter_mut().for_each(|key| key.selection = Some(selection.clone()));
        self.memo.get(&keys, query.base, |runs| self.fill(query, Extent::Selected(&narrowed), runs)).map(Some)
    }

    /// As [`once`](Self::once), but failures that are `in_doubt` get a second run, which stands.
    pub fn twice_if(&self, query: Query, in_doubt: impl Fn(&GateRun) -> bool) -> Result<Runs, NotRun> {
        let first = self.once(query)?;
        // A compiler or a linter says the same each time, and a second hang would double the wait.
        let is_final = |run: &GateRun| {
            !may_run_tests(&run.gate)
                || run.only_lints()
                || run.ended == Ended::TimedOut
                || run.could_not_start()
        };
        let is_settled = |run: &GateRun| run.passed() || is_final(run) || !in_doubt(run);
        if first.iter().all(|run| is_settled(run)) {
            return Ok(first);
        }
        self.memo.get(&self.keys(query, Try::Second)?, query.base, |runs| {
            let query = Query { purpose: Purpose::Rerun, ..query };
            for (at, (slot, run)) in runs.iter_mut().zip(&first).enumerate() {
                if slot.is_none() && (is_settled(run) || self.fails_again_alone(query, &first[..at], run)?) {
                    *slot = Some(run.clone());
                }
            }
            self.fill(query, Extent::All, runs)?;
            for (second, first) in runs.iter_mut().flatten().zip(&first).filter(|(_, first)| !first.passed())
            {
                Arc::make_mut(second).flaky = recovered(first, second);
            }
            Ok(())
        })
    }

    /// Whether each of a run's failing tests fails without the others too. That one passes alone does not
    /// make it flaky, since it may depend on their order. Only the whole gate can show that.
    fn fails_again_alone(
        &self,
        query: Query,
        before: &[Arc<GateRun>],
        run: &GateRun,
    ) -> Result<bool, NotRun> {
        let Some(selection) = run.failing_selection() else { return Ok(false) };
        let builds = before.iter().filter(|run| run.builds()).map(|run| &run.gate);
        let gates: Vec<_> = builds.chain([&run.gate]).cloned().collect();
        let again = self.selected(Query { gates: &gates, ..query }, &selection, Try::Second)?;
        let again = again.as_ref().and_then(|runs| runs.last());
        Ok(again.is_some_and(|again| run.report.failing().all(|id| again.report.fails(id))))
    }

    pub(super) fn keys(&self, query: Query, which: Try) -> Result<Vec<RunKey>> {
        let tree = self.repo.tree_of(query.subject)?;
        Ok(query
            .gates
            .iter()
            .map(|gate| RunKey { tree, gate: gate.clone(), which, selection: None })
            .collect())
    }

    /// Run the gates that have no result, in order and in one checkout, since one may need what an
    /// earlier one built. For the same reason, builds are repeated.
    pub(super) fn fill(
        &self,
        query: Query,
        extent: Extent,
        runs: &mut [Option<Arc<GateRun>>],
    ) -> Result<(), NotRun> {
        let is_last = |slot: &Option<Arc<GateRun>>| match (extent, slot) {
            (Extent::Until(is_last), Some(run)) => is_last(run),
            _ => false,
        };
        let end = runs.iter().position(is_last).unwrap_or(runs.len());
        let Some(last) = runs[..end].iter().rposition(Option::is_none) else { return Ok(()) };
        let Query { subject, purpose, task, log_dir, .. } = query;
        fs::create_dir_all(log_dir).with_context(|| format!("cannot create '{}'", log_dir.display()))?;
        let is_tree = self.repo.tree_of(subject)? == subject;
        let commit = if is_tree { self.repo.write_commit(subject, &[], TRIAL_MESSAGE)? } else { subject };
        self.checkouts.with(commit, &mut |scope| {
            for (at, (gate, slot)) in query.gates.iter().zip(runs.iter_mut()).enumerate().take(last + 1) {
                if slot.as_ref().is_some_and(|known| !known.builds()) {
                    continue;
                }
                let number = self.logs_written.fetch_add(1, Ordering::Relaxed) + 1;
                let log = log_dir.join(format!("gate-{number:04}-{}-{purpose}.log", gate.kind));
                (self.on_event)(GateEvent::Started { task, gate: gate.name.clone(), purpose });
                let (base, scope) =
                    (query.base.unwrap_or(commit), scope_for(scope, &gate.dir, &gate.command));
                let narrowed = if let Extent::Selected(all) = extent { all[at].as_ref() } else { None };
                let run = GateRun::execute(gate, narrowed, base, &scope, self.timeout, &log)?;
                let (passed, elapsed) = (run.passed(), run.elapsed);
                (self.on_event)(GateEvent::Ended { task, gate: gate.name.clone(), purpose, passed, elapsed });
                slot.get_or_insert_with(|| Arc::new(run));
                if is_last(slot) {
                    break;
                }
            }
            Ok(())
        })
    }
}

/// What failed on the first run and not on the second: tests, or else the gate as a whole.
fn recovered(first: &GateRun, second: &GateRun) -> Vec<String> {
    let tests = first.report.failing().filter(|id| second.passed() || second.report.passes(id));
    let tests: Vec<_> = tests.map(|id| first.report.selector(id)).collect();
    if tests.is_empty() && second.passed() { vec![first.gate.name.clone()] } else { tests }
}
