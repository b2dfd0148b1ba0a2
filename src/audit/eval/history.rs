//! Recorded scores, and how they have moved from one version of a prompt to the next.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::{Evaluation, Score, mean};
use crate::{
    clock::Time,
    graph::RoleName,
    hash::Digest,
    store::{Record, Store, View},
};

/// Scoring the same document again replaces its score, so that it counts once.
impl Record for Score {
    const DIR: &'static str = "scores";

    fn key(&self) -> String {
        let written =
            self.origin.iter().flat_map(|origin| [origin.feature.to_string(), origin.time.0.to_string()]);
        Digest::of_all(written.chain([self.document.clone(), self.judged.to_string()])).to_string()
    }
}

/// The scores that one prompt's documents have had.
#[derive(Debug, Serialize)]
pub struct Trend {
    pub document: String,
    pub role: RoleName,
    pub prompt_sha: Digest,
    pub judged: bool,
    /// When the first of them was written.
    pub since: Time,
    pub samples: usize,
    pub score: f64,
}

/// Keep the scores of the documents that an attempt wrote.
pub fn record(store: &Store, evaluation: &Evaluation) -> Result<()> {
    let scores: Vec<_> = evaluation.documents.iter().filter(|score| score.origin.is_some()).collect();
    if scores.is_empty() {
        return Ok(());
    }
    store.transact(&format!("eval {}", evaluation.subject), |txn| {
        scores.into_iter().try_for_each(|score| txn.put(score))
    })
}

/// By document, then oldest prompt first.
pub fn trends(view: &View) -> Result<Vec<Trend>> {
    let mut groups = BTreeMap::<_, (Time, Vec<f64>)>::new();
    for Score { document, score, judged, origin, .. } in view.records("")? {
        let Some(origin) = origin else { continue };
        let group = groups
            .entry((document, origin.role, origin.prompt_sha, judged))
            .or_insert((origin.time, Vec::new()));
        group.0 = group.0.min(origin.time);
        group.1.push(score);
    }
    let trends = groups.into_iter().map(|((document, role, prompt_sha, judged), (since, scores))| Trend {
        document,
        role,
        prompt_sha,
        judged,
        since,
        samples: scores.len(),
        score: mean(scores.into_iter()),
    });
    let mut trends: Vec<_> = trends.collect();
    trends.sort_by(|a, b| (&a.document, a.since).cmp(&(&b.document, b.since)));
    Ok(trends)
}
