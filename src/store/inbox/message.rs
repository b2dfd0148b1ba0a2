//! The messages that an agent leaves, and the file that holds them.
//!
//! The file is the agent's to write, so nothing in it is believed.

use std::{
    env,
    fs::{self, File},
    io::{Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::{
    graph::TaskId,
    store::{Lesson, Proposal},
};

const MAX_BYTES: u64 = 4 << 20;
pub(super) const MAX_MESSAGES: usize = 1000;

/// Tasks are named as the agent typed them: a key, an id, a prefix or a source id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// The id is the one that `add` printed.
    Add {
        id: Option<TaskId>,
        proposal: Proposal,
    },
    Depend {
        task: String,
        after: String,
    },
    /// On the attempt's own task unless another is named.
    Note {
        task: Option<String>,
        text: String,
    },
    Ask(String),
    /// The attempt's concerns are intended, for this reason.
    Flag(String),
    Remember(Lesson),
    /// Stands for a line that is not a message.
    #[serde(skip)]
    Unreadable,
}

impl From<Proposal> for Message {
    fn from(proposal: Proposal) -> Self {
        Self::Add { id: None, proposal }
    }
}

/// The inbox of the attempt that this process is part of.
pub fn path() -> Option<PathBuf> {
    env::var_os("RALPH_INBOX").filter(|path| !path.is_empty()).map(PathBuf::from)
}

pub fn send(inbox: &Path, message: &Message) -> Result<()> {
    let line = serde_json::to_string(message)? + "\n";
    let append = || File::options().append(true).create(true).open(inbox)?.write_all(line.as_bytes());
    append().with_context(|| format!("cannot write to the inbox '{}'", inbox.display()))
}

/// The messages so far; none if there is no such file.
pub fn read(inbox: &Path) -> Vec<Message> {
    let mut bytes = Vec::new();
    // Opening a pipe would wait for ever.
    if fs::symlink_metadata(inbox).is_ok_and(|found| found.is_file())
        && File::open(inbox).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes)).is_err()
    {
        return vec![Message::Unreadable];
    }
    let lines = bytes.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    lines
        .take(MAX_MESSAGES + 1)
        .map(|line| serde_json::from_slice(line).unwrap_or(Message::Unreadable))
        .collect()
}
