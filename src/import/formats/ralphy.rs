//! ralphy's task list: in order, but for those that share a `parallel_group`.

use anyhow::Result;

use super::record;
use crate::import::{
    ReadOptions,
    data::Data,
    item::{Sequencing, unchain},
    plan::Draft,
};

pub fn recognises(data: &Data) -> bool {
    let tasks = data.get("tasks").map(Data::list).unwrap_or_default();
    !tasks.is_empty() && tasks.iter().all(|task| task.get("passes").is_none())
}

pub fn read(mut data: Data, _: &ReadOptions) -> Result<Draft> {
    let mut draft = Draft::default();
    let mut tasks = Vec::new();
    // A task outside every group keeps its place, after the group that it follows.
    let mut place = 0;
    for mut task in data.take_all(&["tasks"]) {
        let group = task.take_text(&["parallel_group"]).filter(|group| group != "0");
        place = group.as_ref().and_then(|group| group.parse::<u32>().ok()).unwrap_or(place);
        tasks.push((place, group, record::item(task, &mut draft.warnings)?));
    }
    tasks.sort_by_key(|(place, ..)| *place);
    let has_groups = tasks.iter().any(|(_, group, _)| group.is_some());
    let mut before = None;
    for (_, group, mut item) in tasks {
        if group.is_some() && group == before {
            item.order = Sequencing::Beside;
        }
        before = group;
        draft.items.push(item);
    }
    if !has_groups && draft.items.iter().any(|item| item.declares_dependencies) {
        unchain(&mut draft.items);
    }
    draft.title = data.take_text(&["name", "project", "title"]);
    draft.gates = record::take_gates(&mut data);
    draft.context = data.prose();
    Ok(draft)
}
