//! The names that roles and steps may give to their documents.

use serde::{Deserialize, Serialize};

use crate::graph::FeatureName;

/// The name of a Markdown file in a feature's folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct FileName(String);

impl FileName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for FileName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.strip_suffix(".md").map(str::parse::<FeatureName>) {
            Some(Ok(_)) => Ok(Self(name)),
            _ => {
                Err(format!("'{name}' cannot name a document: use a name such as 'notes.md', with no folder"))
            }
        }
    }
}

impl std::fmt::Display for FileName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.0)
    }
}
