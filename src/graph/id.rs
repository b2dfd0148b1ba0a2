//! Task ids: short enough to type, and random so that clones need not agree on a counter.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::hash::{Digest, stored_as_text};

/// Crockford's base 32, which leaves out the letters that look like digits.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TaskId([u8; 8]);

impl TaskId {
    pub fn random() -> anyhow::Result<Self> {
        Ok(Self::from_bytes(&getrandom::u64()?.to_le_bytes()))
    }

    /// The id that every clone gives to the same thing, such as one item of an imported file.
    pub fn derived(from: Digest) -> Self {
        Self::from_bytes(from.as_bytes())
    }

    fn from_bytes(bytes: &[u8]) -> Self {
        Self(std::array::from_fn(|at| ALPHABET[usize::from(bytes[at] % 32)]))
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }
}

impl FromStr for TaskId {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        match <[u8; 8]>::try_from(text.as_bytes()) {
            Ok(id) if id.iter().all(|byte| ALPHABET.contains(byte)) => Ok(Self(id)),
            _ => anyhow::bail!("'{text}' is not a task id"),
        }
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

stored_as_text!(TaskId);
