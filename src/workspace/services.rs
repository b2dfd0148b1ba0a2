//! Services that set-up starts, such as a database for the tests.
//!
//! A service lives for one use of a worktree. It is started once the commit is checked out and ended before
//! anything else is, so it never serves one tree's code or data to another tree's gates. The steps before it,
//! which only install, are not repeated.
//!
//! A process that lives on can be reached by an agent's code, so it must not have set-up's credentials. When
//! a step is first seen to leave one, that process is killed and set-up starts again. From then on this step,
//! and those after it, run in a sandbox of their own with no credentials.

use std::{fs, ops::Range, path::Path, time::Duration};

use anyhow::Result;

use super::{
    environment::scope_for,
    listing::ChangeTime,
    root::WorkspaceRoot,
    setup::{FoundService, SetupFailed, SetupFiles, SetupParts},
    worktree::{Condition, Workspace},
};
use crate::{
    config::SetupStep,
    files::{self, remove_all},
    git::Worktree,
    hash::Oid,
    process::{Cancel, Cancelled, Cmd, Ended, Flow, Limits, Scope, supervise},
    sandbox::Job,
    stack::only_installs,
};

/// Beside a feature's worktrees: the first step that has been seen to leave a process behind.
const LINGERING_STEP: &str = ".lingering-step";
/// Beside a worktree for as long as teardown is due, so that it also follows a run that was killed.
const NEEDS_TEARDOWN: &str = "needs-teardown";

/// An installer's helper may take a second to follow it.
const LOOKS: usize = 10;
const PAUSE: Duration = Duration::from_millis(100);

impl Workspace {
    /// A detected set-up only installs, and what a person's leaves behind would end with `git ralph take`.
    fn may_have_services(&self) -> bool {
        self.root.settings.setup_is_stated && !self.worktree.is_persons()
    }

    pub(super) fn setup_parts(&self) -> SetupParts {
        let steps = &self.stack.setup;
        if !self.may_have_services() {
            return SetupParts { repeated: steps.len(), lingering: steps.len() };
        }
        let known = fs::read(self.root.dir.join(LINGERING_STEP)).ok();
        let known = known.and_then(|json| serde_json::from_slice::<SetupStep>(&json).ok());
        let lingering = steps.iter().take_while(|step| Some(*step) != known.as_ref()).count();
        // A container leaves no process of ours, so any step may have started what teardown ends.
        let is_lasting =
            |step: &&SetupStep| self.root.settings.teardown.is_empty() || only_installs(&step.command);
        SetupParts { repeated: steps[..lingering].iter().take_while(is_lasting).count(), lingering }
    }

    /// The steps whose results are kept from one use to the next.
    pub(super) fn installs(&self) -> &[SetupStep] {
        &self.stack.setup[..self.parts.repeated]
    }

    /// Run the steps in this range of set-up's list.
    pub(super) fn run_setup(&mut self, steps: Range<usize>) -> Result<Result<(), SetupFailed>> {
        let (root, side) = (self.root.clone(), self.side.clone());
        for at in steps {
            let (step, lingers) = (self.stack.setup[at].clone(), at >= self.parts.lingering);
            (root.on_setup)(&step.command);
            let (kind, log) = (if lingers { Job::Gate } else { Job::SetUp }, side.join("setup.log"));
            let ended = self.run_as(kind, self.may_have_services(), |_, scope, _| {
                let ended = run_step(&root, &scope, &step, &log);
                if lingers {
                    return ended;
                }
                let is_service =
                    matches!(ended, Ok(Ended::Exited(0))) && has_lasting_process(&root, &scope, &side);
                if is_service {
                    tear_down(&root, &scope, &side);
                }
                scope.watchdog.kill_service();
                if is_service {
                    files::replace(&root.dir.join(LINGERING_STEP), &serde_json::to_vec(&step)?)?;
                    return Err(FoundService.into());
                }
                ended
            })?;
            match ended {
                Ended::Exited(0) => {}
                Ended::Cancelled => return Err(Cancelled.into()),
                _ => return Ok(Err(SetupFailed { command: step.command, log })),
            }
        }
        Ok(Ok(()))
    }

    pub(super) fn expect_teardown(&self) -> Result<()> {
        SetupFiles::forget(&self.side)?;
        if self.root.settings.teardown.is_empty() {
            Ok(())
        } else {
            Ok(fs::write(self.side.join(NEEDS_TEARDOWN), "")?)
        }
    }

    /// Run the steps that are repeated for every use, on a checkout of `commit`.
    pub(super) fn start_services(&mut self, commit: Oid) -> Result<Result<(), SetupFailed>> {
        let (SetupParts { repeated, lingering }, all) = (self.parts, self.stack.setup.len());
        if repeated == all {
            return self.list_setup_files(self.made().to_vec(), None).map(Ok);
        }
        let since = ChangeTime::now(&self.side)?;
        // Changes to tracked files can be undone only while nothing is alive.
        let mut ran = self.run_setup(repeated..lingering)?;
        if ran.is_ok() && repeated < lingering {
            ran = self.check_out(commit)?;
        }
        if ran.is_ok() {
            ran = self.run_setup(lingering..all)?;
        }
        if ran.is_ok() && lingering < all && !self.services.has_service() {
            remove_all(&self.root.dir.join(LINGERING_STEP))?;
        }
        self.list_setup_files(self.worktree.untracked()?, Some(since))?;
        Ok(ran)
    }

    /// Start the services again that [`Workspace::discard`] had to stop.
    pub(super) fn resume_services(&mut self) -> Result<()> {
        let Some(commit) = self.paused_at.take() else { return Ok(()) };
        self.expect_teardown()?;
        Ok(self.start_services(commit)??)
    }

    /// Run teardown if it is due, and kill whatever is left. No work depends on that, so a failure is only told.
    pub(super) fn stop_services(&mut self) {
        let (root, side) = (self.root.clone(), self.side.clone());
        self.paused_at = None;
        if side.join(NEEDS_TEARDOWN).exists() {
            let condition = if self.condition == Condition::Clean { Condition::Used } else { self.condition };
            let job = || {
                self.run_as(Job::Gate, true, |_, scope, _| {
                    tear_down(&root, &scope, &side);
                    Ok(())
                })
            };
            if let Err(error) = Worktree::keeping_job_staging(&side, job) {
                root.tell(&format!("teardown could not start: {error:#}"));
            }
            self.condition = condition;
        }
        if self.services.has_service() {
            self.services.kill_service();
            self.worktree.take_back();
        }
    }
}

fn run_step(root: &WorkspaceRoot, scope: &Scope, step: &SetupStep, log: &Path) -> Result<Ended> {
    let cmd = Cmd::shell(&step.command).dir(scope.dir.join(&step.dir));
    let limits = Limits { wall: root.settings.gate_timeout, silence: None };
    supervise(&cmd, &scope_for(scope, &step.dir, &step.command), limits, log, &mut |_, _| Flow::Continue)
}

fn at_top(command: &str) -> SetupStep {
    SetupStep { command: command.into(), dir: String::new() }
}

/// The watchdog tells what is alive at the end of a job, so it is given empty ones.
fn has_lasting_process(root: &WorkspaceRoot, scope: &Scope, side: &Path) -> bool {
    (0..LOOKS).all(|_| {
        scope.watchdog.has_service()
            && root.cancel.sleep(PAUSE)
            && run_step(root, scope, &at_top(":"), &side.join("empty.log")).is_ok()
    })
}

fn tear_down(root: &WorkspaceRoot, scope: &Scope, side: &Path) {
    // It is due after Ctrl-C as well.
    let (scope, log) = (Scope { cancel: Cancel::default(), ..scope.clone() }, side.join("teardown.log"));
    for command in &root.settings.teardown {
        if !matches!(run_step(root, &scope, &at_top(command), &log), Ok(Ended::Exited(0))) {
            root.tell(&format!(
                "the teardown command '{command}' failed; its output is in '{}'",
                log.display()
            ));
        }
    }
    let _ = fs::remove_file(side.join(NEEDS_TEARDOWN));
}
