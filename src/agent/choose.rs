//! From a name, or from what is installed, to an agent.

use anyhow::Result;

use super::{
    Agent,
    cli::{
        self, ACP, Acp, AcpTurn, CLIS, Claude, CliAgent, Codex, Dialect, Gemini, KNOWN_ACP_AGENTS, OpenCode,
    },
    command::Custom,
    http::{self, Http},
};
use crate::{
    config::{COMMAND_AGENT, Settings},
    error::Problem,
};

const CLAUDE: &str = Claude::PROGRAM.name;
const CODEX: &str = Codex::PROGRAM.name;
const GEMINI: &str = Gemini::PROGRAM.name;
const OPENCODE: &str = OpenCode::PROGRAM.name;

pub fn names() -> Vec<&'static str> {
    cli::programs().map(|program| program.name).chain([ACP, http::NAME, COMMAND_AGENT]).collect()
}

/// Whether the agent of this name is a command line of the user's, of which nothing is known beforehand.
pub fn is_custom(name: &str) -> bool {
    [COMMAND_AGENT, ACP].contains(&name)
}

/// The agent of this name, else the one that the settings name or imply, else the first installed.
pub fn choose(settings: &Settings, name: Option<&str>) -> Result<Box<dyn Agent>> {
    let clis = CLIS.map(|program| program.name);
    let name = name
        .or(settings.agent.as_deref())
        .or(settings.agent_command.as_ref().map(|_| COMMAND_AGENT))
        .or(settings.acp_command.as_ref().map(|_| ACP))
        .or(settings.api.as_ref().map(|_| http::NAME))
        .or_else(|| clis.into_iter().find(|name| which::which(name).is_ok()))
        .ok_or_else(|| {
            Problem::new(format!("no agent was found: none of {} is on PATH", clis.join(", ")))
                .hint(format!("for Claude Code, {}", Claude::PROGRAM.install))
                .hint("or name another with `git ralph init --agent NAME`, such as copilot, cursor or qwen")
                .hint("or give your own with `git ralph init --agent-command CMD`")
                .hint("or an API with `git config ralph.apiUrl URL`")
        })?;
    Ok(match name.to_lowercase().as_str() {
        CLAUDE => Box::new(CliAgent::<Claude>::new(settings)?),
        CODEX => Box::new(CliAgent::<Codex>::new(settings)?),
        GEMINI => Box::new(CliAgent::<Gemini>::new(settings)?),
        OPENCODE => Box::new(CliAgent::<OpenCode>::new(settings)?),
        ACP => Box::new(Acp::of_command(settings)?),
        http::NAME => Box::new(Http::new(settings)?),
        COMMAND_AGENT => Box::new(Custom::new(settings)?),
        other => match KNOWN_ACP_AGENTS.iter().find(|known| known.program.name == other) {
            Some(known) => Box::new(Acp::known(known, settings)?),
            None => Err(Problem::usage(format!("there is no agent '{name}'"))
                .hint(format!("choose one of {}", names().join(", ")))
                .hint("or, if it speaks the Agent Client Protocol: git config ralph.acpCommand CMD")
                .hint("or give your own with `--agent-command CMD`"))?,
        },
    })
}

/// A transcript as a person would read it. It is not yet safe for a terminal.
pub fn readable(agent: &str, transcript: &str) -> String {
    let is_acp = agent == ACP || KNOWN_ACP_AGENTS.iter().any(|known| known.program.name == agent);
    match agent {
        CLAUDE => cli::readable::<Claude>(transcript),
        CODEX => cli::readable::<Codex>(transcript),
        GEMINI => cli::readable::<Gemini>(transcript),
        OPENCODE => cli::readable::<OpenCode>(transcript),
        _ if is_acp => cli::readable::<AcpTurn>(transcript),
        _ => transcript.to_owned(),
    }
}
