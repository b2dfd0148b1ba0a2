//! The critic: a second agent that reads a change in a fresh context, for the faults that gates cannot see.
//!
//! It gets nothing that the developer said but its flags, and whatever it writes is thrown away.

use std::fs;

use anyhow::Result;

use super::{
    agent_call::{AgentCall, Occasion},
    candidate::Candidate,
    claim::{Claimed, Planned},
    finding_checks::{trust_checks, try_findings},
    journal::Journal,
    plan::brief,
    stop::Stop,
};
use crate::{
    agent::{End, Reply},
    gate::{self, Failure, NotRun},
    graph::{Author, RoleName},
    hash::{Digest, Oid},
    process::Cancel,
    run::{
        event::Event,
        limits::{Allowance, Outages, when_stopped},
    },
    store::{
        record::{Concern, Critique, Finding, Outcome, Usage, Verdict},
        redact,
    },
    workflow::{Briefing, ChangeUnderReview, Prompt, Role, clip, document},
    workspace::Pool,
};

const CRITIC_PROMPT_FILE: &str = "critic-prompt.md";
const MOST_FINDINGS: usize = 20;
/// In bytes, for each text of its result. They are kept in the state, which every clone has.
const LONGEST_TEXT: usize = 2000;

pub struct Critic<'a> {
    pub call: AgentCall,
    pub worktrees: &'a Pool,
    /// `None` if the budget had nothing left.
    pub allowance: Option<Allowance>,
    pub outages: &'a Outages,
}

impl Critic<'_> {
    /// Have the change read, unless it has been. The critique goes into `journal` however the call ends,
    /// since it has a cost.
    pub(super) fn read(
        &self,
        attempt: &Planned,
        journal: &mut Journal,
        candidate: &Candidate,
        concerns: &[Concern],
        cancel: &Cancel,
    ) -> Result<(), Stop> {
        let (session, subject) = (attempt.session, subject(attempt, candidate)?);
        // An attempt that goes on after an approval has its critique already.
        if journal.record.critique.as_ref().is_some_and(|own| own.subject == subject) {
            return Ok(());
        } else if let Some(known) = attempt.plan.criticism.verdict_on(subject) {
            return Ok(journal.keep_critique(Critique {
                usage: Usage::NOTHING,
                allowed: None,
                ..known.clone()
            })?);
        }
        let role = session.catalog.role(&RoleName::critic())?;
        let prompt = self.prompt(attempt, role, candidate, concerns, &journal.record.flags)?;
        fs::write(journal.dir.join(CRITIC_PROMPT_FILE), &prompt.text).map_err(anyhow::Error::from)?;
        let checkout = checkout(attempt, candidate)?;
        let Some(allowance) = &self.allowance else {
            return Err(Stop::Interrupted("no budget is left for the critic".into()));
        };
        journal.has_called_critic = true;
        let mut critique = Critique {
            subject,
            agent: self.call.agent.name().into(),
            model: self.call.route.model.clone(),
            prompt_sha: Digest::of(&prompt.template),
            usage: Usage::NOTHING,
            allowed: allowance.most(),
            verdict: None,
            summary: Some("it was stopped".into()),
            findings: Vec::new(),
            is_disputed: false,
        };
        let reply = self.worktrees.with_slot(checkout, |workspace| {
            workspace.prepare(checkout)?.map_err(NotRun::Setup)?;
            let transcript = journal.dir.join("critic-transcript");
            let (id, prompt, cap, own) =
                (journal.record.id, &prompt.text, allowance.cap, journal.record.usage);
            let occasion =
                Occasion { session, id, role, prompt, cap, transcript: &transcript, cancel, adviser: None };
            let mut on_usage = |usage| {
                if std::mem::replace(&mut critique.usage, usage) != usage {
                    // This is only so that a crash does not forget what was spent.
                    let _ = journal.keep_critique(critique.clone());
                }
                own + usage
            };
            on_usage(Usage::UNKNOWN);
            let reply = self.call.make(occasion, workspace, &mut on_usage);
            workspace.discard(checkout).and(reply)
        });
        let stop = match reply {
            Ok(reply) => self.hear(attempt, role, reply, allowance, &mut critique),
            // A set-up that the change broke fails the gates too, and they say more of it.
            Err(error) => Some(error.into()),
        };
        if cancel.is_cancelled() {
            critique.allowed = when_stopped(critique.allowed, critique.usage, journal.record.usage);
        }
        trust_checks(session.store(), &critique.findings)?;
        journal.keep_critique(critique)?;
        stop.map_or(Ok(()), Err)
    }

    fn prompt(
        &self,
        attempt: &Planned,
        role: &Role,
        candidate: &Candidate,
        concerns: &[Concern],
        flags: &[String],
    ) -> Result<Prompt> {
        let (session, view) = (attempt.session, attempt.session.store().read()?);
        let earlier = attempt.plan.criticism.standing();
        let briefing = Briefing {
            stage: session.stage(&view, &attempt.task, candidate.commit),
            base: session.base,
            gates: &session.root.stack(candidate.commit)?.gates,
            previous: None,
            template: self.call.route.prompt.as_deref(),
            criterion: attempt.plan.criterion.as_deref(),
            red: None,
            change: Some(ChangeUnderReview { parent: candidate.parent, concerns, flags, earlier: &earlier }),
            lens: None,
            has_shell: self.call.agent.has_shell(&role.access),
            facts: &self.call.facts,
        };
        session.catalog.prompt(role, &briefing)
    }

    /// Fill in the critique from the reply. Returns a stop if the critic is to be asked again later.
    fn hear(
        &self,
        attempt: &Planned,
        role: &Role,
        Reply { end, report, model, usage }: Reply,
        allowance: &Allowance,
        critique: &mut Critique,
    ) -> Option<Stop> {
        (critique.usage, critique.model) = (usage, model.or(critique.model.take()));
        let stop = self.call.stop_from_outside(&end, self.outages, attempt.session.settings());
        let bounded = |text: &str| clip(&redact(text), LONGEST_TEXT);
        match end {
            End::Capped(why) if allowance.was_cut_short(usage) => return Some(Stop::Interrupted(why)),
            End::Failed(why) | End::TimedOut(why) | End::Capped(why) => {
                critique.summary = Some(bounded(&why))
            }
            End::Finished => {
                let mut report = role.tally(vec![report], &self.call.facts);
                if report.verdict == Some(Verdict::Fail) && report.findings.is_empty() {
                    let said =
                        report.summary.as_deref().unwrap_or("it fails the change, and gives no reason");
                    report.findings.push(Finding::blocking(said));
                }
                report.findings.sort_by_key(|finding| !finding.blocking);
                report.findings.truncate(MOST_FINDINGS);
                for Finding { title, detail, location, .. } in &mut report.findings {
                    [title, detail].into_iter().chain(location).for_each(|text| *text = bounded(text));
                }
                critique.verdict =
                    report.verdict.filter(|it| !matches!(it, Verdict::Blocked | Verdict::BlockedEnv));
                (critique.summary, critique.findings) =
                    (report.summary.as_deref().map(bounded), report.findings);
            }
            End::Interrupted | End::Limited { .. } | End::Outage(_) | End::Refused(_) => {}
        }
        stop
    }
}

/// Settle which findings stand against `commit`, which has passed its gates, and send the work back if it
/// has a round left. Otherwise the critique is returned, to become part of the proof.
pub(super) fn weigh_critique(
    attempt: &mut Claimed,
    commit: Oid,
    concerns: &[Concern],
) -> Result<Option<Box<Critique>>, Stop> {
    let Some(mut critique) = attempt.journal.record.critique.clone() else { return Ok(None) };
    let (criticism, log_dir) = (&attempt.plan.criticism, &attempt.journal.dir);
    // Where there are concerns a flag is there to explain them, and a person will read it in any case.
    critique.is_disputed = !concerns.iter().any(|concern| concern.kind.is_the_agents_choice())
        && criticism.is_disputed_by(&attempt.journal.record.flags);
    // An earlier finding is not the critic's to forget: its check must pass, and a person decides a dispute.
    let mut earlier = criticism.standing();
    let is_same = |one: &Finding, other: &Finding| {
        one.blocking && (one.check.is_some() || one.title == other.title) && one.check == other.check
    };
    earlier.retain(|old| !critique.findings.iter().any(|new| is_same(new, old)));
    let mut tried = earlier.clone();
    let mut printed = try_findings(attempt, commit, &mut tried, log_dir)?;
    let mut is_refuted = tried.iter().map(|finding| !finding.blocking);
    earlier.retain(|old| is_refuted.next() == Some(false) && (old.check.is_some() || critique.is_disputed));
    printed += &try_findings(attempt, commit, &mut critique.findings, log_dir)?;
    critique.findings.splice(..0, earlier);

    let verdict = match critique.blocking().next() {
        Some(_) => Verdict::Fail,
        None if critique.findings.is_empty() => Verdict::Pass,
        None => Verdict::PassWithNotes,
    };
    critique.verdict = critique.verdict.map(|_| verdict);
    if critique.verdict.is_some() {
        let (task, findings) = (attempt.task.id, critique.findings.clone());
        attempt.session.emit(Event::Review { task, role: RoleName::critic(), verdict, findings });
    }
    let sends_back = criticism.sends_back(&critique);
    attempt.journal.keep_critique((*critique).clone())?;
    if !sends_back {
        return Ok(Some(critique));
    }
    let reason = format!("the critic {}", critique.objection().unwrap_or_default());
    let found = document::findings(critique.blocking());
    Err(Failure::new(Outcome::Criticised, reason, format!("{found}\n\n{printed}")).into())
}

/// All that a verdict depends on. It stays the same when the change is rebased past other files.
fn subject(attempt: &Planned, candidate: &Candidate) -> Result<Digest> {
    let (session, task) = (attempt.session, &attempt.task);
    let mut parts = vec![brief(task).to_string(), attempt.plan.criterion.clone().unwrap_or_default()];
    let notes = session.store().read()?.notes(task.id)?.into_iter();
    parts.extend(notes.filter(|note| note.author == Author::Person).map(|note| note.text));
    for change in session.repo().changes(candidate.parent, candidate.commit)? {
        let side = |entry: Option<crate::git::Entry>| entry.map(|it| format!("{} {}", it.kind as u16, it.id));
        parts.extend(
            [Some(change.path.to_string()), side(change.old), side(change.new)]
                .map(Option::unwrap_or_default),
        );
    }
    Ok(Digest::of_all(parts))
}

/// The commit that the critic works in. It lacks the developer's commit message, and the developer's edits
/// to the files from which an agent takes orders.
fn checkout(attempt: &Planned, candidate: &Candidate) -> Result<Oid> {
    let repo = attempt.session.repo();
    let mut changes = repo.changes(candidate.parent, candidate.commit)?;
    changes.retain(|change| gate::steers_agents(&change.path.to_string()));
    let tree =
        repo.edit_tree(candidate.commit, changes.into_iter().map(|change| (change.path, change.old)))?;
    repo.write_snapshot(tree, candidate.parent)
}
