//! One commit as its reviewer sees it.

use anyhow::Result;
use serde::Serialize;

use super::approval::{Consent, patch_of};
use crate::{
    audit::{Commit, Reverts, verify::LandedWork},
    git::FilePatch,
    graph::{Evidence, Status, Task, TaskId},
    hash::{Digest, Oid},
    stack,
    store::{
        View,
        record::{Attempt, Concern, ConcernKind, Outcome, Proof},
    },
};

/// A task is decided as a whole, so the entry of its last commit has the change and the concerns of all.
#[derive(Default, Serialize)]
pub struct ReviewEntry {
    /// `None` for a commit that is no task's, such as a person's own.
    pub task: Option<TaskId>,
    /// `None` for work that waits for approval before it may land.
    pub commit: Option<Oid>,
    pub status: Option<Status>,
    /// The task's title, or else the commit's subject.
    pub title: String,
    /// The agent's own account of the change.
    pub summary: Option<String>,
    /// Those that nobody has approved.
    pub concerns: Vec<ShownConcern>,
    /// The agent's reasons for them.
    pub flags: Vec<String>,
    /// The critic's view, a line for each thing that it said.
    pub critic: Vec<String>,
    pub notes: Vec<String>,
    /// It has a note that not every commit has.
    pub is_noteworthy: bool,
    /// How much the gates say of it, in words.
    pub evidence: String,
    /// The files that no concern is about.
    pub other_files: Vec<FileDiff>,
    /// The first few of the tasks that need it or change its files later, and how many there are.
    pub dependents: Vec<DependentTask>,
    pub dependent_count: usize,
    /// How many later commits reach the branch along with it, once it is approved.
    pub holds_back: usize,
    /// What `run::approve` must be given. `None` if there is nothing to decide here, or if this clone
    /// cannot show it.
    pub shown: Option<Digest>,
    /// A person has accepted it.
    pub is_accepted: bool,
    /// `None` if no gate ran.
    #[serde(skip)]
    pub(super) shows: Option<Evidence>,
}

#[derive(Serialize)]
pub struct ShownConcern {
    pub kind: ConcernKind,
    pub files: Vec<String>,
    pub reason: String,
    /// The change to its files. It is empty where the concern is about a test that is itself unchanged.
    pub diff: Vec<FileDiff>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct FileDiff {
    pub path: String,
    pub added: usize,
    pub removed: usize,
    /// It is a lockfile or an image, which people do not read.
    pub is_unreadable: bool,
    /// As git wrote it, control characters included.
    pub patch: String,
}

#[derive(Serialize)]
pub struct DependentTask {
    pub task: TaskId,
    pub title: String,
}

impl FileDiff {
    pub fn split(patch: &str) -> Vec<Self> {
        FilePatch::split(patch).iter().map(Self::of).collect()
    }

    fn of(file: &FilePatch) -> Self {
        let count = |sign| file.hunks().lines().filter(|line| line.starts_with(sign)).count();
        Self {
            path: file.path(),
            added: count('+'),
            removed: count('-'),
            is_unreadable: stack::is_lockfile(file.file_name()) || file.is_media(),
            patch: file.text.into(),
        }
    }

    pub fn is_about(&self, concern: &Concern) -> bool {
        let file = FilePatch { text: &self.patch };
        concern.files.is_empty() || concern.files.iter().any(|path| file.is_of(path))
    }
}

impl ReviewEntry {
    /// A commit that holds no task's work.
    pub(super) fn of_commit(commit: &Commit, patch: &str, reverts: &Reverts) -> Self {
        let origin = if reverts.has(commit.id) { "it reverts a task's work" } else { "it is no task's work" };
        Self {
            commit: Some(commit.id),
            title: commit.subject().into(),
            evidence: origin.into(),
            other_files: FileDiff::split(patch),
            ..Self::default()
        }
    }

    /// A commit on which there is nothing to decide, for the reason given.
    pub(super) fn aside(work: &LandedWork, reverts: &Reverts, why: String) -> Self {
        Self { notes: vec![why], ..Self::heading(&reverts.correct(work.task.clone()), Some(work.commit)) }
    }

    fn heading(task: &Task, commit: Option<Oid>) -> Self {
        let (status, title) = (Some(task.status()), task.title.clone());
        Self { task: Some(task.id), commit, status, title, ..Self::default() }
    }

    /// A task with its commits on the line, oldest first, and their patch. There are none if it changed nothing, if it has
    /// not landed, or if they are in another clone.
    pub(super) fn of_task(
        view: &View,
        task: &Task,
        works: &[&LandedWork],
        mut patch: String,
    ) -> Result<Self> {
        let (repo, consent) = (view.store().repo(), Consent::of(view, task)?);
        let mut entry = Self::heading(task, works.last().map(|work| work.commit).or(task.state.commit()));
        let mut is_readable = true;
        let mut attempts: Vec<Attempt> = works.iter().filter_map(|work| work.attempt.clone()).collect();
        for (attempt, concerns) in &consent.concerns {
            if attempts.iter().all(|other| other.id != attempt.id) {
                let own = patch_of(view, attempt, concerns)?;
                is_readable &= own.is_some();
                patch += &own.unwrap_or_default();
                attempts.push(attempt.clone());
            }
        }
        if attempts.is_empty() {
            attempts.extend(view.attempts(task.id)?.into_iter().rfind(|it| it.outcome == Outcome::Proven));
            is_readable = entry.commit.is_some_and(|commit| repo.has(commit));
        }

        entry.place(&patch, consent.concerns.iter().flat_map(|(_, concerns)| concerns));
        for attempt in &attempts {
            let proof = attempt.proof.map(|key| view.proof(key)).transpose()?.flatten();
            match attempt.outcome {
                Outcome::Red => entry.add_notes(proof.into_iter().flat_map(|proof| proof.notes)),
                _ => entry.add(task, attempt, proof),
            }
        }
        if !is_readable {
            entry.notes.push("its change is in another clone; `git ralph sync --logs` brings it".into());
        }
        entry.shown = (is_readable && !attempts.is_empty()).then(|| consent.digest());
        entry.is_accepted =
            entry.concerns.is_empty() && consent.acceptance.is_some_and(|it| task.approved.contains(&it));
        Ok(entry)
    }

    /// Give each concern the files of `patch` that it is about, and keep the others.
    fn place<'a>(&mut self, patch: &str, concerns: impl Iterator<Item = &'a Concern> + Clone) {
        self.other_files = FileDiff::split(patch);
        for concern in concerns.clone() {
            let diff = self.other_files.iter().filter(|file| file.is_about(concern)).cloned().collect();
            let Concern { kind, files, reason, .. } = concern.clone();
            self.concerns.push(ShownConcern { kind, files, reason, diff });
        }
        self.other_files.retain(|file| !concerns.clone().any(|concern| file.is_about(concern)));
    }

    /// Take in what the records say of one of the task's attempts.
    fn add(&mut self, task: &Task, attempt: &Attempt, mut proof: Option<Proof>) {
        // A proof counts the files of a concern as allowed, since it will land only if they are.
        let is_in_concern = |path: &String| attempt.concerns.iter().any(|it| it.files.contains(path));
        proof.iter_mut().for_each(|proof| proof.allowed_tests.retain(|path| !is_in_concern(path)));
        self.summary = attempt.task_summary().map(Into::into).or(self.summary.take());
        self.flags.extend(attempt.flags.iter().cloned());
        if let Some(critique) = &attempt.critique {
            // Its lesser findings are among the proof's notes.
            let details = critique.blocking().map(|finding| finding.detail.clone());
            let summary = critique.summary.clone().filter(|_| critique.verdict.is_some());
            let said = [critique.describe()].into_iter().chain(details).chain(summary);
            self.critic = said.filter(|said| !said.trim().is_empty()).collect();
        }
        let approved = attempt.concerns.iter().filter(|concern| concern.is_approved(&task.approved));
        self.notes.extend(approved.map(|concern| format!("approved: {}", concern.reason)));
        self.add_notes(proof.iter().flat_map(Proof::notes_for_review));
        // A task that changed nothing shares the proof of the one before it, but not its evidence.
        self.shows = proof.as_ref().and_then(|proof| attempt.evidence.or(proof.shows()));
        self.evidence = match (self.shows, proof) {
            (Some(Evidence::Suite), _) => format!("{}, task itself unchecked", Evidence::Suite),
            (Some(evidence), _) => evidence.to_string(),
            (None, Some(_)) => Proof::UNGATED.into(),
            (None, None) => "none yet: once approved, it lands if it passes".into(),
        };
    }

    /// Both halves of test-first work may have the same note, since the second is judged with the first.
    fn add_notes(&mut self, notes: impl Iterator<Item = String>) {
        for note in notes {
            if !self.notes.contains(&note) {
                self.notes.push(note);
            }
        }
    }

    /// Every file that it changes.
    pub fn files(&self) -> impl Iterator<Item = &FileDiff> {
        self.concerns.iter().flat_map(|concern| &concern.diff).chain(&self.other_files)
    }
}
