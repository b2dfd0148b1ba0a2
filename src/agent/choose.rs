//! From a name, or from what is installed, to an agent.

use anyhow::Result;

use super::{
    Agent,
    cli::{self, Claude, CliAgent, Codex, Dialect, Gemini, OpenCode},
    command::Custom,
    http::{self, Http},
};
use crate::{
    config::{COMMAND_AGENT, Settings},
    error::Problem,
};

/// The agent CLIs, in the order in which they are looked for on PATH.
const CLIS: [&str; 4] = [Claude::NAME, Codex::NAME, Gemini::NAME, OpenCode::NAME];

pub const NAMES: [&str; 6] = [CLIS[0], CLIS[1], CLIS[2], CLIS[3], http::NAME, COMMAND_AGENT];

/// The agent of this name, else the one that the settings name or imply, else the first installed.
pub fn choose(settings: &Settings, name: Option<&str>) -> Result<Box<dyn Agent>> {
    let name = name
        .or(settings.agent.as_deref())
        .or(settings.agent_command.as_ref().map(|_| COMMAND_AGENT))
        .or(settings.api.as_ref().map(|_| http::NAME))
        .or_else(|| CLIS.into_iter().find(|name| which::which(name).is_ok()))
        .ok_or_else(|| {
            Problem::new(format!("no agent was found: none of {} is on PATH", CLIS.join(", ")))
                .hint(format!("install one, for example with `npm install -g {}`", Claude::PACKAGE))
                .hint("or give your own with `git ralph init --agent-command CMD`")
                .hint("or an API with `git config ralph.apiUrl URL`")
        })?;
    Ok(match name.to_lowercase().as_str() {
        Claude::NAME => Box::new(CliAgent::<Claude>::new(settings)?),
        Codex::NAME => Box::new(CliAgent::<Codex>::new(settings)?),
        Gemini::NAME => Box::new(CliAgent::<Gemini>::new(settings)?),
        OpenCode::NAME => Box::new(CliAgent::<OpenCode>::new(settings)?),
        http::NAME => Box::new(Http::new(settings)?),
        COMMAND_AGENT => Box::new(Custom::new(settings)?),
        _ => Err(Problem::usage(format!("there is no agent '{name}'")).hint(format!(
            "choose one of {}, or give your own with `--agent-command CMD`",
            NAMES.join(", ")
        )))?,
    })
}

/// A transcript as a person would read it. It is not yet safe for a terminal.
pub fn readable(agent: &str, transcript: &str) -> String {
    match agent {
        Claude::NAME => cli::readable::<Claude>(transcript),
        Codex::NAME => cli::readable::<Codex>(transcript),
        Gemini::NAME => cli::readable::<Gemini>(transcript),
        OpenCode::NAME => cli::readable::<OpenCode>(transcript),
        _ => transcript.to_owned(),
    }
}
