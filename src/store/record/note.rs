//! What people and agents say about a task.

use serde::{Deserialize, Serialize};
use strum::Display;

use super::Record;
use crate::{
    clock::Time,
    graph::{Author, TaskId},
    hash::Digest,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub task: TaskId,
    pub author: Author,
    /// The person's name, where it is known.
    #[serde(default)]
    pub by: Option<String>,
    pub kind: NoteKind,
    pub text: String,
    pub time: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum NoteKind {
    Note,
    Question,
    Answer,
}

impl Note {
    pub fn new(task: TaskId, author: Author, kind: NoteKind, text: impl Into<String>) -> Self {
        Self { task, author, by: None, kind, text: text.into(), time: note_time() }
    }
}

/// Now, at the clock's full precision, which keeps the entries of one transaction in order.
pub(crate) fn note_time() -> Time {
    Time(time::OffsetDateTime::now_utc())
}

/// The same words at the same moment are the same note, so importing them twice adds one.
impl Record for Note {
    const DIR: &'static str = "notes";

    fn key(&self) -> String {
        let moment = self.time.0.unix_timestamp_nanos().to_string();
        let digest = Digest::of_all([moment.as_str(), self.by.as_deref().unwrap_or_default(), &self.text]);
        format!("{}-{}", self.task, hex::encode(&digest.as_bytes()[..8]))
    }
}
