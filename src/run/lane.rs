//! One feature, opened for work: its branch, its worktrees, its bench and its landing queue.

use std::{
    fs::{self, File},
    path::PathBuf,
    sync::{Arc, Mutex},
};

use anyhow::Result;

use super::{
    Event, Locked, Options, RunInfo, Runner,
    branch::Branch,
    pinned::Pinned,
    queue::{Footing, Queue},
    remote::{Remote, Swap},
    terms,
    vigil::Vigil,
    watch::Watch,
};
use crate::{
    config::Settings,
    error::{Exit, Hint, Problem},
    gate::{Bench, GateEvent, excerpt},
    git::Repo,
    graph::{FeatureName, Task, TaskId},
    hash::Oid,
    store::{
        Store, View,
        record::{Base, Pins, Proof},
    },
    workflow::{Catalog, stage::Stage},
    workspace::{Pool, SetupFailed, Slots, WorkspaceRoot},
};

pub(super) struct Lane {
    pub runner: Runner,
    pub site: Arc<WorkspaceRoot>,
    pub catalog: Catalog,
    pub branch: Branch,
    pub base: Oid,
    pub gates: Arc<Pool>,
    pub bench: Bench,
    pub queue: Queue,
    pub watch: Watch,
    pub remote: Option<Arc<Remote>>,
    /// Whether the gates have been tried on the tip, or why they could not be.
    surveyed: Mutex<Option<Result<(), Problem>>>,
}

/// The right to work on a feature, and the means.
pub(super) struct Tenure {
    pub lock: File,
    pub gate_slots: Arc<Slots>,
    pub remote: Option<Arc<Remote>>,
    pub purpose: Use,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Run,
    /// One that may come while a run has the feature.
    Command,
    /// Such a command, which is to move no ref.
    DryRun,
}

/// Worktrees for gates outside a run. One command at a time has them, so none waits for a run.
pub(super) const SPARE: &str = "spare";

impl Lane {
    pub fn open(runner: &Runner, name: &FeatureName, options: &Options, tenure: Tenure) -> Result<Self> {
        let (repo, mut branch) = (&runner.repo, Branch::new(&runner.repo, name));
        // A live run's branch must be left as it is.
        let is_alone = tenure.purpose == Use::Run || RunInfo::holding(repo, name).is_none();
        let may_restart = is_alone && tenure.purpose != Use::DryRun;
        if may_restart {
            Vigil::inherit(runner, &branch, tenure.remote.as_deref())?;
            branch.catch_up()?;
        }
        let (feature, outset, settings, catalog) = loop {
            tenure.remote.iter().try_for_each(|remote| remote.follow(&branch))?;
            let feature = runner.store.read()?.feature(name)?;
            let (outset, settings, catalog) = terms::resolve(repo, &feature, options)?;
            if may_restart {
                branch.start(runner, &outset)?;
            } else if is_alone {
                branch.assumed = Some(outset.tip);
            }
            if tenure.remote.as_ref().map_or(Ok(true), |remote| remote.publish(&branch))? {
                break (feature, outset, settings, catalog);
            }
        };
        if may_restart && feature.base.as_ref() != Some(&outset.base) {
            set_base(&runner.store, name, &outset.base, outset.is_fresh)?;
        }
        let site = workspace_root(runner, name, settings, tenure.lock)?;
        let pool = if tenure.purpose == Use::Run { "gate" } else { SPARE };
        let gates = Arc::new(Pool::new(&site, pool, &tenure.gate_slots));
        Ok(Self {
            runner: runner.clone(),
            bench: bench(runner, &site, &gates),
            watch: Watch::begin(&site, &runner.store, &branch)?,
            base: outset.base.commit,
            queue: Queue::default(),
            remote: tenure.remote,
            surveyed: Mutex::default(),
            site,
            catalog,
            branch,
            gates,
        })
    }

    pub fn name(&self) -> &FeatureName {
        &self.site.feature
    }

    pub fn repo(&self) -> &Repo {
        self.site.repo()
    }

    pub fn store(&self) -> &Store {
        &self.runner.store
    }

    pub fn settings(&self) -> &Settings {
        &self.site.settings
    }

    pub fn emit(&self, event: Event) {
        self.runner.events.emit(event);
    }

    pub fn stage<'a>(&'a self, view: &'a View, task: &'a Task, tip: Oid) -> Stage<'a> {
        Stage { repo: self.repo(), view, settings: self.settings(), catalog: &self.catalog, task, tip }
    }

    /// Where a task's attempts keep their prompts and output until it ends.
    pub fn task_dir(&self, task: TaskId) -> PathBuf {
        self.site.dir.join("attempts").join(task.as_str())
    }

    /// Where gates that belong to no attempt write.
    pub fn log_dir(&self) -> Result<PathBuf> {
        let dir = self.site.dir.join("logs");
        fs::create_dir_all(&dir)?;
        Ok(dir)
    }

    /// The branch's tip, and the tests that bind there.
    pub fn footing(&self) -> Result<Footing> {
        let (commit, view) = (self.branch.tip()?, self.store().read()?);
        let pins = match view.record::<Pinned>(&commit.to_string())? {
            Some(pinned) => pinned.pins,
            None if commit == self.base => Pins::default(),
            None => view.feature(self.name())?.pins,
        };
        Ok(Footing { commit, pins })
    }

    /// Once, before the first agent is paid: say the terms, and see that the gates can run at all.
    pub fn survey(&self, first: &Task) -> Result<()> {
        let mut surveyed = self.surveyed.locked();
        let survey = || {
            let tip = self.branch.tip()?;
            self.emit(Event::FeatureStart(terms::describe(self.repo(), self.settings(), first, tip)?));
            self.repo().require_identity()?;
            self.try_gates(tip).map_err(explain_setup)
        };
        let result = surveyed.get_or_insert_with(|| survey().map_err(|error| Problem::of(&error)));
        Ok(result.clone()?)
    }

    fn try_gates(&self, tip: Oid) -> Result<()> {
        if self.repo().configured_hooks()?.is_some() {
            self.gates.with_clean(tip, |workspace| workspace.worktree.require_hooks())??;
        }
        let gates = self.site.stack(tip)?.gates;
        for (gate, ran) in gates.iter().zip(self.bench.survey(tip, &gates, &self.log_dir()?)?) {
            if ran.could_not_start() {
                return Err(Problem::new(format!(
                    "the gate '{}' cannot start:\n{}",
                    gate.command,
                    ran.excerpt().trim()
                ))
                .hint(
                    "install what it needs, or name a command that does: git config ralph.setup \"COMMAND\"",
                )
                .hint("or name another gate: git config ralph.gate \"COMMAND\"")
                .into());
            } else if !ran.passed() {
                let (gate, tests, excerpt) = (gate.name.clone(), ran.failing(), ran.excerpt().into());
                self.emit(Event::BaseFails { feature: self.name().clone(), gate, tests, excerpt });
            }
        }
        Ok(())
    }

    /// Rebase onto the base's tip, or onto what a person committed while proven commits waited.
    pub fn update(&mut self, options: &Options) -> Result<()> {
        if let Some(theirs) = self.branch.diverged()? {
            self.rebase(theirs)?;
        }
        let base =
            self.branch.base_now(&self.store().read()?.feature(self.name())?, options.base.as_deref())?;
        if !options.update || self.repo().is_ancestor(base.commit, self.branch.tip()?)? {
            return Ok(());
        }
        if self.branch.is_checked_out()? {
            let busy =
                Problem::new(format!("'{}' is checked out, so it cannot be rebased", self.name().branch()));
            return Err(busy.hint("switch to another branch, then try again").into());
        }
        self.rebase(base.commit)?;
        self.base = base.commit;
        set_base(self.store(), self.name(), &base, false)
    }

    /// The branch moves only if its new tip is proven.
    fn rebase(&self, onto: Oid) -> Result<()> {
        let (old, new) = (self.branch.tip()?, self.branch.rebased(self.base, onto)?);
        let branch = self.name().branch();
        self.prove(new).hint(format!("'{branch}' is as it was; rebase it by hand to mend this"))?;
        let moved = self
            .remote
            .as_ref()
            .map_or(Ok(true), |remote| remote.replace(Swap::of(&self.branch, Some(old), new)))?;
        if !moved || !self.watch.advance(&self.branch, old, new)? {
            return Err(Problem::new(format!("'{branch}' moved while it was rebased"))
                .hint("try again")
                .into());
        }
        self.store().transact(&format!("Rebase {}", self.name()), |txn| {
            let mut feature = txn.feature(self.name())?;
            feature.landed = Some(new);
            txn.put_feature(&feature)
        })?;
        self.runner.events.notice(format!("rebased '{branch}' onto {}, and proved its tip", onto.short()));
        Ok(())
    }

    /// Run the gates on a commit that no task stands for, and keep the proof.
    pub fn prove(&self, commit: Oid) -> Result<Proof> {
        let gates = self.site.stack(commit)?.gates;
        terms::require_gate(self.repo(), &gates, commit)?;
        let proof = self.bench.prove(commit, &gates, &self.log_dir()?).map_err(explain_setup)?.map_err(
            |objection| {
                Problem::new(format!("{} is not proven: {}", commit.short(), objection.feedback))
                    .exit(Exit::NotProven)
            },
        )?;
        self.store().transact(&format!("Prove {}", commit.short()), |txn| {
            if txn.proof(proof.key())?.is_none() { txn.put(&proof) } else { Ok(()) }
        })?;
        if self.repo().read_note(commit)?.is_none() {
            self.repo().write_notes(&[(commit, proof.note())])?;
        }
        Ok(proof)
    }
}

pub(super) fn workspace_root(
    runner: &Runner,
    feature: &FeatureName,
    settings: Settings,
    lock: File,
) -> Result<Arc<WorkspaceRoot>> {
    let (events, name) = (runner.events.clone(), feature.clone());
    let on_setup = move |command: &str| {
        events.emit(Event::SetupStart { feature: name.clone(), command: command.into() })
    };
    WorkspaceRoot::new(&runner.repo, feature, settings, lock, &runner.cancel, Box::new(on_setup))
}

pub(super) fn bench(runner: &Runner, site: &WorkspaceRoot, gates: &Arc<Pool>) -> Bench {
    let events = runner.events.clone();
    let observer = move |event| {
        events.emit(match event {
            GateEvent::Started { task, gate, purpose } => Event::GateStart { task, gate, purpose },
            GateEvent::Ended { task, gate, purpose, passed, elapsed } => {
                Event::GateResult { task, gate, purpose, passed, seconds: elapsed.as_secs_f64() }
            }
        });
    };
    let (repo, store) = (site.repo().clone(), runner.store.clone());
    Bench::new(repo, store, gates.clone(), site.settings.gate_timeout, Arc::new(observer))
}

/// A set-up that fails on the branch itself is for a person to mend.
pub(super) fn explain_setup(error: anyhow::Error) -> anyhow::Error {
    let Some(failed) = error.downcast_ref::<SetupFailed>() else { return error };
    Problem::new(format!("{failed}\n{}", excerpt(&failed.log)).trim_end())
        .hint("mend it, or name another: git config ralph.setup \"COMMAND\"")
        .into()
}

fn set_base(store: &Store, name: &FeatureName, base: &Base, is_fresh: bool) -> Result<()> {
    store.transact(&format!("Base {name} on {}", base.commit.short()), |txn| {
        let mut feature = txn.feature(name)?;
        feature.base = Some(base.clone());
        if is_fresh {
            (feature.landed, feature.pins, feature.judges) = Default::default();
        }
        txn.put_feature(&feature)
    })
}
