//! The terms that a landed commit was held to, rebuilt from its trailers and the records.

use anyhow::Result;

use crate::{
    config::{Gate, Settings},
    gate::{Access, Goal, RoleWork, Terms},
    git::Trailers,
    graph::{Author, RoleName, Task},
    hash::Oid,
    store::{
        View,
        record::{Attempt, Outcome, Proof},
    },
};

/// A commit that holds the work of one task.
#[derive(Clone)]
pub struct LandedWork {
    pub commit: Oid,
    pub parent: Oid,
    pub task: Task,
    /// Both are `None` in a clone that has not fetched the state.
    pub attempt: Option<Attempt>,
    pub proof: Option<Proof>,
}

impl LandedWork {
    /// `None` for a person's own commit and for a squash of known tasks, which only have to be green.
    pub fn of(view: &View, commit: Oid) -> Result<Option<Self>> {
        let repo = view.store().repo();
        let trailers = Trailers::find_all(&repo.message_of(commit)?);
        let (Some(named), Some(parent)) = (trailers.first(), repo.parent_of(commit)?) else {
            return Ok(None);
        };
        let known =
            trailers.iter().map(|named| view.try_task(named.task)).collect::<Result<Option<Vec<_>>>>()?;
        let task = match known.map(<[Task; 1]>::try_from) {
            Some(Ok([task])) => task,
            Some(Err(_)) => return Ok(None),
            // Whatever allowed an edit is not on record here, so none is allowed.
            None => Task { author: Author::Agent, role: named.role.clone(), ..Task::new(named.task, "") },
        };
        let attempts = view.attempts(task.id)?.into_iter();
        // Two clones may each have made an attempt of that number.
        let attempt = attempts
            .filter(|it| it.id.number == named.attempt)
            .max_by_key(|it| (it.commit == Some(commit), it.commit.is_some()));
        let proof = attempt
            .as_ref()
            .and_then(|attempt| attempt.proof)
            .map(|key| view.proof(key))
            .transpose()?
            .flatten();
        Ok(Some(Self { commit, parent, task, attempt, proof }))
    }

    pub fn is_red(&self) -> bool {
        self.attempt.as_ref().is_some_and(|attempt| attempt.outcome == Outcome::Red)
    }

    /// The goal that the records give it.
    pub fn goal(&self, view: &View) -> Result<Goal> {
        let before = Trailers::find_all(&view.store().repo().message_of(self.parent)?);
        let follows_red = before.first().is_some_and(|named| named.task == self.task.id)
            && Self::of(view, self.parent)?.is_some_and(|before| before.is_red());
        Ok(match () {
            () if self.is_red() => Goal::Red,
            () if follows_red => Goal::GreenAfterRed { red: self.parent },
            () => Goal::Green,
        })
    }

    pub fn was_proven_by(&self, gates: &[Gate]) -> bool {
        self.proof.as_ref().is_some_and(|proof| proof.gates_sha == Proof::digest_of(gates))
    }

    pub fn is_approved_whole(&self) -> bool {
        self.attempt.as_ref().is_some_and(|attempt| attempt.is_approved_whole(&self.task))
    }

    /// The settings must be those of `base`. The pins and the place for logs are the caller's to add.
    pub fn terms(&self, view: &View, settings: &Settings, base: Oid, goal: Goal) -> Result<Terms> {
        let (store, repo) = (view.store(), view.store().repo());
        let parent = match goal {
            Goal::GreenAfterRed { red } => repo.parent_of(red)?.unwrap_or(red),
            _ => self.parent,
        };
        let ran = || self.proof.iter().flat_map(|proof| &proof.gates);
        let mut task = self.task.clone();
        // Its checks may be for a later commit of its own, or have come from another clone.
        task.checks.retain(|check| {
            ran().any(|run| run.gate.command == check.command) && store.is_trusted(&check.command)
        });

        let changed: Vec<_> =
            repo.changes(parent, self.commit)?.iter().map(|change| change.path.to_string()).collect();
        let is_developer = task.role == RoleName::default();
        let is_document =
            |path: &&String| path.starts_with(&format!("{}/", settings.docs_dir)) && path.ends_with(".md");
        let documents =
            changed.iter().filter(|path| (!is_developer || task.step.is_some()) && is_document(path));
        let goal = match goal {
            _ if changed.is_empty() => Goal::StillGreen,
            Goal::Green if !is_developer && !self.was_proven_by(&settings.gates) => Goal::Documents,
            goal => goal,
        };
        let terms = Terms::new(repo, settings, base, parent, self.commit)?;
        Ok(Terms {
            accept_failures: terms.accept_failures
                || goal != Goal::Red && ran().any(|run| !run.failing.is_empty()),
            // How tests written first fail was settled when they were accepted.
            is_flagged: goal == Goal::Red,
            role: (goal == Goal::Red).then_some(RoleWork {
                access: Access::Tests,
                start: parent,
                work: self.commit,
            }),
            documents: documents.cloned().collect(),
            critique: self.attempt.as_ref().and_then(|attempt| attempt.critique.clone()),
            ..terms.for_task(task, goal)
        })
    }
}
