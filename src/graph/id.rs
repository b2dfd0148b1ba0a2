//! Task ids: short enough to type, and random so that clones need not agree on a counter.

use std::{
    collections::HashMap,
    fmt,
    hash::{BuildHasherDefault, Hash, Hasher},
    str::FromStr,
};

use serde::{Deserialize, Serialize};

use crate::hash::{Digest, stored_as_text};

/// Crockford's base 32, which leaves out the letters that look like digits.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

const IS_DIGIT: [bool; 256] = {
    let (mut table, mut at) = ([false; 256], 0);
    while at < ALPHABET.len() {
        table[ALPHABET[at] as usize] = true;
        at += 1;
    }
    table
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

    /// The id that this text spells, if it does.
    pub fn from_ascii(text: &[u8]) -> Option<Self> {
        let id = <[u8; 8]>::try_from(text).ok()?;
        id.iter().all(|&byte| IS_DIGIT[usize::from(byte)]).then_some(Self(id))
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }
}

impl FromStr for TaskId {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        Self::from_ascii(text.as_bytes()).ok_or_else(|| anyhow::anyhow!("'{text}' is not a task id"))
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

stored_as_text!(TaskId);

impl Hash for TaskId {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(u64::from_le_bytes(self.0));
    }
}

/// Ids are random already, so one multiplication is all the hashing that they need.
pub type IdMap<V> = HashMap<TaskId, V, BuildHasherDefault<IdHasher>>;

#[derive(Default)]
pub struct IdHasher(u64);

impl Hasher for IdHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u64(&mut self, word: u64) {
        let product = u128::from(self.0 ^ word) * 0x9e37_79b9_7f4a_7c15;
        self.0 = (product >> 64) as u64 ^ product as u64;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
