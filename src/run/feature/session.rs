//! A feature that this process has locked, with its branch, settings and worktrees.

use std::{
    collections::HashSet,
    fs::{self, File},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, atomic::AtomicBool},
};

use anyhow::Result;

use super::{pins::Pinned, queue::Queue, settings::FeatureSettings};
use crate::{
    clock::Time,
    config::{Flags, Settings},
    error::Problem,
    gate::{GateEvent, GateRunner, Symptom, Terms},
    git::Repo,
    graph::{FeatureName, Task, TaskId},
    hash::Oid,
    run::{
        branch::Branch,
        context::{RunOptions, Runner},
        event::Event,
        pending,
        remote::Coordinator,
        status::RunInfo,
    },
    store::{
        Store, View,
        record::{Base, Pins},
    },
    threads::Locked,
    workflow::{Catalog, is_step, stage::Stage},
    workspace::{Pool, Slots, WorkspaceRoot},
};

/// The name of the worktrees for gates outside a run. One command at a time has them, so none waits for a run.
pub const SPARE: &str = "spare";

pub struct FeatureSession {
    pub runner: Runner,
    pub root: Arc<WorkspaceRoot>,
    pub catalog: Catalog,
    pub branch: Branch,
    pub base: Oid,
    pub gate_worktrees: Arc<Pool>,
    pub gates: GateRunner,
    pub queue: Queue,
    pub remote: Option<Arc<Coordinator>>,
    pub(super) flags: Flags,
    /// The last withdrawal that has been taken off the line. Whoever replays the line holds this.
    pub(super) last_withdrawal: Mutex<Option<Time>>,
    /// Whether the gates have been tried on the tip, or why they could not be.
    pub(super) surveyed: Mutex<Option<Result<(), Problem>>>,
    pub(super) base_faults: Mutex<BaseFaults>,
    pub(super) base_health: Mutex<BaseHealth>,
    /// Whether any of them failed there.
    pub(super) began_red: AtomicBool,
    /// The tasks that are known to be no workflow's steps, which never changes.
    plain_tasks: Mutex<HashSet<TaskId>>,
}

/// Whether it is the base, and not the work, that fails.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum BaseHealth {
    #[default]
    Unknown,
    Sound,
    AtFault,
}

/// What failed on the base without naming a test.
#[derive(Default)]
pub(super) struct BaseFaults {
    pub hook: Option<Symptom>,
    pub has_gate: bool,
    pub has_likely_cause: bool,
}

/// The lock under which a feature is opened, and what its holder shares with other features.
pub struct FeatureLock {
    pub file: File,
    pub gate_slots: Arc<Slots>,
    pub remote: Option<Arc<Coordinator>>,
    pub purpose: OpenedFor,
}

#[derive(Clone, Copy, PartialEq)]
pub enum OpenedFor {
    Run,
    /// A command that may come while a run has the feature.
    Command,
    /// Such a command, which is to move no ref.
    DryRun,
    /// The last proof of a feature, which believes no stored proof and no earlier build.
    Finish,
}

impl FeatureSession {
    pub fn open(
        runner: &Runner,
        name: &FeatureName,
        options: &RunOptions,
        lock: FeatureLock,
    ) -> Result<Self> {
        let (repo, mut branch, is_run) =
            (&runner.repo, Branch::new(&runner.repo, name), lock.purpose == OpenedFor::Run);
        // A live run's branch must be left as it is.
        let is_alone = is_run || RunInfo::holding(repo, name).is_none();
        let may_move = is_alone && lock.purpose != OpenedFor::DryRun;
        if may_move && branch.is_waiting()? {
            pending::settle(&runner.store, name)?;
        }
        let (feature, FeatureSettings { start, settings, catalog }) = loop {
            lock.remote.iter().try_for_each(|remote| remote.follow(&branch))?;
            if may_move {
                // A fresh start forgets what had landed.
                pending::hold_lost_work(runner, Some(name))?;
            }
            let feature = runner.store.read()?.feature(name)?;
            let mut resolved = FeatureSettings::resolve(repo, &feature, options)?;
            if !is_run {
                resolved.recall_run_flags(&runner.store, &feature, &options.flags)?;
            }
            if may_move {
                branch.start(runner, &resolved.start)?;
            } else if is_alone {
                branch.assumed = Some(resolved.start.tip);
            }
            if lock.remote.as_ref().map_or(Ok(true), |remote| remote.publish(&branch))? {
                break (feature, resolved);
            }
        };
        // What this clone landed before a fresh start is not to be looked for on the new branch.
        let left_behind = feature.landed.filter(|&landed| start.is_fresh && landed != start.tip);
        let starts_over = left_behind.map_or(Ok(false), |landed| runner.store.has_landed_here(landed))?;
        if may_move && (starts_over || feature.base.as_ref() != Some(&start.base)) {
            set_base(&runner.store, name, &start.base, start.is_fresh)?;
        }

        let root = workspace_root(runner, name, settings, lock.file)?;
        let mut pool = Pool::new(&root, if is_run { "gate" } else { SPARE }, &lock.gate_slots);
        pool.starts_over = lock.purpose == OpenedFor::Finish;
        let gate_worktrees = Arc::new(pool);
        let gates = gate_runner(runner, &root, &gate_worktrees);
        Ok(Self {
            runner: runner.clone(),
            gates: if gate_worktrees.starts_over { gates.doubting() } else { gates },
            base: start.base.commit,
            queue: Queue::default(),
            remote: lock.remote,
            flags: options.flags.clone(),
            surveyed: Mutex::default(),
            base_faults: Mutex::default(),
            base_health: Mutex::default(),
            began_red: AtomicBool::default(),
            last_withdrawal: Mutex::default(),
            plain_tasks: Mutex::default(),
            root,
            catalog,
            branch,
            gate_worktrees,
        })
    }

    pub fn name(&self) -> &FeatureName {
        &self.root.feature
    }

    pub fn repo(&self) -> &Repo {
        &self.runner.repo
    }

    pub fn store(&self) -> &Store {
        &self.runner.store
    }

    pub fn settings(&self) -> &Settings {
        &self.root.settings
    }

    pub fn emit(&self, event: Event) {
        self.runner.events.emit(event);
    }

    pub fn stage<'a>(&'a self, view: &'a View, task: &'a Task, tip: Oid) -> Stage<'a> {
        Stage { repo: self.repo(), view, settings: self.settings(), catalog: &self.catalog, task, tip }
    }

    /// The feature's workflow steps that have not ended. Any other task is read only once in a run.
    pub fn open_steps(&self, view: &View) -> Result<Vec<Task>> {
        let (graph, mut plain, mut steps) = (view.graph()?, self.plain_tasks.locked(), Vec::new());
        for node in graph.nodes().filter(|node| node.feature == *self.name()) {
            match (!plain.contains(&node.id)).then(|| view.task(node.id)).transpose()? {
                Some(task) if is_step(&task) => steps.push(task),
                _ => _ = plain.insert(node.id),
            }
        }
        Ok(steps)
    }

    /// What any commit of this feature is held to, before its task is known.
    pub fn terms(&self, parent: Oid, commit: Oid, pins: &Pins, log_dir: &Path) -> Result<Terms> {
        let terms = Terms::new(self.repo(), self.settings(), self.base, parent, commit)?;
        Ok(Terms { pins: pins.clone(), log_dir: log_dir.into(), ..terms })
    }

    /// Where a task's attempts keep their prompts and output until it ends.
    pub fn task_dir(&self, task: TaskId) -> PathBuf {
        self.root.dir.join("attempts").join(task.as_str())
    }

    pub fn attempt_dir(&self, task: TaskId, number: u32) -> PathBuf {
        self.task_dir(task).join(number.to_string())
    }

    /// Where gates that belong to no attempt write.
    pub fn log_dir(&self) -> Result<PathBuf> {
        let dir = self.root.dir.join("logs");
        fs::create_dir_all(&dir)?;
        Ok(dir)
    }

    /// The commit that new work goes on top of, and the pins there.
    pub fn line_end(&self) -> Result<Pinned> {
        self.pinned_at(self.branch.tip()?)
    }

    /// A commit that we did not land, such as a person's own, has the pins of the last that we did.
    pub fn pinned_at(&self, commit: Oid) -> Result<Pinned> {
        let view = self.store().read()?;
        Ok(match view.record(&commit.to_string())? {
            _ if commit == self.base => Pinned { commit, pins: Pins::default() },
            Some(pinned) => pinned,
            None => Pinned { commit, pins: view.feature(self.name())?.pins },
        })
    }

    /// Move the branch as far as no concern is open, here and on the remote.
    pub fn settle(&self) -> Result<()> {
        let cleared = pending::settle(self.store(), self.name())?;
        self.remote
            .iter()
            .zip(cleared)
            .try_for_each(|(remote, cleared)| remote.publish_branch(&self.branch, cleared))
    }

    /// Put a rewritten line in place of the one that ends at `old`. Returns false if that has moved on.
    pub(super) fn replace_line(&self, old: Oid, new: Oid) -> Result<bool> {
        if let Some(remote) = &self.remote
            && !remote.replace_line(&self.branch, old, new)?
        {
            remote.pull()?;
            remote.follow(&self.branch)?;
            return remote.publish(&self.branch).map(|_| false);
        }
        // The branch follows once it is known where the concerns now are.
        self.branch.advance(Some(old), new, true)
    }
}

pub fn workspace_root(
    runner: &Runner,
    feature: &FeatureName,
    settings: Settings,
    lock: File,
) -> Result<Arc<WorkspaceRoot>> {
    let (events, name) = (runner.events.clone(), feature.clone());
    let on_setup = move |command: &str| {
        events.emit(Event::SetupStart { feature: name.clone(), command: command.into() })
    };
    let events = runner.events.clone();
    let on_notice = Box::new(move |notice: &str| events.notice(notice));
    WorkspaceRoot::new(&runner.repo, feature, settings, lock, &runner.cancel, Box::new(on_setup), on_notice)
}

pub fn gate_runner(runner: &Runner, root: &WorkspaceRoot, worktrees: &Arc<Pool>) -> GateRunner {
    let events = runner.events.clone();
    let observer = move |event| {
        events.emit(match event {
            GateEvent::Started { task, gate, purpose } => Event::GateStart { task, gate, purpose },
            GateEvent::Ended { task, gate, purpose, passed, elapsed } => {
                Event::GateResult { task, gate, purpose, passed, seconds: elapsed.as_secs_f64() }
            }
        });
    };
    GateRunner::new(
        runner.repo.clone(),
        runner.store.clone(),
        worktrees.clone(),
        root.settings.gate_timeout,
        Arc::new(observer),
    )
}

pub(super) fn set_base(store: &Store, name: &FeatureName, base: &Base, is_fresh: bool) -> Result<()> {
    store.transact(&format!("Base {name} on {}", base.commit.short()), |txn| {
        let mut feature = txn.feature(name)?;
        feature.base = Some(base.clone());
        if is_fresh {
            (feature.landed, feature.pins, feature.judges) = Default::default();
        }
        txn.put_feature(&feature)
    })
}
