//! One run of one gate.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::excerpt::{self, excerpt};
use crate::{
    config::{Gate, GateKind},
    gate::report::{Collector, Reader, TestId, TestReport},
    hash::Oid,
    process::{Cancelled, Cmd, Ended, Flow, Limits, Scope, supervise},
    stack::{
        Narrowed, TestSelection, gate_options, gate_variables, is_code, looks_like_build, only_lints,
        says_runner_is_missing, seems_to_test,
    },
    store::{LoggedCommand, record::some_of},
};

/// What browser drivers say when there is nothing to drive.
const NO_BROWSER: [&str; 4] = [
    "Executable doesn't exist",
    "executable doesn't exist",
    "Host system is missing dependencies",
    "Could not find Chrome",
];

pub type Runs = Vec<Arc<GateRun>>;

#[derive(Clone, Debug)]
pub struct GateRun {
    pub gate: Gate,
    pub ended: Ended,
    pub report: Arc<TestReport>,
    /// What failed on the run before this one, of the same tree.
    pub flaky: Vec<String>,
    pub elapsed: Duration,
    /// `None` for a run that is known from a proof.
    pub log: Option<PathBuf>,
    /// The `RALPH_BASE` that it was given, if that is known.
    pub(super) base: Option<Oid>,
    pub(super) excerpt: String,
}

impl GateRun {
    pub(super) fn execute(
        gate: &Gate,
        narrowed: Option<&Narrowed>,
        base: Oid,
        scope: &Scope,
        timeout: Duration,
        log: &Path,
    ) -> Result<Self> {
        let started = Instant::now();
        let dir = if gate.dir.is_empty() { scope.dir.clone() } else { scope.dir.join(&gate.dir) };
        let command = narrowed.map_or(&gate.command, |narrowed| &narrowed.command);
        // One pipe keeps the order: cargo names a binary on stderr, and its tests on stdout.
        let mut cmd =
            Cmd::shell(&format!("exec 2>&1; {command}")).dir(&dir).env("RALPH_BASE", base.to_string());
        if !dir.is_dir() {
            cmd = Cmd::shell("echo \"the directory '$0' is missing\"; exit 127").arg(&gate.dir);
        }
        let collector =
            may_run_tests(gate).then(|| Collector::new(scope, &dir, &gate.command)).transpose()?;
        let scope = &mut scope.clone();
        gate_variables().for_each(|(name, value)| scope.set(name, value));
        gate_options().for_each(|(name, options)| scope.append(name, options));
        if let Some(collector) = &collector {
            collector.ask(scope);
        }
        narrowed.iter().flat_map(|it| &it.options).for_each(|(name, options)| scope.append(name, options));
        let mut reader = Reader::new(&scope.dir.to_string_lossy());
        let ended = supervise(&cmd, scope, Limits { wall: timeout, silence: None }, log, &mut |_, line| {
            if collector.is_some() {
                reader.line(line);
            }
            Flow::Continue
        })?;
        if ended == Ended::Cancelled {
            return Err(Cancelled.into());
        }
        LoggedCommand { command: gate.command.clone(), ended: ended.to_string() }.write_beside(log)?;
        let remarks = collector.map(|collector| collector.collect(&mut reader)).unwrap_or_default();
        Ok(Self {
            gate: gate.clone(),
            ended,
            report: Arc::new(reader.finish()),
            flaky: Vec::new(),
            elapsed: started.elapsed(),
            log: Some(log.into()),
            base: Some(base),
            excerpt: format!("{}\n{}", excerpt(log), excerpt::of_text(&remarks)).trim_end().into(),
        })
    }

    /// The exit code is not taken on its own: code under test can exit 0 whenever it likes.
    pub fn passed(&self) -> bool {
        self.ended == Ended::Exited(0) && self.report.is_whole() && !self.report.has_failures()
    }

    pub fn could_not_start(&self) -> bool {
        let lacks_runner = says_runner_is_missing(&self.excerpt);
        !self.report.totals.reported && (matches!(self.ended, Ended::Exited(126 | 127)) || lacks_runner)
    }

    /// Whether later gates may need what it leaves behind.
    pub fn builds(&self) -> bool {
        self.gate.kind == GateKind::Build
            || !self.report.totals.reported && looks_like_build(&self.gate.command)
    }

    /// Whether it is a gate that the user gave, and its words show that it does nothing but lint.
    pub fn only_lints(&self) -> bool {
        self.gate.kind == GateKind::Test && !self.report.totals.reported && only_lints(&self.gate.command)
    }

    /// A runner was there, and no test ran.
    pub fn is_empty(&self) -> bool {
        self.report.totals.reported && self.report.ran() == 0
    }

    /// Whether it is there to run the project's tests, and not to build or lint.
    pub fn is_suite(&self) -> bool {
        self.gate.kind == GateKind::Test && (self.report.totals.reported || seems_to_test(&self.gate))
    }

    /// What a gate that passed without naming its tests leaves unchecked, worded to follow its title.
    pub fn blind_spot(&self) -> Option<&'static str> {
        let lack = match self.report.totals.reported {
            false => "names no tests, so a test that stops running may go unnoticed",
            true => "counts its tests but does not name them, so only their number is checked",
        };
        // A gate that failed may not have got as far as its tests.
        (self.passed() && self.may_have_tested() && !self.report.names_all()).then_some(lack)
    }

    fn may_have_tested(&self) -> bool {
        self.gate.kind != GateKind::Check && self.report.ran() > 0
            || seems_to_test(&self.gate) && !(self.passed() && self.is_empty())
    }

    /// The tests that fail, as their runner takes them.
    pub fn failing(&self) -> Vec<String> {
        self.report.failing().map(|id| self.report.selector(id)).collect()
    }

    /// The tests that fail, if nothing else is wrong with the run.
    pub(super) fn failing_selection(&self) -> Option<TestSelection> {
        let mut selection = TestSelection::default();
        for id in self.report.failing() {
            if id.name.is_empty() {
                selection.whole_files.insert(id.suite.clone());
            } else {
                selection.names.insert(id.stem().into());
            }
            selection.files.insert(id.suite.clone());
        }
        // A suite may also be a package, a class or a binary.
        if !selection.files.iter().all(|suite| is_code(suite)) {
            selection.files.clear();
        }
        let is_usable = selection.whole_files.is_subset(&selection.files) && self.fails_only_in(|_| true);
        is_usable.then_some(selection)
    }

    pub fn passing(&self) -> Vec<String> {
        self.report.tests.keys().filter(|id| self.report.passes(id)).map(ToString::to_string).collect()
    }

    /// The useful part of the output; bounded.
    pub fn excerpt(&self) -> &str {
        &self.excerpt
    }

    /// Whether it ran to its end and fails only in tests that it names, all of which `is_known` takes.
    pub fn fails_only_in(&self, is_known: impl FnMut(&TestId) -> bool) -> bool {
        let named = self.report.failing().count();
        matches!(self.ended, Ended::Exited(0..126))
            && self.report.is_whole()
            && named >= self.report.totals.failed.max(1)
            && self.report.failing().all(is_known)
    }

    /// What went wrong, to follow the gate's name.
    pub fn trouble(&self) -> String {
        let failing = self.failing();
        match self.ended {
            Ended::Exited(0) if let Some(task) = &self.report.replayed => {
                format!("took the result of '{task}' from a cache instead of running it")
            }
            Ended::Exited(_) if self.could_not_start() => "could not start".into(),
            Ended::Exited(0) if self.report.totals.cut_short => {
                "exited 0 with its test report cut short".into()
            }
            Ended::Exited(0) if self.report.has_failures() => {
                format!("exited 0 but reported failures: {}", some_of(&failing, 3))
            }
            Ended::Exited(_) if !failing.is_empty() => format!("failed: {}", some_of(&failing, 3)),
            Ended::Exited(0) => "ran no test".into(),
            Ended::Exited(code) => format!("failed with exit code {code}"),
            Ended::TimedOut | Ended::Silent => "timed out".into(),
            Ended::Signalled | Ended::Cancelled | Ended::Stopped => "was killed".into(),
        }
    }

    pub fn title(&self) -> String {
        format!("{} '{}'", if self.gate.kind == GateKind::Check { "check" } else { "gate" }, self.gate.name)
    }

    /// Whether a UI gate tried nothing in a browser, which is neither a pass nor the work's fault.
    pub fn lacks_evidence(&self) -> bool {
        self.report.ran() == 0 && !self.report.has_failures()
            || !self.passed() && NO_BROWSER.iter().any(|sign| self.excerpt().contains(sign))
    }

    /// The command and what it said, for a prompt.
    pub fn output(&self) -> String {
        let place =
            if self.gate.dir.is_empty() { String::new() } else { format!("cd {} && ", self.gate.dir) };
        let whole = self.log.iter().map(|log| format!("\n\nThe whole output is in {}", log.display()));
        format!("$ {place}{}\n{}{}", self.gate.command, self.excerpt, whole.collect::<String>())
    }
}

pub fn may_run_tests(gate: &Gate) -> bool {
    matches!(gate.kind, GateKind::Test | GateKind::Ui | GateKind::Check)
}

/// What these runs of a project's gates cannot show, a line for each.
pub fn blind_spots(runs: &Runs) -> Vec<String> {
    if !runs.is_empty() && !runs.iter().any(|run| run.may_have_tested() || run.report.ran() > 0) {
        return vec!["no gate runs any test".into()];
    }
    runs.iter().filter_map(|run| Some(format!("{} {}", run.title(), run.blind_spot()?))).collect()
}

/// Among other runs, the one of the same gate.
pub fn same_gate<'r>(runs: &'r Runs, as_run: &GateRun) -> Option<&'r GateRun> {
    runs.iter().map(Arc::as_ref).find(|run| run.gate == as_run.gate)
}
