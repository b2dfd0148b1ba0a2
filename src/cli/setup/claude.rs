//! `git ralph claude`: the loop inside a Claude Code conversation, as the plugin calls it.
//!
//! Whether work remains is asked of the graph, never of what the model says. Only a conversation
//! that began a loop is ever kept from stopping, and only up to a cap.

use std::{fs, io};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::conversation::{Conversation, file_of, own_file, settings};
use crate::{error::Exit, git::Repo, graph::FeatureName, store::Store, ui::Ui};

/// What the plugin for Claude Code calls
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Bind this conversation to the backlog, and print the first task
    Begin {
        /// Work on this feature only
        feature: Option<FeatureName>,

        /// How often the conversation may be sent back to work
        #[arg(long, value_name = "N", default_value_t = 30)]
        max_iterations: u32,
    },
    /// Answer a Stop hook, whose event is on stdin
    Stop,
    /// Release this conversation, once its turn ends
    End,
}

#[derive(Deserialize)]
struct StopEvent {
    session_id: String,
    #[serde(default)]
    background_tasks: Vec<BackgroundTask>,
}

#[derive(Deserialize)]
struct BackgroundTask {
    #[serde(default, rename = "type")]
    kind: String,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Answer {
    Continue {
        decision: &'static str,
        reason: String,
    },
    Stop {
        #[serde(rename = "systemMessage")]
        message: String,
    },
}

pub fn run(command: Command, ui: &Ui) -> Result<Exit> {
    let said = match command {
        Command::Begin { feature, max_iterations } => begin(feature, max_iterations)?,
        Command::End => end()?.into(),
        Command::Stop => {
            if let Some(answer) = stop()? {
                Ui { json: true, ..*ui }.data(&answer)?;
            }
            return Ok(Exit::Done);
        }
    };
    ui.result(&said, |out| Ok(writeln!(out, "{said}")?))?;
    Ok(Exit::Done)
}

fn begin(feature: Option<FeatureName>, iterations_left: u32) -> Result<String> {
    let repo = Repo::discover()?;
    let store = Store::open(&repo);
    store.refuse_in_attempt()?;
    let (file, view) = (own_file(&repo)?, store.read()?);
    feature.iter().try_for_each(|name| crate::cli::require_feature(&view, name))?;
    // A second `begin` keeps the first one's settings, or the model could use it to get its own changes
    // to them accepted.
    let (task, state, settings) = match Conversation::load(&file) {
        Some(earlier) => (earlier.task, earlier.state, earlier.settings),
        None => (None, view.tip(), settings(&repo)?),
    };
    let mut conversation =
        Conversation { feature, iterations_left, task, state, settings, is_cancelled: false };
    let Some(orders) = conversation.next(&view)? else { return Ok(NOTHING_LEFT.into()) };
    conversation.save(&file)?;
    Ok(orders)
}

/// The model can call this too, so only the Stop hook frees it, and tells the user how things stand.
fn end() -> Result<&'static str> {
    let file = own_file(&Repo::discover()?)?;
    let Some(conversation) = Conversation::load(&file) else { return Ok("This conversation has no loop.") };
    Conversation { is_cancelled: true, ..conversation }.save(&file).map(|()| "The loop ends with this turn.")
}

const NOTHING_LEFT: &str = "No task is ready for this conversation. `git ralph status` shows what is held, \
    and `git ralph run` works the stages of a workflow.";

/// The answer to the Stop hook. `None` lets the conversation stop with no message.
fn stop() -> Result<Option<Answer>> {
    let event: StopEvent = serde_json::from_reader(io::stdin()).context("stdin is not a Stop event")?;
    // The hook runs in every conversation, and most of them have no loop.
    let Ok(repo) = Repo::discover() else { return Ok(None) };
    let file = file_of(&repo, &event.session_id);
    let Some(mut conversation) = Conversation::load(&file) else { return Ok(None) };
    // The conversation resumes by itself when its subagent has finished.
    if event.background_tasks.iter().any(|task| task.kind == "subagent") {
        return Ok(None);
    }

    let view = Store::open(&repo).read()?;
    let why = match conversation.next(&view)? {
        _ if conversation.is_cancelled => "The loop was cancelled.",
        Some(reason) if conversation.iterations_left > 0 => {
            conversation.iterations_left -= 1;
            conversation.save(&file)?;
            return Ok(Some(Answer::Continue { decision: "block", reason }));
        }
        Some(_) => {
            "The loop reached its cap on iterations with tasks left. `/ralph:start --here` carries on."
        }
        None => NOTHING_LEFT,
    };
    fs::remove_file(file)?;
    Ok(Some(Answer::Stop { message: format!("{why} {}", conversation.account(&view)?) }))
}
