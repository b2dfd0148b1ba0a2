//! The task, and the words for its states.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::{FeatureName, RoleName, TaskId};
use crate::{
    clock::Time,
    hash::{Digest, Oid},
};

/// A new field needs `#[serde(default)]`, and nothing else: the store merges whatever it finds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub title: String,
    pub body: String,
    pub acceptance: Vec<String>,
    pub kind: Kind,
    pub feature: FeatureName,
    pub role: RoleName,
    pub parent: Option<TaskId>,
    pub depends_on: BTreeSet<TaskId>,
    /// Those of `depends_on` that an imported file merely lists before it. They keep the order, but one that
    /// needs a person, or was dropped, does not block it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub only_order: BTreeSet<TaskId>,
    pub links: BTreeSet<Link>,
    /// Lower goes first.
    pub priority: u32,
    /// The order among tasks of one priority that were created together.
    pub rank: u32,
    pub labels: BTreeSet<String>,
    /// The paths that the task says it will touch.
    pub files: BTreeSet<String>,
    pub checks: Vec<Check>,
    pub tdd: bool,
    pub may_change_tests: bool,
    /// The test files that a plan which a person approved names, as it spells them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub planned_tests: BTreeSet<String>,
    pub source_id: Option<String>,
    /// Who wrote the text. Only a person's text can allow a test to change.
    pub author: Author,
    pub created: Time,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<WorkflowStep>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spawned: Option<Spawned>,

    #[serde(flatten)]
    pub state: State,
    /// How many attempts have begun; the next has this number plus one.
    pub attempts: u32,
    /// Failed attempts since a person last released the task.
    pub failures: u32,
    /// The digests of what a person approved for this task.
    pub approved: BTreeSet<Digest>,
}

impl Task {
    /// The label of a test-first task that goes one criterion at a time.
    pub const STEPWISE: &str = "stepwise";
    pub const DEFAULT_PRIORITY: u32 = 2;

    /// An open task in the default feature, written by a person.
    pub fn new(id: TaskId, title: impl Into<String>) -> Self {
        Self {
            id,
            title: title.into(),
            body: String::new(),
            acceptance: Vec::new(),
            kind: Kind::Task,
            feature: FeatureName::default(),
            role: RoleName::default(),
            parent: None,
            depends_on: BTreeSet::new(),
            only_order: BTreeSet::new(),
            links: BTreeSet::new(),
            priority: Self::DEFAULT_PRIORITY,
            rank: 0,
            labels: BTreeSet::new(),
            files: BTreeSet::new(),
            checks: Vec::new(),
            tdd: false,
            may_change_tests: false,
            planned_tests: BTreeSet::new(),
            source_id: None,
            author: Author::Person,
            created: Time::now(),
            origin: None,
            step: None,
            spawned: None,
            state: State::Open,
            attempts: 0,
            failures: 0,
            approved: BTreeSet::new(),
        }
    }

    pub fn status(&self) -> Status {
        self.state.status()
    }

    /// Make it depend on another task, even one that it was only listed after.
    pub fn depend_on(&mut self, other: TaskId) {
        self.depends_on.insert(other);
        self.only_order.remove(&other);
    }

    /// Make it come after another task. A dependency on that one stays a dependency.
    pub fn list_after(&mut self, other: TaskId) {
        if self.depends_on.insert(other) {
            self.only_order.insert(other);
        }
    }

    /// Remove an edge of either kind. Returns whether there was one.
    pub fn stop_waiting_for(&mut self, other: TaskId) -> bool {
        self.only_order.remove(&other);
        self.depends_on.remove(&other)
    }

    /// Whether it cannot start without the work of another task.
    pub fn needs(&self, other: TaskId) -> bool {
        self.depends_on.contains(&other) && !self.only_order.contains(&other)
    }

    /// Whether an agent added it, and a person has yet to say that it is wanted.
    pub fn is_proposal(&self) -> bool {
        matches!(&self.state, State::Held { hold } if hold.kind == HoldKind::Proposal)
    }

    /// Whether test-first work on it makes a red-green pair for each acceptance criterion.
    pub fn is_stepwise(&self) -> bool {
        self.labels.contains(Self::STEPWISE)
    }

    /// Whether subtasks can do its work for it. A review or a plan owes a result of its own.
    pub fn is_divisible(&self) -> bool {
        self.step.is_none() || self.role == RoleName::default()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Task,
    /// A parent made from a heading.
    Group,
    /// Whatever another tracker called it: epic, bug, chore.
    #[serde(untagged)]
    #[strum(default)]
    Other(String),
}

/// What an import remembers of a task.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub file: Option<String>,
    /// Fingerprints of what the file said, so that importing it again changes only what it changed.
    pub said: Vec<u32>,
    /// Another tracker's fields that have no place here, kept for export.
    pub rest: Option<String>,
    /// The GitHub issue that it is: its address or, where the list gave none, `#12`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub issue: Option<String>,
}

/// The step of a workflow that a task carries out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkflowStep {
    /// Shared by all the tasks of one use of `new`.
    pub run: TaskId,
    pub workflow: String,
    pub name: String,
    pub round: u32,
}

/// How a task that an agent added descends from one that was given to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spawned {
    pub root: TaskId,
    /// 1 if it was added during an attempt on `root` itself.
    pub depth: u32,
}

/// An edge that never blocks, such as `discovered-from`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Link {
    pub kind: String,
    pub to: TaskId,
}

impl Link {
    pub fn discovered_from(task: TaskId) -> Self {
        Self { kind: "discovered-from".into(), to: task }
    }
}

/// A command that must pass for this task, on top of the gates.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub command: String,
    pub author: Author,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Author {
    Person,
    Agent,
    /// It quotes a pull request's comments or logs.
    Forge,
}

/// Where a task stands, with what only that status has. It changes and merges as one value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum State {
    Open,
    Running {
        claim: Claim,
    },
    Held {
        hold: Hold,
    },
    /// Its work is proven, and lies beyond a commit that waits for approval. A parent that only waits
    /// for its subtasks has no commit.
    Pending {
        commit: Option<Oid>,
    },
    Done(Closed),
    Dropped {
        reason: Option<String>,
    },
}

impl State {
    /// Whether its work is on the feature's line, but has not reached the branch. Other tasks build on it.
    pub fn is_pending(&self) -> bool {
        matches!(self, Self::Pending { .. } | Self::Held { hold: Hold { commit: Some(_), .. } })
    }

    /// Whether it is pending on work of its own. A parent may only be waiting for its subtasks.
    pub fn has_pending_work(&self) -> bool {
        self.is_pending() && self.commit().is_some()
    }

    /// Whether it is done, or will be once a person has approved what waits.
    pub fn has_landed(&self) -> bool {
        self.is_pending() || self.status() == Status::Done
    }

    /// The commit that holds its work, or on which it was proven with no change.
    pub fn commit(&self) -> Option<Oid> {
        match self {
            Self::Held { hold: Hold { commit, .. } }
            | Self::Pending { commit }
            | Self::Done(Closed { commit, .. }) => *commit,
            Self::Open | Self::Running { .. } | Self::Dropped { .. } => None,
        }
    }

    pub fn status(&self) -> Status {
        match self {
            Self::Open => Status::Open,
            Self::Running { .. } => Status::Running,
            Self::Held { .. } => Status::Held,
            Self::Pending { .. } => Status::Pending,
            Self::Done(_) => Status::Done,
            Self::Dropped { .. } => Status::Dropped,
        }
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Open,
    Running,
    Held,
    Pending,
    Done,
    Dropped,
}

impl Status {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Done | Self::Dropped)
    }
}

/// Who works on a running task, with enough to save the work if they die.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// Taken with `git ralph take`, so no run may recover it.
    pub by_person: bool,
    /// The clone that holds the claim.
    pub clone: String,
    /// The worktree's name within the feature.
    pub worktree: String,
    /// The commit that the work started from.
    pub start: Oid,
    pub since: Time,
}

/// Why a task waits for a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub kind: HoldKind,
    /// The question, what is to be approved, or what went wrong.
    pub reason: String,
    /// What an approval binds to.
    pub digest: Option<Digest>,
    /// Where its work has landed, if later tasks may build on it meanwhile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<Oid>,
}

impl Hold {
    pub fn new(kind: HoldKind, reason: String) -> Self {
        Self { kind, reason, digest: None, commit: None }
    }

    /// The command that releases the task.
    pub fn next_step(&self, task: TaskId) -> String {
        match self.kind {
            HoldKind::Question | HoldKind::Blocked => format!("git ralph answer {task} \"...\""),
            HoldKind::Approval => format!("git ralph approve {task}"),
            HoldKind::Proposal => format!("git ralph approve {task}  # or: git ralph drop {task}"),
            HoldKind::Manual => format!("git ralph close {task} --force -m \"done by hand\""),
            HoldKind::Attempts | HoldKind::BlockedEnv | HoldKind::Lost => format!("git ralph reopen {task}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum HoldKind {
    Question,
    Approval,
    /// An agent added the task, and its own did not need it. A person approves it or drops it.
    Proposal,
    /// No attempts are left.
    Attempts,
    /// The agent, a reviewer or the imported file says that it cannot go on.
    Blocked,
    /// Something that the task needs is missing from this machine.
    BlockedEnv,
    /// Only a person can do it, such as a test on a real phone.
    Manual,
    /// It was done, and a person has since taken its commit off the branch.
    Lost,
}

impl HoldKind {
    /// Whether `approve` releases it.
    pub fn takes_approval(self) -> bool {
        matches!(self, Self::Approval | Self::Proposal)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Closed {
    pub closed_by: ClosedBy,
    pub closed: Time,
    /// The commit that holds the work, or on which a task with no change was proven.
    pub commit: Option<Oid>,
    pub evidence: Option<Evidence>,
    /// Why it was forced.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ClosedBy {
    Proof,
    Force,
    Import,
}

/// How much a proof says about its own task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// The task's own check failed before and passes now.
    #[strum(to_string = "own check")]
    Check,
    /// A test failed before and passes now.
    #[strum(to_string = "test went green")]
    Test,
    /// Nothing is specific to the task.
    #[strum(to_string = "suite stayed green")]
    Suite,
}
