//! Scoring the documents that roles wrote, so that a change to a prompt can be judged by its results.

mod compare;
mod history;
mod judge;
mod rubric;

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use self::{
    compare::{EvalComparison, compare},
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
pub type Documents = BTreeMap<String, ScoredDocument>;

pub struct ScoredDocument {
    text: String,
    origin: Option<DocumentOrigin>,
}

/// The attempt that wrote a document.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DocumentOrigin {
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
    pub origin: Option<DocumentOrigin>,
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
pub fn of_feature(view: &View, catalog: &Catalog, feature: &FeatureName) -> Result<Documents> {
    let (mut written, mut documents) = (Vec::new(), Documents::new());
    for task in view.tasks_of(feature)? {
        let owed = catalog.role(&task.role).ok().and_then(workflow::Role::document);
        if let Some(file) = owed.filter(|_| task.status() == Status::Done) {
            documents.insert(file, ScoredDocument { text: String::new(), origin: None });
        }
        written.extend(workflow::document::last_written(view, &task)?);
    }
    written.sort_by_key(|(attempt, _)| attempt.ended);
    for (attempt, files) in written {
        let origin = DocumentOrigin {
            feature: feature.clone(),
            role: attempt.role,
            model: attempt.model,
            prompt_sha: attempt.prompt_sha,
            time: attempt.ended,
        };
        for document in files {
            documents.insert(
                document.file_name().into(),
                ScoredDocument { text: document.text, origin: Some(origin.clone()) },
            );
        }
    }
    Ok(documents)
}

/// The documents in a folder that have a rubric.
pub fn of_folder(folder: &Path, rubrics: &[Rubric]) -> Result<Documents> {
    let mut documents = Documents::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot read '{}'", folder.display()))? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some(rubric) = rubrics.iter().find(|rubric| rubric.document.eq_ignore_ascii_case(&name)) {
            let read = || import::decode(fs::File::open(&path)?);
            let text = read().with_context(|| format!("cannot read '{}'", path.display()))?;
            documents.insert(
                rubric.document.clone(),
                ScoredDocument { text: import::unix_lines(&text), origin: None },
            );
        }
    }
    Ok(documents)
}

/// `None` if no rubric applies.
pub fn evaluate(
    subject: &str,
    documents: &Documents,
    rubrics: &[Rubric],
    judge: Option<&Judge>,
) -> Result<Option<Evaluation>> {
    let mut scores = Vec::new();
    for rubric in rubrics {
        scores.extend(
            documents.get(&rubric.document).map(|document| rubric.score(document, judge)).transpose()?,
        );
    }
    Ok((!scores.is_empty()).then(|| Evaluation {
        subject: subject.into(),
        score: mean(scores.iter().map(|score| score.score)),
        passed: scores.iter().all(|score| score.passed),
        documents: scores,
    }))
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len().max(1) as f64;
    values.sum::<f64>() / count
}
