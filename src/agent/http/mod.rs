//! An agent of our own, for any server that speaks OpenAI's chat completions.
//!
//! The model works through a few file tools and ends by calling `submit`. It has no shell.

mod allowed_files;
mod client;
mod tools;
mod wire;

use anyhow::Result;
use serde_json::json;

use self::{
    allowed_files::AllowedFiles,
    client::{Client, RequestFailure},
    tools::ToolUse,
    wire::{Chat, ChatMessage, Choice},
};
use super::{
    Advice, Agent, AgentResult, End, Progress, Reply, Request,
    activity::{Activity, headline},
    check, fault,
    meter::{self, Prices},
};
use crate::{
    config::Settings,
    error::Problem,
    gate::Access,
    process::{BoundedLog, Stopwatch},
    store::record::Usage,
};

pub(super) const NAME: &str = "api";

const MOST_TURNS: u32 = 200;
const MOST_BAD_REPLIES_IN_A_ROW: u32 = 3;

const INSTRUCTIONS: &str = "You are working alone in a checkout of a git repository, through the tools \
    that you are given. Paths are relative to the top of the checkout. You cannot run commands; the \
    runner runs the project's checks. Read a file before you change it. Make a large change \
    as several calls. Every reply must call a tool. When the work is done, or you find that it cannot \
    be done, call `submit`.";

pub(super) struct Http {
    client: Client,
    prices: Prices,
}

impl Http {
    pub fn new(settings: &Settings) -> Result<Self> {
        let api = settings.api.as_ref().ok_or_else(|| {
            Problem::new(format!("the agent '{NAME}' has no server"))
                .hint("name one, as in `git config ralph.apiUrl https://openrouter.ai/api/v1`")
        })?;
        Ok(Self { client: Client::new(api, settings.outage_wait)?, prices: Prices(settings.prices.clone()) })
    }
}

impl Agent for Http {
    fn name(&self) -> &str {
        NAME
    }

    fn knows_cost(&self, model: Option<&str>) -> bool {
        self.client.reports_cost() || self.prices.of(model).is_some()
    }

    fn billed_key(&self) -> Option<&str> {
        self.client.key_variable()
    }

    fn has_shell(&self, _: &Access) -> bool {
        false
    }

    fn likely_refusal(&self, model: Option<&str>) -> Option<Problem> {
        model.is_none().then(no_model)
    }

    fn run(&self, request: &Request, progress: &mut dyn FnMut(Progress)) -> Result<Reply> {
        let log = BoundedLog::create(request.transcript)?;
        let mut talk =
            ChatSession { agent: self, request, progress, log, served: None, usage: Usage::UNKNOWN };
        let (end, report) = match talk.until_submitted()? {
            Ok(report) => (End::Finished, report),
            Err(end) => (end, AgentResult::default()),
        };
        Ok(self.prices.reply(request, end, report, talk.served, talk.usage))
    }
}

fn no_model() -> Problem {
    Problem::new(format!("the agent '{NAME}' has no model"))
        .hint("name one with `--model`, or `git config ralph.model NAME`")
}

struct ChatSession<'a> {
    agent: &'a Http,
    request: &'a Request<'a>,
    progress: &'a mut dyn FnMut(Progress),
    log: BoundedLog,
    served: Option<String>,
    usage: Usage,
}

impl ChatSession<'_> {
    fn until_submitted(&mut self) -> Result<Result<AgentResult, End>> {
        let request = self.request;
        let Some(model) = request.model else { return Ok(Err(End::Refused(no_model()))) };
        let mut chat = Chat {
            model,
            reasoning_effort: request.effort,
            tools: tools::offered(request.access, check::is_offered(request.dir)),
            messages: vec![ChatMessage::system(INSTRUCTIONS), ChatMessage::user(request.prompt)],
        };
        let allowed = AllowedFiles { top: &request.scope.dir, access: request.access };
        let (started, mut bad_replies) = (Stopwatch::start(), 0);

        for turn in 0..MOST_TURNS {
            let choice = match self.ask(&chat, started, turn == 0)? {
                Ok(choice) => choice,
                Err(end) => return Ok(Err(end)),
            };
            let text = choice.message.text();
            if !text.trim().is_empty() {
                self.note(&Activity::Said(text.clone()))?;
            }
            match tools::calls_in(&choice) {
                Ok(calls) => {
                    bad_replies = 0;
                    chat.messages.push(choice.message);
                    if let Some(report) = self.perform(calls, &allowed, &mut chat.messages)? {
                        return Ok(Ok(report));
                    }
                }
                Err(flaw) => {
                    self.note(&Activity::Notice(format!("{flaw:#}")))?;
                    bad_replies += 1;
                    if bad_replies == MOST_BAD_REPLIES_IN_A_ROW {
                        let reason =
                            format!("the model gave {bad_replies} unusable replies in a row: {flaw:#}");
                        return Ok(Err(End::Failed(headline(&reason).into())));
                    }
                    // Invalid tool calls are left out of the history, since some servers refuse a history
                    // that has them.
                    let again =
                        format!("Nothing in that reply was carried out, because {flaw:#}. Try again.");
                    chat.messages.extend([ChatMessage::assistant(&text), ChatMessage::user(&again)]);
                }
            }
            if let Some(end) = self.spent_all() {
                return Ok(Err(end));
            }
        }
        Ok(Err(End::Failed(format!("the model had not finished after {MOST_TURNS} replies"))))
    }

    fn ask(&mut self, chat: &Chat, started: Stopwatch, is_first: bool) -> Result<Result<Choice, End>> {
        let (client, request) = (&self.agent.client, self.request);
        let mut on_retry = |fault: &fault::Fault| self.note(&Activity::Notice(fault.message.clone()));
        let completion = client.complete(chat, request, started, &mut on_retry)?;
        Ok(match completion {
            Ok(completion) => {
                self.served = completion.model.or(self.served.take());
                meter::count(&mut self.usage, completion.usage.map_or(Usage::UNKNOWN, |usage| usage.usage()));
                Ok(completion.choices.into_iter().next().unwrap_or_default())
            }
            Err(RequestFailure::Ended(ended)) => Err(fault::cut_short(ended, request.limits, "")),
            Err(RequestFailure::Fault(fault)) => {
                self.note(&Activity::Notice(fault.message.clone()))?;
                Err(fault.end(&client.to_string(), &client.sign_in(), !is_first))
            }
        })
    }

    /// Carry out a reply's calls in order. A `submit` counts only if those before it worked.
    fn perform(
        &mut self,
        calls: Vec<(String, Activity, ToolUse)>,
        allowed: &AllowedFiles,
        messages: &mut Vec<ChatMessage>,
    ) -> Result<Option<AgentResult>> {
        let (mut all_worked, mut submitted) = (true, None);
        for (id, step, call) in calls {
            self.note(&step)?;
            let result = match call {
                ToolUse::Submit(report) => {
                    submitted = Some(*report);
                    Ok("Not submitted, because another call in the same reply failed.".into())
                }
                ToolUse::Check => {
                    let advice = check::ask_runner(self.request.dir);
                    // The model must see any other verdict before it submits.
                    all_worked &= matches!(advice, Ok(Advice::WouldLand));
                    advice.map(|it| format!("{}\n\n{}", it.text(), it.next_step("`flags` in `submit`")))
                }
                ToolUse::File(tool) => tool.run(allowed).inspect_err(|_| all_worked = false),
            };
            let output = result.unwrap_or_else(|error| format!("Error: {error:#}"));
            if submitted.is_none() {
                self.note(&Activity::Got(output.clone()))?;
            }
            messages.push(ChatMessage::tool(id, &output));
        }
        let submitted = submitted.filter(|_| all_worked);
        if let Some(report) = &submitted {
            self.log.append(format!("{:#}\n", json!(report)).as_bytes())?;
        }
        Ok(submitted)
    }

    fn spent_all(&self) -> Option<End> {
        let cap = self.request.cap;
        let usage = self.priced();
        if (cap.tokens.is_some() || cap.usd.is_some()) && usage == Usage::UNKNOWN {
            let problem =
                Problem::new(format!("{} does not report usage, so a cap cannot be kept", self.agent.client));
            return Some(End::Refused(
                problem.hint("remove the cap, and limit the run with `--max-iterations`"),
            ));
        }
        meter::capped(self.request, usage)
    }

    fn priced(&self) -> Usage {
        self.agent.prices.apply(self.usage, self.served.as_deref(), self.request)
    }

    fn note(&mut self, step: &Activity) -> Result<()> {
        let usage = self.priced();
        (self.progress)(Progress { activity: step.activity(), usage });
        Ok(self.log.append(step.to_string().as_bytes())?)
    }
}
