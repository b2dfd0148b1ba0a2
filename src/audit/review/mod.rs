//! A feature's unmerged commits, in the order in which they deserve a person's time.
//!
//! The terminal and the page both draw this model. `run::approve`, `run::answer` and `run::reject` act on it.

mod approval;
mod entry;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
pub use approval::{Approval, Consent, ProposedWork, change_of, open_concerns};
pub use entry::{DependentTask, FileDiff, ReviewEntry, ShownConcern};
use serde::Serialize;

use super::{Commit, Reverts, Trail, report::Need, unmerged::Unmerged, verify::LandedWork};
use crate::{
    graph::{Evidence, FeatureName, Status, Task, TaskId},
    hash::Oid,
    store::{View, record::Outcome},
};

/// How many of the tasks that rest on a commit are named.
const DEPENDENTS_NAMED: usize = 5;

#[derive(Serialize)]
pub struct Review {
    pub feature: FeatureName,
    /// The branch that it is to be merged into.
    pub base: Option<String>,
    /// Concerns first, then notes, then the least evidence. Otherwise they are oldest first.
    pub entries: Vec<ReviewEntry>,
    /// What else waits for a person: questions, failures and proposals.
    pub needs: Vec<Need>,
}

impl Review {
    /// One feature, or else each that has unmerged commits or waits for a person.
    pub fn all(view: &View, only: Option<&FeatureName>) -> Result<Vec<Self>> {
        let mut reviews = Vec::new();
        for feature in view.features()?.iter().filter(|it| only.is_none_or(|name| *name == it.name)) {
            let review = Self::of(view, &feature.name)?;
            reviews.extend((!review.entries.is_empty() || !review.needs.is_empty()).then_some(review));
        }
        Ok(reviews)
    }

    pub fn of(view: &View, feature: &FeatureName) -> Result<Self> {
        let unmerged = Unmerged::of(view, feature)?;
        let mut entries = entries_on_line(view, &unmerged)?;
        let (graph, mut others) = (view.graph()?, Vec::new());
        let mut waiting: Vec<_> = graph.nodes().filter(|node| node.feature == *feature).collect();
        waiting.retain(|node| node.is_pending || node.status == Status::Held);
        waiting.sort_by_key(|node| node.order);
        for task in waiting.iter().map(|node| view.task(node.id)) {
            let task = task?;
            let is_work = task.state.has_pending_work() || !Consent::of(view, &task)?.concerns.is_empty();
            if !is_work {
                others.push(task);
            } else if !entries.iter().any(|entry| entry.task == Some(task.id) && entry.shown.is_some()) {
                let entry = ReviewEntry::of_task(view, &task, &[], String::new())?;
                // A task that changed nothing stands after the commit on which it was proven.
                let proven_on = entries.iter().rposition(|other| other.commit == entry.commit);
                entries.insert(proven_on.map_or(entries.len(), |at| at + 1), entry);
            }
        }
        let open = graph.nodes().filter(|node| node.feature == *feature && node.needs_work());
        link(view, &mut entries, open.map(|node| node.id).collect())?;
        mark_noteworthy(&mut entries);
        entries.sort_by_key(rank);
        let needs = needs_of(view, others)?;
        Ok(Self { feature: feature.clone(), base: unmerged.base, entries, needs })
    }

    /// The entries on which a person has yet to decide.
    pub fn undecided(&self) -> impl Iterator<Item = &ReviewEntry> {
        self.entries.iter().filter(|entry| entry.shown.is_some() && !entry.is_accepted)
    }
}

fn needs_of(view: &View, tasks: Vec<Task>) -> Result<Vec<Need>> {
    if tasks.is_empty() {
        return Ok(Vec::new());
    }
    let trail = Trail::open(view)?;
    let needs = tasks.into_iter().filter_map(|task| Need::of(&trail, task).transpose());
    let mut needs = needs.collect::<Result<Vec<_>>>()?;
    needs.sort_by_key(|need| need.kind);
    Ok(needs)
}

/// An entry for each commit, oldest first.
fn entries_on_line(view: &View, unmerged: &Unmerged) -> Result<Vec<ReviewEntry>> {
    let reverts = Reverts::among(view, &unmerged.commits)?;
    let works = unmerged.commits.iter().map(|commit| LandedWork::of(view, commit.id));
    let works = works.collect::<Result<Vec<_>>>()?;
    let why_gone = |work: &LandedWork| {
        let attempt = work.attempt.as_ref()?;
        let reverted = reverts.of(attempt).map(|revert| format!("reverted in {}", revert.short()));
        reverted.or_else(|| (attempt.outcome == Outcome::Withdrawn).then(|| "sent back".into()))
    };
    let mut standing = BTreeMap::<TaskId, Vec<&LandedWork>>::new();
    for (work, next) in works.iter().zip(works.iter().skip(1).chain([&None])) {
        // Tests that were written first stand or fall with their code.
        let Some(work) = work else { continue };
        if why_gone(next.as_ref().filter(|_| work.is_red()).unwrap_or(work)).is_none() {
            standing.entry(work.task.id).or_default().push(work);
        }
    }
    let range_of = |commit: &Commit| commit.parents.first().map(|&parent| (parent, commit.id));
    let others = unmerged.commits.iter().zip(&works).filter(|(_, work)| work.is_none());
    let ranges = others.filter_map(|(commit, _)| range_of(commit));
    let patches =
        view.store().repo().full_patches(ranges.chain(standing.values().flat_map(|own| ranges_of(own))))?;
    let patch = |range| patches.get(&range).map_or("", String::as_str);

    let entry = |(commit, work): (_, &Option<LandedWork>)| {
        let Some(work) = work else {
            return Ok(ReviewEntry::of_commit(commit, range_of(commit).map_or("", patch), &reverts));
        };
        let own = standing.get(&work.task.id).map(Vec::as_slice).unwrap_or_default();
        let why = match own.last().filter(|_| own.iter().any(|it| it.commit == work.commit)) {
            Some(last) if last.commit == work.commit => {
                return ReviewEntry::of_task(view, &work.task, own, ranges_of(own).map(patch).collect());
            }
            Some(last) => format!("reviewed as part of {}", last.commit.short()),
            None => why_gone(work).unwrap_or_else(|| "sent back".into()),
        };
        Ok(ReviewEntry::aside(work, &reverts, why))
    };
    unmerged.commits.iter().zip(&works).map(entry).collect()
}

/// Where each unbroken run of a task's commits starts from, and where it ends.
fn ranges_of(works: &[&LandedWork]) -> impl Iterator<Item = (Oid, Oid)> {
    works
        .chunk_by(|one, next| one.commit == next.parent)
        .map(|run| (run[0].parent, run[run.len() - 1].commit))
}

/// Work out what rests on each entry, among the later ones and the tasks that are still `open`.
fn link(view: &View, entries: &mut [ReviewEntry], open: Vec<TaskId>) -> Result<()> {
    let mut tasks = Vec::<(Option<usize>, Task, BTreeSet<String>)>::new();
    for (at, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.shown.is_some()) {
        let files = entry.files().filter(|file| !file.is_unreadable).map(|file| file.path.clone());
        tasks.extend(
            entry.task.map(|id| view.task(id)).transpose()?.map(|it| (Some(at), it, files.collect())),
        );
    }
    for id in open.into_iter().filter(|&id| entries.iter().all(|entry| entry.task != Some(id))) {
        tasks.push((None, view.task(id)?, BTreeSet::new()));
    }
    tasks.sort_by_key(|(at, task, _)| (at.is_none(), *at, task.order()));
    for (place, (at, task, files)) in tasks.iter().enumerate() {
        let Some(at) = *at else { break };
        let (mut needed, mut dependents) = (BTreeSet::from([task.id]), Vec::new());
        for (_, later, theirs) in &tasks[place + 1..] {
            let needs_it = later.depends_on.iter().any(|&id| needed.contains(&id) && later.needs(id));
            needed.extend(needs_it.then_some(later.id));
            dependents.extend((needs_it || !files.is_disjoint(theirs)).then_some(later));
        }
        let behind = entries[at + 1..].iter().take_while(|later| later.concerns.is_empty()).count();
        let named = |task: &&Task| DependentTask { task: task.id, title: task.title.clone() };
        let entry = &mut entries[at];
        entry.holds_back = if entry.concerns.is_empty() { 0 } else { behind };
        entry.dependents = dependents.iter().take(DEPENDENTS_NAMED).map(named).collect();
        entry.dependent_count = dependents.len();
    }
    Ok(())
}

/// A note that every commit has, as on a gate that names no tests, is no reason to read one of them first.
fn mark_noteworthy(entries: &mut [ReviewEntry]) {
    let gated: Vec<_> = entries.iter().filter(|it| it.shows.is_some()).map(|it| it.notes.clone()).collect();
    let is_common = |note: &String| gated.len() > 1 && gated.iter().all(|notes| notes.contains(note));
    for entry in entries.iter_mut().filter(|entry| entry.shown.is_some()) {
        entry.is_noteworthy = !entry.notes.iter().all(is_common);
    }
}

/// The lower, the sooner it is shown.
fn rank(entry: &ReviewEntry) -> u8 {
    match entry.shows {
        _ if !entry.concerns.is_empty() => 0,
        _ if entry.shown.is_none() => 7,
        _ if entry.is_accepted => 6,
        _ if entry.is_noteworthy => 1,
        Some(Evidence::Suite) => 2,
        // No gate ran because it has only documents.
        None => 3,
        Some(Evidence::Test) => 4,
        Some(Evidence::Check) => 5,
    }
}
