//! The settings of one feature's run, checked and with their defaults.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Result;

use super::{
    EventKind, Flags, Key,
    committed::refuse_overreach,
    key::Group,
    parse::{self, Sandbox},
    stated::{Stated, StatedValue},
};
use crate::{
    files::Size,
    git::Repo,
    hash::Oid,
    process::{Cancel, Timeout},
    sandbox::{Allowed, Backend, first_that_works, native_backends, refuse_open_sockets},
    stack::{Gate, GateKind, SetupStep, Tooling, detect, detect_under, ignore_pattern, starts_a_test_runner},
};

#[derive(Clone, Debug)]
pub struct Settings {
    pub gates: Vec<Gate>,
    pub ui_gate: Option<Gate>,
    /// The user named it, and it was not merely detected.
    pub ui_gate_is_stated: bool,
    pub setup: Vec<SetupStep>,
    pub setup_is_stated: bool,
    /// Commands that end what set-up has started.
    pub teardown: Vec<String>,
    /// Directories, from the top, that survive cleaning.
    pub caches: Vec<String>,
    /// Gitignore patterns for what set-up and gates generate, which is no part of an agent's work.
    pub generated: Vec<String>,
    pub tdd: bool,
    pub accept_failures: bool,
    /// `None` leaves it to the kind of agent that would be the critic.
    pub critic: Option<bool>,

    /// [`super::COMMAND_AGENT`] where `agent_command` is the one chosen.
    pub agent: Option<String>,
    pub agent_command: Option<String>,
    pub acp_command: Option<String>,
    pub fallback_agent: Option<String>,
    pub api: Option<Api>,
    /// By model.
    pub prices: BTreeMap<String, Price>,

    pub max_attempts: u32,
    pub max_iterations: Option<u32>,
    pub timeout: Duration,
    pub silence: Duration,
    pub gate_timeout: Duration,
    /// The first wait after an outage; later ones are longer.
    pub outage_wait: Duration,
    pub caps: Caps,
    pub spawn_depth: usize,
    pub spawn_limit: usize,
    pub file_limits: FileLimits,

    pub jobs: usize,
    pub gate_jobs: Option<usize>,
    /// Whether a task may start on work that is still at the gates.
    pub speculate: bool,
    pub port_base: u16,
    pub sandbox: Sandbox,
    pub allowed: Allowed,
    pub trust_remote: bool,
    /// Without a final slash.
    pub remote_prefix: String,
    pub remote_timeout: Duration,
    pub lease: Duration,
    pub keep_awake: bool,
    pub notify: Option<String>,
    pub notify_on: Vec<EventKind>,
    /// Holds a folder of documents for each feature.
    pub docs_dir: String,
    pub verifiers: usize,
    pub commit_type: Option<String>,

    pub(super) stated: Stated,
}

/// What one task may add to the repository.
#[derive(Clone, Debug)]
pub struct FileLimits {
    pub size: Size,
    pub count: usize,
    /// Gitignore patterns for files that are never taken for junk.
    pub allowed: Vec<String>,
}

/// An OpenAI-compatible server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Api {
    pub base_url: String,
    /// `None` for a server that takes no key.
    pub key_variable: Option<String>,
}

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price {
    pub input: f64,
    pub cached: f64,
    pub output: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Caps {
    pub attempt: Cap,
    pub feature: Cap,
    pub run: Cap,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cap {
    pub usd: Option<f64>,
    pub tokens: Option<u64>,
}

const fn minutes(minutes: u64) -> Duration {
    Duration::from_secs(minutes * 60)
}

impl Settings {
    /// Gates, set-up and caches as of a commit. They are the base's, unless it had no gates: then the
    /// first task may create them.
    pub fn stack(&self, repo: &Repo, commit: Oid) -> Result<Tooling> {
        let mut stack = Tooling {
            gates: self.gates.clone(),
            ui_gate: self.ui_gate.clone(),
            setup: self.setup.clone(),
            caches: self.caches.clone(),
            generated: self.generated.clone(),
        };
        if stack.gates.is_empty() {
            let found = detect(repo, commit)?;
            stack.gates = found.gates;
            stack.ui_gate = stack.ui_gate.or(found.ui_gate);
            stack.caches.extend(found.caches);
            stack.generated.extend(found.generated);
            if !self.setup_is_stated {
                stack.setup = found.setup;
            }
        }
        Ok(stack)
    }

    /// What confines agents and their code on this machine. It fails unless that has been seen to work.
    pub fn sandbox_backend(&self) -> Result<Backend> {
        let backend = first_that_works(&match &self.sandbox {
            Sandbox::Auto => native_backends(),
            Sandbox::Bubblewrap => {
                [true, false].map(|overlays_temp| Backend::Bubblewrap { overlays_temp }).into()
            }
            Sandbox::Landlock => vec![Backend::Landlock],
            Sandbox::Seatbelt => vec![Backend::Seatbelt],
            Sandbox::Off => vec![Backend::None],
            Sandbox::Wrapper(line) => vec![Backend::command(line)],
        })?;
        if self.sandbox == Sandbox::Auto {
            refuse_open_sockets(&backend, &self.allowed)?;
        }
        Ok(backend)
    }

    /// How long to wait for a remote or a forge.
    pub fn timeout_for_remotes(&self) -> Timeout {
        Timeout { limit: self.remote_timeout, cancel: Cancel::default() }
    }

    /// The variable that holds the key to `ralph.apiUrl`.
    pub fn key_variable(&self) -> Option<&str> {
        self.api.as_ref()?.key_variable.as_deref()
    }

    pub fn load(repo: &Repo, base: Oid, flags: &Flags) -> Result<Self> {
        let stated = read(repo, Some(base), flags)?;
        // A plan that lists only a linter has not said that the tests may fail.
        let has_tests = flags.feature_gates.iter().any(|command| starts_a_test_runner(command));
        let mut given = commands(&stated, Key::Gate)?.unwrap_or_default();
        if given.iter().all(|gate| gate.kind == GateKind::Ui) {
            given = flags.feature_gates.iter().filter(|_| has_tests).map(Gate::custom).collect();
        }
        let mut detected = detect_under(repo, base, &given)?;
        if !flags.feature_gates.is_empty() {
            detected.gates.retain(|gate| {
                !has_tests
                    && matches!(gate.kind, GateKind::Build | GateKind::Test)
                    && !flags.feature_gates.contains(&gate.command)
            });
            detected.gates.splice(..0, flags.feature_gates.iter().map(Gate::custom));
        }
        Self::resolve(stated, detected)
    }

    /// For commands that run no task: nothing is detected, and HEAD, if there is one, is the base.
    pub fn without_detection(repo: &Repo) -> Result<Self> {
        Self::resolve(read(repo, repo.head().ok(), &Flags::default())?, Tooling::default())
    }

    fn resolve(stated: Stated, detected: Tooling) -> Result<Self> {
        let s = &stated;
        let cap = |usd, tokens| -> Result<Cap> {
            Ok(Cap { usd: s.get(usd, parse::usd)?, tokens: s.get(tokens, parse::tokens)? })
        };
        let (ui_gates, gates): (Vec<_>, Vec<_>) =
            commands(s, Key::Gate)?.into_iter().flatten().partition(|gate| gate.kind == GateKind::Ui);
        let ui_gate =
            s.get(Key::UiGate, |command| Ok(Gate { kind: GateKind::Ui, ..Gate::custom(command) }))?;
        let setup = commands(s, Key::Setup)?.map(|steps| {
            steps.into_iter().map(|Gate { command, dir, .. }| SetupStep { command, dir }).collect()
        });
        let key_variable = s.get(Key::ApiKeyVariable, parse::variable)?;
        let (mut caches, mut generated) = (detected.caches, detected.generated);
        for cache in s.all().filter(|value| value.key == Key::Cache && !value.text.is_empty()) {
            let cache = cache.parse(parse::subdir)?;
            generated.push(ignore_pattern(&cache));
            caches.push(cache);
        }

        Ok(Self {
            gates: if gates.is_empty() { detected.gates } else { gates },
            ui_gate_is_stated: ui_gate.is_some() || !ui_gates.is_empty(),
            ui_gate: ui_gate.or(ui_gates.into_iter().next_back()).or(detected.ui_gate),
            setup_is_stated: setup.is_some(),
            setup: setup.unwrap_or(detected.setup),
            teardown: (s.list(|value| value.key == Key::Teardown).into_iter().flatten())
                .map(|value| value.text.clone())
                .collect(),
            caches,
            generated,
            tdd: s.get(Key::Tdd, parse::switch)?.unwrap_or(false),
            accept_failures: s.get(Key::AcceptFailures, parse::switch)?.unwrap_or(false),
            critic: s.get(Key::Critic, parse::switch)?,
            agent: s.get(Key::Agent, parse::text)?,
            agent_command: s.get(Key::AgentCommand, parse::text)?,
            acp_command: s.get(Key::AcpCommand, parse::text)?,
            fallback_agent: s.get(Key::FallbackAgent, parse::text)?,
            api: s.get(Key::ApiUrl, parse::url)?.map(|base_url| Api { base_url, key_variable }),
            prices: prices(s)?,
            max_attempts: s.get(Key::MaxAttempts, parse::positive)?.unwrap_or(3),
            max_iterations: s.get(Key::MaxIterations, parse::positive)?,
            timeout: s.get(Key::Timeout, parse::duration)?.unwrap_or(minutes(30)),
            silence: s.get(Key::Silence, parse::duration)?.unwrap_or(minutes(15)),
            gate_timeout: s.get(Key::GateTimeout, parse::duration)?.unwrap_or(minutes(30)),
            outage_wait: s.get(Key::OutageWait, parse::duration)?.unwrap_or(Duration::from_secs(30)),
            caps: Caps {
                attempt: cap(Key::AttemptBudget, Key::AttemptTokenBudget)?,
                feature: cap(Key::FeatureBudget, Key::FeatureTokenBudget)?,
                run: cap(Key::Budget, Key::TokenBudget)?,
            },
            spawn_depth: s.get(Key::SpawnDepth, parse::count)?.unwrap_or(3),
            spawn_limit: s.get(Key::SpawnLimit, parse::count)?.unwrap_or(50),
            file_limits: FileLimits {
                size: s.get(Key::MaxFileSize, parse::size)?.unwrap_or(Size::megabytes(10)),
                count: s.get(Key::MaxNewFiles, parse::positive)?.unwrap_or(1000),
                allowed: s.gather(Key::AllowFile, parse::pattern)?,
            },
            jobs: s.get(Key::Jobs, parse::positive)?.unwrap_or(1),
            speculate: s.get(Key::Speculate, parse::switch)?.unwrap_or(true),
            gate_jobs: s.get(Key::GateJobs, parse::positive)?,
            port_base: s.get(Key::PortBase, parse::port)?.unwrap_or(20_000),
            sandbox: s.get(Key::Sandbox, parse::sandbox)?.unwrap_or(Sandbox::Auto),
            allowed: Allowed {
                write: s.gather(Key::AllowWrite, parse::path)?,
                read: s.gather(Key::AllowRead, parse::path)?,
                env: s.gather(Key::AllowEnv, parse::any_variable)?,
            },
            trust_remote: s.get(Key::TrustRemote, parse::switch)?.unwrap_or(false),
            remote_prefix: s.get(Key::RemotePrefix, parse::ref_prefix)?.unwrap_or("refs/ralph".into()),
            remote_timeout: s.get(Key::RemoteTimeout, parse::duration)?.unwrap_or(minutes(5)),
            lease: s.get(Key::Lease, parse::duration)?.unwrap_or(minutes(5)),
            keep_awake: s.get(Key::KeepAwake, parse::switch)?.unwrap_or(true),
            notify: s.get(Key::Notify, parse::text)?,
            notify_on: notify_on(s)?,
            docs_dir: s.get(Key::DocsDir, parse::subdir)?.unwrap_or("docs/features".into()),
            verifiers: s.get(Key::Verifiers, parse::count)?.unwrap_or(1).max(1),
            commit_type: s.get(Key::CommitType, parse::word)?,
            stated,
        })
    }
}

fn read(repo: &Repo, base: Option<Oid>, flags: &Flags) -> Result<Stated> {
    let stated = Stated::read(repo, base, flags)?;
    base.map_or(Ok(()), |base| refuse_overreach(&stated, repo, base))?;
    Ok(stated)
}

/// The stated gates or set-up steps, in the order written: bare commands under `key`, and groups
/// with a directory and a kind.
fn commands(stated: &Stated, key: Key) -> Result<Option<Vec<Gate>>> {
    let name_of = |value: &StatedValue| match (&value.group, key) {
        (Group::Gate(name), Key::Gate) | (Group::Setup(name), Key::Setup) => Some(name.clone()),
        _ => None,
    };
    let lacks_command =
        |value: &StatedValue| !stated.all().any(|v| v.group == value.group && v.key == Key::Command);
    if let Some(value) = stated.all().find(|value| name_of(value).is_some() && lacks_command(value)) {
        return Err(value.problem(format!("there is no {}.command", value.group)).into());
    }
    let listed =
        stated.list(|value| value.key == key || value.key == Key::Command && name_of(value).is_some());
    let gate = |value: &StatedValue| {
        Ok(Gate {
            name: name_of(value).unwrap_or_else(|| value.text.clone()),
            command: value.text.clone(),
            dir: stated.get_in(&value.group, Key::Dir, parse::dir)?.unwrap_or_default(),
            kind: stated.get_in(&value.group, Key::Kind, parse::kind)?.unwrap_or(GateKind::Test),
        })
    };
    listed.map(|values| values.into_iter().map(gate).collect()).transpose()
}

fn notify_on(stated: &Stated) -> Result<Vec<EventKind>> {
    let values = stated.list(|value| value.key == Key::NotifyOn).into_iter().flatten();
    let kinds = values.map(|value| value.parse(EventKind::parse_list)).collect::<Result<Vec<_>>>()?.concat();
    Ok(if kinds.is_empty() { EventKind::URGENT.into() } else { kinds })
}

fn prices(stated: &Stated) -> Result<BTreeMap<String, Price>> {
    let mut prices = BTreeMap::new();
    for value in stated.all() {
        let Group::Price(model) = &value.group else { continue };
        let part = |key| stated.get_in(&value.group, key, parse::price);
        let (Some(input), Some(output)) = (part(Key::Input)?, part(Key::Output)?) else {
            return Err(value.problem("a price needs both 'input' and 'output'").into());
        };
        prices.insert(model.clone(), Price { input, cached: part(Key::Cached)?.unwrap_or(input), output });
    }
    Ok(prices)
}
