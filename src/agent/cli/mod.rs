//! Agents that are programs with a stream of JSON events.
//!
//! Each has a [`Dialect`], which says how to start it and turns its events into one [`Account`].
//! All four exit 0 having done nothing, so a call has finished only if an event says so.

mod account;
mod claude;
mod codex;
mod gemini;
mod journal;
mod opencode;

use std::marker::PhantomData;

use anyhow::Result;
use serde::de::DeserializeOwned;

pub(super) use self::{claude::Claude, codex::Codex, gemini::Gemini, opencode::OpenCode};
use super::{
    Agent, End, Progress, Reply, Report, Request,
    exchange::ResultFile,
    fault, json, keys,
    meter::{self, Prices},
    report,
    step::{Throttle, headline, prefix},
};
use crate::{
    config::{Sandbox, Settings},
    error::Problem,
    gate::Access,
    process::{Cmd, Ended, Flow, Stream, supervise},
};
use account::{Account, State};

const SUMMARY_BYTES: usize = 4000;

pub(super) trait Dialect: Default {
    /// Also the name of its program.
    const NAME: &str;
    /// On npm.
    const PACKAGE: &str;
    /// How a person gives it a key that works.
    const SIGN_IN: &str;
    const KEYS: &[&str];
    const REPORTS_COST: bool;
    /// By which it keeps to a number of dollars itself.
    const BUDGET_OPTION: Option<&str> = None;

    type Event: DeserializeOwned;

    /// Add its arguments and environment to `cmd`. The prompt goes to stdin.
    fn command(&mut self, cmd: Cmd, request: &Request) -> Result<Cmd>;

    /// What to add to the prompt when a report is wanted.
    fn ask_for_report() -> String {
        let schema = json::schema::<Report>().to_value();
        format!("End your last message with your result, as one JSON object of this schema:\n{schema}")
    }

    fn hear(&mut self, event: Self::Event, account: &mut Account);

    /// Take in what is not in the stream, once more after it has ended.
    fn conclude(&mut self, _ended: Ended, _account: &mut Account) {}
}

pub(super) struct Cli<D> {
    prices: Prices,
    dialect: PhantomData<fn() -> D>,
}

impl<D: Dialect> Cli<D> {
    pub fn new(settings: &Settings) -> Result<Self> {
        // A wrapper may be a container that has the program where we do not.
        let is_wrapped = matches!(settings.sandbox, Sandbox::Wrapper(_));
        if !is_wrapped && which::which(D::NAME).is_err() {
            let problem = Problem::new(format!("the agent '{}' is not on PATH", D::NAME));
            return Err(problem.hint(format!("install it with `npm install -g {}`", D::PACKAGE)).into());
        }
        Ok(Self { prices: Prices(settings.prices.clone()), dialect: PhantomData })
    }
}

impl<D: Dialect> Agent for Cli<D> {
    fn name(&self) -> &str {
        D::NAME
    }

    fn knows_cost(&self, model: Option<&str>) -> bool {
        D::REPORTS_COST || self.prices.of(model).is_some()
    }

    fn billed_key(&self) -> Option<&str> {
        keys::first_set(D::KEYS)
    }

    fn has_shell(&self, access: &Access) -> bool {
        !matches!(access, Access::ReadOnly)
    }

    fn run(&self, request: &Request, progress: &mut dyn FnMut(Progress)) -> Result<Reply> {
        let file = ResultFile::fresh(request.dir)?;
        let prompt = match request.wants_report {
            true => format!("{}\n\n{}\n", request.prompt, D::ask_for_report()),
            false => request.prompt.to_owned(),
        };
        let cmd = Cmd::new(D::NAME).env(ResultFile::VARIABLE, &file.0).input(prompt);
        let (mut dialect, mut account) = (D::default(), Account::default());
        let cmd = dialect.command(cmd, request)?;
        // It would count in its own prices, not the user's.
        let budget = request.cap.usd.filter(|_| self.prices.of(request.model).is_none());
        let cmd = cmd.args(D::BUDGET_OPTION.zip(budget).map(|(option, usd)| format!("{option}={usd}")));
        let cmd = cmd.args(request.model.map(|model| format!("--model={model}")));

        let (mut capped, mut throttle, mut complaint) = (None, Throttle::new(), String::new());
        let ended =
            supervise(&cmd, request.scope, request.limits, request.transcript, &mut |stream, line| {
                if stream == Stream::Stdout && hear(&mut dialect, line, &mut account) {
                    let usage = self.prices.apply(account.usage, account.model.as_deref(), request);
                    let activity = account.steps.drain(..).rev().find_map(|step| step.activity());
                    if throttle.allows() {
                        progress(Progress { activity, usage });
                    }
                    if account.wants_more() && capped.is_none() {
                        capped = meter::capped(request, usage);
                    }
                } else if !line.trim().is_empty() && !line.starts_with([' ', '{', '}']) {
                    // What is indented is the stack trace below the message.
                    headline(line).clone_into(&mut complaint);
                }
                match account.state {
                    _ if capped.is_some() => Flow::Stop,
                    State::Hopeless(_) => Flow::Stop,
                    State::Done | State::Failed(_) => Flow::WindDown,
                    _ => Flow::Continue,
                }
            })?;
        dialect.conclude(ended, &mut account);

        let mut report = report_of(&mut account, &file, request);
        let end = match (&account.state, capped) {
            _ if ended == Ended::Cancelled => End::Interrupted,
            (State::Done, _) => match (&report, account.denial()) {
                (Err(error), _) => report::invalid(error),
                (_, Some(denial)) if !request.wants_report => denial,
                _ => End::Finished,
            },
            (_, Some(capped)) => capped,
            _ => unfinished::<D>(&account, ended, request, &complaint),
        };
        if let Ok(Report { summary: summary @ None, .. }) = &mut report {
            let text = prefix(account.text.trim(), SUMMARY_BYTES);
            *summary = (!text.is_empty() && !request.wants_report).then(|| text.to_owned());
        }
        Ok(self.prices.reply(request, end, report.unwrap_or_default(), account.model, account.usage))
    }
}

/// Returns whether the line was an event.
fn hear<D: Dialect>(dialect: &mut D, line: &str, account: &mut Account) -> bool {
    let Some(Ok(event)) = line.starts_with('{').then(|| json::parse(line)) else { return false };
    if matches!(account.state, State::Unheard) {
        account.state = State::Waiting;
    }
    dialect.hear(event, account);
    true
}

fn report_of(account: &mut Account, file: &ResultFile, request: &Request) -> Result<Report> {
    let given = account.structured.take().map_or_else(|| file.read(), |value| Ok(Some(value)))?;
    match given {
        Some(value) => Report::from_json(value),
        None if request.wants_report => Report::from_message(&account.text),
        None => Ok(Report::default()),
    }
}

fn unfinished<D: Dialect>(account: &Account, ended: Ended, request: &Request, complaint: &str) -> End {
    match (&account.state, ended) {
        (State::Hopeless(fault), _)
        | (State::Retrying(fault), Ended::Exited(_) | Ended::TimedOut | Ended::Silent)
        | (State::Failed(fault), Ended::Exited(_) | Ended::Stopped) => fault.end(D::NAME, D::SIGN_IN),
        // Otherwise it has only failed because we interrupted it.
        (State::Failed(fault), _) if fault.cause != fault::Cause::Other => fault.end(D::NAME, D::SIGN_IN),
        (State::Working, Ended::Exited(0)) if let Some(denial) = account.denial() => denial,
        (State::Unheard | State::Waiting, Ended::Silent) => End::Outage("the model never answered".into()),
        (State::Unheard, Ended::Exited(1..128)) => fault::cannot_start(D::NAME, complaint),
        _ => fault::cut_short(ended, request.limits, complaint),
    }
}

pub(super) fn readable<D: Dialect>(transcript: &str) -> String {
    let (mut dialect, mut account, mut text) = (D::default(), Account::default(), String::new());
    for line in transcript.lines() {
        if !hear(&mut dialect, line, &mut account) {
            text.extend([line, "\n"]);
        }
        text.extend(account.steps.drain(..).map(|step| step.to_string()));
    }
    text
}
