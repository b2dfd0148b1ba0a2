//! What a task's next attempt is to do, given those before it.

use anyhow::Result;

use super::{
    criticism::Criticism,
    journal::{FinishedWork, RESULT_FILE},
};
use crate::{
    agent::AgentResult,
    config::Settings,
    gate::TESTS_PASS_ALREADY,
    git::Repo,
    graph::{RoleName, Task},
    hash::{Digest, Oid},
    store::{
        View,
        record::{Attempt, Outcome},
    },
};

const TESTER: &str = "tester";

pub struct WorkPlan {
    pub role: RoleName,
    pub part: Part,
    /// The commit that the work is a change to.
    pub start: Oid,
    /// The attempt whose work this one goes on from.
    pub previous: Option<Attempt>,
    /// The previous attempt's work and result, if its agent finished and only the judging is left.
    pub finished: Option<(Oid, AgentResult)>,
    /// That work was built on something that did not land, and has been moved onto `start`.
    pub is_moved: bool,
    pub criterion: Option<String>,
    /// Whether more pairs follow this one.
    pub has_sequel: bool,
    /// An earlier attempt at this work had a concern, so the agent has had its chance to flag or undo it.
    pub was_told: bool,
    pub criticism: Criticism,
}

/// A digest of what a task asks for. Work that answers another brief does not close it.
pub fn brief(task: &Task) -> Digest {
    let named = [task.feature.as_str(), task.role.as_str(), &task.title, &task.body];
    Digest::of_all(named.into_iter().chain(task.acceptance.iter().map(String::as_str)))
}

#[derive(Clone, Debug)]
pub enum Part {
    Whole,
    /// The subtasks are done, and only the task's own checks are left.
    Checks,
    Red,
    /// The work starts from this attempt's tests.
    Green(Box<Attempt>),
}

impl WorkPlan {
    fn plain(role: RoleName, start: Oid) -> Self {
        Self {
            role,
            part: Part::Whole,
            start,
            previous: None,
            finished: None,
            is_moved: false,
            criterion: None,
            has_sequel: false,
            was_told: false,
            criticism: Criticism::default(),
        }
    }

    pub fn next(view: &View, settings: &Settings, task: &Task, tip: Oid) -> Result<Self> {
        let repo = view.store().repo();
        let attempts = view.attempts(task.id)?;
        let (unlanded, criteria) = (unlanded(&attempts), pending_criteria(settings, task, &attempts));
        let mut plan = Self {
            previous: latest(unlanded),
            was_told: unlanded.iter().any(|attempt| attempt.approval.is_some()),
            criticism: Criticism::of(task, unlanded),
            ..Self::plain(task.role.clone(), tip)
        };
        let mut since_split = unlanded.iter().rev().take_while(|attempt| attempt.outcome != Outcome::Split);
        let has_failed = since_split.any(|attempt| attempt.outcome.is_failure());
        if !task.checks.is_empty() && view.subtasks_are_done(task.id)? {
            plan.part = if has_failed { Part::Whole } else { Part::Checks };
        } else if is_test_first(settings, task, unlanded) || !criteria.is_empty() {
            plan.criterion = criteria.first().cloned();
            plan.has_sequel = criteria.len() > 1;
            // Some test of the task must be seen to fail, so its last criterion is excused only if one has.
            let may_hold_already = plan.has_sequel || plan.criterion.is_some() && has_red(&attempts);
            if !(may_hold_already && tests_pass_already(unlanded)) {
                plan.pair_up(repo, unlanded)?;
            }
        }
        if attempts.iter().all(|attempt| attempt.role != plan.role) {
            plan.previous = handed_down(view, task)?.filter(|it| it.role == plan.role).or(plan.previous);
        }
        if let Some(previous) = &mut plan.previous {
            previous.feedback = view.store().feedback(previous)?;
        }
        if matches!(plan.part, Part::Whole) && plan.criterion.is_some() {
            plan.take_over_passing_tests();
        }
        if plan.previous.as_ref().is_some_and(|previous| awaits_judging(task, previous)) {
            plan.judge_again(view, task, tip)?;
        }
        Ok(plan)
    }

    /// Call no agent, if the previous attempt's finished its work on the task as it now is.
    pub fn judge_again(&mut self, view: &View, task: &Task, tip: Oid) -> Result<()> {
        let repo = view.store().repo();
        let is_here = |previous: &&Attempt| previous.snapshot.is_some_and(|work| repo.has(work));
        let Some(previous) = self.previous.as_ref().filter(is_here) else { return Ok(()) };
        let files = view.store().log_files(previous.id)?;
        let finished =
            files.get(RESULT_FILE).and_then(|json| serde_json::from_str::<FinishedWork>(json).ok());
        if let Some(finished) = finished.filter(|it| it.brief == brief(task) && previous.role == self.role) {
            self.is_moved = previous.began_on.is_some() && !repo.is_ancestor(previous.start, tip)?;
            let work = if self.is_moved {
                self.carried(repo)?.and_then(|(work, conflicts)| conflicts.is_empty().then_some(work))
            } else {
                self.start = previous.start;
                previous.snapshot
            };
            self.finished = work.map(|work| (work, finished.result));
            self.is_moved &= work.is_some();
        }
        Ok(())
    }

    /// A person goes on from all that has not landed, tests that were written first included. Whatever the
    /// task's role, what they do is judged as a change to the code.
    pub fn by_hand(view: &View, task: &Task, start: Oid) -> Result<Self> {
        let (repo, attempts) = (view.store().repo(), view.attempts(task.id)?);
        let (role, mut previous) = (RoleName::default(), latest(unlanded(&attempts)));
        if let Some(last) = previous.as_mut().filter(|last| !last.is_by_person() && repo.has(last.start)) {
            if last.role.as_str() == TESTER {
                last.role = role.clone();
            } else if has_red(unlanded(&attempts)) {
                last.start = repo.parent_of(last.start)?.unwrap_or(last.start);
            }
        }
        if let Some(previous) = &mut previous {
            previous.feedback = view.store().feedback(previous)?;
        }
        Ok(Self { previous, ..Self::plain(role, start) })
    }

    /// Work that needs only judging, with its result: the subtasks', or that of an agent which finished.
    pub fn finished_work(&self) -> Option<(Oid, AgentResult)> {
        match (&self.part, &self.finished) {
            (Part::Checks, _) => Some((self.start, AgentResult::default())),
            (_, finished) => finished.clone(),
        }
    }

    /// The developer is next if the tester's last word is a red commit that still applies.
    fn pair_up(&mut self, repo: &Repo, unlanded: &[Attempt]) -> Result<()> {
        let tester: RoleName = TESTER.parse()?;
        let last_tests = unlanded.iter().rfind(|attempt| attempt.role == tester);
        if let Some(red) = last_tests.filter(|attempt| attempt.outcome == Outcome::Red)
            && let Some(tests) = red.commit.or(red.snapshot).filter(|&tests| repo.has(tests))
            && let Ok(start) = repo.replay(tests, self.start)?
        {
            repo.sync_commits([start])?;
            (self.part, self.start) = (Part::Green(Box::new(red.clone())), start);
        } else {
            (self.part, self.role) = (Part::Red, tester);
            self.previous = last_tests.cloned();
        }
        Ok(())
    }

    /// The code for one criterion often meets the next too. The tester's tests then pass, and the developer
    /// goes on from them as from its own work, which is judged like any other.
    fn take_over_passing_tests(&mut self) {
        let feedback = "A tester wrote these tests for this round's criterion, and they pass already. Check that \
                        they test all of it. If they do, leave them as they are and finish. If not, add the \
                        tests and the code that are missing.";
        if let Some(tests) = self.previous.as_mut().filter(|previous| previous.role.as_str() == TESTER) {
            (tests.role, tests.outcome, tests.feedback) =
                (self.role.clone(), Outcome::Deferred, Some(feedback.into()));
        }
    }

    /// The start and the snapshot of the work to go on from. A split task's has gone to its subtasks.
    pub fn inherited(&self) -> Option<(Oid, Oid)> {
        let previous =
            self.previous.as_ref().filter(|it| it.role == self.role && it.outcome != Outcome::Split)?;
        Some((previous.start, previous.snapshot?))
    }

    /// That work on top of `start`, with markers where the two conflict.
    pub fn carried(&self, repo: &Repo) -> Result<Option<(Oid, Vec<String>)>> {
        let Some((from, to)) = self.inherited().filter(|&(_, to)| repo.has(to)) else { return Ok(None) };
        let merged = repo.apply(from, to, self.start)?;
        Ok(Some((repo.write_commit(merged.tree, &[self.start], "Work carried over\n")?, merged.conflicts)))
    }
}

fn unlanded(attempts: &[Attempt]) -> &[Attempt] {
    attempts.rsplit(|attempt| attempt.outcome == Outcome::Proven).next().unwrap_or_default()
}

/// The last of these attempts, passing over a person's `close` that had nothing to show.
fn latest(unlanded: &[Attempt]) -> Option<Attempt> {
    unlanded.iter().rfind(|it| !it.is_by_person() || it.outcome != Outcome::NoChange).cloned()
}

/// What an agent had done when it split its task. The parent ends with its subtasks, so this must
/// land with the first of them, or the parent would be done without it.
fn handed_down(view: &View, task: &Task) -> Result<Option<Attempt>> {
    let Some(parent) = task.parent.filter(|_| task.spawned.is_some()) else { return Ok(None) };
    let Some(last) = view.attempts(parent)?.pop().filter(|it| it.outcome != Outcome::Proven) else {
        return Ok(None);
    };
    let repo = view.store().repo();
    let Some(work) = last.snapshot.filter(|&work| repo.has(work)) else { return Ok(None) };
    if repo.tree_of(work)? == repo.tree_of(last.start)?
        || view.children(parent)?.iter().any(|sibling| sibling.state.has_landed())
    {
        return Ok(None);
    }
    let feedback =
        "It was an attempt on the parent task, which it split. What it had done lands with this subtask.";
    Ok(Some(Attempt { outcome: Outcome::Deferred, feedback: Some(feedback.into()), approval: None, ..last }))
}

/// Work that began test-first stays so, or a run without `--tdd` would drop the tests.
fn is_test_first(settings: &Settings, task: &Task, attempts: &[Attempt]) -> bool {
    (task.tdd || settings.tdd || has_red(attempts)) && task.role == RoleName::default()
}

fn tests_pass_already(unlanded: &[Attempt]) -> bool {
    let last_tests = unlanded.iter().rfind(|attempt| attempt.role.as_str() == TESTER);
    last_tests.is_some_and(|attempt| attempt.reason.as_deref() == Some(TESTS_PASS_ALREADY))
}

fn has_red(attempts: &[Attempt]) -> bool {
    attempts.iter().any(|attempt| attempt.outcome == Outcome::Red)
}

/// The criteria that are still to get a pair of their own, if the task goes one at a time.
pub fn pending_criteria(settings: &Settings, task: &Task, attempts: &[Attempt]) -> Vec<String> {
    if !is_test_first(settings, task, attempts) || !task.is_stepwise() {
        return Vec::new();
    }
    let landed = attempts.iter().filter(|attempt| attempt.outcome == Outcome::Proven).count();
    task.acceptance.iter().skip(landed).cloned().collect()
}

fn awaits_judging(task: &Task, attempt: &Attempt) -> bool {
    let is_approved = attempt.approval.is_some_and(|approval| task.approved.contains(&approval));
    // An outage comes after the work is finished when it is the critic's.
    matches!(attempt.outcome, Outcome::Interrupted | Outcome::Preempted | Outcome::Unavailable)
        || attempt.outcome == Outcome::NeedsApproval && is_approved
}
