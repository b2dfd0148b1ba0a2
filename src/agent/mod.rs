//! Calling an agent. Each kind has an adapter, and all implement one trait.
//!
//! An adapter says how a call ended and what it cost, and never whether the work is any good.

mod activity;
mod check;
mod choose;
mod cli;
mod command;
mod exchange;
mod fault;
mod http;
mod json;
mod meter;
mod result;

use std::path::Path;

use anyhow::Result;

pub use check::{Advice, CHECK_INTERVAL, CheckServer, ask_runner};
pub use choose::{choose, is_custom, names, readable};
pub use meter::cap_after;
pub use result::AgentResult;

use crate::{
    clock::Time,
    config::Cap,
    error::Problem,
    gate::Access,
    process::{Limits, Scope},
    sandbox::{Allowed, model_keys},
    store::record::Usage,
};

pub trait Agent: Send + Sync {
    fn name(&self) -> &str;

    /// Whether calls to this model should report a cost. A single call may still fail to.
    fn knows_cost(&self, model: Option<&str>) -> bool;

    /// The environment variable that holds the API key to which calls are billed, if there is one.
    fn billed_key(&self) -> Option<&str>;

    /// Whether, with this access, it can run commands such as the tests and `git ralph ask`.
    fn has_shell(&self, access: &Access) -> bool {
        !matches!(access, Access::ReadOnly)
    }

    /// Whether its tools for files are ours, and so run outside the sandbox.
    fn uses_our_tools(&self) -> bool {
        false
    }

    /// Why a call would probably be refused, as far as can be told without calling a model.
    fn likely_refusal(&self, _model: Option<&str>) -> Option<Problem> {
        None
    }

    /// What to add to a prompt that asks only for a summary, where a last message is not the way to give it.
    fn way_to_sum_up(&self) -> &str {
        ""
    }

    /// What the sandbox must let through for it to reach its model. Unless it says, that is any model's key.
    fn needs(&self) -> Allowed {
        Allowed { env: model_keys(), ..Allowed::default() }
    }

    /// Make one call, in a fresh context. `Err` is for our own errors; the agent's failures are in
    /// [`End`].
    fn run(&self, request: &Request, progress: &mut dyn FnMut(Progress)) -> Result<Reply>;
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub prompt: &'a str,
    pub model: Option<&'a str>,
    pub effort: Option<&'a str>,
    pub access: &'a Access,
    /// Whether the call fails without a valid [`AgentResult`]. The adapter tells the agent how to give it.
    pub wants_report: bool,
    pub scope: &'a Scope,
    pub limits: Limits,
    /// What this call may spend. It is checked between requests to the model, so one can overshoot.
    pub cap: Cap,
    /// A directory for the files that the adapter and the agent exchange. It must be writable in the
    /// sandbox.
    pub dir: &'a Path,
    pub transcript: &'a Path,
}

#[derive(Clone, Debug)]
pub struct Progress {
    /// What the agent has just begun, in its own words and not yet safe for a terminal.
    pub activity: Option<String>,
    /// What this call has used so far.
    pub usage: Usage,
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub end: End,
    /// If the agent gave no result, this has only a summary, taken from its final message.
    pub report: AgentResult,
    /// The model that served the call, where the agent says; else the one asked for.
    pub model: Option<String>,
    pub usage: Usage,
}

#[derive(Clone, Debug)]
pub enum End {
    /// The agent says that it is done, so its work can be checked.
    Finished,
    Failed(String),
    TimedOut(String),
    /// It was stopped at [`Request::cap`].
    Capped(String),
    Interrupted,
    /// A usage limit, which says nothing about the work.
    Limited {
        resets: Option<Time>,
    },
    Outage(String),
    /// A bad key, no credit, or an agent that cannot start: no other call would fare better.
    Refused(Problem),
}
