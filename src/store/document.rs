//! The stored form of a record: a JSON object, with stamps that let two versions merge with no base.
//!
//! A document is a set of cells. A cell is a field, or one element of a field that is a set, and it has
//! a stamp once it has been edited. Of two versions of a cell the higher stamp wins, so merging is
//! commutative, associative and idempotent. A stamp with no value is a tombstone. Nothing here knows
//! the types, so fields that a newer version added are kept and merged like the rest.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::secrets;
use crate::{
    clock::Time,
    graph::{ClosedBy, State, Task},
};

/// The fields that merge by element.
const SETS: [&str; 6] = ["approved", "depends_on", "files", "labels", "links", "plans"];

/// The field that holds a task's [`State`], which is flat everywhere else but must be one cell here.
const STATE: &str = "state";

/// The stamp of a record that is only ever replaced whole.
const WHOLE: &str = "*";

/// Compared in this order. The counters are zero but for a task's state, where they count how often
/// it became or stopped being proven, and ended. So an end outranks any claim or hold made without
/// seeing it, whatever the clocks say, and a reopening outranks the end that it saw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Stamp(u32, u32, u64);

impl Stamp {
    fn next(self) -> Self {
        let now = (Time::now().0.unix_timestamp_nanos() / 1_000_000).try_into().unwrap_or(0);
        Self(self.0, self.1, self.2.saturating_add(1).max(now))
    }

    fn of_state(self, state: &State) -> Self {
        let count = |flips: u32, is: bool| flips.saturating_add(u32::from((flips % 2 == 1) != is));
        let is_proven = matches!(state, State::Done(closed) if closed.closed_by == ClosedBy::Proof);
        Self(count(self.0, is_proven), count(self.1, state.status().has_ended()), self.2)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Document {
    #[serde(flatten)]
    fields: Map<String, Value>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    stamps: BTreeMap<String, Stamp>,
}

type Cells = BTreeMap<String, Value>;

impl Document {
    /// Secrets are redacted here, since everything that is stored passes through.
    pub fn of(record: &impl Serialize) -> Result<Self> {
        let Value::Object(mut fields) = serde_json::to_value(record)? else {
            bail!("a record must be a JSON object");
        };
        fields.iter_mut().for_each(|(name, value)| secrets::redact_json(name, value));
        Ok(Self { fields, stamps: BTreeMap::new() })
    }

    pub fn of_task(task: &Task) -> Result<Self> {
        let (mut document, state) = (Self::of(task)?, Self::of(&task.state)?.fields);
        document.fields.retain(|name, _| !state.contains_key(name));
        document.fields.insert(STATE.into(), state.into());
        if task.status().has_ended() {
            document.stamps.insert(STATE.into(), Stamp::default().of_state(&task.state));
        }
        Ok(document)
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut fields: Map<_, _> = serde_json::from_slice(bytes)?;
        let stamps = fields.remove("stamps").map(serde_json::from_value).transpose()?;
        Ok(Self { fields, stamps: stamps.unwrap_or_default() })
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = serde_json::to_vec(self)?;
        bytes.push(b'\n');
        Ok(bytes)
    }

    pub fn decode<T: DeserializeOwned>(self) -> Result<T> {
        Ok(serde_json::from_value(self.fields.into())?)
    }

    pub fn decode_task(mut self) -> Result<Task> {
        if let Some(Value::Object(state)) = self.fields.remove(STATE) {
            self.fields.extend(state);
        }
        self.decode()
    }

    /// Make the change that leads from `before` to `after`, and leave all other cells as they are.
    pub fn edit(&mut self, before: &Self, after: &Self) -> Result<()> {
        let (before, after, mut cells) = (before.cells(), after.cells(), self.cells());
        let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
        for name in names.into_iter().filter(|&name| before.get(name) != after.get(name)) {
            let stamp = self.stamps.entry(name.clone()).or_default();
            *stamp = stamp.next();
            match after.get(name) {
                Some(value) => cells.insert(name.clone(), value.clone()),
                None => cells.remove(name),
            };
            if let Some(state) = after.get(name).filter(|_| name == STATE) {
                *stamp = stamp.of_state(&State::deserialize(state)?);
            }
        }
        self.set_cells(cells);
        Ok(())
    }

    /// Take the place of an older version, whole. Returns false if there is no difference.
    pub fn supersede(&mut self, older: &Self) -> bool {
        self.stamps.insert(WHOLE.into(), older.stamp(WHOLE).next());
        self.fields != older.fields
    }

    pub fn merge_whole(self, other: Self) -> Result<Self> {
        let rank = |document: &Self| anyhow::Ok((document.stamp(WHOLE), document.to_bytes()?));
        Ok(if rank(&self)? >= rank(&other)? { self } else { other })
    }

    pub fn merge_cells(mut self, other: Self) -> Self {
        let (mut cells, theirs) = (self.cells(), other.cells());
        let names: BTreeSet<_> = theirs.keys().chain(other.stamps.keys()).collect();
        for name in names {
            // Between equal stamps any rule will do, as long as every clone uses it.
            let rank = |of: &Self, cells: &Cells| (of.stamp(name), cells.get(name).map(Value::to_string));
            if rank(&other, &theirs) > rank(&self, &cells) {
                match theirs.get(name) {
                    Some(value) => cells.insert(name.clone(), value.clone()),
                    None => cells.remove(name),
                };
                self.stamps.extend(other.stamps.get(name).map(|&stamp| (name.clone(), stamp)));
            }
        }
        self.set_cells(cells);
        self
    }

    fn stamp(&self, name: &str) -> Stamp {
        self.stamps.get(name).copied().unwrap_or_default()
    }

    /// A set is an empty array under its name, and each element under `name/element`.
    fn cells(&self) -> Cells {
        let mut cells = Cells::new();
        for (name, value) in &self.fields {
            let elements = value.as_array().filter(|_| SETS.contains(&name.as_str()));
            cells.insert(name.clone(), elements.map_or_else(|| value.clone(), |_| Value::Array(Vec::new())));
            for element in elements.into_iter().flatten() {
                let text = element.as_str().map_or_else(|| element.to_string(), Into::into);
                cells.insert(format!("{name}/{text}"), element.clone());
            }
        }
        cells
    }

    fn set_cells(&mut self, cells: Cells) {
        self.fields.clear();
        for (name, value) in cells {
            match name.split_once('/').filter(|(set, _)| SETS.contains(set)) {
                Some((set, _)) => {
                    if let Value::Array(elements) = self.fields.entry(set).or_insert(Value::Array(Vec::new()))
                    {
                        elements.push(value);
                    }
                }
                None => drop(self.fields.insert(name, value)),
            }
        }
    }
}
