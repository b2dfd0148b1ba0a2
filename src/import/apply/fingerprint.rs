//! Fingerprints of what a file said about a task.
//!
//! A later import compares the file with these, and not with the task. So it changes only what the
//! file changed, and leaves alone the edits of a person and the edges that a run has added.

use std::collections::BTreeSet;

use strum::VariantArray;

use crate::{
    graph::{Link, Task, TaskId},
    import::{ItemStatus, plan::brief},
};

pub fn fingerprint(what: &str, value: &str) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    [what, "=", value].iter().for_each(|part| hasher.update(part.as_bytes()));
    hasher.finalize()
}

/// Where an item is in its file, by which it is found again. These come first among the fingerprints.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct ItemPlace {
    pub title: u32,
    /// The fingerprint of its parent's title.
    pub heading: u32,
    /// The fingerprint of the task that it is a subtask of. A group does not count as a task.
    pub owner: u32,
}

impl ItemPlace {
    pub fn new(title: &str, heading: &str, owner: Option<TaskId>) -> Self {
        Self {
            title: fingerprint("named", &title.to_lowercase()),
            heading: fingerprint("under", &brief(heading).to_lowercase()),
            owner: fingerprint("within", owner.as_ref().map_or("", TaskId::as_str)),
        }
    }

    pub fn of(said: &[u32]) -> Self {
        said.first_chunk().map_or_else(Self::default, |&[title, heading, owner]| Self {
            title,
            heading,
            owner,
        })
    }
}

/// A fingerprint for each thing that the file says about this task.
pub fn statements(task: &Task, place: ItemPlace, mark: ItemStatus) -> Vec<u32> {
    let mut said = vec![place.title, place.heading, place.owner, of_mark(mark)];
    said.extend(FIELDS.iter().map(|(statement, _)| statement(task)));
    said.extend(task.depends_on.iter().map(of_dependency));
    said.extend(task.only_order.iter().map(of_order));
    said.extend(task.links.iter().map(of_link));
    said.extend(task.labels.iter().map(of_label));
    said.extend(task.files.iter().map(of_file));
    said
}

/// Whether a task has been changed since its file described it, other than in its status.
pub fn is_edited(task: &Task) -> bool {
    let said = super::fingerprints_of(task);
    let now = statements(task, ItemPlace::of(said), mark(said));
    BTreeSet::from_iter(&now) != BTreeSet::from_iter(said)
}

/// Apply to `task` whatever has changed in the file: what `written` has and the fingerprints in `before`
/// lack.
pub fn revise(task: &mut Task, written: &Task, before: &[u32]) {
    for (_, copy) in FIELDS.iter().filter(|(statement, _)| !before.contains(&statement(written))) {
        copy(task, written);
    }
    let before = before.iter().copied().collect();
    revise_edges(task, written, &before);
    revise_set(&mut task.links, &written.links, &before, of_link);
    revise_set(&mut task.labels, &written.labels, &before, of_label);
    revise_set(&mut task.files, &written.files, &before, of_file);
}

/// The order is the file's alone. A dependency that a person or an agent stated stays one, even where the file
/// only lists that task first.
fn revise_edges(task: &mut Task, written: &Task, before: &BTreeSet<u32>) {
    let was_stated_by_file =
        |id: &TaskId| before.contains(&of_dependency(id)) && !before.contains(&of_order(id));
    let stated_here: Vec<_> =
        task.depends_on.iter().copied().filter(|id| task.needs(*id) && !was_stated_by_file(id)).collect();
    revise_set(&mut task.depends_on, &written.depends_on, before, of_dependency);
    task.depends_on.retain(|id| written.depends_on.contains(id) || !task.only_order.contains(id));
    task.only_order = &written.only_order & &task.depends_on;
    stated_here.into_iter().for_each(|id| task.depend_on(id));
}

fn revise_set<T: Ord + Clone>(
    set: &mut BTreeSet<T>,
    written: &BTreeSet<T>,
    before: &BTreeSet<u32>,
    of: fn(&T) -> u32,
) {
    set.retain(|element| written.contains(element) || !before.contains(&of(element)));
    set.extend(written.iter().filter(|element| !before.contains(&of(element))).cloned());
}

pub fn mark(said: &[u32]) -> ItemStatus {
    ItemStatus::VARIANTS.iter().copied().find(|&mark| said.contains(&of_mark(mark))).unwrap_or_default()
}

pub fn set_mark(said: &mut Vec<u32>, new: ItemStatus) {
    let old = of_mark(mark(said));
    said.retain(|&statement| statement != old);
    said.push(of_mark(new));
}

/// A field that changes as a whole: its fingerprint, and how to copy it.
type Field = (fn(&Task) -> u32, fn(&mut Task, &Task));

const FIELDS: &[Field] = &[
    (|it| fingerprint("title", &it.title), |to, from| to.title.clone_from(&from.title)),
    (|it| fingerprint("body", &it.body), |to, from| to.body.clone_from(&from.body)),
    (
        |it| fingerprint("acceptance", &it.acceptance.join("\0")),
        |to, from| to.acceptance.clone_from(&from.acceptance),
    ),
    (
        |it| fingerprint("id", it.source_id.as_deref().unwrap_or("")),
        |to, from| to.source_id.clone_from(&from.source_id),
    ),
    (|it| fingerprint("kind", &it.kind.to_string()), |to, from| to.kind.clone_from(&from.kind)),
    (|it| fingerprint("priority", &it.priority.to_string()), |to, from| to.priority = from.priority),
    (|it| fingerprint("tdd", if it.tdd { "yes" } else { "no" }), |to, from| to.tdd = from.tdd),
    (|it| of_parent(it.parent.as_ref()), |to, from| to.parent = from.parent),
];

fn of_mark(mark: ItemStatus) -> u32 {
    fingerprint("mark", mark.into())
}

pub fn of_parent(id: Option<&TaskId>) -> u32 {
    fingerprint("parent", id.map_or("", TaskId::as_str))
}

pub fn of_dependency(id: &TaskId) -> u32 {
    fingerprint("after", id.as_str())
}

fn of_order(id: &TaskId) -> u32 {
    fingerprint("only order", id.as_str())
}

pub fn of_link(link: &Link) -> u32 {
    fingerprint(&link.kind, link.to.as_str())
}

fn of_label(label: &impl AsRef<str>) -> u32 {
    fingerprint("label", label.as_ref())
}

fn of_file(path: &impl AsRef<str>) -> u32 {
    fingerprint("file", path.as_ref())
}
