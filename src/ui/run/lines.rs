//! The lines that stay on the screen, or in a log.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use console::{Term, style};

use crate::{
    gate::Purpose,
    graph::TaskId,
    run::{AttemptEnd, Event, FeatureTerms, Held},
    store::record::{Outcome, Proof, Usage, Verdict},
    ui::{Verbosity, failure, text},
};

const LISTED_TESTS: usize = 10;

/// The columns that a task's id and a space take.
const MARGIN: usize = 9;

pub(super) struct EventLines {
    verbosity: Verbosity,
    /// Live rows are showing the progress, so lines are printed only for outcomes.
    is_live: bool,
    /// The run's first line. It is kept back until there is work, so that a run which cannot start prints
    /// only its error.
    opening: Option<String>,
    under_way: HashMap<TaskId, AttemptSoFar>,
    /// Why each task's last attempt ended, so that the line for its hold does not repeat the reason.
    last_reason: HashMap<TaskId, String>,
}

/// What has been said of an attempt so far.
#[derive(Default)]
struct AttemptSoFar {
    activity: String,
    failed_gates: HashSet<String>,
    verdict: Option<Verdict>,
}

impl EventLines {
    pub fn new(verbosity: Verbosity, is_live: bool) -> Self {
        Self { verbosity, is_live, opening: None, under_way: HashMap::new(), last_reason: HashMap::new() }
    }

    pub fn of(&mut self, event: &Event) -> Option<String> {
        let passing = if self.is_live { Verbosity::Verbose } else { Verbosity::Normal };
        let (level, line) = match event {
            Event::RunStart { jobs, max_iterations, until, .. } => {
                let until = until.map(|until| format!(", until {until}")).unwrap_or_default();
                let attempts = text::count(*max_iterations as usize, "attempt");
                self.opening =
                    Some(format!("run: {}, at most {attempts}{until}\n", text::count(*jobs, "slot")));
                return None;
            }
            Event::KeepAwake { reason: None, .. } => (Verbosity::Verbose, "keeping the machine awake".into()),
            Event::KeepAwake { reason: Some(reason), warn, .. } => {
                (if *warn { Verbosity::Normal } else { Verbosity::Verbose }, may_sleep(reason))
            }
            Event::FeatureStart(started) => {
                (Verbosity::Normal, self.opening.take().unwrap_or_default() + &terms(started))
            }
            Event::SetupStart { command, .. } => (passing, format!("setting up: {}", text::line(command))),
            Event::BaseFails { gate, tests, excerpt, .. } => {
                (Verbosity::Normal, base_fails(gate, tests, excerpt))
            }
            Event::TaskStart { task, title, attempt, role, .. } => {
                (passing, format!("{task} attempt {attempt} ({role}): {}", text::line(title)))
            }
            Event::Progress { task, activity, usage } => {
                let activity = text::clip(activity.as_deref()?, 120);
                if std::mem::replace(&mut self.said(*task).activity, activity.clone()) == activity {
                    return None;
                }
                (
                    passing,
                    format!(
                        "{task}   {activity}{}",
                        spent(*usage).map(|it| format!(" ({it})")).unwrap_or_default()
                    ),
                )
            }
            Event::GateStart { task, gate, purpose } => {
                (Verbosity::Verbose, gate_line(*task, gate, "runs", *purpose))
            }
            Event::GateResult { task, gate, purpose, passed, seconds } => {
                let failed = task.map(|task| &mut self.said(task).failed_gates);
                let (result, level) = match (passed, purpose) {
                    // When a gate is run again, so are the gates before it. Their second pass is not
                    // worth a line.
                    (true, Purpose::Rerun)
                        if failed.as_ref().is_some_and(|failed| !failed.contains(gate)) =>
                    {
                        ("passed", Verbosity::Verbose)
                    }
                    (true, _) => ("passed", passing),
                    (false, Purpose::Evidence) => ("fails, as it should,", passing),
                    (false, _) => {
                        failed.map(|failed| failed.insert(gate.clone()));
                        ("failed", passing)
                    }
                };
                (level, format!("{} ({})", gate_line(*task, gate, result, *purpose), took(*seconds)))
            }
            Event::Review { task, role, verdict, findings } => {
                self.said(*task).verdict = Some(*verdict).filter(|_| !role.is_critic());
                let findings = text::count(findings.len(), "finding");
                (Verbosity::Normal, format!("{task}   {role} says {verdict}, with {findings}"))
            }
            Event::TaskEnd(ended) => {
                let said = self.under_way.remove(&ended.task).unwrap_or_default();
                self.last_reason.extend(ended.reason.clone().map(|reason| (ended.task, reason)));
                (Verbosity::Normal, ending(ended, said.verdict))
            }
            Event::Hold(Held { task, hold, .. }) => {
                let is_told = self.last_reason.remove(task).is_some_and(|told| hold.reason.ends_with(&told));
                let reason = if is_told { String::new() } else { below(&hold.reason) };
                let held = style("held").for_stderr().yellow();
                (Verbosity::Normal, format!("{task} {held}: {}{reason}", hold.next_step(*task)))
            }
            Event::Wait { reason, until } => {
                (Verbosity::Normal, format!("waiting until {until}: {}", text::line(reason)))
            }
            Event::Notice { message } => (Verbosity::Normal, format!("note: {}", text::block(message))),
            Event::Error { message, hints } => (Verbosity::Quiet, failure(message, hints)),
            Event::PlanImported { .. } | Event::RunEnd(_) => return None,
        };
        // Errors and notices may hold commands, which have to survive being pasted.
        let is_prose = !matches!(event, Event::Error { .. } | Event::Notice { .. } | Event::KeepAwake { .. });
        (self.verbosity >= level)
            .then(|| if is_prose { text::fold(&Term::stderr(), MARGIN, &line) } else { line })
    }

    fn said(&mut self, task: TaskId) -> &mut AttemptSoFar {
        self.under_way.entry(task).or_default()
    }
}

pub(super) fn terms(terms: &FeatureTerms) -> String {
    let model = terms.model.as_ref().map(|model| format!(", model {model}")).unwrap_or_default();
    let billed = terms
        .billed_key
        .as_ref()
        .map(|key| format!("; the API key in {key} will be billed"))
        .unwrap_or_default();
    let rows = [
        ("agent", format!("{}{model}{billed}", terms.agent)),
        ("critic", terms.critic.clone().unwrap_or_default()),
        ("set-up", terms.setup.join("; ")),
        ("gates", if terms.gates.is_empty() { "none yet".into() } else { terms.gates.join("; ") }),
        ("caps", terms.caps.join("; ")),
    ];
    let rows = rows.iter().filter(|(_, value)| !value.is_empty());
    let rows: String = rows.map(|(name, value)| format!("\n  {name:7}{}", text::line(value))).collect();
    format!("feature {}, on {} at {}{rows}", terms.feature, terms.branch, terms.tip.short())
}

fn may_sleep(reason: &str) -> String {
    format!(
        "{} cannot keep this machine awake: {}\n{} if it sleeps, the run pauses until it wakes; if it never \
         sleeps, `git config --global ralph.keepAwake false`",
        style("warning:").for_stderr().yellow(),
        text::clip(reason, 200),
        style("hint:").for_stderr().cyan()
    )
}

fn base_fails(gate: &str, tests: &[String], excerpt: &str) -> String {
    let mut lines: Vec<_> = tests.iter().take(LISTED_TESTS).map(|test| text::line(test)).collect();
    if tests.len() > LISTED_TESTS {
        lines.push(format!("and {} more", tests.len() - LISTED_TESTS));
    }
    if tests.is_empty() {
        lines = excerpt.lines().rev().take(5).map(|line| text::clip(line, 160)).collect();
        lines.reverse();
    }
    let lines: String = lines.iter().map(|line| format!("\n  {line}")).collect();
    format!(
        "{} '{}' already fails on the base{lines}",
        style("warning:").for_stderr().yellow(),
        text::line(gate)
    )
}

fn ending(ended: &AttemptEnd, verdict: Option<Verdict>) -> String {
    let word = style(ended.outcome.to_string().replace('_', " ")).for_stderr();
    let word = match ended.outcome {
        // The review itself has landed, but "proven" would read as if the work had passed it.
        Outcome::Proven if verdict == Some(Verdict::Fail) => style("reported".into()).for_stderr().yellow(),
        Outcome::Proven if ended.pending => style("pending".into()).for_stderr().yellow(),
        Outcome::Proven | Outcome::Red => word.green(),
        outcome if outcome.is_failure() => word.red(),
        _ => word.yellow(),
    };
    let is_ungated = ended.outcome == Outcome::Proven && ended.commit.is_some();
    let facts = [
        ended.commit.map(|commit| commit.short()),
        ended.evidence.map(|evidence| evidence.to_string()).or(is_ungated.then(|| Proof::UNGATED.into())),
        (ended.attempt > 1).then(|| format!("attempt {}", ended.attempt)),
        Some(took(ended.seconds)),
        spent(ended.usage),
        ended.critic_usage.and_then(spent).map(|spent| format!("critic {spent}")),
    ];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let reason = ended.reason.as_deref().map(below);
    format!("{} {word}: {} ({facts}){}", ended.task, text::clip(&ended.title, 72), reason.unwrap_or_default())
}

fn below(reason: &str) -> String {
    format!("\n{:MARGIN$}{}", "", text::clip(reason, 400))
}

pub(super) fn spent(usage: Usage) -> Option<String> {
    match usage.cost_usd {
        Some(usd) if usd > 0.0 => Some(text::cost(Some(usd))),
        _ => (usage.tokens() > 0).then(|| text::tokens(usage.tokens())),
    }
}

pub(super) fn took(seconds: f64) -> String {
    text::duration(Duration::try_from_secs_f64(seconds).unwrap_or_default())
}

fn gate_line(task: Option<TaskId>, gate: &str, does: &str, purpose: Purpose) -> String {
    let on = match purpose {
        Purpose::Candidate if task.is_none() => " on the branch's tip",
        Purpose::Candidate => "",
        Purpose::Baseline => " before any change",
        Purpose::Rerun => " on a second try",
        Purpose::Pinned => " with the earlier tests",
        Purpose::Evidence => " without the change",
        Purpose::Finding => " for a finding",
        Purpose::Probe => " on a tree that was broken on purpose",
    };
    let whose = task.map(|task| format!("{task}   ")).unwrap_or_default();
    format!("{whose}gate '{}' {does}{on}", text::line(gate))
}
