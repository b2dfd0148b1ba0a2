//! The user's own agent: a shell command that gets the prompt on stdin.

use std::{
    path::Path,
    sync::{
        atomic::Ordering,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::{
    Agent, AgentResult, End, Progress, Reply, Request,
    activity::{Throttle, headline},
    cli::{self, CliFolder, with_own_folders},
    exchange::ResultFile,
    fault, json,
    meter::Prices,
    result,
};
use crate::{
    config::{COMMAND_AGENT, Settings},
    error::Problem,
    gate::Access,
    process::{Cmd, Ended, Flow, Scope, Stopwatch, Stream, supervise},
    sandbox::Allowed,
    store::record::Usage,
};

/// `EX_TEMPFAIL`: the exit code by which the command says that its model is unavailable.
const TRY_LATER: i32 = 75;
/// A command that has written its result, and then printed nothing for this long, is assumed to hang.
const LINGERING: Duration = Duration::from_secs(10);

pub(super) struct Custom {
    line: String,
    prices: Prices,
    /// Those of the agent CLIs that the line names.
    folders: Vec<&'static CliFolder>,
    needs: Allowed,
}

/// The fields of the result file that say which model ran and what it cost.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Billing {
    model: Option<String>,
    usage: Spent,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spent {
    input_tokens: u64,
    cached_tokens: u64,
    output_tokens: u64,
    cost_usd: Option<f64>,
}

impl Custom {
    pub fn new(settings: &Settings) -> Result<Self> {
        let line = settings.agent_command.clone().ok_or_else(|| {
            Problem::new(format!("the agent '{COMMAND_AGENT}' has no command"))
                .hint("give it with `--agent-command CMD`, or `git config ralph.agentCommand CMD`")
        })?;
        let (programs, needs) = cli::named_in(&line, settings);
        let folders = programs.iter().flat_map(|program| program.folders).collect();
        Ok(Self { line, prices: Prices(settings.prices.clone()), folders, needs })
    }
}

impl Agent for Custom {
    fn name(&self) -> &str {
        COMMAND_AGENT
    }

    /// There is no telling before the first result arrives, so assume that it does.
    fn knows_cost(&self, _: Option<&str>) -> bool {
        true
    }

    fn billed_key(&self) -> Option<&str> {
        None
    }

    fn has_shell(&self, _: &Access) -> bool {
        true
    }

    fn way_to_sum_up(&self) -> &str {
        "\nWrite your summary to the file that $RALPH_RESULT names, as JSON such as {\"summary\": \"...\"}. What \
         you print does not go into the commit message.\n"
    }

    fn needs(&self) -> Allowed {
        self.needs.clone()
    }

    fn run(&self, request: &Request, progress: &mut dyn FnMut(Progress)) -> Result<Reply> {
        let call = |scope: &Scope| self.call(&Request { scope, ..*request }, progress);
        with_own_folders(self.folders.iter().copied(), request.scope, call)
    }
}

impl Custom {
    fn call(&self, request: &Request, progress: &mut dyn FnMut(Progress)) -> Result<Reply> {
        let file = ResultFile::fresh(request.dir)?;
        let mut prompt = request.prompt.to_owned();
        if request.wants_report {
            let (place, schema) = (file.0.display(), json::schema::<AgentResult>().to_value());
            prompt += &format!(
                "\n\nLast of all, write your result to $RALPH_RESULT ({place}), as JSON of this schema:\n{schema}\n"
            );
        }
        let cmd = Cmd::shell(&self.line).env(ResultFile::VARIABLE, &file.0).input(prompt);
        let cmd = cmd.env("RALPH_EFFORT", request.effort.unwrap_or_default());

        let (mut last, mut has_output, mut throttle) = (String::new(), false, Throttle::new());
        let ended = watch(&cmd, request, &file, &mut |stream, line| {
            let line = headline(line).trim();
            if !line.is_empty() {
                line.clone_into(&mut last);
                has_output |= stream == Stream::Stdout;
                if throttle.allows() {
                    progress(Progress { activity: Some(line.into()), usage: Usage::UNKNOWN });
                }
            }
            Flow::Continue
        })?;

        // The usage counts even if the rest of the result is invalid.
        let (bill, report) = match file.read() {
            Ok(Some(value)) => match bill(&value) {
                Ok(bill) => (bill, Some(AgentResult::from_json(value))),
                Err(error) => (Billing::default(), Some(Err(error))),
            },
            Ok(None) => (Billing::default(), None),
            Err(error) => (Billing::default(), Some(Err(error))),
        };
        let end = match (ended, &report) {
            (Ended::Exited(0) | Ended::TimedOut | Ended::Silent | Ended::Stopped, Some(Ok(_))) => {
                End::Finished
            }
            (Ended::Exited(0) | Ended::Stopped, Some(Err(error))) => result::invalid(error),
            (Ended::Exited(0), None) if request.wants_report => {
                result::invalid(&anyhow!("it wrote nothing to ${}", ResultFile::VARIABLE))
            }
            (Ended::Exited(0), None) => End::Finished,
            (Ended::Exited(TRY_LATER), _) => End::Outage(last),
            (Ended::Exited(126 | 127), None) if !has_output => {
                fault::cannot_start(headline(&self.line), &last)
            }
            _ => fault::cut_short(ended, request.limits, &last),
        };
        let Spent { input_tokens, cached_tokens, output_tokens, cost_usd } = bill.usage;
        let usage = Usage { input_tokens, cached_tokens, output_tokens, cost_usd };
        let model = bill.model.map(|model| headline(&model).to_owned()).filter(|model| !model.is_empty());
        // What it printed is no summary: records and commits are shared, and output may have anything in it.
        let report = report.and_then(Result::ok).unwrap_or_default();
        Ok(self.prices.reply(request, end, report, model, usage))
    }
}

fn bill(result: &Value) -> Result<Billing> {
    let bill: Billing = json::typed(result.clone())?;
    ensure!(bill.usage.cost_usd.is_none_or(|cost| cost >= 0.0), "its cost is negative");
    Ok(bill)
}

/// Run the command under supervision, and stop it if it hangs after writing its result.
fn watch(
    cmd: &Cmd,
    request: &Request,
    file: &ResultFile,
    on_line: &mut dyn FnMut(Stream, &str) -> Flow,
) -> Result<Ended> {
    let scope = &Scope { cancel: request.scope.cancel.child(), ..request.scope.clone() };
    let modified = || [&file.0, request.transcript].map(|path: &Path| path.metadata().ok()?.modified().ok());
    let ended = thread::scope(|threads| {
        let (_running, over) = mpsc::channel::<()>();
        threads.spawn(move || {
            let (mut seen, mut unchanged) = (modified(), Stopwatch::start());
            while over.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                let now = modified();
                if now != seen || scope.is_waiting.load(Ordering::SeqCst) {
                    (seen, unchanged) = (now, Stopwatch::start());
                } else if unchanged.elapsed() > LINGERING && matches!(file.read(), Ok(Some(_))) {
                    scope.cancel.cancel();
                }
            }
        });
        supervise(cmd, scope, request.limits, request.transcript, on_line)
    })?;
    Ok(if ended == Ended::Cancelled && !request.scope.cancel.is_cancelled() { Ended::Stopped } else { ended })
}
