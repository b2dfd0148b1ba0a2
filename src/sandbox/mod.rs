//! Keeping an agent, and the code that it wrote, from changing anything but its own worktree.
//!
//! A [`Policy`] says what a job may write. A [`Backend`] turns it into a way to start the job.

mod bubblewrap;
mod policy;
mod variables;
mod wrapper;

use anyhow::Result;
pub use policy::{Mount, Policy};
pub use variables::{MODEL_KEYS, is_model_key, withheld_values};

use crate::process::Launcher;

/// What enforces a policy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Backend {
    None,
    Bubblewrap,
    /// A shell command line, to which the program and its arguments are appended.
    Wrapper(String),
}

impl Backend {
    /// The best one that works on this machine.
    pub fn detect() -> Self {
        if bubblewrap::works() { Self::Bubblewrap } else { Self::None }
    }

    /// How to start jobs so that they keep to the policy.
    pub fn launcher(&self, policy: &Policy) -> Result<Launcher> {
        match self {
            Self::None => Ok(Launcher::Direct),
            Self::Bubblewrap => Ok(bubblewrap::launcher(policy)),
            Self::Wrapper(line) => wrapper::launcher(line, policy),
        }
    }
}
