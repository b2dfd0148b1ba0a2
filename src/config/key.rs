//! The name of every setting.

use std::fmt;

use strum::{IntoEnumIterator, VariantNames};

/// The last part of a setting's name.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "camelCase", ascii_case_insensitive)]
pub enum Key {
    Gate,
    UiGate,
    Setup,
    Teardown,
    Cache,
    Tdd,
    AcceptFailures,
    Critic,
    Agent,
    AgentCommand,
    AcpCommand,
    FallbackAgent,
    Model,
    RetryModel,
    Effort,
    Prompt,
    ApiUrl,
    ApiKeyVariable,
    MaxAttempts,
    MaxIterations,
    Timeout,
    Silence,
    GateTimeout,
    OutageWait,
    Budget,
    FeatureBudget,
    AttemptBudget,
    TokenBudget,
    FeatureTokenBudget,
    AttemptTokenBudget,
    SpawnDepth,
    SpawnLimit,
    MaxFileSize,
    MaxNewFiles,
    AllowFile,
    Jobs,
    GateJobs,
    Speculate,
    PortBase,
    Sandbox,
    AllowWrite,
    AllowRead,
    AllowEnv,
    TrustRemote,
    RemotePrefix,
    RemoteTimeout,
    Lease,
    KeepAwake,
    Notify,
    NotifyOn,
    DocsDir,
    Verifiers,
    CommitType,
    // These exist only in a group.
    Command,
    Dir,
    Kind,
    Input,
    Cached,
    Output,
}

impl Key {
    /// What can be set for one role or label as well as for all.
    pub const ROUTED: [Self; 5] = [Self::Agent, Self::Model, Self::RetryModel, Self::Effort, Self::Prompt];

    /// Every key that can stand directly under `ralph.`.
    pub fn general() -> impl Iterator<Item = Self> {
        Self::iter().take_while(|&key| key != Self::Command)
    }

    /// `RALPH_MAX_ATTEMPTS` for `maxAttempts`.
    pub fn variable(self) -> String {
        let mut variable = String::from("RALPH_");
        for c in self.to_string().chars() {
            variable.extend(c.is_ascii_uppercase().then_some('_'));
            variable.push(c.to_ascii_uppercase());
        }
        variable
    }

    pub(super) fn is_switch(self) -> bool {
        matches!(
            self,
            Self::Tdd
                | Self::AcceptFailures
                | Self::Critic
                | Self::Speculate
                | Self::TrustRemote
                | Self::KeepAwake
        )
    }

    /// The key that a misspelt one was probably meant to be.
    pub(super) fn nearest(name: &str) -> Option<Self> {
        let lower: Vec<_> = Self::VARIANTS.iter().map(|key| key.to_lowercase()).collect();
        let lower: Vec<_> = lower.iter().map(String::as_str).collect();
        similar::get_close_matches(name.to_lowercase().as_str(), &lower, 1, 0.6).first()?.parse().ok()
    }
}

/// What a setting is about: the middle of `ralph.role.review.model`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Group {
    General,
    Role(String),
    Label(String),
    Price(String),
    Gate(String),
    Setup(String),
}

impl Group {
    pub fn parse(subsection: &str) -> Option<Self> {
        let (kind, name) = subsection.split_once('.').filter(|(_, name)| !name.is_empty())?;
        let group = match kind.to_lowercase().as_str() {
            "role" => Self::Role,
            "label" => Self::Label,
            "price" => Self::Price,
            "gate" => Self::Gate,
            "setup" => Self::Setup,
            _ => return None,
        };
        Some(group(name.into()))
    }

    pub fn keys(&self) -> Vec<Key> {
        match self {
            Self::General => Key::general().collect(),
            Self::Role(_) | Self::Label(_) => Key::ROUTED.into(),
            Self::Price(_) => vec![Key::Input, Key::Cached, Key::Output],
            Self::Gate(_) => vec![Key::Command, Key::Dir, Key::Kind],
            Self::Setup(_) => vec![Key::Command, Key::Dir],
        }
    }
}

/// Everything before the last part of a setting's name.
impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::General => write!(f, "ralph"),
            Self::Role(name) => write!(f, "ralph.role.{name}"),
            Self::Label(name) => write!(f, "ralph.label.{name}"),
            Self::Price(name) => write!(f, "ralph.price.{name}"),
            Self::Gate(name) => write!(f, "ralph.gate.{name}"),
            Self::Setup(name) => write!(f, "ralph.setup.{name}"),
        }
    }
}
