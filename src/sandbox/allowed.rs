//! The kinds of job, and the exceptions that are made for them.

use std::path::PathBuf;

/// What is let through, by the user's settings or because an agent needs it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Allowed {
    /// These can be read too.
    pub write: Vec<PathBuf>,
    pub read: Vec<PathBuf>,
    /// The names of variables.
    pub env: Vec<String>,
}

impl Allowed {
    pub fn and(mut self, other: &Self) -> Self {
        self.write.extend_from_slice(&other.write);
        self.read.extend_from_slice(&other.read);
        self.env.extend_from_slice(&other.env);
        self
    }
}

/// What is to run, which decides the credentials that it gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job<'a> {
    /// It gets what it needs to reach its model.
    Agent(&'a Allowed),
    /// A gate or a hook, which gets none.
    Gate,
    /// It gets those of package registries and git hosts.
    SetUp,
}
