//! Errors that tell a person what to do next, and the exit codes that scripts rely on.
//!
//! Everything returns `anyhow::Result`. A [`Problem`] anywhere in the chain supplies the hints and
//! the exit code.

use std::fmt;

/// How the process ends. The numbers are part of the public interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done,
    Error,
    Usage,
    /// A gate failed, or attempts ran out.
    NotProven,
    /// A question or an approval waits for a person.
    Waiting,
    /// The run's cap on iterations, money or time was reached.
    Capped,
    /// A live run holds the feature.
    Locked,
    Signal(u8),
}

impl Exit {
    pub fn from_code(code: u8) -> Self {
        let named = [Self::Done, Self::Usage, Self::NotProven, Self::Waiting, Self::Capped, Self::Locked];
        let other = code.checked_sub(128).map_or(Self::Error, Self::Signal);
        named.into_iter().find(|exit| exit.code() == code).unwrap_or(other)
    }

    pub fn code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::Error => 1,
            Self::Usage => 2,
            Self::NotProven => 3,
            Self::Waiting => 4,
            Self::Capped => 5,
            Self::Locked => 6,
            Self::Signal(signal) => 128 + signal,
        }
    }
}

/// A failure that we foresaw, with the way out.
#[derive(Clone, Debug)]
pub struct Problem {
    pub message: String,
    pub hints: Vec<String>,
    pub exit: Exit,
}

impl Problem {
    /// The message reads like git's: lower case, the subject quoted, no final stop.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), hints: Vec::new(), exit: Exit::Error }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(message).exit(Exit::Usage)
    }

    /// Add a next step, preferably a command that can be pasted.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    pub fn exit(mut self, exit: Exit) -> Self {
        self.exit = exit;
        self
    }

    /// Any error as a person should see it: the whole chain of causes, and the hints found in it.
    pub fn of(error: &anyhow::Error) -> Self {
        let foreseen = error.downcast_ref::<Self>().cloned().unwrap_or_else(|| Self::new(""));
        Self { message: format!("{error:#}"), ..foreseen }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}

/// Attach a next step to any failure.
pub trait Hint<T> {
    fn hint(self, hint: impl Into<String>) -> anyhow::Result<T>;
}

impl<T, E: Into<anyhow::Error>> Hint<T> for Result<T, E> {
    fn hint(self, hint: impl Into<String>) -> anyhow::Result<T> {
        self.map_err(|error| Problem::of(&error.into()).hint(hint).into())
    }
}
