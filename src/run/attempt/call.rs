//! Calling the agent, and keeping whatever it leaves behind as a snapshot.

use std::{fs, path::Path};

use anyhow::Result;

use super::{
    advice::Adviser,
    agent_call::{AgentCall, Occasion},
    claim::{Claimed, Planned},
    finding_checks::{trust_checks, try_findings},
    inbox::deliver,
    journal::Phase,
    message::take_account,
    plan::{Part, WorkPlan},
    snapshot::Snapshot,
    stop::Stop,
};
use crate::{
    agent::{AgentResult, End, Reply, cap_after},
    config::{Cap, Gate},
    gate::{Failure, NotRun},
    hash::Oid,
    run::{
        feature::{caps_money, unknown_cost},
        limits::{Allowance, Outages, when_stopped},
    },
    store::{
        PROMPT_FILE, TRANSCRIPT_FILE,
        inbox::Applied,
        record::{Outcome, Usage},
    },
    workflow::{Briefing, Prompt, stage::Stage},
    workspace::Workspace,
};

pub fn prompts(
    stage: &Stage,
    plan: &WorkPlan,
    base: Oid,
    gates: &[Gate],
    call: &AgentCall,
) -> Result<Vec<Prompt>> {
    let role = stage.catalog.role(&plan.role)?;
    let render = |lens: Option<String>| {
        let briefing = Briefing {
            stage: Stage { tip: plan.start, ..*stage },
            base,
            gates,
            previous: plan.previous.as_ref(),
            template: call.route.prompt.as_deref(),
            criterion: plan.criterion.as_deref(),
            red: if let Part::Green(tests) = &plan.part { Some(tests) } else { None },
            change: None,
            lens: lens.as_deref(),
            has_shell: call.agent.has_shell(&role.access),
            facts: &call.facts,
        };
        let mut prompt = stage.catalog.prompt(role, &briefing)?;
        prompt.text += if role.wants_report { "" } else { call.agent.way_to_sum_up() };
        Ok(prompt)
    };
    role.panel(stage.settings).into_iter().map(render).collect()
}

/// Make the worktree ready, with the previous attempt's work in it as uncommitted changes.
pub fn lay_out(attempt: &mut Planned, workspace: &mut Workspace) -> Result<()> {
    let plan = &mut attempt.plan;
    workspace.prepare(plan.start)?.map_err(NotRun::Setup)?;
    // A role that cannot write could never undo what it was handed.
    let carried = plan.carried(attempt.session.repo())?.filter(|_| !attempt.role.writes_nothing());
    let Some((work, conflicts)) = carried else { return Ok(()) };
    // If the work broke the set-up, the agent is about to be told.
    let _ = workspace.prepare(work)?;
    let left_out =
        plan.inherited().map(|(_, snapshot)| Workspace::left_out_of(attempt.session.repo(), snapshot));
    let markers = (!conflicts.is_empty()).then(|| {
        format!(
            "These files now have conflict markers. Keep the intent of both sides: {}",
            conflicts.join(", ")
        )
    });
    if let Some(previous) = &mut plan.previous {
        for added in left_out.transpose()?.flatten().into_iter().chain(markers) {
            let told = previous.feedback.take().unwrap_or_default();
            previous.feedback =
                Some(if told.contains(&added) { told } else { format!("{told}\n\n{added}").trim().into() });
        }
    }
    workspace.worktree.set_head(plan.start)
}

/// The work is saved however the agent ends, and is returned only if it finished.
pub fn call_agent(
    attempt: &mut Claimed,
    workspace: &mut Workspace,
    call: &AgentCall,
    allowance: &Allowance,
    outages: &Outages,
) -> Result<Snapshot, Stop> {
    let (session, start) = (attempt.session, attempt.plan.start);
    attempt.lease.iter().try_for_each(|lease| lease.share())?;
    let ended = call_panel(attempt, workspace, call, allowance.cap);
    let (commit, left_out) = workspace.snapshot(start).map_err(Stop::Unsaved)?;
    let record = &mut attempt.journal.record;
    record.snapshot = Some(commit);
    if let Some(lead) = attempt.planned.lead.filter(|lead| lead.lost.is_cancelled()) {
        record.allowed = when_stopped(record.allowed, record.usage, lead.usage);
    }
    attempt.journal.enter(Phase::Saved)?;
    // A call that ends in an error may have left messages too.
    let silence = AgentResult::default();
    let applied = deliver(attempt, workspace, ended.as_ref().map_or(&silence, |(_, result)| result))?;
    // An agent may have switched to a branch, which our commit must not move.
    workspace.worktree.set_head(start)?;
    let (end, result) = ended?;
    attempt.journal.record.subject.clone_from(&result.subject);
    if !attempt.role.writes_nothing() {
        take_account(session.repo(), &attempt.planned.plan, commit, &mut attempt.journal.record)?;
    }

    let (agent, record) = (call.agent.name(), &attempt.journal.record);
    let could_tell_cost = matches!(end, End::Finished | End::Failed(_)) && applied.question.is_none();
    let hid_its_cost = could_tell_cost && record.usage.cost_usd.is_none() && caps_money(session.settings());
    let refusal = hid_its_cost.then(|| unknown_cost(agent, record.model.as_deref()));
    let failed = |outcome, reason: &str| Stop::Failed(Failure::new(outcome, reason, ""));
    let stop = match (call.stop_from_outside(&end, outages, session.settings()), end, applied) {
        (Some(stop @ Stop::Error(_)), ..) => Some(stop),
        (.., Applied { question: Some(question), .. }) => Some(Stop::Asked(question)),
        (Some(stop), ..) => Some(stop),
        (.., Applied { split: true, .. }) => Some(Stop::Split),
        (.., Applied { waits: true, .. }) => Some(Stop::Deferred("it needs another task first".into())),
        (_, End::Capped(reason), _) if allowance.was_cut_short(record.usage) => {
            Some(Stop::Interrupted(reason))
        }
        (_, End::Failed(reason) | End::Capped(reason), _) => Some(failed(Outcome::AgentFailed, &reason)),
        (_, End::TimedOut(reason), _) => Some(failed(Outcome::TimedOut, &reason)),
        _ => left_out.map(|complaint| Failure::from(complaint).into()),
    };
    let snapshot = match stop {
        None => Ok(Snapshot::of(attempt, commit, result)?),
        Some(stop) => Err(stop),
    };
    // Finished work is marked as such first, so that it is not paid for twice.
    refusal.map_or(snapshot, |problem| Err(Stop::Error(problem.into())))
}

/// Call each member of the role's panel. The result is empty unless all of them finished.
fn call_panel(
    attempt: &mut Claimed,
    workspace: &mut Workspace,
    call: &AgentCall,
    cap: Cap,
) -> Result<(End, AgentResult)> {
    let (mut results, mut used) = (Vec::new(), Usage::NOTHING);
    for (member, prompt) in call.prompts.iter().enumerate() {
        let (dir, suffix) =
            (&attempt.journal.dir, if member == 0 { String::new() } else { format!("-{}", member + 1) });
        fs::write(dir.join(PROMPT_FILE.replace('.', &format!("{suffix}."))), &prompt.text)?;
        let transcript = dir.join(format!("{TRANSCRIPT_FILE}{suffix}"));
        let reply = call_member(attempt, workspace, call, &prompt.text, cap, used, &transcript)?;
        used = used + reply.usage;
        let record = &mut attempt.journal.record;
        record.usage = used;
        record.model = reply.model.or(record.model.take());
        record.summary.clone_from(&reply.report.summary);
        if !matches!(reply.end, End::Finished) {
            return Ok((reply.end, AgentResult::default()));
        }
        results.push(reply.report);
    }
    for result in results.iter_mut().filter(|_| attempt.role.judges()) {
        trust_checks(attempt.session.store(), &result.findings)?;
        let blocked = result.findings.iter().any(|finding| finding.blocking);
        try_findings(attempt, attempt.plan.start, &mut result.findings, &attempt.journal.dir)?;
        if blocked && !result.findings.iter().any(|finding| finding.blocking) {
            result.verdict = result.verdict.map(|verdict| attempt.role.without_blocking_findings(verdict));
        }
    }
    let result = attempt.role.tally(results, &call.facts);
    let record = &mut attempt.journal.record;
    (record.summary, record.verdict, record.findings) =
        (result.summary.clone(), result.verdict, result.findings.clone());
    Ok((End::Finished, result))
}

/// `used` is what earlier members have spent of `cap`.
fn call_member(
    attempt: &mut Claimed,
    workspace: &mut Workspace,
    call: &AgentCall,
    prompt: &str,
    cap: Cap,
    used: Usage,
    transcript: &Path,
) -> Result<Reply> {
    let (planned, journal) = (&attempt.planned, &mut attempt.journal);
    let adviser = Adviser { attempt: planned, journal: journal.clone(), worktree: &attempt.claim.worktree };
    let occasion = Occasion {
        session: planned.session,
        id: journal.record.id,
        role: planned.role,
        prompt,
        cap: cap_after(cap, used),
        transcript,
        cancel: planned.cancel(),
        adviser: Some(&adviser),
    };
    let reply = call.make(occasion, workspace, &mut |usage| {
        if std::mem::replace(&mut journal.record.usage, used + usage) != used + usage {
            // This is only so that a crash does not forget what was spent.
            let _ = journal.save();
        }
        used + usage
    })?;
    // A role that runs the product leaves files behind, and none of them is work.
    if planned.role.only_looks() {
        workspace.discard(planned.plan.start)?;
    }
    Ok(reply)
}
