//! Calling the agent, and keeping whatever it leaves behind.

use std::{fs, path::PathBuf};

use anyhow::Result;

use super::{
    Event,
    attempt::Attempt,
    budget::Allowance,
    course::{Course, Part},
    lane::{Lane, explain_setup},
    outage::Outages,
    terms,
};
use crate::{
    agent::{Agent, End, Reply, Request},
    config::{Cap, Gate, Route},
    error::Problem,
    files::remove_all,
    gate::{self, Access, Objection},
    graph::{Author, Task},
    hash::Digest,
    process::{Cancelled, Limits},
    store::{
        Note, NoteKind, PROMPT_FILE,
        inbox::{self, Applied, Message, SpawnLimits},
        record::{Outcome, Usage},
    },
    workflow::{
        Briefing, Catalog, Prompt,
        stage::{Facts, Stage},
    },
    workspace::Workspace,
};

/// Who is called, and with what.
pub(super) struct Call {
    pub agent: Box<dyn Agent>,
    pub route: Route,
    pub facts: Facts,
    /// One for each member of the role's panel.
    pub prompts: Vec<Prompt>,
}

/// The prompts of an attempt on this course.
pub(super) fn prompts(
    stage: &Stage,
    course: &Course,
    base: crate::hash::Oid,
    gates: &[Gate],
    call: &Call,
) -> Result<Vec<Prompt>> {
    let catalog: &Catalog = stage.catalog;
    let role = catalog.role(&course.role)?;
    let render = |lens: Option<String>| {
        let briefing = Briefing {
            stage: Stage { tip: course.start, ..*stage },
            base,
            gates,
            previous: course.previous.as_ref(),
            template: call.route.prompt.as_deref(),
            criterion: course.criterion.as_deref(),
            red: matches!(course.part, Part::Green(_)),
            lens: lens.as_deref(),
            has_shell: call.agent.has_shell(&role.access),
            facts: &call.facts,
        };
        catalog.prompt(role, &briefing)
    };
    role.panel(stage.settings).into_iter().map(render).collect()
}

impl Attempt<'_> {
    /// Make the worktree ready, with the previous attempt's work in it as uncommitted changes.
    pub fn lay_out(&mut self, workspace: &mut Workspace) -> Result<()> {
        let start = self.course.start;
        workspace.prepare(start)?.map_err(|failed| explain_setup(failed.into()))?;
        // A role that cannot write could never undo what it was handed.
        let carried = self.course.carried(self.lane.repo())?.filter(|_| self.role.access != Access::ReadOnly);
        let Some((work, conflicts)) = carried else { return Ok(()) };
        // If the work broke the set-up, the agent is about to be told.
        let _ = workspace.prepare(work)?;
        if let Some(previous) = self.course.previous.as_mut().filter(|_| !conflicts.is_empty()) {
            let (told, files) = (previous.feedback.take().unwrap_or_default(), conflicts.join(", "));
            let added =
                format!("These files now have conflict markers. Keep the intent of both sides: {files}");
            previous.feedback = Some(format!("{told}\n\n{added}").trim().into());
        }
        workspace.worktree.set_head(start)
    }

    /// Note who is called before the call, so that a crash leaves it on record.
    pub fn address(&mut self, call: &Call) {
        self.record.agent = call.agent.name().into();
        self.record.model.clone_from(&call.route.model);
        self.record.usage = Usage::UNKNOWN;
        if let Some(prompt) = call.prompts.first() {
            self.record.prompt_sha = Digest::of(&prompt.template);
            self.record.rendered_sha = Digest::of(&prompt.text);
        }
    }

    /// Call the agent and take the snapshot. It succeeds if there is finished work to judge.
    pub fn call(
        &mut self,
        workspace: &mut Workspace,
        call: &Call,
        allowance: &Allowance,
        outages: &Outages,
    ) -> Result<()> {
        let end = self.call_panel(workspace, call, allowance.cap);
        let (snapshot, unstaged) = workspace.snapshot(self.course.start)?;
        self.record.snapshot = Some(snapshot);
        // An agent may have switched to a branch, which our commit must not move.
        workspace.worktree.set_head(self.course.start)?;
        self.save_draft()?;
        let (end, is_finished) = end.map(|end| (end.clone(), matches!(end, End::Finished)))?;
        self.lane.watch.check(self.lane)?;
        let questions = self.report.questions.iter().filter(|_| is_finished).cloned().map(Message::Ask);
        let applied = deliver(self.lane, &self.task, workspace, questions)?;

        let (agent, settings) = (call.agent.name(), self.lane.settings());
        let unavailable = |reason: String, resets| -> Result<()> {
            if !outages.report(agent, &reason, resets, settings.outage_wait) {
                return Err(Problem::new(format!("'{agent}' stays unavailable: {reason}"))
                    .hint("run again when it is back")
                    .into());
            }
            Err(Objection::new(Outcome::Unavailable, reason, "").into())
        };
        if !matches!(end, End::Limited { .. } | End::Outage(_)) {
            outages.clear(agent);
        }
        let stopped = |outcome, reason: String| Some(Objection::new(outcome, reason, ""));
        let could_tell_cost = matches!(end, End::Finished | End::Failed(_)) && applied.question.is_none();
        let objection = match (end, applied) {
            (End::Refused(problem), _) => return Err(problem.into()),
            (_, Applied { question: Some(question), .. }) => Some(Objection {
                reason: question,
                ..Objection::new(Outcome::Asked, "it asked a question", "")
            }),
            (End::Interrupted, _) => return Err(Cancelled.into()),
            (End::Limited { resets }, _) => {
                return unavailable(format!("'{agent}' has reached a usage limit"), resets);
            }
            (End::Outage(reason), _) => return unavailable(reason, None),
            (_, Applied { split: true, .. }) => stopped(Outcome::Split, "it was split into subtasks".into()),
            (_, Applied { waits: true, .. }) => {
                stopped(Outcome::Deferred, "it needs another task first".into())
            }
            (End::Capped(reason), _) if allowance.was_cut_short(self.record.usage) => {
                stopped(Outcome::Interrupted, reason)
            }
            (End::Failed(reason) | End::Capped(reason), _) => stopped(Outcome::AgentFailed, reason),
            (End::TimedOut(reason), _) => stopped(Outcome::TimedOut, reason),
            (End::Finished, _) => {
                unstaged.map(|said| Objection::new(Outcome::Rejected, "some files cannot be committed", said))
            }
        };
        if objection.is_none() {
            self.mark_finished()?;
        }
        if could_tell_cost && self.record.usage.cost_usd.is_none() && terms::caps_money(settings) {
            return Err(terms::unknown_cost(agent, self.record.model.as_deref()).into());
        }
        objection.map_or(Ok(()), |objection| Err(objection.into()))
    }

    fn call_panel(&mut self, workspace: &mut Workspace, call: &Call, cap: Cap) -> Result<End> {
        let (mut reports, mut used) = (Vec::new(), Usage::NOTHING);
        for (member, prompt) in call.prompts.iter().enumerate() {
            let left = Cap {
                usd: cap.usd.map(|usd| (usd - used.cost_usd.unwrap_or(0.0)).max(1e-6)),
                tokens: cap.tokens.map(|tokens| tokens.saturating_sub(used.tokens())),
            };
            let suffix = if member == 0 { String::new() } else { format!("-{}", member + 1) };
            fs::write(self.dir.join(PROMPT_FILE.replace('.', &format!("{suffix}."))), &prompt.text)?;
            let reply = self.call_once(
                workspace,
                call,
                &prompt.text,
                left,
                used,
                self.dir.join(format!("transcript{suffix}")),
            )?;
            used = used + reply.usage;
            self.record.usage = used;
            self.record.model = reply.model.or(self.record.model.take());
            self.record.summary.clone_from(&reply.report.summary);
            if !matches!(reply.end, End::Finished) {
                return Ok(reply.end);
            }
            reports.push(reply.report);
        }
        self.report = self.role.tally(reports, &call.facts);
        self.record.summary.clone_from(&self.report.summary);
        self.record.verdict = self.report.verdict;
        self.record.findings.clone_from(&self.report.findings);
        Ok(End::Finished)
    }

    fn call_once(
        &mut self,
        workspace: &mut Workspace,
        call: &Call,
        prompt: &str,
        cap: Cap,
        used: Usage,
        transcript: PathBuf,
    ) -> Result<Reply> {
        let (lane, role, task) = (self.lane, self.role, self.task.id);
        let (model, effort) = (call.route.model.as_deref(), call.route.effort.as_deref());
        let limits = Limits { wall: lane.settings().timeout, silence: Some(lane.settings().silence) };
        let env = [
            ("RALPH_TASK", task.as_str().into()),
            ("RALPH_ROLE", role.name.as_str().into()),
            ("RALPH_ATTEMPT", self.record.id.number.to_string().into()),
            ("RALPH_MODEL", model.unwrap_or_default().into()),
            ("RALPH_INBOX", inbox_of(workspace).into_os_string()),
        ];
        workspace.run_agent(|_, mut scope, _| {
            scope.env.extend(env.map(|(name, value)| (name.into(), Some(value))));
            scope.cancel = self.lease.map_or(scope.cancel, |lease| lease.lost.clone());
            let (access, wants_report, dir) = (&role.access, role.wants_report, &scope.scratch);
            let request = Request {
                prompt,
                model,
                effort,
                access,
                wants_report,
                scope: &scope,
                limits,
                cap,
                dir,
                transcript: &transcript,
            };
            call.agent.run(&request, &mut |progress| {
                let usage = used + progress.usage;
                if std::mem::replace(&mut self.record.usage, usage) != usage {
                    // Only so that a crash does not forget what was spent.
                    let _ = self.save_draft();
                }
                let activity = progress.activity.map(|activity| crate::store::redact(&activity).into_owned());
                lane.emit(Event::Progress { task, activity, usage });
            })
        })
    }
}

fn inbox_of(workspace: &Workspace) -> PathBuf {
    workspace.scratch().join("inbox")
}

/// Apply what the agent left in its inbox, and these further messages.
pub(super) fn deliver(
    lane: &Lane,
    task: &Task,
    workspace: &Workspace,
    more: impl IntoIterator<Item = Message>,
) -> Result<Applied> {
    let messages: Vec<_> = inbox::read(&inbox_of(workspace)).into_iter().chain(more).collect();
    if messages.is_empty() {
        return Ok(Applied::default());
    }
    let is_ui = gate::is_ui(task) && lane.settings().ui_gate.is_some();
    let applied = lane.store().transact(&format!("Apply the inbox of {}", task.id), |txn| {
        let applied = inbox::apply(txn, task, messages, SpawnLimits::from(lane.settings()))?;
        // A split task never meets the UI gate itself, and its parts may not be worded like it.
        for &id in applied.added.iter().filter(|_| is_ui) {
            if txn.ancestors(&txn.task(id)?)?.iter().any(|above| above.id == task.id) {
                txn.update(id, |part| part.labels.extend(["ui".into()]))?;
            }
        }
        if !applied.refused.is_empty() {
            let refused = format!("The runner refused: {}", applied.refused.join("; "));
            txn.put(&Note::new(task.id, Author::Agent, NoteKind::Note, refused))?;
        }
        Ok(applied)
    })?;
    remove_all(&inbox_of(workspace))?;
    applied.refused.iter().take(5).for_each(|why| lane.runner.events.notice(format!("{}: {why}", task.id)));
    Ok(applied)
}
