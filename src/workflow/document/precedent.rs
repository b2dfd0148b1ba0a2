//! What other features listed in the same section of the same document.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

use super::{Markdown, documents, markdown::plain};
use crate::{
    graph::{FeatureName, Status, Task},
    store::View,
    workflow::role::DocumentRules,
};

#[derive(Debug, Default, Serialize)]
pub struct Precedent {
    pub text: String,
    pub features: BTreeSet<FeatureName>,
}

/// An item is `name: description`, and only the name identifies it.
pub fn name_of(item: &str) -> String {
    plain(item.split(':').next().unwrap_or(item))
}

/// The precedents for `task`'s document, by name.
pub fn precedents(view: &View, task: &Task, rules: &DocumentRules) -> Result<BTreeMap<String, Precedent>> {
    let mut precedents = BTreeMap::<_, Precedent>::new();
    let Some(recurring) = &rules.recurring else { return Ok(precedents) };
    let is_peer = |other: &&Task| {
        other.role == task.role && other.feature != task.feature && other.status() == Status::Done
    };
    for other in view.all_tasks()?.iter().filter(is_peer) {
        for document in
            documents(view, other)?.iter().filter(|found| found.file_name() == rules.file.as_str())
        {
            for item in Markdown::parse(&document.text).items_of(&recurring.section) {
                let precedent = precedents.entry(name_of(item)).or_default();
                precedent.text = item.into();
                precedent.features.insert(other.feature.clone());
            }
        }
    }
    precedents.remove(&plain("none"));
    Ok(precedents)
}
