//! What enforces a policy.

use std::fmt;

use anyhow::Result;

use super::{bubblewrap, landlock, policy::Policy, seatbelt, srt, wrapper};
use crate::process::{Launcher, Restriction};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Backend {
    None,
    /// Some versions and kernels can make the writes to `/tmp` vanish with the sandbox.
    Bubblewrap {
        overlays_temp: bool,
    },
    Landlock,
    Seatbelt,
    /// The command line of Anthropic's sandbox runtime.
    Srt(String),
    /// A shell command line, to which the program and its arguments are appended.
    Wrapper(String),
}

impl Backend {
    /// The back end for a command line of the user's.
    pub fn command(line: &str) -> Self {
        if srt::is_started_by(line) { Self::Srt(line.into()) } else { Self::Wrapper(line.into()) }
    }

    /// Whether it is known to deny all that a policy does not allow.
    pub fn denies_by_default(&self) -> bool {
        !matches!(self, Self::None | Self::Wrapper(_))
    }

    /// How to start jobs so that they keep to the policy.
    pub fn launcher(&self, policy: &Policy) -> Result<Launcher> {
        match self {
            Self::None => Ok(Launcher::Direct),
            Self::Bubblewrap { overlays_temp } => bubblewrap::launcher(policy, *overlays_temp),
            Self::Landlock => Ok(landlock::launcher(policy)),
            Self::Seatbelt => Ok(seatbelt::launcher(policy)),
            Self::Srt(line) => srt::launcher(line, policy),
            Self::Wrapper(line) => wrapper::launcher(line, policy),
        }
    }

    pub(super) fn leaves_sockets_open(&self) -> bool {
        *self == Self::Landlock && !Restriction::covers_sockets()
    }

    /// A way out of it on this machine, which its user should know of.
    pub fn gap(&self) -> Option<&'static str> {
        match self {
            Self::None => Some("agents run unconfined: they can read and change all that you can"),
            _ if self.leaves_sockets_open() => Some(
                "this kernel's Landlock cannot keep a job from sockets, such as those of ssh-agent, Docker \
                 and D-Bus; bubblewrap can",
            ),
            _ => None,
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "off",
            Self::Bubblewrap { .. } => "bubblewrap",
            Self::Landlock => "landlock",
            Self::Seatbelt => "seatbelt",
            Self::Srt(line) | Self::Wrapper(line) => line,
        })
    }
}
