//! Scoring the documents that roles wrote, so that a change to a prompt can be judged by its results.

mod compare;
mod history;
mod judge;
mod rubric;

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use self::{
    compare::{Comparison, compare},
    history::{Trend, record, trends},
    judge::Judge,
    rubric::Rubric,
};
use crate::{
    clock::Time,
    graph::{FeatureName, RoleName, Status},
    hash::Digest,
    import,
    store::View,
    workflow::{self, Catalog},
};

/// The documents of one run, by file name.
pub type Papers = BTreeMap<String, Paper>;

pub struct Paper {
    text: String,
    origin: Option<Origin>,
}

/// The attempt that wrote a document.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    pub feature: FeatureName,
    pub role: RoleName,
    pub model: Option<String>,
    pub prompt_sha: Digest,
    pub time: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Score {
    pub document: String,
    /// The share of its checks that passed.
    pub score: f64,
    pub passed: bool,
    pub judged: bool,
    pub checks: Vec<Mark>,
    #[serde(flatten)]
    pub origin: Option<Origin>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mark {
    pub check: String,
    pub passed: bool,
    pub detail: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Evaluation {
    pub subject: String,
    /// The mean of the documents' scores.
    pub score: f64,
    pub passed: bool,
    pub documents: Vec<Score>,
}

/// A feature's documents as they were last written. One that a finished role owed counts as empty.
pub fn of_feature(view: &View, catalog: &Catalog, feature: &FeatureName) -> Result<Papers> {
    let (mut written, mut papers) = (Vec::new(), Papers::new());
    for task in view.tasks_of(feature)? {
        let owed = catalog.role(&task.role).ok().and_then(workflow::Role::document);
        if let Some(file) = owed.filter(|_| task.status() == Status::Done) {
            papers.insert(file, Paper { text: String::new(), origin: None });
        }
        written.extend(workflow::document::last_written(view.store().repo(), view, &task)?);
    }
    written.sort_by_key(|(attempt, _)| attempt.ended);
    for (attempt, documents) in written {
        let origin = Origin {
            feature: feature.clone(),
            role: attempt.role,
            model: attempt.model,
            prompt_sha: attempt.prompt_sha,
            time: attempt.ended,
        };
        for document in documents {
            papers.insert(
                document.file_name().into(),
                Paper { text: document.text, origin: Some(origin.clone()) },
            );
        }
    }
    Ok(papers)
}

/// The documents in a folder that have a rubric.
pub fn of_folder(folder: &Path, rubrics: &[Rubric]) -> Result<Papers> {
    let mut papers = Papers::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot read '{}'", folder.display()))? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some(rubric) = rubrics.iter().find(|rubric| rubric.document.eq_ignore_ascii_case(&name)) {
            let read = || import::decode(fs::File::open(&path)?);
            let text = read().with_context(|| format!("cannot read '{}'", path.display()))?;
            papers.insert(rubric.document.clone(), Paper { text: import::unix_lines(&text), origin: None });
        }
    }
    Ok(papers)
}

/// `None` if no rubric applies.
pub fn evaluate(
    subject: &str,
    papers: &Papers,
    rubrics: &[Rubric],
    judge: Option<&Judge>,
) -> Result<Option<Evaluation>> {
    let mut documents = Vec::new();
    for rubric in rubrics {
        documents.extend(papers.get(&rubric.document).map(|paper| rubric.score(paper, judge)).transpose()?);
    }
    Ok((!documents.is_empty()).then(|| Evaluation {
        subject: subject.into(),
        score: mean(documents.iter().map(|document| document.score)),
        passed: documents.iter().all(|document| document.passed),
        documents,
    }))
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len().max(1) as f64;
    values.sum::<f64>() / count
}
