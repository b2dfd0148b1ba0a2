//! The three kinds of thing that a rule can find.
//!
//! A failure is for the agent to fix, a concern is for a person to decide, and a note is only shown.

use std::{collections::BTreeSet, fmt};

use super::runner::{GateRun, NotRun, Symptom, excerpt};
use crate::{
    hash::Digest,
    store::record::{Concern, Outcome, Proof, one_line, some_of},
    workspace::{Complaint, SetupFailed},
};

/// How many items are spelled out in feedback.
const MOST_LISTED: usize = 20;

/// Why a commit may not land.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub outcome: Outcome,
    /// One line.
    pub reason: String,
    /// For the next prompt; bounded.
    pub feedback: String,
    /// Every file that it is about, where the reason names only the first few.
    pub files: Vec<String>,
    /// For a gate or a hook that named no test.
    pub symptom: Option<Box<Symptom>>,
}

impl Failure {
    /// `detail` follows the reason in the feedback.
    pub fn new(outcome: Outcome, reason: impl AsRef<str>, detail: impl fmt::Display) -> Self {
        let reason = one_line(reason.as_ref());
        let feedback = format!("{reason}\n\n{detail}").trim_end().to_owned();
        Self { outcome, reason, feedback, files: Vec::new(), symptom: None }
    }

    pub fn about(self, mut files: Vec<String>) -> Self {
        files.dedup();
        Self { files, ..self }
    }

    pub(super) fn of_gate(run: &GateRun) -> Self {
        let failure =
            Self::new(Outcome::GateFailed, format!("{} {}", run.title(), run.trouble()), run.output());
        Self { symptom: Symptom::of_gate(run).map(Box::new), ..failure }
    }
}

/// A concern, with what the agent is told of it if it did not mean it.
#[derive(Clone, Debug, PartialEq)]
pub struct Raised {
    pub concern: Concern,
    pub detail: String,
}

/// Something that the proof tells its reader.
#[derive(Debug)]
pub(super) enum ProofNote {
    EditedTests(Vec<String>),
    AllowedTests(Vec<String>),
    AllowedLines(Vec<String>),
    UnreportedTests(Vec<String>),
    Critic(String),
    Other(String),
}

impl ProofNote {
    pub fn add_to(self, proof: &mut Proof) {
        match self {
            Self::EditedTests(files) => proof.edited_tests = files,
            Self::AllowedTests(files) => proof.allowed_tests = files,
            Self::AllowedLines(places) => proof.allowed_lines = places,
            Self::UnreportedTests(names) => proof.unreported_tests = names,
            Self::Critic(line) => proof.critic = Some(line),
            Self::Other(line) => proof.notes.push(one_line(&line)),
        }
    }
}

/// What a rule finds in a commit that it does not fail.
#[derive(Debug, Default)]
pub(super) struct Findings {
    pub concerns: Vec<Raised>,
    pub notes: Vec<ProofNote>,
}

impl Findings {
    pub fn concern(mut self, concern: Concern, detail: impl Into<String>) -> Self {
        self.concerns.push(Raised { concern, detail: detail.into() });
        self
    }

    pub fn note(mut self, note: ProofNote) -> Self {
        self.notes.push(note);
        self
    }

    pub fn and(mut self, more: Self) -> Self {
        self.concerns.extend(more.concerns);
        self.notes.extend(more.notes);
        self
    }
}

/// What ends the judging of a commit early.
#[derive(Debug)]
pub(super) enum Halt {
    Failed(Failure),
    Error(anyhow::Error),
}

impl Halt {
    /// Add to a failure the open concerns that came before it, which may well be its cause.
    pub fn mentioning(self, concerns: &[Raised], approved: &BTreeSet<Digest>) -> Self {
        let Self::Failed(mut failure) = self else { return self };
        for Raised { concern, .. } in concerns.iter().filter(|raised| !raised.concern.is_approved(approved)) {
            failure.reason = one_line(&format!("{}; {}", failure.reason, concern.reason));
            failure.feedback += &format!("\n\nAlso: {}", concern.reason);
        }
        Self::Failed(failure)
    }

    /// Tell what is wrong with the commit from what went wrong in judging it.
    pub fn split<T>(result: Result<T, Self>) -> anyhow::Result<Result<T, Failure>> {
        match result {
            Ok(value) => Ok(Ok(value)),
            Err(Self::Failed(failure)) => Ok(Err(failure)),
            Err(Self::Error(error)) => Err(error),
        }
    }
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Error(error)
    }
}

impl From<Complaint> for Failure {
    fn from(Complaint { reason, detail, files }: Complaint) -> Self {
        Self::new(Outcome::Rejected, reason, detail).about(files)
    }
}

impl From<SetupFailed> for Failure {
    fn from(failed: SetupFailed) -> Self {
        Self::new(Outcome::GateFailed, failed.to_string(), excerpt(&failed.log))
    }
}

impl From<NotRun> for Halt {
    fn from(why: NotRun) -> Self {
        match why {
            NotRun::Setup(failed) => Self::Failed(failed.into()),
            NotRun::Error(error) => Self::Error(error),
        }
    }
}

/// The first few names of tests, as a reason quotes them.
pub(super) fn quoted(names: impl IntoIterator<Item = impl fmt::Display>) -> String {
    some_of(&names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>(), 3)
}

/// A bounded list, with a line for each item.
pub(super) fn listed(items: impl IntoIterator<Item = String>) -> String {
    let items: Vec<_> = items.into_iter().collect();
    let lines =
        items.iter().take(MOST_LISTED).map(|item| format!("- {}\n", &item[..item.floor_char_boundary(300)]));
    let more = items.len().saturating_sub(MOST_LISTED);
    lines.chain((more > 0).then(|| format!("- and {more} more\n"))).collect()
}
