//! What the command line says, for one run.

use std::{path::PathBuf, time::Duration};

use super::Key;

#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub agent: Option<String>,
    pub agent_command: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub prompt: Option<PathBuf>,
    pub gates: Vec<String>,
    pub setup: Vec<String>,
    pub jobs: Option<usize>,
    pub max_attempts: Option<u32>,
    pub max_iterations: Option<u32>,
    pub timeout: Option<Duration>,
    /// Dollars for the run.
    pub budget: Option<f64>,
    pub tdd: bool,
    pub accept_failures: bool,
    /// Gates that came with an imported plan. They beat detected ones, and no others; but
    /// if none of them runs tests, the detected tests stay.
    pub feature_gates: Vec<String>,
}

impl Flags {
    /// The flags as settings, so that they pass the same checks as the other sources.
    pub(super) fn values(&self) -> impl Iterator<Item = (Key, String)> {
        fn text(value: Option<impl ToString>) -> Option<String> {
            value.map(|value| value.to_string())
        }
        let single = [
            (Key::AgentCommand, self.agent_command.clone()),
            (Key::Agent, self.agent.clone()),
            (Key::Model, self.model.clone()),
            (Key::Effort, self.effort.clone()),
            (Key::Prompt, text(self.prompt.as_ref().map(|path| path.display()))),
            (Key::Jobs, text(self.jobs)),
            (Key::MaxAttempts, text(self.max_attempts)),
            (Key::MaxIterations, text(self.max_iterations)),
            (Key::Timeout, text(self.timeout.map(humantime::format_duration))),
            (Key::Budget, text(self.budget)),
            (Key::Tdd, text(self.tdd.then_some(true))),
            (Key::AcceptFailures, text(self.accept_failures.then_some(true))),
        ];
        let gates = self.gates.iter().map(|gate| (Key::Gate, gate.clone()));
        let setup = self.setup.iter().map(|step| (Key::Setup, step.clone()));
        single.into_iter().filter_map(|(key, value)| Some((key, value?))).chain(gates).chain(setup)
    }
}
