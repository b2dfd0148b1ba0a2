//! One attempt: finding it by name, and everything that was kept of it.

use anyhow::{Result, bail};
use serde::Serialize;

use super::{Trail, log::LoggedAttempt};
use crate::{
    agent,
    error::Problem,
    git::Repo,
    graph::{Status, Task},
    hash::Oid,
    store::{
        FEEDBACK_FILE, LoggedCommand, PROMPT_FILE, TRANSCRIPT_FILE, View,
        record::{Attempt, Finding},
    },
};

/// The attempt that `ID@2` names, or `None` if the text has no such form. Where two clones each made a
/// second attempt, `ID@2.NONCE` tells them apart.
pub fn named(view: &View, name: &str) -> Result<Option<Attempt>> {
    let Some((task, rest)) = name.trim().rsplit_once('@') else { return Ok(None) };
    let (number, nonce) = rest.split_once('.').unwrap_or((rest, ""));
    let Ok(number) = number.parse::<u32>() else { return Ok(None) };
    let task = view.find(task)?;
    let nonce_of = |attempt: &Attempt| format!("{:08x}", attempt.id.nonce);
    let mut found = view.attempts(task.id)?;
    found.retain(|attempt| attempt.id.number == number && nonce_of(attempt).starts_with(nonce));
    if found.len() > 1 {
        let several = Problem::new(format!("several clones made an attempt '{}@{number}'", task.id));
        let each = |it: &Attempt| format!("{}.{} ended {} at {}", it.id, nonce_of(it), it.outcome, it.ended);
        bail!(found.iter().map(each).fold(several, Problem::hint));
    }
    Ok(Some(found.pop().ok_or_else(|| missing(&task, number))?))
}

/// The attempt that `ID@2` names, or the last on the task that `ID` does.
pub fn named_or_last(view: &View, name: &str) -> Result<Attempt> {
    if let Some(attempt) = named(view, name)? {
        return Ok(attempt);
    }
    let task = view.find(name)?;
    Ok(view.attempts(task.id)?.pop().ok_or_else(|| missing(&task, 1))?)
}

fn missing(task: &Task, number: u32) -> Problem {
    let id = task.id;
    if number == task.attempts && task.status() == Status::Running {
        Problem::new(format!("the attempt '{id}@{number}' has not ended")).hint("git ralph tail")
    } else {
        Problem::new(format!("there is no attempt '{id}@{number}'")).hint(format!("git ralph log {id}"))
    }
}

/// An attempt's work, as two commits.
#[derive(Clone, Copy)]
pub struct AttemptWork {
    pub from: Oid,
    pub to: Oid,
}

impl AttemptWork {
    /// `None` if it is not in this clone. Work that landed is shown as it landed, after any hooks.
    pub fn of(repo: &Repo, attempt: &Attempt) -> Result<Option<Self>> {
        let landed = attempt.commit.filter(|&commit| repo.has(commit) && attempt.snapshot != Some(commit));
        if let Some(to) = landed
            && super::Commit::read(repo, to)?
                .trailers()
                .iter()
                .any(|it| it.task == attempt.id.task && it.attempt == attempt.id.number)
        {
            return Ok(repo.parent_of(to)?.filter(|&from| repo.has(from)).map(|from| Self { from, to }));
        }
        let (from, to) = (attempt.start, attempt.snapshot.unwrap_or(attempt.start));
        Ok((repo.has(from) && repo.has(to)).then_some(Self { from, to }))
    }
}

#[derive(Debug, Serialize)]
pub struct FullAttempt {
    #[serde(flatten)]
    pub logged: LoggedAttempt,
    pub findings: Vec<Finding>,
    /// What the next attempt was told.
    pub feedback: Option<String>,
    /// As the agent was given it. It is `None`, like the transcript, if the log is not in this clone.
    pub prompt: Option<String>,
    pub transcript: Option<String>,
    /// The output of gates, hooks and set-up, in the order in which they ran.
    pub gate_output: Vec<LogFile>,
    /// The rest, such as the prompts and transcripts of a panel's other members.
    pub other_files: Vec<LogFile>,
}

#[derive(Debug, Serialize)]
pub struct LogFile {
    pub name: String,
    pub text: String,
    /// For a gate's output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ran: Option<LoggedCommand>,
}

impl FullAttempt {
    pub fn of(trail: &Trail, attempt: &Attempt) -> Result<Self> {
        let mut files = trail.view.store().log_files(attempt.id)?;
        for (name, text) in files.iter_mut().filter(|(name, _)| name.contains("transcript")) {
            let critic = attempt.critique.as_ref().filter(|_| name.starts_with("critic"));
            *text = agent::readable(critic.map_or(&attempt.agent, |critique| &critique.agent), text);
        }
        let (prompt, transcript) = (files.remove(PROMPT_FILE), files.remove(TRANSCRIPT_FILE));
        let feedback = files.remove(FEEDBACK_FILE).or_else(|| attempt.feedback.clone());
        // An output's name sorts just before that of its command.
        let files = std::iter::from_fn(|| {
            let (name, text) = files.pop_first()?;
            Some(LogFile { ran: LoggedCommand::take(&mut files, &name), name, text })
        });
        let (gate_output, other_files) = files.partition(|file| file.name.ends_with(".log"));
        let (logged, findings) = (LoggedAttempt::of(trail, attempt)?, attempt.findings.clone());
        Ok(Self { logged, findings, feedback, prompt, transcript, gate_output, other_files })
    }
}
