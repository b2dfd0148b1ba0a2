//! `git ralph claude`: the loop inside a Claude Code conversation, as the plugin calls it.
//!
//! Whether work remains is asked of the graph, never of what the model says. Only a conversation
//! that began a loop is ever kept from stopping, and only up to a cap.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::{
    error::{Exit, Problem},
    git::Repo,
    graph::{FeatureName, RoleName, State, TaskId},
    hash::Digest,
    store::{Store, View},
    ui::Ui,
};

const SESSION_VARIABLE: &str = "CLAUDE_CODE_SESSION_ID";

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
    /// Release this conversation
    End,
}

/// What is kept between one hook and the next.
#[derive(Serialize, Deserialize)]
struct Conversation {
    feature: Option<FeatureName>,
    iterations_left: u32,
    /// The task that it was last given.
    task: Option<TaskId>,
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
        Command::Begin { feature, max_iterations } => {
            begin(Conversation { feature, iterations_left: max_iterations, task: None })?
        }
        Command::End => match fs::remove_file(own_file(&Repo::discover()?)?) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => "This conversation has no loop.".into(),
            removed => removed.map(|()| "The loop has ended.".into())?,
        },
        Command::Stop => {
            if let Some(answer) = stop()? {
                Ui { json: true, ..*ui }.result(&answer, |_| Ok(()))?;
            }
            return Ok(Exit::Done);
        }
    };
    ui.result(&said, |out| Ok(writeln!(out, "{said}")?))?;
    Ok(Exit::Done)
}

fn begin(mut conversation: Conversation) -> Result<String> {
    let repo = Repo::discover()?;
    let store = Store::open(&repo);
    store.refuse_in_attempt()?;
    let (file, view) = (own_file(&repo)?, store.read()?);
    conversation.feature.iter().try_for_each(|name| crate::cli::require_feature(&view, name))?;
    conversation.task = Conversation::load(&file).and_then(|earlier| earlier.task);
    let Some(orders) = conversation.next(&view)? else { return Ok(NOTHING_LEFT.into()) };
    conversation.save(&file)?;
    Ok(orders)
}

const NOTHING_LEFT: &str = "No task is ready for this conversation. `git ralph status` shows what is held, \
    and `git ralph run` works the stages of a workflow.";

/// `None` lets the conversation stop in silence.
fn stop() -> Result<Option<Answer>> {
    let event: StopEvent = serde_json::from_reader(io::stdin()).context("stdin is not a Stop event")?;
    // The hook runs in every conversation, most of which are no business of ours.
    let Ok(repo) = Repo::discover() else { return Ok(None) };
    let file = file_of(&repo, &event.session_id);
    let Some(mut conversation) = Conversation::load(&file) else { return Ok(None) };
    // It wakes again when its subagent has finished.
    if event.background_tasks.iter().any(|task| task.kind == "subagent") {
        return Ok(None);
    }

    let message = match conversation.next(&Store::open(&repo).read()?)? {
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
    Ok(Some(Answer::Stop { message: message.into() }))
}

impl Conversation {
    /// Choose the task to work on, and say how.
    fn next(&mut self, view: &View) -> Result<Option<String>> {
        let last = self.task.map(|id| view.try_task(id)).transpose()?.flatten();
        let unfinished =
            last.filter(|task| matches!(&task.state, State::Running { claim } if claim.by_person));
        let lead = if unfinished.is_some() { "is not closed yet. Carry on with it" } else { "is next" };
        self.task = match unfinished {
            Some(task) => Some(task.id),
            None => self.first_ready(view)?,
        };
        // The id alone: a task's text may come from anyone, and this is read as an instruction.
        let orders = |id: TaskId| {
            format!("Task {id} {lead}.\n\n{}", include_str!("plugin/loop.txt").replace("{id}", id.as_str()))
        };
        Ok(self.task.map(orders))
    }

    /// Other roles owe a result that only the runner can collect.
    fn first_ready(&self, view: &View) -> Result<Option<TaskId>> {
        for node in view.ready()? {
            let is_ours = self.feature.as_ref().is_none_or(|feature| *feature == node.feature);
            if is_ours && view.task(node.id)?.role == RoleName::default() {
                return Ok(Some(node.id));
            }
        }
        Ok(None)
    }

    /// A damaged file binds nobody.
    fn load(file: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(file).ok()?).ok()
    }

    fn save(&self, file: &Path) -> Result<()> {
        fs::create_dir_all(file.parent().unwrap_or(file))?;
        fs::write(file, serde_json::to_vec(self)?)
            .with_context(|| format!("cannot write '{}'", file.display()))
    }
}

/// A conversation that drives the loop is an agent, and may not make a person's decisions.
pub fn refuse_in_loop(repo: &Repo) -> Result<()> {
    if own_file(repo).is_ok_and(|file| file.exists()) {
        let refused = Problem::new("only the user may do this while the conversation runs the loop");
        return Err(refused.hint("hold the task for them with `git ralph ask ID QUESTION`").into());
    }
    Ok(())
}

fn own_file(repo: &Repo) -> Result<PathBuf> {
    let session = env::var(SESSION_VARIABLE).map_err(|_| {
        Problem::new(format!("this is not a Claude Code conversation: {SESSION_VARIABLE} is not set"))
            .hint("at a terminal, use `git ralph run`")
    })?;
    Ok(file_of(repo, &session))
}

fn file_of(repo: &Repo, session: &str) -> PathBuf {
    repo.lock_path(&format!("conversations/{}", Digest::of(session)))
}
