//! How far an attempt has got, kept on the disk so that a crash loses neither work nor what was spent.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::{
    agent::AgentResult,
    files,
    hash::Digest,
    store::{
        FEEDBACK_FILE, Store,
        record::{Attempt, Critique},
    },
};

/// The leading dot keeps it out of the attempt's log.
const JOURNAL_FILE: &str = ".attempt.json";
/// The file of an attempt's log that holds its [`FinishedWork`].
pub const RESULT_FILE: &str = "report.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Journal {
    /// The attempt's record, as far as it is known.
    #[serde(flatten)]
    pub record: Attempt,
    #[serde(default)]
    pub phase: Phase,
    /// What the agent has asked. It holds the task however the attempt ends.
    #[serde(default)]
    pub question: Option<String>,
    /// False if the record has no critique, or one that an earlier attempt or run has paid for.
    #[serde(default)]
    pub has_called_critic: bool,
    /// Holds the journal, the prompt, the transcript and the gates' output.
    #[serde(skip)]
    pub dir: PathBuf,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Whatever has been done is only in the worktree.
    #[default]
    Claimed,
    /// The work is a commit, but the agent did not finish it.
    Saved,
    /// The agent finished, so only the judging is left.
    Finished(FinishedWork),
    /// The proof and the record are in the state. The commit may or may not be on the branch.
    Proven(FinishedWork),
}

/// What an agent that finished returned, and a digest of what it had been asked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FinishedWork {
    pub brief: Digest,
    #[serde(flatten)]
    pub result: AgentResult,
}

impl Journal {
    pub fn new(record: Attempt, phase: Phase, dir: PathBuf) -> Self {
        Self { record, phase, question: None, has_called_critic: false, dir }
    }

    pub fn read(dir: &Path) -> Option<Self> {
        let read = |name| fs::read(dir.join(name)).ok();
        let mut journal: Self = serde_json::from_slice(&read(JOURNAL_FILE)?).ok()?;
        // A journal of format 1 has no phase. There, the result's file shows that the agent had finished.
        if matches!(journal.phase, Phase::Claimed)
            && journal.record.snapshot.is_some()
            && let Some(work) = read(RESULT_FILE).and_then(|json| serde_json::from_slice(&json).ok())
        {
            journal.phase = Phase::Finished(work);
        }
        Some(Self { dir: dir.into(), ..journal })
    }

    pub fn save(&self) -> Result<()> {
        files::replace(&self.dir.join(JOURNAL_FILE), &serde_json::to_vec(self)?)
    }

    pub fn enter(&mut self, phase: Phase) -> Result<()> {
        self.phase = phase;
        self.save()
    }

    pub fn keep_critique(&mut self, critique: Critique) -> Result<()> {
        self.record.critique = Some(Box::new(critique));
        self.save()
    }

    /// The critique that is to be paid for.
    pub fn new_critique(&self) -> Option<&Critique> {
        self.record.critique.as_deref().filter(|_| self.has_called_critic)
    }

    /// The proof stands, but its commit did not reach the branch.
    pub fn unprove(&mut self) {
        self.phase = self.finished().cloned().map_or(Phase::Saved, Phase::Finished);
        (self.record.commit, self.record.proof, self.record.evidence) = (None, None, None);
    }

    pub fn finished(&self) -> Option<&FinishedWork> {
        match &self.phase {
            Phase::Claimed | Phase::Saved => None,
            Phase::Finished(work) | Phase::Proven(work) => Some(work),
        }
    }

    /// Have the log hold what the next attempt is told.
    pub fn keep_feedback(&self, feedback: Option<&str>) -> Result<()> {
        let file = self.dir.join(FEEDBACK_FILE);
        feedback.map_or_else(|| files::remove_all(&file), |text| files::replace(&file, text.as_bytes()))
    }

    /// Keep the attempt's files and its snapshot under a ref. Finished work goes with them, so that a
    /// later attempt can judge it without calling the agent.
    pub fn save_log(&self, store: &Store) -> Result<()> {
        let result = self.dir.join(RESULT_FILE);
        match self.finished() {
            Some(work) => fs::write(result, serde_json::to_vec(work)?)?,
            None => files::remove_all(&result)?,
        }
        store.save_log(self.record.id, self.record.snapshot, &self.dir).map(drop)
    }
}
