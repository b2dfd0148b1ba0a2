//! The structured result that an agent may return.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use rustix::fs::{Mode, OFlags};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::json;
use crate::store::{
    Lesson, Proposal,
    record::{Finding, Verdict},
};

const LARGEST: u64 = 2 << 20;

/// The result of your work.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Report {
    /// What you did or found, in a few sentences.
    pub summary: Option<String>,
    pub verdict: Option<Verdict>,
    /// The whole document, in Markdown, if you were asked for one.
    pub document: Option<String>,
    pub findings: Vec<Finding>,
    /// Only what a person must answer before the work can go on.
    pub questions: Vec<String>,
    /// Work to add to the backlog.
    pub tasks: Vec<Proposal>,
    /// What later tasks in this project should know.
    pub learnings: Vec<Lesson>,
}

impl Report {
    /// Where a list wants objects, a plain string stands for the one field that cannot be left out.
    pub(super) fn from_json(mut value: Value) -> Result<Self> {
        ensure!(value.is_object(), "it is not a JSON object");
        for (list, field) in [("findings", "title"), ("tasks", "title"), ("learnings", "text")] {
            let items = value.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
            items.filter(|item| item.is_string()).for_each(|item| *item = json!({ field: item }));
        }
        if let Some(Value::String(verdict)) = value.get_mut("verdict") {
            *verdict = verdict.trim().to_lowercase();
        }
        Ok(json::typed(value)?)
    }

    /// The object that a message ends with, fenced or not. One in the middle is only a quotation.
    pub(super) fn from_message(message: &str) -> Result<Self> {
        let text = message.trim_end().trim_end_matches('`');
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
        let mut candidates = line_starts.map(|at| &text[at..]).filter(|rest| rest.starts_with('{')).take(32);
        let value = candidates.find_map(|rest| serde_json::from_str(rest).ok());
        Self::from_json(value.context("its last message does not end with a JSON object")?)
    }
}

/// The file that `RALPH_RESULT` names.
pub(super) struct ResultFile(pub PathBuf);

impl ResultFile {
    pub const VARIABLE: &str = "RALPH_RESULT";

    /// A place in `dir` where no earlier call has left a result.
    pub fn fresh(dir: &Path) -> Result<Self> {
        let path = dir.join("result.json");
        fs::create_dir_all(dir)?;
        match fs::remove_file(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(error).with_context(|| format!("cannot remove '{}'", path.display()))
            }
            _ => Ok(Self(path)),
        }
    }

    /// `None` if nothing was written.
    pub fn read(&self) -> Result<Option<Value>> {
        // The agent chose what is there: it could be a pipe that never ends, or a link to a secret.
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = match rustix::fs::open(&self.0, flags, Mode::empty()) {
            Err(rustix::io::Errno::NOENT) => return Ok(None),
            opened => opened.ok().map(File::from),
        };
        let Some(file) = file.filter(|file| file.metadata().is_ok_and(|about| about.is_file())) else {
            bail!("it is not a plain file");
        };
        let mut bytes = Vec::new();
        ensure!(file.take(LARGEST + 1).read_to_end(&mut bytes)? as u64 <= LARGEST, "it is larger than 2 MiB");
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        Ok((!text.trim().is_empty()).then(|| serde_json::from_str(&text)).transpose()?)
    }
}

pub(super) fn invalid(error: &anyhow::Error) -> super::End {
    super::End::Failed(format!(
        "the agent returned no valid result: {}",
        super::step::headline(&format!("{error:#}"))
    ))
}
