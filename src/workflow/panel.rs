//! Combining the results of one or several agents into the one result that counts.

use super::{Facts, Role, document};
use crate::{
    agent::AgentResult,
    config::Settings,
    store::record::{Finding, Verdict},
};

impl Role {
    /// One entry for each agent call that an attempt makes, with the aspect that it should focus on.
    pub fn panel(&self, settings: &Settings) -> Vec<Option<String>> {
        if settings.verifiers < 2 || self.definition.lenses.is_empty() || !self.judges() {
            return vec![None];
        }
        self.definition.lenses.iter().cycle().take(settings.verifiers).cloned().map(Some).collect()
    }

    /// The result of an attempt, given its calls' reports in the order of [`Self::panel`].
    pub fn tally(&self, mut reports: Vec<AgentResult>, facts: &Facts) -> AgentResult {
        if !self.judges() {
            return reports.pop().unwrap_or_default();
        }
        reports.iter_mut().for_each(|report| self.make_consistent(report));
        let mut report =
            if reports.len() > 1 { self.count(reports) } else { reports.pop().unwrap_or_default() };
        if !facts.failures.is_empty() {
            report.verdict = Some(Verdict::Fail);
            report.questions.clear();
            report.findings.extend(facts.failures.iter().cloned());
        }
        if let Some(provenance) = &facts.provenance {
            let summary = report.summary.get_or_insert_default();
            *summary = format!("{summary}\n\n{provenance}").trim().into();
        }
        report
    }

    /// What a verdict becomes once the runner has refuted every finding that blocked.
    pub fn without_blocking_findings(&self, verdict: Verdict) -> Verdict {
        match verdict {
            Verdict::Fail if self.definition.verdicts.contains(&Verdict::PassWithNotes) => {
                Verdict::PassWithNotes
            }
            Verdict::Fail => Verdict::Pass,
            other => other,
        }
    }

    /// A verdict must agree with its findings, and be one that the role may give.
    fn make_consistent(&self, report: &mut AgentResult) {
        use Verdict::*;
        let blocks = report.findings.iter().any(|finding| finding.blocking);
        report.verdict = match report.verdict {
            // Every role may say that it is blocked.
            Some(Blocked | BlockedEnv) => report.verdict,
            Some(verdict) if !self.definition.verdicts.contains(&verdict) => None,
            Some(Pass | PassWithNotes) if blocks => Some(Fail),
            other => other,
        };
        // If a reviewer fails the work, its questions go to the work's author and not to a person.
        if report.verdict == Some(Fail) {
            report.findings.extend(report.questions.drain(..).map(Finding::blocking));
        }
    }

    fn count(&self, votes: Vec<AgentResult>) -> AgentResult {
        use Verdict::*;
        let cast = |verdict| votes.iter().filter(|vote| vote.verdict == verdict).count();
        let (against, needed) = (cast(Some(Fail)), votes.len().div_ceil(2));
        // What the runner has seen for itself is not put to a vote.
        let is_shown = votes.iter().flat_map(|vote| &vote.findings).any(Finding::is_shown);
        let verdict = if cast(None) > 0 {
            None
        } else if against >= needed || is_shown {
            Some(Fail)
        } else if cast(Some(Pass)) == votes.len() {
            Some(Pass)
        } else {
            [Blocked, BlockedEnv].into_iter().find(|&stuck| cast(Some(stuck)) > 0).or(Some(PassWithNotes))
        };
        let shown = if is_shown { " A finding's check fails, which no vote outweighs." } else { "" };
        let summary =
            format!("{against} of {} votes failed the work; it takes {needed}.{shown}", votes.len());
        let mut all = AgentResult { verdict, summary: Some(summary), ..AgentResult::default() };

        let mut record = Vec::new();
        for (index, (vote, lens)) in votes.into_iter().zip(self.definition.lenses.iter().cycle()).enumerate()
        {
            let said = vote.verdict.map_or("no valid verdict".into(), |verdict| verdict.to_string());
            record.push(format!("## Vote {}: {said}\n\nLens: {lens}", index + 1));
            record.extend(
                [vote.summary, Some(document::findings(&vote.findings)), vote.document].into_iter().flatten(),
            );
            for mut finding in vote.findings {
                finding.blocking &= verdict == Some(Fail) && (against >= needed || finding.is_shown());
                if !all.findings.contains(&finding) {
                    all.findings.push(finding);
                }
            }
            all.questions.extend(vote.questions.into_iter().filter(|_| verdict != Some(Fail)));
            all.flags.extend(vote.flags);
            all.learnings.extend(vote.learnings);
            all.tasks.extend(vote.tasks);
        }
        record.retain(|part| !part.trim().is_empty());
        AgentResult { document: Some(record.join("\n\n")), ..all }
    }
}
