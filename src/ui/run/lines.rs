//! The lines that stay on the screen, or in a log.

use std::{collections::HashMap, time::Duration};

use console::{Term, style};

use crate::{
    gate::Purpose,
    graph::TaskId,
    run::{Ending, Event, Held, Terms},
    store::record::{Outcome, Usage},
    ui::{Verbosity, text},
};

const LISTED_TESTS: usize = 10;

/// The columns that a task's id and a space take.
const MARGIN: usize = 9;

pub(super) struct Lines {
    verbosity: Verbosity,
    /// Live rows show what is going on, so that lines need only tell what came of it.
    is_live: bool,
    last_activity: HashMap<TaskId, String>,
    /// Why each task's last attempt ended, which its hold need not say again.
    last_reason: HashMap<TaskId, String>,
}

impl Lines {
    pub fn new(verbosity: Verbosity, is_live: bool) -> Self {
        Self { verbosity, is_live, last_activity: HashMap::new(), last_reason: HashMap::new() }
    }

    pub fn of(&mut self, event: &Event) -> Option<String> {
        let passing = if self.is_live { Verbosity::Verbose } else { Verbosity::Normal };
        let (level, line) = match event {
            Event::RunStart { jobs, max_iterations, until, .. } => {
                let until = until.map(|until| format!(", until {until}")).unwrap_or_default();
                let attempts = text::count(*max_iterations as usize, "attempt");
                (Verbosity::Normal, format!("run: {}, at most {attempts}{until}", text::count(*jobs, "slot")))
            }
            Event::FeatureStart(started) => (Verbosity::Normal, terms(started)),
            Event::SetupStart { command, .. } => (passing, format!("setting up: {}", text::line(command))),
            Event::BaseFails { gate, tests, excerpt, .. } => {
                (Verbosity::Normal, base_fails(gate, tests, excerpt))
            }
            Event::TaskStart { task, title, attempt, role, .. } => {
                (passing, format!("{task} attempt {attempt} ({role}): {}", text::line(title)))
            }
            Event::Progress { task, activity, usage } => {
                let activity = text::clip(activity.as_deref()?, 120);
                if self.last_activity.insert(*task, activity.clone()).as_ref() == Some(&activity) {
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
            Event::GateStart { task, gate, purpose } => (
                Verbosity::Verbose,
                format!("{}   gate '{}' runs{}", whose(*task, *purpose), text::line(gate), on_what(*purpose)),
            ),
            Event::GateResult { task, gate, purpose, passed, seconds } => {
                let result = match (passed, purpose) {
                    (true, _) => "passed",
                    (false, Purpose::Evidence) => "fails, as it should,",
                    (false, _) => "failed",
                };
                let (gate, on, took) = (text::line(gate), on_what(*purpose), took(*seconds));
                (passing, format!("{}   gate '{gate}' {result}{on} ({took})", whose(*task, *purpose)))
            }
            Event::Review { task, role, verdict, findings } => {
                let findings = text::count(findings.len(), "finding");
                (Verbosity::Normal, format!("{task}   {role} says {verdict}, with {findings}"))
            }
            Event::TaskEnd(ended) => {
                self.last_activity.remove(&ended.task);
                self.last_reason.extend(ended.reason.clone().map(|reason| (ended.task, reason)));
                (Verbosity::Normal, ending(ended))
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
            Event::Error { message, hints } => {
                let hints = hints
                    .iter()
                    .map(|hint| format!("\n{} {}", style("hint:").for_stderr().cyan(), text::block(hint)));
                let error = style("error:").for_stderr().red();
                (Verbosity::Quiet, format!("{error} {}{}", text::block(message), hints.collect::<String>()))
            }
            Event::PlanImported { .. } | Event::RunEnd(_) => return None,
        };
        // Errors and notices may hold commands, which have to survive being pasted.
        let is_prose = !matches!(event, Event::Error { .. } | Event::Notice { .. });
        (self.verbosity >= level)
            .then(|| if is_prose { text::fold(&Term::stderr(), MARGIN, &line) } else { line })
    }
}

pub(super) fn terms(terms: &Terms) -> String {
    let model = terms.model.as_ref().map(|model| format!(", model {model}")).unwrap_or_default();
    let billed = terms
        .billed_key
        .as_ref()
        .map(|key| format!("; the API key in {key} will be billed"))
        .unwrap_or_default();
    let rows = [
        ("agent", format!("{}{model}{billed}", terms.agent)),
        ("set-up", terms.setup.join("; ")),
        ("gates", if terms.gates.is_empty() { "none yet".into() } else { terms.gates.join("; ") }),
        ("caps", terms.caps.join("; ")),
    ];
    let rows = rows.iter().filter(|(_, value)| !value.is_empty());
    let rows: String = rows.map(|(name, value)| format!("\n  {name:7}{}", text::line(value))).collect();
    format!("feature {}, on {} at {}{rows}", terms.feature, terms.branch, terms.tip.short())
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

fn ending(ended: &Ending) -> String {
    let word = style(ended.outcome.to_string().replace('_', " ")).for_stderr();
    let word = match ended.outcome {
        Outcome::Proven | Outcome::Red => word.green(),
        outcome if outcome.is_failure() => word.red(),
        _ => word.yellow(),
    };
    let facts = [
        ended.commit.map(|commit| commit.short()),
        ended.evidence.map(|evidence| evidence.to_string()),
        (ended.attempt > 1).then(|| format!("attempt {}", ended.attempt)),
        Some(took(ended.seconds)),
        spent(ended.usage),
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
        _ => (usage.tokens() > 0).then(|| format!("{} tokens", usage.tokens())),
    }
}

pub(super) fn took(seconds: f64) -> String {
    text::duration(Duration::try_from_secs_f64(seconds).unwrap_or_default())
}

fn on_what(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Candidate => "",
        Purpose::Baseline => " before any change",
        Purpose::Rerun => " on a second try",
        Purpose::Pinned => " with the earlier tests",
        Purpose::Evidence => " without the change",
    }
}

fn whose(task: Option<TaskId>, purpose: Purpose) -> String {
    let tree = if matches!(purpose, Purpose::Baseline) { "base" } else { "tip" };
    task.map_or_else(|| format!("{tree:8}"), |task| task.to_string())
}
