//! Two runs, check by check.

use serde::Serialize;

use super::Evaluation;

#[derive(Debug, Serialize)]
pub struct EvalComparison {
    pub before: Evaluation,
    pub after: Evaluation,
    /// Checks that passed before, and now fail or have no document to pass on.
    pub regressions: Vec<Regression>,
    pub passed: bool,
}

#[derive(Debug, Serialize)]
pub struct Regression {
    pub document: String,
    pub check: String,
}

pub fn compare(before: Evaluation, after: Evaluation) -> EvalComparison {
    let passing = |run: &Evaluation| -> Vec<(String, String)> {
        let marks = run.documents.iter().flat_map(|score| score.checks.iter().map(move |mark| (score, mark)));
        marks
            .filter(|(_, mark)| mark.passed)
            .map(|(score, mark)| (score.document.clone(), mark.check.clone()))
            .collect()
    };
    let still = passing(&after);
    let lost = passing(&before).into_iter().filter(|check| !still.contains(check));
    let regressions: Vec<_> = lost.map(|(document, check)| Regression { document, check }).collect();
    EvalComparison {
        passed: regressions.is_empty() && after.score >= before.score,
        before,
        after,
        regressions,
    }
}
