//! From a snapshot to a commit that may be put before the gates.

use anyhow::{Context, Result};
use gix::objs::tree::EntryKind;

use super::{Event, attempt::Attempt, course::Part, message};
use crate::{
    config::Tooling,
    error::Problem,
    gate::{self, Access, Case, Expect, Objection},
    git::{Change, Committed, Entry, Repo, Trailers},
    hash::Oid,
    process::{Cancelled, Limits},
    store::{
        record::{Outcome, Pins},
        redact,
    },
    workflow::stage::{self, Reviewed},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Candidate {
    pub parent: Oid,
    pub red: Option<Red>,
    /// The same as `parent` if nothing changed.
    pub commit: Oid,
}

/// Tests that were written first, as a commit on the candidate's parent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Red {
    pub commit: Oid,
    /// False where a hook rejected it, so that the pair lands as one commit.
    pub lands: bool,
}

impl Candidate {
    /// The commits that would be new on the branch.
    pub fn commits(self) -> impl Iterator<Item = Oid> {
        let red = self.red.filter(|red| red.lands).map(|red| red.commit);
        red.into_iter().chain([self.commit]).filter(move |&commit| commit != self.parent)
    }

    /// The same change on top of `onto`, or the paths that conflict.
    pub fn rebased(self, repo: &Repo, onto: Oid) -> Result<Result<Self, Vec<String>>> {
        let mut red = self.red;
        if let Some(red) = &mut red {
            match repo.replay(red.commit, onto)? {
                Ok(commit) => red.commit = commit,
                Err(paths) => return Ok(Err(paths)),
            }
        }
        let under = red.filter(|red| red.lands).map_or(onto, |red| red.commit);
        let commit = if self.commit == self.parent { Ok(onto) } else { repo.replay(self.commit, under)? };
        let Ok(commit) = commit else { return Ok(commit.map(|_| self)) };
        let is_empty = repo.tree_of(commit)? == repo.tree_of(onto)?;
        Ok(Ok(Self {
            parent: onto,
            red: red.filter(|_| !is_empty),
            commit: if is_empty { onto } else { commit },
        }))
    }
}

/// The gates that judge a candidate.
pub(super) struct Judges {
    stack: Tooling,
    fresh: bool,
}

impl Attempt<'_> {
    /// Check the result and the diff, and make the commit.
    pub fn propose(&mut self) -> Result<Candidate> {
        let (repo, start) = (self.lane.repo(), self.record.start);
        let (parent, red) = match &self.course.part {
            Part::Green(red) => {
                let parent = repo.parent_of(start)?.context("the red commit has no parent")?;
                (parent, Some(Red { commit: start, lands: red.commit.is_some() }))
            }
            _ => (start, None),
        };
        let Reviewed { documents, approval } = self.review()?;
        let snapshot = self.record.snapshot.context("there is no work to judge")?;
        let before =
            |(path, _): &(String, String)| Ok((path.as_str().into(), repo.entry(start, path.as_str())?));
        let work = repo.edit_tree(snapshot, documents.iter().map(before).collect::<Result<Vec<_>>>()?)?;
        let has_work = work != repo.tree_of(start)?;
        let as_commit = |tree| repo.write_snapshot(tree, start);
        if has_work {
            let commit = if documents.is_empty() { snapshot } else { as_commit(work)? };
            self.inspect(Candidate { parent, red, commit }, &self.role.access)?;
        } else if !self.role.wants_report {
            // Documents alone are no work for a role that is there to change the code.
            return Ok(Candidate { parent, red: None, commit: parent });
        }

        let after = |(path, text): &(String, String)| {
            let id = repo.write_blob(redact(text).as_bytes())?;
            Ok((path.as_str().into(), Some(Entry { kind: EntryKind::Blob, id })))
        };
        let tree = repo.edit_tree(work, documents.iter().map(after).collect::<Result<Vec<_>>>()?)?;
        let whole = if documents.is_empty() { snapshot } else { as_commit(tree)? };
        if approval.is_some_and(|approval| !self.task.approved.contains(&approval)) {
            self.record.snapshot = Some(whole);
            let paths: Vec<_> = documents.iter().map(|(path, _)| path.as_str()).collect();
            let reason = format!("{} waits for approval", paths.join(", "));
            return Err(Objection { approval, ..Objection::new(Outcome::NeedsApproval, reason, "") }.into());
        }
        self.record.approval = approval;
        if tree == repo.tree_of(start)? {
            return Ok(Candidate { parent, red: None, commit: parent });
        }

        let commit = self.commit(whole, red.filter(|red| red.lands).map_or(parent, |red| red.commit))?;
        let candidate = Candidate { parent, red, commit };
        if repo.tree_of(commit)? != tree {
            self.inspect(candidate, if documents.is_empty() { &self.role.access } else { &Access::All })?;
        }
        Ok(candidate)
    }

    fn review(&self) -> Result<Reviewed> {
        if let Some(verdict) = self.report.verdict.filter(|_| self.role.judges()) {
            let (role, mut findings) = (self.role.name.clone(), self.report.findings.clone());
            for text in findings.iter_mut().flat_map(|finding| [&mut finding.title, &mut finding.detail]) {
                *text = redact(text).into_owned();
            }
            self.lane.emit(Event::Review { task: self.task.id, role, verdict, findings });
        }
        let is_stage = !self.claim.by_person && !matches!(self.course.part, Part::Checks);
        let view = self.lane.store().read()?;
        let review = || stage::review(&self.lane.stage(&view, &self.task, self.record.start), &self.report);
        let reviewed = if is_stage { review()?? } else { Reviewed::default() };
        // The developer's documents come with the green commit.
        Ok(if matches!(self.course.part, Part::Red) { Reviewed::default() } else { reviewed })
    }

    fn inspect(&self, candidate: Candidate, access: &Access) -> Result<()> {
        let (judges, pins) = (self.judges(candidate)?, self.lane.footing()?.pins);
        let objection =
            gate::inspect(self.lane.repo(), &Case { access, ..self.case(candidate, &judges, &pins) })?;
        objection.map_or(Ok(()), |objection| Err(objection.into()))
    }

    pub fn judges(&self, candidate: Candidate) -> Result<Judges> {
        let stack = self.lane.site.stack(candidate.parent)?;
        if !stack.gates.is_empty() {
            return Ok(Judges { stack, fresh: false });
        }
        let stack = self.lane.site.stack(candidate.commit)?;
        Ok(Judges { fresh: !stack.gates.is_empty(), stack })
    }

    pub fn case<'c>(&'c self, candidate: Candidate, judges: &'c Judges, pins: &'c Pins) -> Case<'c> {
        Case {
            task: &self.task,
            base: self.lane.base,
            parent: candidate.parent,
            commit: candidate.commit,
            gates: &judges.stack.gates,
            ui_gate: judges.stack.ui_gate.as_ref(),
            access: &self.role.access,
            expect: match (&self.course.part, candidate.red) {
                (Part::Red, _) => Expect::Red,
                (Part::Checks, _) => Expect::ChecksOnly,
                (_, Some(red)) => Expect::GreenAfterRed { red: red.commit },
                (_, None) => Expect::Green,
            },
            pins,
            accept_failures: self.lane.settings().accept_failures,
            fresh: judges.fresh,
            log_dir: &self.dir,
        }
    }

    /// Commit the tree of `work` on `parent`. Hooks run where no agent could have changed them.
    fn commit(&self, work: Oid, parent: Oid) -> Result<Oid> {
        let (lane, record) = (self.lane, &self.record);
        let trailers = Trailers {
            task: record.id.task,
            attempt: record.id.number,
            role: record.role.clone(),
            model: record.model.clone(),
            prompt_sha: record.prompt_sha,
        };
        let kind = match (&self.course.part, &self.role.access) {
            (Part::Red, _) => "test",
            (_, Access::ReadOnly) => "docs",
            _ => &lane.settings().commit_type,
        };
        let title = self.course.criterion.as_ref().unwrap_or(&self.task.title);
        let message = message::compose(kind, title, record.summary.as_deref(), &trailers);
        if !lane.repo().has_commit_hooks()? {
            return lane.repo().commit_tree(lane.repo().tree_of(work)?, parent, message.as_bytes(), None);
        }

        let log = self.dir.join("commit.log");
        let limits = Limits { wall: lane.settings().gate_timeout, silence: None };
        let run_hooks = |work| {
            lane.gates
                .with_clean(work, |workspace| {
                    workspace.worktree.set_head(parent)?;
                    let committed = workspace.run(|worktree, scope, shadow| {
                        worktree.commit_with_hooks(&message, &scope, shadow, limits, &log)
                    })?;
                    let is_rejected = matches!(committed, Committed::ChangeRejected);
                    Ok((committed, if is_rejected { workspace.snapshot(parent)?.0 } else { work }))
                })?
                .map_err(anyhow::Error::from)
        };
        let (mut committed, left) = gate::verdict(run_hooks(work))??;
        // A formatter mends the files and then fails. A person would commit again.
        if let Some(mended) = mended(lane.repo(), parent, work, left)? {
            committed = gate::verdict(run_hooks(mended))??.0;
        }
        match committed {
            Committed::As(commit)
                if lane.repo().parent_of(commit)? == Some(parent)
                    && Trailers::find_all(&lane.repo().message_of(commit)?).len() == 1 =>
            {
                Ok(commit)
            }
            Committed::As(_) => {
                Err(Problem::new("a hook removed the commit's trailers, or made commits of its own")
                    .hint("the work is kept; mend the hook, then `git ralph run`")
                    .into())
            }
            Committed::ChangeRejected => {
                let said = gate::excerpt(&log);
                let is_telling =
                    |line: &&str| ["fail", "error"].iter().any(|it| line.to_lowercase().contains(it));
                let gist = said.lines().find(is_telling).or(said.lines().next());
                let gist = gist.map(|line| format!(": {:.120}", line.trim())).unwrap_or_default();
                let reason = format!("the pre-commit hook rejected the change{gist}");
                let detail = format!("{said}\n\nAll of its output is in {}", log.display());
                Err(Objection::new(Outcome::HookRejected, reason, detail).into())
            }
            Committed::Refused => {
                Err(Problem::new(format!("git refused the commit:\n{}", gate::excerpt(&log)))
                    .hint("the work is kept; mend this, then `git ralph run`")
                    .into())
            }
            Committed::Cancelled => Err(Cancelled.into()),
        }
    }
}

/// The work with a failed hook's edits to it, if there are any. A file that the hook made, such as its
/// report, is none, and neither is one that it deleted or put back as it was in `parent`.
fn mended(repo: &Repo, parent: Oid, work: Oid, left: Oid) -> Result<Option<Oid>> {
    let mut edits = Vec::new();
    for Change { path, old, new } in repo.changes(work, left)? {
        if old.is_some() && new.is_some() && new != repo.entry(parent, path.as_slice())? {
            edits.push((path, new));
        }
    }
    if edits.is_empty() {
        return Ok(None);
    }
    repo.write_snapshot(repo.edit_tree(work, edits)?, parent).map(Some)
}
