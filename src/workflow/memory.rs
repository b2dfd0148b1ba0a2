//! The project's memory as text, and keeping it short.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use super::{Role, Stage, clip};
use crate::{
    clock::Time,
    error::Problem,
    graph::{FeatureName, Task, TaskId},
    import::unix_lines,
    store::{Heading, Lesson, Record, Remembered, Txn, View},
};

pub const MAX_LESSON_BYTES: usize = 2 * 1024;
/// Past this the memory is compacted, and until then a prompt has only its newest lessons.
const MAX_BYTES: usize = 16 * 1024;
pub(super) const TARGET_BYTES: usize = MAX_BYTES / 2;
/// The most memory that one compaction is given to rewrite.
const MAX_COMPACTED_BYTES: usize = 256 * 1024;
const FEATURES_BETWEEN_COMPACTIONS: usize = 10;
const COMPACTOR: &str = "compact";

/// What decides when the next compaction is due.
#[derive(Default, Serialize, Deserialize)]
struct Upkeep {
    last: Option<TaskId>,
    /// The features that have landed work since the last compaction.
    features: BTreeSet<FeatureName>,
}

impl Record for Upkeep {
    const DIR: &'static str = "upkeep";

    fn key(&self) -> String {
        "memory".into()
    }
}

/// Lessons as Markdown, under their headings. `all` keeps the headings that have none.
pub fn to_markdown<'a>(lessons: impl Iterator<Item = &'a Lesson> + Clone, all: bool) -> String {
    let mut sections = Vec::new();
    for heading in Heading::iter() {
        let under = lessons.clone().filter(|lesson| lesson.heading == heading);
        let items: String =
            under.map(|lesson| format!("\n- {}", lesson.text.trim().replace('\n', "\n  "))).collect();
        if all || !items.is_empty() {
            let mut title = heading.to_string();
            title[..1].make_ascii_uppercase();
            sections.push(format!("## {title}\n{items}").trim_end().to_owned());
        }
    }
    sections.join("\n\n")
}

/// The reverse of [`to_markdown`]. A line that is indented continues the lesson above it.
pub fn from_markdown(text: &str) -> Result<Vec<Lesson>, Problem> {
    let (mut lessons, mut heading, mut is_open) = (Vec::<Lesson>::new(), None, false);
    for (index, line) in unix_lines(text).lines().enumerate() {
        let fault = |what: String| Problem::new(format!("line {}: {what}", index + 1));
        let item = line.strip_prefix(['-', '*', '+']).and_then(|rest| rest.strip_prefix(char::is_whitespace));
        match (line.strip_prefix('#'), lessons.last_mut().filter(|_| is_open && item.is_none())) {
            (Some(title), _) => {
                let name = title.trim_matches(|c: char| c.is_whitespace() || "#:".contains(c));
                let is_page_title = heading.is_none() && !title.starts_with('#');
                let named = name.parse().ok();
                if named.is_none() && !is_page_title {
                    return Err(fault(format!("'{name}' is not one of the four headings")));
                }
                (heading, is_open) = (named, false);
            }
            (None, Some(lesson)) if line.starts_with([' ', '\t']) || line.is_empty() => {
                lesson.text += &format!("\n{}", line.strip_prefix("  ").unwrap_or(line));
            }
            _ if line.trim().is_empty() => {}
            _ => {
                let heading = heading.ok_or_else(|| fault("a lesson must come under a heading".into()))?;
                lessons.push(Lesson { heading, text: item.unwrap_or(line).into() });
                is_open = true;
            }
        }
    }
    lessons.iter_mut().for_each(|lesson| lesson.text = lesson.text.trim().into());
    lessons.retain(|lesson| !lesson.text.is_empty());
    Ok(lessons)
}

/// Make `new` stand for `old`. What is dropped stays in the store, marked as forgotten.
pub fn replace(txn: &mut Txn, old: &[Remembered], new: &[Lesson]) -> Result<()> {
    let kept: BTreeSet<_> = new.iter().map(Lesson::id).collect();
    old.iter().filter(|entry| !kept.contains(&entry.id)).try_for_each(|entry| txn.forget(entry.id))?;
    let mut lessons = new.iter().filter(|lesson| !lesson.text.trim().is_empty());
    lessons.try_for_each(|lesson| txn.remember(lesson.clone()).map(drop))
}

fn size<'a>(lessons: impl IntoIterator<Item = &'a Lesson>) -> usize {
    lessons.into_iter().map(|lesson| lesson.text.len()).sum()
}

/// As many entries as fit.
fn within(entries: impl Iterator<Item = Remembered>, mut bytes: usize) -> Vec<Remembered> {
    let clipped = entries.map(|mut entry| {
        entry.lesson.text = clip(&entry.lesson.text, MAX_LESSON_BYTES);
        entry
    });
    clipped
        .take_while(|entry| bytes.checked_sub(entry.lesson.text.len()).map(|left| bytes = left).is_some())
        .collect()
}

/// The lessons that a compaction is shown and replaces. Those added after it was created are left out, so
/// they are not lost.
fn covered_by(view: &View, compaction: &Task) -> Result<Vec<Remembered>> {
    Ok(within(
        view.memory()?.into_iter().filter(|entry| entry.time <= compaction.created),
        MAX_COMPACTED_BYTES,
    ))
}

pub(super) fn for_prompt(view: &View, role: &Role, task: &Task) -> Result<String> {
    let mut entries = match role.definition.rewrites_memory {
        true => covered_by(view, task)?,
        false => within(view.memory()?.into_iter().rev(), MAX_BYTES),
    };
    entries.sort_by_key(|entry| entry.time);
    Ok(to_markdown(entries.iter().map(|entry| &entry.lesson), false))
}

/// Why these lessons cannot replace the whole memory, if they cannot.
pub(super) fn fault_of(lessons: &[Lesson]) -> Option<String> {
    match size(lessons) {
        0 => Some("it has no learnings, which would erase the memory".into()),
        bytes if bytes > MAX_BYTES * 3 / 4 => {
            Some(format!("its learnings take {bytes} bytes; aim for {TARGET_BYTES}"))
        }
        _ => None,
    }
}

/// Keep a landed task's lessons, and add a compaction if that makes one due.
pub(super) fn learn(txn: &mut Txn, stage: &Stage, role: &Role, lessons: &[Lesson]) -> Result<()> {
    if role.definition.rewrites_memory {
        let old = covered_by(txn, stage.task)?;
        return replace(txn, &old, lessons);
    }
    replace(txn, &[], lessons)?;
    let memory = txn.memory()?;
    if memory.is_empty() {
        return Ok(());
    }
    let feature = &stage.task.feature;
    let mut upkeep = txn.record::<Upkeep>(&Upkeep::default().key())?.unwrap_or_default();
    if upkeep.features.insert(feature.clone()) {
        txn.put(&upkeep)?;
    }
    let is_due = size(memory.iter().map(|entry| &entry.lesson)) > MAX_BYTES
        || memory.len() > 1 && enough_have_finished(txn, upkeep.features)?;
    let last = upkeep.last.filter(|_| is_due).map(|last| txn.try_task(last)).transpose()?.flatten();
    if !is_due || last.is_some_and(|last| !last.status().has_ended()) {
        return Ok(());
    }
    let task = Task {
        feature: feature.clone(),
        role: COMPACTOR.parse()?,
        created: memory.iter().map(|entry| entry.time).fold(Time::now(), Time::max),
        ..Task::new(TaskId::random()?, "Compact the project's memory")
    };
    txn.put(&Upkeep { last: Some(task.id), features: BTreeSet::new() })?;
    txn.add(task).map(drop)
}

fn enough_have_finished(view: &View, mut features: BTreeSet<FeatureName>) -> Result<bool> {
    if features.len() >= FEATURES_BETWEEN_COMPACTIONS {
        for node in view.graph()?.nodes() {
            if !view.is_proposal(node)? {
                features.remove(&node.feature);
            }
        }
    }
    Ok(features.len() >= FEATURES_BETWEEN_COMPACTIONS)
}
