//! Moving a branch as far along its line as there is no open concern, and ending the tasks that it reaches.

use anyhow::Result;

use super::line::{Line, own_commit, pending_tasks};
use crate::{
    audit::review::open_concerns,
    clock::Time,
    graph::{Closed, ClosedBy, FeatureName, Hold, HoldKind, Status, Task, Transition},
    hash::Oid,
    run::branch::Branch,
    store::{
        Store, View,
        record::{Attempt, Concern, Outcome},
    },
};

/// Runs no gate, and may be called at any time, even beside a run. Returns the last commit that is clear
/// of concerns, unless this clone lacks the line or the branch itself has a concern.
pub fn settle(store: &Store, feature: &FeatureName) -> Result<Option<Oid>> {
    let branch = Branch::new(store.repo(), feature);
    let (_still, view) = (branch.lock()?, store.read()?);
    let mut tasks = pending_tasks(&view, feature)?;
    let Some(end) = branch.find_tip()? else { return Ok(None) };
    let line = Line::ending_at(&view, &branch, end)?;
    let stop = first_obstacle(&view, &line, &tasks)?;
    let (passed, cleared) = stop.map_or((line.entries.len(), end), |stop| (stop, line.after(stop)));
    let is_clear = !has_passed_a_concern(&view, &line, &tasks, cleared)?;

    // The refs go first, since a task is not done until its work is there.
    branch.reach(cleared, end, stop.is_some())?;
    // A rebase can raise a concern under work that was done.
    let behind = line.entries[passed..].iter().filter_map(|entry| entry.work.as_ref());
    tasks.extend(behind.map(|work| work.task.clone()).filter(|task| task.status() == Status::Done));

    let (mut changes, mut reached) = (Vec::new(), Vec::new());
    for task in tasks {
        // A parent that has no work of its own follows its subtasks.
        let Some(last) = view.attempts(task.id)?.pop().filter(|_| task.state.commit().is_some()) else {
            continue;
        };
        let place = line.position_of(&last);
        let Some(commit) = place.map(|at| line.entries[at].commit).or(last.commit) else { continue };
        let is_reached =
            place.map_or_else(|| store.repo().is_merged(commit, cleared), |at| Ok(at < passed))?;
        let transition = match waiting_state(&view, &task, commit)? {
            _ if last.outcome == Outcome::Withdrawn => Transition::Reopen,
            Transition::Wait { .. } if is_reached => {
                reached.push(last.clone());
                Transition::Close(Closed { commit: Some(commit), ..closing_of(&last) })
            }
            waiting => waiting,
        };
        let mut after = task.clone();
        after.apply(transition.clone());
        changes.extend((after.state != task.state).then_some((task, transition)));
    }
    write_notes(&view, &reached)?;
    if !changes.is_empty() {
        store.transact(&format!("Settle {feature} at {}", cleared.short()), |txn| {
            for (task, transition) in changes {
                // Whoever changed it meanwhile settles again.
                if txn.task(task.id)? == task {
                    txn.transition(task.id, transition)?;
                }
            }
            Ok(())
        })?;
    }
    Ok(is_clear.then_some(cleared))
}

/// How many of the line's entries the branch may pass, unless it may go to the end.
fn first_obstacle(view: &View, line: &Line, pending: &[Task]) -> Result<Option<usize>> {
    let mut stop = line.entries.iter().position(|entry| entry.is_withdrawn() || entry.has_open_concern());
    // A task that changed nothing has no commit of its own, and stops the branch where it was proven.
    for task in pending.iter().filter(|task| task.status() == Status::Held) {
        for attempt in view.attempts(task.id)?.iter().filter(|it| it.open_concerns(task).next().is_some()) {
            let proven_on = line.entries.iter().position(|entry| Some(entry.commit) == attempt.commit);
            // A commit that is nowhere on the line is behind all of it, or in another clone.
            let at = line.position_of(attempt).unwrap_or(proven_on.map_or(0, |at| at + 1));
            stop = Some(stop.map_or(at, |stop| stop.min(at)));
        }
    }
    Ok(stop)
}

/// Whether a commit with an open concern is behind `cleared`, as when a person has merged it into the branch.
fn has_passed_a_concern(view: &View, line: &Line, pending: &[Task], cleared: Oid) -> Result<bool> {
    let repo = view.store().repo();
    for task in pending.iter().filter(|task| task.status() == Status::Held) {
        for (attempt, _) in open_concerns(view, task)? {
            if line.position_of(&attempt).is_none()
                && let Some(commit) = own_commit(repo, &attempt)?
                && repo.is_ancestor(commit, cleared)?
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// A task whose work is at `commit`, beyond the branch, is held if it has a concern and else pending.
pub fn waiting_state(view: &View, task: &Task, commit: Oid) -> Result<Transition> {
    let open = open_concerns(view, task)?;
    let Some((last, _)) = open.last() else { return Ok(Transition::Wait { commit }) };
    let concerns: Vec<_> = open.iter().flat_map(|(_, concerns)| concerns).cloned().collect();
    let (reason, digest) = (last.explain(&concerns), Concern::digest_of(&concerns));
    Ok(Transition::hold(Hold { kind: HoldKind::Approval, reason, digest, commit: Some(commit) }))
}

pub fn closing_of(attempt: &Attempt) -> Closed {
    Closed {
        closed_by: ClosedBy::Proof,
        closed: Time::now(),
        commit: attempt.commit,
        evidence: attempt.evidence,
        reason: None,
    }
}

/// A note for each attempt's commit, and for its red partner. A commit that has one keeps it.
pub fn write_notes(view: &View, landed: &[Attempt]) -> Result<()> {
    let (repo, mut notes) = (view.store().repo(), Vec::new());
    if landed.is_empty() {
        return Ok(());
    }
    let mut stored = repo.notes()?;
    for attempt in landed {
        let base = view.feature(&attempt.feature)?.base.map(|base| base.commit);
        let red = view.attempts(attempt.id.task)?.into_iter().rfind(|other| other.outcome == Outcome::Red);
        for attempt in red.iter().chain([attempt]) {
            if let (Some(commit), Some(key)) = (attempt.commit, attempt.proof)
                && Some(commit) != base
                && repo.has(commit)
                && stored.of(commit)?.is_none()
                && notes.iter().all(|(noted, _)| *noted != commit)
            {
                notes.extend(view.proof(key)?.map(|proof| (commit, proof.note())));
            }
        }
    }
    if notes.is_empty() { Ok(()) } else { repo.write_notes(&notes) }
}
