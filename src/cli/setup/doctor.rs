//! `git ralph doctor`

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use console::style;
use serde::Serialize;

use crate::{
    agent,
    config::{COMMAND_AGENT, Flags, Settings},
    error::{Exit, Problem},
    gate::{GateRun, NotRun, brief, excerpt},
    git::Repo,
    graph::RoleName,
    hash::Oid,
    process::{Cancel, Cancelled, SLEEP_INHIBITOR, WakeLock},
    run::{self, Bench, Events, Runner},
    store::Store,
    ui::{Ui, text},
    workflow::Catalog,
    workspace::{LEARN_HINT, LikelyCause, SetupFailed},
};

const OLDEST_GIT: [u32; 2] = [2, 39];

/// Check that a run could start here, and say how to fix what would stop it
///
/// It checks git, your identity, the settings, the agents and their sign-in, the sandbox, the stored tasks,
/// and whether the machine can be kept awake. Then it runs the set-up, the gates and the pre-commit hook on
/// HEAD, in a separate worktree. It calls no model. It repairs damage to the stored tasks where it can. Exits
/// 3 if the only problem is a failing gate.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph doctor")]
pub struct Args {
    /// Do not run the set-up and the gates
    #[arg(long)]
    quick: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Health {
    Ok,
    Warning,
    /// A gate ran, and failed.
    Red,
    Failed,
}

#[derive(Serialize)]
struct Finding {
    status: Health,
    detail: String,
    /// The first errors and the end of what a failed command printed.
    #[serde(skip_serializing_if = "String::is_empty")]
    output: String,
    /// The file with all that it printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    log: Option<PathBuf>,
    fixes: Vec<String>,
}

impl Finding {
    fn ok(detail: impl Into<String>) -> Self {
        Self::of(Health::Ok, Problem::new(detail))
    }

    fn of(status: Health, problem: Problem) -> Self {
        Self { status, detail: problem.message, output: String::new(), log: None, fixes: problem.hints }
    }

    fn showing(self, excerpt: &str, log: Option<&Path>) -> Self {
        Self { output: brief(excerpt), log: log.map(Into::into), ..self }
    }
}

#[derive(Serialize)]
struct Check {
    check: &'static str,
    #[serde(flatten)]
    finding: Finding,
}

/// Each check is shown when it is made, as the last ones can take minutes.
struct Doctor<'a> {
    ui: &'a Ui,
    checks: Vec<Check>,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let repo = crate::cli::repo()?;
    let store = Store::open(&repo);
    let mut doctor = Doctor { ui, checks: Vec::new() };
    doctor.note("git", git(&repo))?;
    doctor.note("identity", identity(&repo))?;
    doctor.store(&store)?;
    match repo.head().and_then(|head| Ok((head, Settings::load(&repo, head, &Flags::default())?))) {
        Err(error) => doctor.note("settings", Err(error))?,
        Ok((head, settings)) => {
            doctor.agents(&repo, head, &settings)?;
            doctor.note("sandbox", Ok(sandbox(&settings)))?;
            doctor.note("sleep", Ok(sleep(&settings)))?;
            doctor.gates(&store, head, &settings, args.quick)?;
        }
    }

    ui.data(&doctor.checks)?;
    Ok(match doctor.checks.iter().map(|check| check.finding.status).max() {
        Some(Health::Failed) => Exit::Error,
        Some(Health::Red) => Exit::NotProven,
        _ => Exit::Done,
    })
}

impl Doctor<'_> {
    fn note(&mut self, check: &'static str, finding: Result<Finding>) -> Result<()> {
        let finding = finding.unwrap_or_else(|error| Finding::of(Health::Failed, Problem::of(&error)));
        let check = Check { check, finding };
        if !self.ui.json {
            self.ui.result(&check, |out| check.show(out))?;
        }
        self.checks.push(check);
        Ok(())
    }

    fn store(&mut self, store: &Store) -> Result<()> {
        match examine(store) {
            Ok(findings) => findings.into_iter().try_for_each(|finding| self.note("store", Ok(finding))),
            Err(error) => self.note("store", Err(error)),
        }
    }

    /// Check every agent that some role would use, and not only the first task's.
    fn agents(&mut self, repo: &Repo, head: Oid, settings: &Settings) -> Result<()> {
        let mut routes = vec![(settings.agent.clone(), None)];
        match Catalog::load(repo, head) {
            Err(error) => self.note("workflows", Err(error))?,
            Ok(catalog) => {
                let roles = catalog.role_names().filter_map(|name| name.parse::<RoleName>().ok());
                routes.extend(
                    roles.map(|role| settings.route(&role, [""; 0], false)).map(|it| (it.agent, it.model)),
                );
            }
        }
        routes.extend(settings.fallback_agent.clone().map(|agent| (Some(agent), None)));
        // Each agent is checked once, with a route that names a model if there is one.
        routes.sort_by_key(|(agent, model)| (agent.clone(), model.is_none()));
        routes.dedup_by(|one, other| one.0 == other.0);
        routes.iter().try_for_each(|(name, model)| {
            self.note("agent", agent(settings, name.as_deref(), model.as_deref()))
        })
    }

    fn gates(&mut self, store: &Store, head: Oid, settings: &Settings, quick: bool) -> Result<()> {
        if settings.gates.is_empty() {
            let empty = Finding::ok("none yet: the project is empty, so its first task may create the tests");
            return self.note("gate", run::require_gate(store.repo(), &[], head).map(|()| empty));
        }
        let gates: Vec<_> = settings.gates.iter().chain(&settings.ui_gate).cloned().collect();
        if quick {
            let not_run = |command| Ok(Finding::ok(format!("{command} (not run)")));
            return gates.iter().try_for_each(|gate| self.note("gate", not_run(&gate.command)));
        }

        let logs = store.repo().state_dir()?.join("doctor.logs");
        fs::create_dir_all(&logs)?;
        let (events, cancel) = (Events::new(drop), Cancel::on_signals()?);
        let runner = Runner { repo: store.repo().clone(), store: store.clone(), events, cancel };
        let bench = match Bench::open(&runner, settings, "doctor") {
            Ok(bench) => bench,
            Err(error) => return self.note("set-up", Err(error)),
        };
        let runs = match bench.gates.survey(head, &gates, &logs) {
            Ok(runs) => runs,
            Err(NotRun::Setup(failed)) => return self.note("set-up", Ok(failed_setup(&bench, &failed))),
            Err(NotRun::Error(error)) if error.is::<Cancelled>() => return Err(error),
            Err(NotRun::Error(error)) => return self.note("set-up", Err(error)),
        };
        settings.setup.iter().try_for_each(|step| self.note("set-up", Ok(Finding::ok(&step.command))))?;
        // Without an identity there is no telling, and that has been reported.
        if store.repo().has_commit_hooks().unwrap_or(false) {
            self.note("hooks", hooks(&bench, head, &logs.join("pre-commit.log")))?;
        }
        runs.iter().try_for_each(|run| match settings.ui_gate.as_ref() == Some(&run.gate) {
            true => self.note("ui gate", Ok(ui_gate(&bench, run))),
            false => self.note("gate", Ok(gate(&bench, run))),
        })
    }
}

fn git(repo: &Repo) -> Result<Finding> {
    let said = repo.git_version()?;
    let version: Vec<u32> = said.split([' ', '.']).filter_map(|part| part.parse().ok()).collect();
    if version.as_slice() < OLDEST_GIT.as_slice() {
        let [major, minor] = OLDEST_GIT;
        return Err(Problem::new(format!("{said} is too old"))
            .hint(format!("install {major}.{minor} or later"))
            .into());
    }
    Ok(Finding::ok(said))
}

fn identity(repo: &Repo) -> Result<Finding> {
    repo.require_identity()?;
    Ok(Finding::ok(repo.committer_identity()?))
}

fn examine(store: &Store) -> Result<Vec<Finding>> {
    let sound = || vec![Finding::ok("every record can be read")];
    if store.check().is_ok_and(|problems| problems.is_empty()) {
        return Ok(sound());
    }
    let repaired = store.repair()?.into_iter().map(Finding::ok);
    let left = store.check()?.into_iter().map(|problem| Finding::of(Health::Failed, problem));
    let findings: Vec<_> = repaired.chain(left).collect();
    Ok(if findings.is_empty() { sound() } else { findings })
}

fn agent(settings: &Settings, name: Option<&str>, model: Option<&str>) -> Result<Finding> {
    let agent = agent::choose(settings, name)?;
    if let Some(refusal) = agent.likely_refusal(model) {
        return Ok(Finding::of(Health::Warning, refusal));
    }
    let billed = agent.billed_key().map(|key| format!(", billed to the key in {key}"));
    let command = settings.agent_command.as_deref().filter(|_| agent.name() == COMMAND_AGENT);
    Ok(Finding::ok(format!("{}{}", command.unwrap_or(agent.name()), billed.unwrap_or_default())))
}

fn sandbox(settings: &Settings) -> Finding {
    let backend = match settings.sandbox_backend() {
        Ok(backend) => backend,
        Err(error) => return Finding::of(Health::Failed, Problem::of(&error)),
    };
    let warning = |problem| Finding::of(Health::Warning, problem);
    if let Some(gap) = backend.gap() {
        let hint = "leave ralph.sandbox unset, and on Linux install bubblewrap";
        return warning(Problem::new(format!("{backend}: {gap}")).hint(hint));
    }
    match settings.allowed.write.iter().chain(&settings.allowed.read).find(|path| !path.exists()) {
        Some(path) => warning(
            Problem::new(format!("{backend}: '{}' is allowed, but does not exist", path.display()))
                .hint("make it, since no job can"),
        ),
        None => Finding::ok(backend.to_string()),
    }
}

fn sleep(settings: &Settings) -> Finding {
    if !settings.keep_awake {
        return Finding::ok("a run lets the machine sleep, since ralph.keepAwake is false");
    }
    let Err(refusal) = WakeLock::try_out(Duration::from_secs(5)) else {
        return Finding::ok(format!(
            "{SLEEP_INHIBITOR} keeps the machine awake during a run, unless its lid is closed"
        ));
    };
    let problem = Problem::new(format!("a run cannot keep this machine awake: {refusal:#}"))
        .hint("start runs at the machine itself, not over ssh or in a container, or turn off its automatic sleep")
        .hint("if it never sleeps: git config --global ralph.keepAwake false");
    Finding::of(Health::Warning, problem)
}

fn failed_setup(bench: &Bench, failed: &SetupFailed) -> Finding {
    let problem = Problem::new(failed.to_string())
        .hint("install what it needs, or name another with `git config ralph.setup CMD`")
        .hint(LEARN_HINT);
    let said = excerpt(&failed.log);
    let cause = bench.root.likely_cause(&failed.command, "", &said);
    Finding::of(Health::Failed, LikelyCause::add_to(cause.as_ref(), problem))
        .showing(&said, Some(&failed.log))
}

/// A hook may be right to refuse a commit with no change.
fn hooks(bench: &Bench, head: Oid, log: &Path) -> Result<Finding> {
    let Some(failed) = bench.try_hook(head, log)? else {
        return Ok(Finding::ok("they accept HEAD with no change"));
    };
    let problem = Problem::new("the pre-commit hook fails on HEAD with no change")
        .hint("hooks run in a fresh worktree: name what they need in ralph.setup or .worktreeinclude");
    let health = if failed.is_hopeless { Health::Failed } else { Health::Warning };
    Ok(Finding::of(health, LikelyCause::add_to(failed.cause.as_ref(), problem))
        .showing(&failed.symptom.output, Some(log)))
}

/// A problem with the UI gate holds up only the tasks that change an interface.
fn ui_gate(bench: &Bench, run: &GateRun) -> Finding {
    if run.lacks_evidence() {
        let problem = Problem::new(format!("{} tried no flow, so no UI task could close", run.gate.command))
            .hint("install its browser, or name another with `git config ralph.uiGate CMD`");
        return Finding::of(Health::Warning, problem).showing(run.excerpt(), run.log.as_deref());
    }
    let finding = gate(bench, run);
    Finding { status: finding.status.min(Health::Warning), ..finding }
}

fn gate(bench: &Bench, run: &GateRun) -> Finding {
    let place = if run.gate.dir.is_empty() { String::new() } else { format!(" (in {})", run.gate.dir) };
    let named = format!("{}{place}", run.gate.command);
    if run.passed() {
        return Finding::ok(run.blind_spot().map_or(named.clone(), |lack| format!("{named}; it {lack}")));
    }
    let problem = Problem::new(format!("{named} {}", run.trouble()));
    let cause = bench.root.likely_cause(&run.gate.command, &run.gate.dir, run.excerpt());
    let (health, problem) = match (run.could_not_start(), &cause) {
        (true, _) => {
            (Health::Failed, problem.hint("install it, or name another with `git config ralph.gate CMD`"))
        }
        // Only failures that have names can be accepted.
        _ if run.report.has_failures() => (
            Health::Red,
            problem.hint("make fixing it the first task, or go on with `git ralph run --accept-failures`"),
        ),
        (_, Some(_)) => (Health::Red, problem),
        (_, None) => (
            Health::Red,
            problem.hint("if it needs an ignored file, name that in .worktreeinclude; else fix it first"),
        ),
    };
    let finding = Finding::of(health, LikelyCause::add_to(cause.as_ref(), problem.hint(LEARN_HINT)));
    finding.showing(run.excerpt(), run.log.as_deref())
}

impl Check {
    fn show(&self, out: &mut dyn Write) -> Result<()> {
        let Finding { status, detail, output, log, fixes } = &self.finding;
        let mark = match status {
            Health::Ok => style("ok  ").green(),
            Health::Warning => style("warn").yellow(),
            Health::Red | Health::Failed => style("FAIL").red(),
        };
        writeln!(out, "{mark}  {:<9} {}", self.check, text::line(detail))?;
        for line in text::block(output).lines() {
            writeln!(out, "{:16}{}", "", style(line).dim())?;
        }
        if let Some(log) = log.as_ref().filter(|_| !output.is_empty()) {
            writeln!(out, "{:16}{} {}", "", style("log:").cyan(), text::line(&log.to_string_lossy()))?;
        }
        for fix in fixes {
            writeln!(out, "{:16}{} {}", "", style("fix:").cyan(), text::line(fix))?;
        }
        Ok(())
    }
}
