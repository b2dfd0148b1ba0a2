//! What a good document has: a file under `rubrics/`.

use anyhow::Result;
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::{Judge, Mark, Score, ScoredDocument, mean};
use crate::workflow::{Library, document::Markdown};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rubric {
    pub document: String,
    /// The share of checks that must pass; all of them by default.
    threshold: Option<Spanned<f64>>,
    #[serde(default)]
    sections: Vec<String>,
    #[serde(default)]
    diagram: bool,
    #[serde(default)]
    verdict: bool,
    /// What only a model can tell.
    #[serde(default)]
    criteria: Vec<String>,
}

impl Rubric {
    /// One for each document. A project's takes the place of a built-in one, whatever its file is called.
    pub fn all(library: &Library) -> Result<Vec<Self>> {
        let mut files: Vec<_> = library.folder("rubrics", "yaml").map(|(_, file)| file).collect();
        files.sort_by_key(|file| file.from_project);
        let mut rubrics = std::collections::BTreeMap::new();
        for file in files {
            let rubric: Self = file.yaml()?;
            if let Some(threshold) =
                rubric.threshold.as_ref().filter(|given| !(0.0..=1.0).contains(&given.value))
            {
                return Err(file
                    .fault(threshold.referenced.line(), "a threshold is from 0 to 1, such as 0.8")
                    .into());
            }
            rubrics.insert(rubric.document.clone(), rubric);
        }
        Ok(rubrics.into_values().collect())
    }

    pub(super) fn score(&self, document: &ScoredDocument, judge: Option<&Judge>) -> Result<Score> {
        let page = Markdown::parse(&document.text);
        let mark = |check: String, passed| Mark { check, passed, detail: None };
        let section = |name| mark(format!("section '{name}'"), page.section(name).is_some());
        let mut checks: Vec<_> = self.sections.iter().map(String::as_str).map(section).collect();
        checks.extend(self.diagram.then(|| mark("a diagram".into(), page.has_diagram)));
        checks.extend(self.verdict.then(|| mark("a verdict".into(), page.verdict().is_some())));
        let unfinished =
            if document.text.trim().is_empty() { Some("it is empty") } else { page.placeholder() };
        checks.push(Mark {
            detail: unfinished.map(Into::into),
            ..mark("no placeholders".into(), unfinished.is_none())
        });

        let judge = judge.filter(|_| !self.criteria.is_empty());
        if let Some(judge) = judge {
            checks.extend(judge.grade(&self.document, &document.text, &self.criteria)?);
        }
        let score = mean(checks.iter().map(|check| f64::from(u8::from(check.passed))));
        Ok(Score {
            document: self.document.clone(),
            score,
            passed: score >= self.threshold.as_ref().map_or(1.0, |threshold| threshold.value),
            judged: judge.is_some(),
            checks,
            origin: document.origin.clone(),
        })
    }
}
