//! What a task's next attempt is to do, given those before it.

use std::collections::BTreeMap;

use anyhow::Result;

use super::attempt::REPORT_FILE;
use crate::{
    config::Settings,
    git::Repo,
    graph::{RoleName, Task},
    hash::Oid,
    store::{
        View,
        record::{Attempt, Outcome},
    },
};

/// Test-first work on a task with this label makes a red-green pair for each acceptance criterion.
const STEPWISE: &str = "stepwise";

const TESTER: &str = "tester";

pub(super) struct Course {
    pub role: RoleName,
    pub part: Part,
    /// The commit that the work is a change to.
    pub start: Oid,
    /// The latest attempt, unless it landed.
    pub previous: Option<Attempt>,
    /// The files of the previous attempt, if its agent finished and only the judging is left.
    pub finished: Option<BTreeMap<String, String>>,
    pub criterion: Option<String>,
    /// Whether more pairs follow this one.
    pub has_sequel: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Part {
    Whole,
    /// The subtasks are done, and only the task's own checks are left.
    Checks,
    Red,
    /// The work starts from this attempt's tests.
    Green(Box<Attempt>),
}

impl Course {
    pub fn plain(role: RoleName, start: Oid) -> Self {
        Self {
            role,
            part: Part::Whole,
            start,
            previous: None,
            finished: None,
            criterion: None,
            has_sequel: false,
        }
    }

    pub fn of(view: &View, settings: &Settings, task: &Task, tip: Oid) -> Result<Self> {
        let repo = view.store().repo();
        let attempts = view.attempts(task.id)?;
        let unlanded =
            attempts.rsplit(|attempt| attempt.outcome == Outcome::Proven).next().unwrap_or_default();
        let previous = unlanded.last().cloned();
        let mut course = Self { previous, ..Self::plain(task.role.clone(), tip) };
        let has_failed = course.previous.as_ref().is_some_and(|previous| previous.outcome.is_failure());
        if !task.checks.is_empty() && view.subtasks_are_done(task.id)? {
            course.part = if has_failed { Part::Whole } else { Part::Checks };
        } else if is_test_first(settings, task) {
            course.pair_up(repo, unlanded)?;
            let criteria = pending_criteria(settings, task, &attempts);
            course.criterion = criteria.first().cloned();
            course.has_sequel = criteria.len() > 1;
        }
        if let Some(previous) =
            course.previous.as_ref().filter(|previous| awaits_judging(repo, task, previous))
        {
            let files = view.store().log_files(previous.id)?;
            if files.contains_key(REPORT_FILE) && previous.role == course.role {
                (course.finished, course.start) = (Some(files), previous.start);
            }
        }
        Ok(course)
    }

    /// The developer is next if the tester's last word is a red commit that still applies.
    fn pair_up(&mut self, repo: &Repo, unlanded: &[Attempt]) -> Result<()> {
        let tester: RoleName = TESTER.parse()?;
        let last_tests = unlanded.iter().rfind(|attempt| attempt.role == tester);
        if let Some(red) = last_tests.filter(|attempt| attempt.outcome == Outcome::Red)
            && let Some(tests) = red.commit.or(red.snapshot).filter(|&tests| repo.has(tests))
            && let Ok(start) = repo.replay(tests, self.start)?
        {
            (self.part, self.start) = (Part::Green(Box::new(red.clone())), start);
        } else {
            (self.part, self.role) = (Part::Red, tester);
            self.previous = last_tests.cloned();
        }
        Ok(())
    }

    /// The previous attempt's work on top of `start`, with markers where the two conflict.
    pub fn carried(&self, repo: &Repo) -> Result<Option<(Oid, Vec<String>)>> {
        let is_ours = |previous: &&Attempt| previous.role == self.role && previous.outcome != Outcome::Split;
        let work = self
            .previous
            .as_ref()
            .filter(is_ours)
            .and_then(|previous| Some((previous.start, previous.snapshot?)));
        let Some((from, to)) = work.filter(|&(_, to)| repo.has(to)) else { return Ok(None) };
        let merged = repo.apply(from, to, self.start)?;
        Ok(Some((repo.write_commit(merged.tree, &[self.start], "Work carried over\n")?, merged.conflicts)))
    }
}

fn is_test_first(settings: &Settings, task: &Task) -> bool {
    (task.tdd || settings.tdd) && task.role == RoleName::default()
}

/// The criteria that are still to get a pair of their own, if the task goes one at a time.
pub(super) fn pending_criteria(settings: &Settings, task: &Task, attempts: &[Attempt]) -> Vec<String> {
    if !is_test_first(settings, task) || !task.labels.contains(STEPWISE) {
        return Vec::new();
    }
    let landed = attempts.iter().filter(|attempt| attempt.outcome == Outcome::Proven).count();
    task.acceptance.iter().skip(landed).cloned().collect()
}

fn awaits_judging(repo: &Repo, task: &Task, attempt: &Attempt) -> bool {
    let is_approved = attempt.approval.is_some_and(|approval| task.approved.contains(&approval));
    let is_due =
        attempt.outcome == Outcome::Interrupted || attempt.outcome == Outcome::NeedsApproval && is_approved;
    is_due && attempt.snapshot.is_some_and(|snapshot| repo.has(snapshot))
}
