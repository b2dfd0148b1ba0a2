//! What a prompt says of a task's earlier attempts, a line for each thing.

use anyhow::Result;
use serde::Serialize;

use super::Briefing;
use crate::{
    store::record::{Attempt, Outcome, one_line},
    workflow::{Role, clip},
};

/// Of each list, the newest are kept.
const MOST_LISTED: usize = 10;

#[derive(Serialize)]
pub struct TaskHistory {
    /// The role's attempts that did not land, but for the one that this goes on from.
    tried: Vec<String>,
    /// The task's commits that are in the checkout, as after `reopen`.
    landed: Vec<String>,
    /// The concerns that a person has agreed to.
    approved: Vec<String>,
    tests: Option<WrittenTests>,
}

/// The first half of test-first work.
#[derive(Serialize)]
struct WrittenTests {
    names: Vec<String>,
    summary: Option<String>,
}

impl TaskHistory {
    pub fn gather(role: &Role, briefing: &Briefing) -> Result<Self> {
        let (stage, task) = (briefing.stage, briefing.stage.task);
        let attempts = stage.view.attempts(task.id)?;
        let summary = |attempt: &Attempt| own_summary(briefing, attempt).as_deref().map(one_line);

        let is_previous = |attempt: &Attempt| briefing.previous.is_some_and(|it| it.id == attempt.id);
        let tried = attempts.iter().filter(|it| {
            it.role == role.name && (it.outcome.is_sent_back() || it.was_rejected) && !is_previous(it)
        });
        let tried = tried.map(|attempt| {
            let did = summary(attempt).map(|said| format!(" It said: {said}")).unwrap_or_default();
            let ended = attempt.reason.clone().unwrap_or_else(|| attempt.outcome.to_string());
            format!("Attempt {}: {}.{did}", attempt.id.number, ended.trim_end_matches('.'))
        });

        let landed = attempts.iter().filter(|it| it.outcome == Outcome::Proven && it.role == role.name);
        let landed = landed.filter_map(|attempt| {
            let commit = attempt.commit.filter(|&commit| commit != attempt.start)?;
            Some(format!(
                "{}: {}",
                commit.short(),
                summary(attempt).as_deref().unwrap_or("it left no summary")
            ))
        });

        let concerns = attempts.iter().flat_map(|attempt| &attempt.concerns);
        let mut approved: Vec<_> =
            concerns.filter(|it| it.is_approved(&task.approved)).map(|it| it.reason.clone()).collect();
        approved.dedup();
        Ok(Self {
            tried: newest(tried.collect()),
            landed: newest(landed.collect()),
            approved: newest(approved),
            tests: briefing.red.map(|red| WrittenTests::of(briefing, red)).transpose()?,
        })
    }
}

impl WrittenTests {
    fn of(briefing: &Briefing, red: &Attempt) -> Result<Self> {
        let proof = red.proof.map(|key| briefing.stage.view.proof(key)).transpose()?.flatten();
        let failing = proof.into_iter().flat_map(|proof| proof.gates).flat_map(|gate| gate.failing);
        let summary = own_summary(briefing, red).map(|summary| clip(&summary, 2048));
        Ok(Self { names: failing.take(100).collect(), summary })
    }
}

fn own_summary(briefing: &Briefing, attempt: &Attempt) -> Option<String> {
    attempt.summary.clone().or_else(|| briefing.stage.view.store().last_output(attempt))
}

fn newest(mut lines: Vec<String>) -> Vec<String> {
    lines.split_off(lines.len().saturating_sub(MOST_LISTED))
}
