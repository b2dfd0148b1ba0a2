//! What we ask of a forge, in words that fit all of them.

use anyhow::Result;

/// The repository that is asked to pull, as seen from the one that we push to.
pub trait Forge {
    /// The open pull request of one of our branches.
    fn find(&self, branch: &str) -> Result<Option<PullRequest>>;
    /// Returns the new pull request's address.
    fn open(&self, base: &str, branch: &str, description: &Description) -> Result<String>;
    fn set_body(&self, pull: &PullRequest, body: &str) -> Result<()>;
    fn comment(&self, pull: &PullRequest, text: &str) -> Result<()>;
    fn reply(&self, pull: &PullRequest, thread: &str, text: &str) -> Result<()>;

    /// Every review thread, resolved or not.
    fn threads(&self, pull: &PullRequest) -> Result<Vec<FeedbackTopic>>;
    /// One topic for each reviewer whose request for changes still stands.
    fn requested_changes(&self, pull: &PullRequest) -> Result<Vec<FeedbackTopic>>;
    /// Those of the pull request's newest commit.
    fn failed_checks(&self, pull: &PullRequest) -> Result<Vec<FailedCheck>>;

    /// Whether "Closes #1" there means an issue that `import` has read.
    fn has_imported_issues(&self) -> bool;
}

pub struct Description {
    pub title: String,
    pub body: String,
}

pub struct PullRequest {
    pub number: u64,
    pub url: String,
    /// The name of its newest commit.
    pub head: String,
    pub body: String,
    /// The texts of its conversation, outside any thread.
    pub comments: Vec<String>,
}

/// Something about a pull request that one task can deal with.
pub struct FeedbackTopic {
    pub about: About,
    /// Oldest first.
    pub postings: Vec<Posting>,
}

pub enum About {
    Thread { id: String, is_resolved: bool, code: Option<CodePlace> },
    Review { reviewer: String },
    Check { name: String },
}

/// The code that a thread is attached to.
pub struct CodePlace {
    pub path: String,
    pub line: Option<u64>,
    /// The diff as the reviewer saw it, which ends at that line.
    pub hunk: Option<String>,
}

pub struct Posting {
    pub id: String,
    pub author: String,
    /// Whether its author can write to the repository.
    pub is_from_writer: bool,
    pub text: String,
}

pub struct FailedCheck {
    pub name: String,
    pub url: Option<String>,
    /// Its log, or else whatever it reported.
    pub output: String,
}

impl FeedbackTopic {
    /// The topic about this, which is added if there is none yet.
    pub fn among(topics: &mut Vec<Self>, about: About) -> &mut Self {
        let at = topics.iter().position(|topic| topic.about.key() == about.key()).unwrap_or(topics.len());
        if at == topics.len() {
            topics.push(Self { about, postings: Vec::new() });
        }
        &mut topics[at]
    }
}

impl About {
    /// A name that stays the same while the topic grows.
    pub fn key(&self) -> String {
        match self {
            Self::Thread { id, .. } => format!("thread {id}"),
            Self::Review { reviewer } => format!("review {reviewer}"),
            Self::Check { name } => format!("check {name}"),
        }
    }
}
