//! The immutable record of one agent call on one task.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::{
    concern::{Concern, one_line},
    critique::Critique,
    finding::{Finding, Verdict},
    usage::{Spent, Usage},
};
use crate::{
    clock::Time,
    git::Trailers,
    graph::{Evidence, FeatureName, RoleName, Task, TaskId},
    hash::{Digest, Oid},
};

/// Names an attempt. People write `ID@2`; the nonce keeps two clones' second attempts apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AttemptId {
    pub task: TaskId,
    #[serde(rename = "attempt")]
    pub number: u32,
    pub nonce: u32,
}

impl AttemptId {
    /// A name that is safe in a path or a ref.
    pub fn key(self) -> String {
        format!("{}-{}-{:08x}", self.task, self.number, self.nonce)
    }

    /// The commit of its prompt, transcript and gate output, whose parent is its snapshot.
    pub fn log_ref(self) -> String {
        format!("refs/ralph/logs/{}", self.key())
    }
}

impl fmt::Display for AttemptId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.task, self.number)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    #[serde(flatten)]
    pub id: AttemptId,
    pub feature: FeatureName,
    pub role: RoleName,
    /// The agent's name, or [`Self::PERSON`].
    pub agent: String,
    /// The model that served the call, where the agent says; else the one asked for.
    pub model: Option<String>,
    /// The digest of the role's prompt template, which the store keeps under it.
    pub prompt_sha: Digest,
    pub rendered_sha: Digest,
    pub started: Time,
    pub ended: Time,
    /// Without the critic's.
    pub usage: Usage,
    /// The most that a budget let it spend, which counts as spent if its cost is unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allowed: Option<Usage>,
    pub outcome: Outcome,
    /// Why it did not land, in a line.
    pub reason: Option<String>,
    /// What the next attempt is told about this one. It is stored in the log, and not with the record:
    /// see `Store::feedback`.
    pub feedback: Option<String>,
    /// What the agent says it did.
    pub summary: Option<String>,
    /// The subject for its commit, from this agent or from one whose work it took over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// What has been said of all its work, where `summary` covers only this attempt's part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub whole_summary: Option<String>,
    pub verdict: Option<Verdict>,
    pub findings: Vec<Finding>,
    /// The commit that the work is a change to.
    pub start: Oid,
    /// The task whose work `start` held while that was still at the gates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub began_on: Option<TaskId>,
    /// The work as a commit on `start`, whether or not it landed.
    pub snapshot: Option<Oid>,
    /// The commit that was proven.
    pub commit: Option<Oid>,
    /// The key of its proof.
    pub proof: Option<Digest>,
    pub evidence: Option<Evidence>,
    /// The approval that it asked for or, if it is proven, that it needs to reach the branch.
    pub approval: Option<Digest>,
    /// What a person must agree to, or has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub concerns: Vec<Concern>,
    /// Why the agent says that those are intended.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<String>,
    /// It was withdrawn because a person rejected it, so the same work will not do again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_rejected: bool,
    /// It failed just as its base does, so the work may be sound, and is judged again once the base is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed_as_base: bool,
    /// Every file that its failure is about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub critique: Option<Box<Critique>>,
}

impl Attempt {
    /// Stands for the agent where a person did the work.
    pub const PERSON: &str = "person";

    pub fn is_by_person(&self) -> bool {
        self.agent == Self::PERSON
    }

    /// The summary of all its work, whichever attempt did it.
    pub fn task_summary(&self) -> Option<&str> {
        self.whole_summary.as_deref().or(self.summary.as_deref())
    }

    pub fn trailers(&self) -> Trailers {
        let (AttemptId { task, number, .. }, role) = (self.id, self.role.clone());
        Trailers { task, attempt: number, role, model: self.model.clone(), prompt_sha: self.prompt_sha }
    }

    pub fn critic_usage(&self) -> Option<Usage> {
        self.critique.as_ref().map(|critique| critique.usage)
    }

    /// The concerns of work that has landed, and that nobody has approved.
    pub fn open_concerns<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a Concern> {
        self.concerns
            .iter()
            .filter(|concern| self.outcome == Outcome::Proven && !concern.is_approved(&task.approved))
    }

    /// Format 1 kept one digest for all that a person approved in an attempt, and no list of concerns.
    pub fn is_approved_whole(&self, task: &Task) -> bool {
        self.concerns.is_empty() && self.approval.is_some_and(|approval| task.approved.contains(&approval))
    }

    /// Every file that its failure or its concerns are about, of which a reason names only the first few.
    pub fn files_in_question(&self) -> Vec<String> {
        let all = self.files.iter().chain(self.concerns.iter().flat_map(|concern| &concern.files));
        Vec::from_iter(all.cloned().collect::<BTreeSet<_>>())
    }

    /// What these concerns of its work are, and the agent's reasons for them.
    pub fn explain(&self, concerns: &[Concern]) -> String {
        match one_line(&self.flags.join(" ")) {
            flags if flags.is_empty() => Concern::reasons(concerns),
            flags => format!("{}. The agent says: {flags}", Concern::reasons(concerns)),
        }
    }

    /// The record once its commit is to be taken off the line. `why` is what the next attempt is told.
    pub fn withdrawn(self, why: &str) -> Self {
        Self { outcome: Outcome::Withdrawn, reason: Some(one_line(why)), feedback: Some(why.into()), ..self }
    }

    /// A task's next attempt, in which nothing has happened yet.
    pub fn blank(task: &Task, role: RoleName, start: Oid) -> anyhow::Result<Self> {
        let now = Time::now();
        Ok(Self {
            id: AttemptId {
                task: task.id,
                number: task.attempts.saturating_add(1),
                nonce: getrandom::u32()?,
            },
            feature: task.feature.clone(),
            role,
            agent: "none".into(),
            model: None,
            prompt_sha: Digest::of(""),
            rendered_sha: Digest::of(""),
            started: now,
            ended: now,
            usage: Usage::NOTHING,
            outcome: Outcome::Interrupted,
            reason: None,
            feedback: None,
            summary: None,
            subject: None,
            whole_summary: None,
            verdict: None,
            findings: Vec::new(),
            start,
            began_on: None,
            snapshot: None,
            commit: None,
            proof: None,
            evidence: None,
            approval: None,
            concerns: Vec::new(),
            flags: Vec::new(),
            was_rejected: false,
            failed_as_base: false,
            files: Vec::new(),
            critique: None,
            allowed: None,
        })
    }
}

impl<'a> FromIterator<&'a Attempt> for Spent {
    fn from_iter<I: IntoIterator<Item = &'a Attempt>>(all: I) -> Self {
        let mut spent = Self::default();
        all.into_iter().for_each(|attempt| spent.add(attempt.usage, attempt.critic_usage()));
        spent
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Proven,
    /// Tests written first fail as they should, and wait for their green partner.
    Red,
    /// A person closed the task without proof.
    Forced,

    GateFailed,
    /// A rule on the diff or on the tests was broken.
    Rejected,
    HookRejected,
    NoChange,
    /// The agent crashed, gave up, or returned no valid result.
    AgentFailed,
    TimedOut,

    /// It has a concern that the agent did not flag, and goes back once so that it can.
    Unflagged,
    /// The gates pass, but the critic found a fault, so it goes back.
    Criticised,
    /// It was proven and waited for the branch, and was then taken out.
    Withdrawn,
    /// It has a concern, and nothing may build on it until a person has approved that.
    NeedsApproval,
    Asked,
    Blocked,
    BlockedEnv,
    /// It made subtasks instead of finishing.
    Split,
    /// It found that another task must come first.
    Deferred,

    /// It conflicts with, or fails together with, what landed before it.
    Conflict,
    /// It began on another task's work, which then did not pass. Its own work is kept.
    Preempted,
    /// A usage limit or an outage, which says nothing about the work.
    Unavailable,
    /// A signal, a cancel or the runner's death ended it.
    Interrupted,
}

impl Outcome {
    /// Whether the work was judged, and has to be changed or explained.
    pub fn is_sent_back(self) -> bool {
        self.is_failure() || matches!(self, Self::Unflagged | Self::Criticised)
    }

    /// Whether it uses up one of the task's attempts.
    pub fn is_failure(self) -> bool {
        use Outcome::*;
        matches!(self, GateFailed | Rejected | HookRejected | NoChange | AgentFailed | TimedOut)
    }
}
