//! A Claude Code conversation that runs the loop. While it does it is an agent, and may not make the
//! user's decisions.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::{
    config::Key,
    error::Problem,
    git::Repo,
    graph::{ClosedBy, FeatureName, Node, RoleName, State, Task, TaskId},
    hash::{Digest, Oid},
    store::{View, inbox},
};

const SESSION_VARIABLE: &str = "CLAUDE_CODE_SESSION_ID";

/// The commands that the conversation may run. None of them can end a task unproven or weaken its gates.
const ALLOWED: [&str; 21] = [
    "ask", "cancel", "claude", "close", "complete", "diff", "doctor", "export", "graph", "help", "list",
    "log", "note", "ready", "remember", "report", "show", "status", "tail", "take", "why",
];

/// What is kept between one hook and the next.
#[derive(Serialize, Deserialize)]
pub struct Conversation {
    pub feature: Option<FeatureName>,
    pub iterations_left: u32,
    /// The task that it was last given.
    pub task: Option<TaskId>,
    /// The state, and a digest of the settings, when the loop began.
    pub state: Option<Oid>,
    pub settings: Digest,
    pub is_cancelled: bool,
}

impl Conversation {
    /// Choose the task to work on, and say how.
    pub fn next(&mut self, view: &View) -> Result<Option<String>> {
        let last = self.task.map(|id| view.try_task(id)).transpose()?.flatten();
        let unfinished =
            last.filter(|task| matches!(&task.state, State::Running { claim } if claim.by_person));
        let lead = if unfinished.is_some() { "is not closed yet. Carry on with it" } else { "is next" };
        self.task = match unfinished {
            Some(task) => Some(task.id),
            None => self.first_ready(view)?,
        };
        // Only the id is given, since the model reads this as an instruction and a task's text may come
        // from anyone.
        let orders = |id: TaskId| {
            format!("Task {id} {lead}.\n\n{}", include_str!("plugin/loop.txt").replace("{id}", id.as_str()))
        };
        Ok(self.task.map(orders))
    }

    /// The first ready task that a conversation can do. Other roles return a result that only the runner
    /// can collect.
    fn first_ready(&self, view: &View) -> Result<Option<TaskId>> {
        for node in view.ready()? {
            if self.wants(&node) && view.task(node.id)?.role == RoleName::default() {
                return Ok(Some(node.id));
            }
        }
        Ok(None)
    }

    /// What became of the tasks that were open at the start, by whatever means.
    pub fn account(&self, view: &View) -> Result<String> {
        let (mut proven, mut left, mut unproven) = (0, 0, Vec::new());
        let before = view.store().read_at(self.state)?;
        let terms = |task: &Task| {
            (task.title.clone(), task.body.clone(), task.acceptance.clone(), task.checks.clone())
        };
        for node in before.graph()?.nodes().filter(|node| self.wants(node)) {
            let task = view.task(node.id)?;
            let how = match &task.state {
                State::Done(closed) if closed.closed_by != ClosedBy::Proof => "closed without proof",
                State::Done(_) if terms(&task) != terms(&before.task(node.id)?) => {
                    "edited before it was proven"
                }
                State::Dropped { .. } => "dropped",
                state => {
                    *(if state.status().has_ended() { &mut proven } else { &mut left }) += 1;
                    continue;
                }
            };
            unproven.push(format!(" Task {} was {how}.", task.id));
        }
        Ok(format!("Proven: {proven}. Not done: {left}.{}", unproven.concat()))
    }

    fn wants(&self, node: &Node) -> bool {
        self.feature.as_ref().is_none_or(|feature| *feature == node.feature)
    }

    /// A damaged file counts as no loop, so that it cannot keep a conversation from stopping.
    pub fn load(file: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(file).ok()?).ok()
    }

    pub fn save(&self, file: &Path) -> Result<()> {
        fs::create_dir_all(file.parent().unwrap_or(file))?;
        fs::write(file, serde_json::to_vec(self)?)
            .with_context(|| format!("cannot write '{}'", file.display()))
    }
}

/// Refuse this process's command line if it comes from a conversation that runs the loop, and is the
/// user's to give.
pub fn refuse_in_loop() -> Result<()> {
    // The agents of a run that the conversation started inherit its session variable, but have
    // restrictions of their own.
    let is_conversation = env::var_os(SESSION_VARIABLE).is_some() && inbox::path().is_none();
    let Some(repo) = is_conversation.then(Repo::discover).and_then(Result::ok) else { return Ok(()) };
    let Some(conversation) = Conversation::load(&own_file(&repo)?) else { return Ok(()) };
    let args: Vec<_> = env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned()).collect();
    let command = args.iter().find(|arg| !arg.starts_with('-')).map_or("", String::as_str);
    let refusal = if !ALLOWED.contains(&command) || args.iter().any(|arg| arg == "--force") {
        "only the user may do this while the conversation runs the loop"
    } else if command == "close" && settings(&repo)? != conversation.settings {
        "git-ralph's settings have changed since the loop began, and only the user may change them"
    } else {
        return Ok(());
    };
    let ask = "hold the task for them with `git ralph ask ID QUESTION`";
    Err(Problem::new(refusal).hint(ask).hint("the user can end the loop with `/ralph:cancel`").into())
}

/// A digest of the settings that a command in the conversation could change.
pub fn settings(repo: &Repo) -> Result<Digest> {
    let config = repo.config_matching(r"^(ralph\.|core\.hookspath$)")?;
    let variables = Key::general().map(|key| env::var(key.variable()).unwrap_or_default());
    Ok(Digest::of_all(variables.chain([config])))
}

pub fn own_file(repo: &Repo) -> Result<PathBuf> {
    let session = env::var(SESSION_VARIABLE).map_err(|_| {
        Problem::new(format!("this is not a Claude Code conversation: {SESSION_VARIABLE} is not set"))
            .hint("at a terminal, use `git ralph run`")
    })?;
    Ok(file_of(repo, &session))
}

pub fn file_of(repo: &Repo, session: &str) -> PathBuf {
    repo.lock_path(&format!("conversations/{}", Digest::of(session)))
}
