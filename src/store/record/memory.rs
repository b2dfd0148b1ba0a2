//! Lessons that every feature and role is told.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};

use super::Record;
use crate::{clock::Time, hash::Digest};

/// Something that later tasks should know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Lesson {
    #[serde(default)]
    pub heading: Heading,
    pub text: String,
}

impl Lesson {
    pub fn id(&self) -> Digest {
        Digest::of_all([self.heading.to_string().as_str(), self.text.trim()])
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    EnumIter,
)]
#[serde(rename_all = "snake_case")]
#[strum(ascii_case_insensitive)]
pub enum Heading {
    #[default]
    #[serde(alias = "pitfall")]
    #[strum(to_string = "pitfalls", serialize = "pitfall")]
    Pitfalls,
    #[serde(alias = "convention")]
    #[strum(to_string = "conventions", serialize = "convention")]
    Conventions,
    #[serde(alias = "architecture decisions", alias = "architecture")]
    #[strum(to_string = "architecture decisions", serialize = "architecture", serialize = "decisions")]
    #[strum(serialize = "architecture-decisions", serialize = "architecture_decisions")]
    ArchitectureDecisions,
    #[serde(alias = "integration notes", alias = "integration")]
    #[strum(to_string = "integration notes", serialize = "integration")]
    #[strum(serialize = "integration-notes", serialize = "integration_notes")]
    IntegrationNotes,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remembered {
    pub id: Digest,
    #[serde(flatten)]
    pub lesson: Lesson,
    pub time: Time,
    /// It stays as a tombstone, or the next sync would bring it back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_forgotten: bool,
}

impl Record for Remembered {
    const DIR: &'static str = "memory";

    fn key(&self) -> String {
        self.id.to_string()
    }
}
