//! Task Master's `tasks.json`: one list of tasks, or one for each tag.

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::record;
use crate::{
    error::Problem,
    import::{
        Item, ReadOptions,
        data::{Data, DataValue},
        item::{Reference, unchain},
        plan::{Draft, brief},
    },
};

const DEFAULT_TAG: &str = "master";

pub fn recognises(data: &Data) -> bool {
    let is_its_task = |task: &Data| {
        let has = |key| task.get(key).is_some();
        has("id") && !has("passes") && (has("dependencies") || has("testStrategy") || has("subtasks"))
    };
    match data.get("tasks") {
        Some(_) => tasks(data).iter().any(is_its_task),
        None => data.entries().iter().any(|(_, tag)| !tasks(tag).is_empty()),
    }
}

pub fn read(data: Data, options: &ReadOptions) -> Result<Draft> {
    let mut draft = Draft::default();
    let mut list =
        if data.get("tasks").is_some() { data } else { choose_tag(data, options.tag, &mut draft)? };
    draft.items = record::items(list.take_all(&["tasks"]), &mut draft.warnings)?;
    unchain(&mut draft.items);
    draft.items.iter_mut().for_each(qualify_subtasks);
    Ok(draft)
}

fn tasks(list: &Data) -> &[Data] {
    list.get("tasks").map(Data::list).unwrap_or_default()
}

/// Tags are separate plans, often copies of one another, so only one is read.
fn choose_tag(data: Data, wanted: Option<&str>, draft: &mut Draft) -> Result<Data> {
    let mut tags = if let DataValue::Map(tags) = data.value { tags } else { Vec::new() };
    tags.retain(|(_, list)| !tasks(list).is_empty());
    let at = tags.iter().position(|(tag, _)| tag == wanted.unwrap_or(DEFAULT_TAG));
    let Some(at) = at.or((wanted.is_none() && !tags.is_empty()).then_some(0)) else {
        let names: Vec<_> = tags.iter().map(|(tag, _)| tag.as_str()).collect();
        let problem = Problem::new(format!("no tasks under the tag '{}'", wanted.unwrap_or(DEFAULT_TAG)));
        bail!(problem.hint(format!("--tag takes one of: {}", names.join(", "))));
    };
    let (tag, list) = tags.remove(at);
    for (other, list) in tags.iter().filter(|_| wanted.is_none()) {
        draft
            .warnings
            .at(list.line, format!("the tag '{other}' is left out; --tag imports it as its own feature"));
    }
    draft.name = Some(tag).filter(|tag| tag != DEFAULT_TAG);
    Ok(list)
}

/// Subtask 2 of task 5 is "5.2", and among subtasks a bare number means a sibling if there is one.
fn qualify_subtasks(task: &mut Item) {
    let is_number = |id: &String| id.bytes().all(|byte| byte.is_ascii_digit());
    let siblings: HashSet<_> =
        task.children.iter().filter_map(|it| it.source_id.clone()).filter(is_number).collect();
    if task.children.iter().any(|subtask| !subtask.references.is_empty()) {
        unchain(&mut task.children);
    }
    let parent = brief(task.name());
    for subtask in &mut task.children {
        for reference in &mut subtask.references {
            if let Reference::After(name) = reference
                && siblings.contains(name)
                && subtask.source_id.as_ref() != Some(name)
            {
                *name = format!("{parent}.{name}");
            }
        }
        if let Some(id) = subtask.source_id.as_mut().filter(|id| is_number(id)) {
            *id = format!("{parent}.{id}");
        }
        qualify_subtasks(subtask);
    }
}
