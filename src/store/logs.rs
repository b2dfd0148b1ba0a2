//! An attempt's prompt, transcript and gate output: a commit of its own, on top of the snapshot.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    path::Path,
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{
    Store,
    files::Files,
    record::{Attempt, AttemptId},
    secrets::{self, redact_bytes},
};
use crate::{config::COMMAND_AGENT, git::Batch, hash::Oid};

pub const LOGS: &str = "refs/ralph/logs/";
/// The file of a log that has what the agent was given.
pub const PROMPT_FILE: &str = "prompt.md";
/// The file of a log that has what the next attempt is told. It quotes gates, so it stays out of the state.
pub const FEEDBACK_FILE: &str = "feedback.md";
/// The file of a log that has what the agent printed.
pub const TRANSCRIPT_FILE: &str = "transcript";

/// How much of a command's last output stands in for a summary.
const LAST_LINES: usize = 12;
/// In bytes, for each of those.
const LONGEST_LINE: usize = 160;

/// The command whose output a file of a log is. It is kept in a file of its own, so the output stays as it was.
#[derive(Debug, Serialize, Deserialize)]
pub struct LoggedCommand {
    pub command: String,
    /// Such as "exit 1" or "timed out".
    pub ended: String,
}

impl LoggedCommand {
    pub fn write_beside(&self, output: &Path) -> Result<()> {
        Ok(fs::write(output.with_added_extension("json"), serde_json::to_vec(self)?)?)
    }

    /// Take it out of a log's files, given the name of its output.
    pub fn take(files: &mut BTreeMap<String, String>, output: &str) -> Option<Self> {
        serde_json::from_str(&files.remove(&format!("{output}.json"))?).ok()
    }
}

impl Store {
    /// Keep the files that are directly in `dir`, redacted. Saving an attempt again replaces its log.
    pub fn save_log(&self, attempt: AttemptId, snapshot: Option<Oid>, dir: &Path) -> Result<Oid> {
        self.learn_secrets()?;
        let mut files = Files::new(&self.repo, None);
        for entry in fs::read_dir(dir).with_context(|| format!("cannot read '{}'", dir.display()))? {
            let entry = entry?;
            let name = entry.file_name().into_string().ok().filter(|name| !name.starts_with('.'));
            // An agent may have left a link to any file, or a pipe that never ends.
            if let Some(name) = name.filter(|_| entry.file_type().is_ok_and(|kind| kind.is_file())) {
                files.put(name, redact_bytes(&fs::read(entry.path())?).into_owned());
            }
        }
        let mut batch = Batch::new(&self.repo);
        let (tree, _) = files.write(&mut batch)?;
        let commit = batch.commit(tree, snapshot.as_slice(), 0, &format!("Log of {attempt}\n"))?;
        self.repo.sync_commits(snapshot)?;
        let name = attempt.log_ref();
        ensure!(batch.publish(&name, self.repo.read_ref(&name)?, commit)?, "'{name}' moved meanwhile");
        Ok(commit)
    }

    /// Whether a log's snapshot has a secret that the same file did not have in the commit before it.
    pub(super) fn snapshot_adds_a_secret(&self, log: Oid) -> Result<bool> {
        self.learn_secrets()?;
        let Some(snapshot) = self.repo.parent_of(log)? else { return Ok(false) };
        let start = self.repo.parent_of(snapshot)?.map_or_else(|| self.repo.empty_tree(), Ok)?;
        for change in self.repo.changes(start, snapshot)? {
            let new = self.repo.text_of(change.new)?;
            if secrets::find(&new).is_none() {
                continue;
            }
            let old = self.repo.text_of(change.old)?;
            let known: HashSet<_> = secrets::find_all(&old).map(|secret| &old[secret.range]).collect();
            if secrets::find_all(&new).any(|secret| !known.contains(&new[secret.range])) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// What an attempt's successor is told. Only old records have it themselves.
    pub fn feedback(&self, attempt: &Attempt) -> Result<Option<String>> {
        let log = self.repo.read_ref(&attempt.id.log_ref())?;
        let logged = log.map(|log| self.repo.read_text(log, FEEDBACK_FILE)).transpose()?.flatten();
        Ok(attempt.feedback.clone().or(logged))
    }

    /// The last output of a custom agent that gave no summary. It is only for prompts, which stay in the log too.
    pub fn last_output(&self, attempt: &Attempt) -> Option<String> {
        if attempt.agent != COMMAND_AGENT || attempt.summary.is_some() {
            return None;
        }
        let log = self.repo.read_ref(&attempt.id.log_ref()).ok()??;
        let transcript = self.repo.read_text(log, TRANSCRIPT_FILE).ok()??;
        let lines = transcript.trim().lines().rev().take(LAST_LINES);
        let mut lines: Vec<_> = lines
            .map(|line| console::strip_ansi_codes(&line[..line.floor_char_boundary(LONGEST_LINE)]))
            .collect();
        lines.reverse();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    /// An attempt's files by name; none if it ran in another clone or its log was collected.
    pub fn log_files(&self, attempt: AttemptId) -> Result<BTreeMap<String, String>> {
        let Some(log) = self.repo.read_ref(&attempt.log_ref())? else { return Ok(BTreeMap::new()) };
        let files = self.repo.files(log, "")?.into_iter();
        files.map(|(name, entry)| Ok((name.to_string(), self.repo.text(entry.id)?))).collect()
    }
}
