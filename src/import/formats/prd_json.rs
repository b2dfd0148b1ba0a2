//! `prd.json`: user stories, worked by rank unless they say what they depend on.

use anyhow::Result;

use super::record;
use crate::import::{
    ReadOptions,
    data::Data,
    item::{append, unchain},
    plan::Draft,
};

const LISTS: &[&str] = &["userStories", "stories", "features", "tasks", "items"];

pub fn recognises(data: &Data) -> bool {
    let has_stories = |list: &Data| list.list().iter().any(|story| !story.entries().is_empty());
    data.get("userStories").is_some()
        || LISTS.iter().filter_map(|key| data.get(key)).any(has_stories)
        || data.list().iter().any(|story| story.get("passes").or(story.get("title")).is_some())
}

pub fn read(mut data: Data, _: &ReadOptions) -> Result<Draft> {
    let mut draft = Draft::default();
    let stories = match data.take_if(LISTS, |list| !list.list().is_empty()) {
        Some(stories) => {
            let branch = data.take_text(&["branchName"]);
            draft.name = branch.map(|branch| branch.split_once('/').map_or(&*branch, |it| it.1).into());
            draft.title = data.take_text(&["name", "project", "projectName", "title"]);
            draft.gates = record::take_gates(&mut data);
            data.take_all(&["metadata", "version", "schema"]);
            draft.context = data.take_text(&["description"]).unwrap_or_default();
            append(&mut draft.context, &data.prose());
            stories.into_list()
        }
        None if data.list().is_empty() => Vec::new(),
        None => data.into_list(),
    };
    draft.items = record::items(stories, &mut draft.warnings)?;
    if draft.items.iter().any(|story| story.declares_dependencies) {
        unchain(&mut draft.items);
    } else {
        draft.items.sort_by_key(|story| story.priority.unwrap_or(u32::MAX));
    }
    Ok(draft)
}
