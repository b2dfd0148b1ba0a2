//! One adapter an agent, behind one trait.
//!
//! An adapter says how a call ended and what it cost, and never whether the work is any good.

mod choose;
mod cli;
mod command;
mod exchange;
mod fault;
mod http;
mod json;
mod meter;
mod result;
mod step;

use std::path::Path;

use anyhow::Result;

pub use choose::{NAMES, choose, readable};
pub use result::AgentResult;

use crate::{
    clock::Time,
    config::Cap,
    error::Problem,
    gate::Access,
    process::{Limits, Scope},
    store::record::Usage,
};

pub trait Agent: Send + Sync {
    fn name(&self) -> &str;

    /// Whether calls to this model can be expected to have a cost. One may still come without.
    fn knows_cost(&self, model: Option<&str>) -> bool;

    /// The variable in our environment whose key its calls are billed to.
    fn billed_key(&self) -> Option<&str>;

    /// Whether, with this access, it can run commands such as the tests and `git ralph ask`.
    fn has_shell(&self, access: &Access) -> bool;

    /// Why a call would probably be refused, as far as can be told without calling a model.
    fn doubt(&self, _model: Option<&str>) -> Option<Problem> {
        None
    }

    /// Make one call, in a fresh context. An error is a fault of ours; the agent's are in [`End`].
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
    /// For the files that the adapter and the agent exchange. It must be writable in the sandbox.
    pub dir: &'a Path,
    pub transcript: &'a Path,
}

#[derive(Clone, Debug)]
pub struct Progress {
    /// What the agent has just begun, in its own words and not yet safe for a terminal.
    pub activity: Option<String>,
    /// Of this call so far.
    pub usage: Usage,
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub end: End,
    /// Empty if the agent gave none, but for a summary taken from its last words.
    pub report: AgentResult,
    /// The model that served the call, where the agent says; else the one asked for.
    pub model: Option<String>,
    pub usage: Usage,
}

#[derive(Clone, Debug)]
pub enum End {
    /// It says that it is done, so its work can be judged.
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
