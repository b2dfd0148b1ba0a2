//! Agents that are programs with a stream of JSON events.
//!
//! Each has a [`Dialect`], which says how to start it and turns its events into one [`CallRecord`].
//! All four exit 0 having done nothing, so a call has finished only if an event says so.

mod call_record;
mod claude;
mod codex;
mod gemini;
mod home;
mod needs;
mod opencode;
mod session_file;

use std::marker::PhantomData;

use anyhow::Result;
use serde::de::DeserializeOwned;

pub(super) use self::{
    claude::Claude,
    codex::Codex,
    gemini::Gemini,
    home::{CliFolder, with_own_folders},
    opencode::OpenCode,
};
use super::{
    Agent, AgentResult, End, Progress, Reply, Request,
    activity::{Throttle, headline, prefix},
    fault, json,
    meter::{self, Prices},
    result,
};
use crate::{
    config::{Sandbox, Settings},
    error::Problem,
    gate::Access,
    process::{Cmd, Ended, Flow, Stream, supervise},
    sandbox::{Allowed, Backend},
    words::Words,
};
use call_record::{CallRecord, CallState};
use needs::Cloud;

const SUMMARY_BYTES: usize = 4000;

pub(super) trait Dialect: Default {
    /// The agent's name, which is also that of its program.
    const NAME: &str;
    /// The npm package that installs the program.
    const PACKAGE: &str;
    /// The hint that tells a person how to sign in.
    const SIGN_IN: &str;
    /// The arguments of a command that exits 0 if the user is signed in.
    const STATUS: Option<[&str; 2]> = None;
    const KEYS: &[&str];
    /// How the names of its own variables start.
    const VARIABLES: Words;
    const FOLDERS: &[CliFolder];
    const CLOUDS: &[Cloud] = &[];
    const REPORTS_COST: bool;
    /// The option that makes the program enforce a budget in dollars itself.
    const BUDGET_OPTION: Option<&str> = None;

    type Event: DeserializeOwned;

    /// Add its arguments and environment to `cmd`. The prompt goes to stdin.
    fn command(&mut self, cmd: Cmd, request: &Request) -> Result<Cmd>;

    /// What the sandbox must let through for it to reach its model.
    fn needs() -> Allowed {
        let mut needs = needs::needs(Self::VARIABLES, Self::FOLDERS, Self::CLOUDS);
        needs.env.extend(Self::KEYS.iter().map(|&name| name.into()));
        // There Claude Code keeps its sign-in in the keychain.
        if cfg!(target_os = "macos") && Self::NAME == Claude::NAME {
            needs.write.extend(std::env::home_dir().map(|home| home.join("Library/Keychains")));
        }
        needs
    }

    /// What to add to the prompt when the role needs a structured result.
    fn ask_for_report() -> String {
        let schema = json::schema::<AgentResult>().to_value();
        format!("End your last message with your result, as one JSON object of this schema:\n{schema}")
    }

    /// Escape whatever the program would expand, so that the model gets the prompt as written.
    fn escape(prompt: String) -> String {
        prompt
    }

    fn read_event(&mut self, event: Self::Event, record: &mut CallRecord);

    /// Read what the stream does not say, such as the session file, once the program has ended.
    fn conclude(&mut self, _ended: Ended, _account: &mut CallRecord) {}
}

pub(super) struct CliAgent<D> {
    prices: Prices,
    /// The program runs through a sandbox wrapper. That may be a container, so the program and its
    /// sign-in need not exist here.
    is_wrapped: bool,
    dialect: PhantomData<fn() -> D>,
}

impl<D: Dialect> CliAgent<D> {
    pub fn new(settings: &Settings) -> Result<Self> {
        let is_wrapped = matches!(&settings.sandbox, Sandbox::Wrapper(line) if !Backend::command(line).denies_by_default());
        if !is_wrapped && which::which(D::NAME).is_err() {
            let problem = Problem::new(format!("the agent '{}' is not on PATH", D::NAME));
            return Err(problem.hint(format!("install it with `npm install -g {}`", D::PACKAGE)).into());
        }
        Ok(Self { prices: Prices(settings.prices.clone()), is_wrapped, dialect: PhantomData })
    }
}

impl<D: Dialect> Agent for CliAgent<D> {
    fn name(&self) -> &str {
        D::NAME
    }

    fn knows_cost(&self, model: Option<&str>) -> bool {
        D::REPORTS_COST || self.prices.of(model).is_some()
    }

    fn billed_key(&self) -> Option<&str> {
        D::KEYS.iter().copied().find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
    }

    fn has_shell(&self, access: &Access) -> bool {
        !matches!(access, Access::ReadOnly)
    }

    fn likely_refusal(&self, _: Option<&str>) -> Option<Problem> {
        let status = D::STATUS.filter(|_| !self.is_wrapped && self.billed_key().is_none())?;
        let is_signed_in = Cmd::new(D::NAME).args(status).run().is_ok();
        (!is_signed_in).then(|| Problem::new(format!("{} is not signed in", D::NAME)).hint(D::SIGN_IN))
    }

    fn needs(&self) -> Allowed {
        D::needs()
    }

    fn run(&self, request: &Request, progress: &mut dyn FnMut(Progress)) -> Result<Reply> {
        with_own_folders(D::FOLDERS, request.scope, |scope| {
            self.call(&Request { scope, ..*request }, progress)
        })
    }
}

/// The folders and the needs of each CLI that a command line names.
pub(super) fn named_in(line: &str) -> Vec<(&'static [CliFolder], Allowed)> {
    fn of<D: Dialect>(line: &str) -> Option<(&'static [CliFolder], Allowed)> {
        let mut words = line.split(|c: char| !c.is_alphanumeric() && c != '.');
        words.any(|word| word.split('.').next() == Some(D::NAME)).then(|| (D::FOLDERS, D::needs()))
    }
    [of::<Claude>, of::<Codex>, of::<Gemini>, of::<OpenCode>].iter().filter_map(|of| of(line)).collect()
}

impl<D: Dialect> CliAgent<D> {
    fn call(&self, request: &Request, progress: &mut dyn FnMut(Progress)) -> Result<Reply> {
        let prompt = match request.wants_report {
            true => format!("{}\n\n{}\n", request.prompt, D::ask_for_report()),
            false => request.prompt.to_owned(),
        };
        let cmd = Cmd::new(D::NAME).input(D::escape(prompt));
        let (mut dialect, mut record) = (D::default(), CallRecord::default());
        let cmd = dialect.command(cmd, request)?;
        // The program would enforce the budget at its own prices, so it is not asked to if the user has
        // set others.
        let budget = request.cap.usd.filter(|_| self.prices.of(request.model).is_none());
        let cmd = cmd.args(D::BUDGET_OPTION.zip(budget).map(|(option, usd)| format!("{option}={usd}")));
        let cmd = cmd.args(request.model.map(|model| format!("--model={model}")));

        let (mut capped, mut throttle, mut complaint) = (None, Throttle::new(), String::new());
        let ended =
            supervise(&cmd, request.scope, request.limits, request.transcript, &mut |stream, line| {
                if stream == Stream::Stdout && read_event(&mut dialect, line, &mut record) {
                    let usage = self.prices.apply(record.usage, record.model.as_deref(), request);
                    let activity = record.steps.drain(..).rev().find_map(|step| step.activity());
                    if throttle.allows() {
                        progress(Progress { activity, usage });
                    }
                    if record.wants_more() && capped.is_none() {
                        capped = meter::capped(request, usage);
                    }
                } else if !line.trim().is_empty() && !line.starts_with([' ', '{', '}']) {
                    // Indented lines are the stack trace below the error message.
                    headline(line).clone_into(&mut complaint);
                }
                match record.state {
                    _ if capped.is_some() => Flow::Stop,
                    CallState::Stuck(_) => Flow::Stop,
                    CallState::Done | CallState::Failed(_) => Flow::WindDown,
                    _ => Flow::Continue,
                }
            })?;
        dialect.conclude(ended, &mut record);

        let mut report = report_of(&mut record, request);
        let end = match (&record.state, capped) {
            _ if ended == Ended::Cancelled => End::Interrupted,
            (CallState::Done, _) => match (&report, record.denial()) {
                (Err(error), _) => result::invalid(error),
                (_, Some(denial)) if !request.wants_report => denial,
                _ => End::Finished,
            },
            (_, Some(capped)) => capped,
            _ => unfinished::<D>(&record, ended, request, &complaint),
        };
        if let Ok(AgentResult { summary: summary @ None, .. }) = &mut report {
            let text = prefix(record.text.trim(), SUMMARY_BYTES);
            *summary = (!text.is_empty() && !request.wants_report).then(|| text.to_owned());
        }
        Ok(self.prices.reply(request, end, report.unwrap_or_default(), record.model, record.usage))
    }
}

/// Returns whether the line was an event.
fn read_event<D: Dialect>(dialect: &mut D, line: &str, record: &mut CallRecord) -> bool {
    let Some(Ok(event)) = line.starts_with('{').then(|| json::parse(line)) else { return false };
    if matches!(record.state, CallState::NoEvents) {
        record.state = CallState::Waiting;
    }
    dialect.read_event(event, record);
    true
}

/// The result is taken only from the model's own output, since any code that it runs could write a file.
fn report_of(record: &mut CallRecord, request: &Request) -> Result<AgentResult> {
    match record.structured.take() {
        Some(value) => AgentResult::from_json(value),
        None if request.wants_report => AgentResult::from_message(&record.text),
        None => Ok(AgentResult::default()),
    }
}

fn unfinished<D: Dialect>(record: &CallRecord, ended: Ended, request: &Request, complaint: &str) -> End {
    let end = |fault: &fault::Fault| fault.end(D::NAME, D::SIGN_IN, record.has_answered());
    match (&record.state, ended) {
        (CallState::Stuck(fault), _)
        | (CallState::Retrying(fault), Ended::Exited(_) | Ended::TimedOut | Ended::Silent)
        | (CallState::Failed(fault), Ended::Exited(_) | Ended::Stopped) => end(fault),
        // A failure with no specific cause only means that we interrupted the program.
        (CallState::Failed(fault), _) if fault.cause != fault::Cause::Other => end(fault),
        (CallState::Working, Ended::Exited(0)) if let Some(denial) = record.denial() => denial,
        (CallState::NoEvents | CallState::Waiting, Ended::Silent) => {
            End::Outage("the model never answered".into())
        }
        (CallState::NoEvents, Ended::Exited(1..128)) => fault::cannot_start(D::NAME, complaint),
        _ => fault::cut_short(ended, request.limits, complaint),
    }
}

pub(super) fn readable<D: Dialect>(transcript: &str) -> String {
    let (mut dialect, mut record, mut text) = (D::default(), CallRecord::default(), String::new());
    for line in transcript.lines() {
        if !read_event(&mut dialect, line, &mut record) {
            text.extend([line, "\n"]);
        }
        text.extend(record.steps.drain(..).map(|step| step.to_string()));
    }
    text
}
