//! The stored form of a record: a JSON object, with stamps that let two versions merge with no base.
//!
//! A document is a set of cells. A cell is a field, or one element of a field that is a set, and it has
//! a stamp once it has been edited. Of two versions of a cell the higher stamp wins, so merging is
//! commutative, associative and idempotent. A stamp with no value is a tombstone. Nothing here knows
//! the types, so fields that a newer version added are kept and merged like the rest.
//!
//! A list merges by element too. Its own stamp, where it has one, says that it was replaced whole, and
//! counts for every element. Elements stand in the order of their stamps, the unstamped first.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashSet},
};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::secrets;
use crate::{
    clock::Time,
    graph::{ClosedBy, State, Task},
    hash::Digest,
};

/// The fields that merge by element.
const SETS: [&str; 8] =
    ["approved", "depends_on", "files", "judges", "labels", "links", "only_order", "plans"];

/// The fields that merge by element and keep their order.
const LISTS: [&str; 2] = ["acceptance", "checks"];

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
        let is_proven =
            state.is_pending() || matches!(state, State::Done(closed) if closed.closed_by == ClosedBy::Proof);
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

/// An element of a list may be a long text.
fn element_cell(list: &str, element: &Value) -> String {
    format!("{list}/{}", Digest::of(element.to_string()).short())
}

impl Document {
    /// Secrets are redacted here, since everything that is stored passes through.
    pub fn of(record: &impl Serialize) -> Result<Self> {
        let Value::Object(mut fields) = serde_json::to_value(record)? else {
            bail!("a record must be a JSON object");
        };
        secrets::redact_record(&mut fields);
        Ok(Self { fields, stamps: BTreeMap::new() })
    }

    pub fn of_task(task: &Task) -> Result<Self> {
        let (mut document, state) = (Self::of(task)?, Self::of(&task.state)?.fields);
        document.fields.retain(|name, _| !state.contains_key(name));
        document.fields.insert(STATE.into(), state.into());
        if task.status().has_ended() || task.state.is_pending() {
            document.stamps.insert(STATE.into(), Stamp::default().of_state(&task.state));
        }
        Ok(document)
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut fields: Map<_, _> = serde_json::from_slice(bytes)?;
        let stamps = fields.remove("stamps").map(serde_json::from_value).transpose()?;
        Ok(Self { fields, stamps: stamps.unwrap_or_default() })
    }

    /// The bytes of a stored document, less the secrets that were not known when it was written.
    pub fn redact_again(bytes: Vec<u8>) -> Result<Vec<u8>> {
        let stored = Self::parse(&bytes)?;
        let mut redacted = stored.clone();
        secrets::redact_record(&mut redacted.fields);
        if redacted == stored { Ok(bytes) } else { redacted.to_bytes() }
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
        for name in LISTS {
            self.stamp_list(name, before.list(name), after.list(name));
        }
        let (before, after, mut cells) = (before.cells(), after.cells(), self.cells());
        let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
        for name in names.into_iter().filter(|&name| before.get(name) != after.get(name)) {
            match after.get(name) {
                Some(value) => cells.insert(name.clone(), value.clone()),
                None => cells.remove(name),
            };
            if LISTS.contains(&name.as_str()) {
                continue;
            }
            let stamp = self.stamps.entry(name.clone()).or_default();
            *stamp = stamp.next();
            if let Some(state) = after.get(name).filter(|_| name == STATE) {
                *stamp = stamp.of_state(&State::deserialize(state)?);
            }
        }
        self.set_cells(cells);
        Ok(())
    }

    /// Leave an element out of a set with no tombstone, so that a merge with the whole document brings it back.
    pub fn withhold(&mut self, set: &str, element: &str) {
        if let Some(Value::Array(elements)) = self.fields.get_mut(set) {
            elements.retain(|it| it != element);
        }
        self.stamps.remove(&format!("{set}/{element}"));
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
        let lists = LISTS.map(|name| (name, self.merge_list(&other, name)));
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
        for (name, list) in lists {
            cells.entry(name.into()).and_modify(|cell| *cell = list.into());
        }
        self.set_cells(cells);
        self
    }

    /// Stamp the elements that were removed, and all from the first that is new or out of order.
    fn stamp_list(&mut self, name: &str, before: &[Value], after: &[Value]) {
        let mut rest = before.iter();
        let moved = after.iter().skip_while(|element| rest.any(|old| old == *element));
        let stamps = self.stamps.iter().filter(|(cell, _)| cell.split('/').next() == Some(name));
        let mut stamp = stamps.map(|(_, &stamp)| stamp).max().unwrap_or_default();
        let kept: HashSet<_> = after.iter().collect();
        for element in before.iter().filter(|old| !kept.contains(old)).chain(moved) {
            stamp = stamp.next();
            self.stamps.insert(element_cell(name, element), stamp);
        }
    }

    fn merge_list(&self, other: &Self, name: &str) -> Vec<Value> {
        let mut both = [self, other];
        both.sort_by_cached_key(|it| Reverse((it.stamp(name), it.fields.get(name).map(Value::to_string))));
        let replaced = self.stamp(name).max(other.stamp(name));
        let sides = both.map(|it| (it, it.list(name).iter().collect::<HashSet<_>>()));
        let (mut merged, mut seen) = (Vec::new(), HashSet::new());
        for element in both.into_iter().flat_map(|it| it.list(name)).filter(|&element| seen.insert(element)) {
            let cell = element_cell(name, element);
            let ranks =
                sides.iter().map(|(it, has)| (it.stamp(&cell).max(it.stamp(name)), has.contains(element)));
            if let Some((stamp, true)) = ranks.max() {
                merged.push(((stamp > replaced).then_some((stamp, cell)), element.clone()));
            }
        }
        merged.sort_by(|(one, _), (another, _)| one.cmp(another));
        merged.into_iter().map(|(_, element)| element).collect()
    }

    fn list(&self, name: &str) -> &[Value] {
        self.fields.get(name).and_then(Value::as_array).map_or(&[], Vec::as_slice)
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_that_was_replaced_whole_merges_with_later_edits() {
        let parse = |json: Value| Document::parse(json.to_string().as_bytes()).unwrap();
        let old = parse(json!({ "acceptance": ["b", "a"] }));
        let replaced = parse(json!({ "acceptance": ["c", "a"], "stamps": { "acceptance": [0, 0, 1] } }));
        let mut edited = old.clone();
        edited.edit(&old, &parse(json!({ "acceptance": ["b", "a", "d"] }))).unwrap();

        let merged = edited.clone().merge_cells(replaced.clone());
        assert_eq!(merged.list("acceptance"), ["c", "a", "d"]);
        assert_eq!(merged, replaced.merge_cells(edited));
        assert_eq!(merged, merged.clone().merge_cells(old));
    }
}
