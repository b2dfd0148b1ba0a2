//! Which task each entry of a plan is: one that an earlier import made, or a new one.
//!
//! Lists get renumbered and titles reworded, so neither alone is proof. Where it is in doubt, an
//! entry is never taken for a task that is done, since its work would then never be asked for.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use anyhow::Result;

use super::{Target, fingerprint::ItemPlace};
use crate::{
    graph::{Kind, Status, Task, TaskId},
    hash::Digest,
    import::{Item, Plan, item::words, read::ABOUT_THE_PLAN},
    store::View,
};

/// With more entries or tasks than this unmatched, the file is a new plan and not a reworded one.
const MOST_REWORDED: usize = 200;

#[derive(Clone, Copy)]
pub struct Identity {
    pub id: TaskId,
    pub place: ItemPlace,
    pub is_new: bool,
}

/// A task that an earlier import made.
struct Earlier {
    id: TaskId,
    source_id: Option<String>,
    place: ItemPlace,
    is_same_file: bool,
}

/// The identity of each entry, and the tasks that came from this file and are no longer in it.
pub fn identify(view: &View, plan: &Plan, target: &Target) -> Result<(Vec<Identity>, Vec<TaskId>)> {
    let mut matcher = Matcher { view, plan, earlier: earlier(view, plan, target)?, found: HashMap::new() };
    let mut identities = HashMap::<usize, Identity>::with_capacity(plan.entries.len());
    let mut fresh = NewIds::default();
    for level in levels(plan) {
        let place = |&at: &usize| {
            let heading = plan.entries[at].parent.map_or("", |parent| &plan.entries[parent].item.title);
            let owner = owner(plan, at).and_then(|owner| identities.get(&owner)).map(|owner| owner.id);
            (at, ItemPlace::new(&plan.entries[at].item.title, heading, owner))
        };
        let level: Vec<_> = level.iter().map(place).collect();
        matcher.match_level(&level)?;
        for (at, place) in level {
            let found = matcher.found.get(&at).copied();
            let name = plan.entries[at].item.name();
            let id = found.map_or_else(|| fresh.id(view, target, place, name), Ok)?;
            identities.insert(at, Identity { id, place, is_new: found.is_none() });
        }
    }
    let gone = matcher.earlier.iter().flatten().filter(|task| task.is_same_file).map(|task| task.id);
    Ok(((0..plan.entries.len()).filter_map(|at| identities.remove(&at)).collect(), gone.collect()))
}

fn owner(plan: &Plan, at: usize) -> Option<usize> {
    let mut ancestors = std::iter::successors(plan.entries[at].parent, |&at| plan.entries[at].parent);
    ancestors.find(|&at| !plan.format.is_tracker() && !plan.entries[at].item.is_group())
}

/// The entries, grouped by depth. Tasks are matched before their subtasks, since a subtask is looked for
/// only under its own task.
fn levels(plan: &Plan) -> impl Iterator<Item = Vec<usize>> {
    let mut levels = BTreeMap::<_, Vec<_>>::new();
    for at in 0..plan.entries.len() {
        levels.entry(std::iter::successors(Some(at), |&at| owner(plan, at)).count()).or_default().push(at);
    }
    levels.into_values()
}

/// The feature's tasks from this file, or from one so like it that it has been moved or copied.
fn earlier(view: &View, plan: &Plan, target: &Target) -> Result<Vec<Option<Earlier>>> {
    let mut nodes = view.all_nodes()?;
    nodes.retain(|node| node.feature == target.feature);
    nodes.sort_by_key(|node| (node.status == Status::Dropped, node.order, node.id));
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for node in nodes {
        if let Task { id, source_id, origin: Some(origin), .. } = view.task(node.id)? {
            let is_same_file = origin.file.is_some() && origin.file == target.file;
            let earlier = Earlier { id, source_id, place: ItemPlace::of(&origin.said), is_same_file };
            files.entry(origin.file).or_default().push(earlier);
        }
    }
    if let Some(tasks) = target.file.as_ref().and_then(|_| files.remove(&target.file)) {
        return Ok(tasks.into_iter().map(Some).collect());
    }
    let title = |item: &Item| ItemPlace::new(&item.title, "", None).title;
    let titles: HashSet<_> =
        files.keys().take(1).flat_map(|_| &plan.entries).map(|it| title(&it.item)).collect();
    files.retain(|file, tasks| {
        let shared = tasks.iter().filter(|task| titles.contains(&task.place.title)).count();
        // All piped input counts as one file, and a piped list from a tracker is often only some of its
        // issues.
        match file.is_none() && target.file.is_none() {
            true => plan.format.is_tracker() || shared * 2 >= tasks.len().min(titles.len()),
            false => shared * 2 > tasks.len(),
        }
    });
    Ok(files.into_values().flatten().map(Some).collect())
}

struct Matcher<'a> {
    view: &'a View,
    plan: &'a Plan,
    /// The tasks of earlier imports. Each becomes `None` once an entry has matched it.
    earlier: Vec<Option<Earlier>>,
    found: HashMap<usize, TaskId>,
}

/// What an entry and a task must have in common.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    Everything,
    Place,
    Title,
    Id,
}

impl Likeness {
    fn key(self, place: ItemPlace, id: Option<&str>) -> Option<(ItemPlace, Option<&str>)> {
        match self {
            Self::Everything => Some((place, id)),
            Self::Place => Some((place, None)),
            Self::Title => Some((ItemPlace { heading: 0, ..place }, None)),
            Self::Id => id.map(|id| (ItemPlace { owner: place.owner, ..ItemPlace::default() }, Some(id))),
        }
    }
}

impl Matcher<'_> {
    fn match_level(&mut self, level: &[(usize, ItemPlace)]) -> Result<()> {
        if self.earlier.is_empty() {
            return Ok(());
        }
        self.match_by(Likeness::Everything, level)?;
        if self.plan.format.is_tracker() {
            return self.match_by(Likeness::Id, level);
        }
        [Likeness::Place, Likeness::Title, Likeness::Id]
            .into_iter()
            .try_for_each(|it| self.match_by(it, level))?;
        self.match_reworded(level)
    }

    fn match_by(&mut self, likeness: Likeness, level: &[(usize, ItemPlace)]) -> Result<()> {
        let mut waiting = HashMap::<_, VecDeque<_>>::new();
        for (slot, task) in
            self.earlier.iter().enumerate().filter_map(|(slot, it)| Some((slot, it.as_ref()?)))
        {
            waiting
                .entry(likeness.key(task.place, task.source_id.as_deref()))
                .or_default()
                .push_back((slot, task.id));
        }
        waiting.remove(&None);
        let mut pairs = Vec::new();
        for &(at, place) in level.iter().filter(|(at, _)| !self.found.contains_key(at)) {
            let item = &self.plan.entries[at].item;
            let key = likeness.key(place, item.source_id.as_deref());
            let Some((slot, id)) = waiting.get_mut(&key).and_then(VecDeque::pop_front) else { continue };
            let is_certain = likeness != Likeness::Id || self.plan.format.is_tracker();
            if is_certain || may_be(item, &self.view.task(id)?, true) {
                pairs.push((at, slot));
            }
        }
        pairs.into_iter().for_each(|(at, slot)| self.pair(at, slot));
        Ok(())
    }

    /// Match the entries that have no id by the words of their titles, the most alike first.
    fn match_reworded(&mut self, level: &[(usize, ItemPlace)]) -> Result<()> {
        let entries: Vec<_> = level.iter().filter(|(at, _)| !self.found.contains_key(at)).collect();
        let owners: HashSet<_> = entries.iter().map(|(_, place)| place.owner).collect();
        let tasks = self.earlier.iter().enumerate().filter_map(|(slot, task)| Some((slot, task.as_ref()?)));
        let tasks: Vec<_> =
            tasks.filter(|(_, it)| it.source_id.is_none() && owners.contains(&it.place.owner)).collect();
        if entries.len().max(tasks.len()) > MOST_REWORDED {
            return Ok(());
        }
        let mut pairs = Vec::new();
        for (slot, earlier) in tasks {
            let task = self.view.task(earlier.id)?;
            for &&(at, _) in entries.iter().filter(|(_, place)| place.owner == earlier.place.owner) {
                let item = &self.plan.entries[at].item;
                let score = overlap(&item.title, &task.title);
                if score >= 0.5 && item.is_group() == (task.kind == Kind::Group) && may_be(item, &task, false)
                {
                    pairs.push((score, at, slot));
                }
            }
        }
        pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
        pairs.into_iter().for_each(|(_, at, slot)| self.pair(at, slot));
        Ok(())
    }

    fn pair(&mut self, at: usize, slot: usize) {
        if let Some(task) = self.earlier[slot].take_if(|_| !self.found.contains_key(&at)) {
            self.found.insert(at, task.id);
        }
    }
}

/// Whether it is safe to match an item to a task that has a different title.
fn may_be(item: &Item, task: &Task, has_same_id: bool) -> bool {
    if !task.status().has_ended() || item.mark.has_ended() || item.is_group() {
        return true;
    }
    let text = |body, acceptance: &[String]| format!("{} {}", own_text(body), acceptance.join(" "));
    let (new, old) = (vocabulary(&item.title), vocabulary(&task.title));
    let is_retouched =
        new.is_superset(&old) || new.is_subset(&old) || overlap(&item.title, &task.title) > 0.8;
    new == old
        || (has_same_id && is_retouched)
        // Equal criteria alone prove nothing, since many plans give every task the same ones.
        || (!own_text(&item.body).is_empty() && overlap(&text(&item.body, &item.acceptance), &text(&task.body, &task.acceptance)) > 0.9)
}

/// A body without what it shares with the plan's other tasks.
pub fn own_text(body: &str) -> &str {
    body.split(ABOUT_THE_PLAN).next().unwrap_or_default().trim_end()
}

fn vocabulary(text: &str) -> HashSet<String> {
    words(text).split_whitespace().map(String::from).collect()
}

/// The share of their words that two texts have in common; none if they have no words.
fn overlap(one: &str, other: &str) -> f64 {
    let (one, other) = (vocabulary(one), vocabulary(other));
    (2 * one.intersection(&other).count()) as f64 / (one.len() + other.len()).max(1) as f64
}

/// Ids for new tasks. They are derived, so that two clones which import one file make the same tasks.
#[derive(Default)]
struct NewIds {
    taken: HashSet<TaskId>,
    /// For each name that repeats, how many times it has been used so far.
    repeats: HashMap<(u32, String), u32>,
}

impl NewIds {
    fn id(&mut self, view: &View, target: &Target, place: ItemPlace, name: &str) -> Result<TaskId> {
        let mut repeat = 0u32;
        loop {
            let file = target.file.as_deref().unwrap_or_default();
            let (owner, count) = (place.owner.to_be_bytes(), repeat.to_be_bytes());
            let parts =
                [target.feature.as_str().as_bytes(), file.as_bytes(), &owner, name.as_bytes(), &count];
            let id = TaskId::derived(Digest::of_all(parts));
            if !view.has_task(id)? && self.taken.insert(id) {
                return Ok(id);
            }
            repeat =
                *self.repeats.entry((place.owner, name.into())).and_modify(|count| *count += 1).or_insert(1);
        }
    }
}
