//! What the committed settings may not do.
//!
//! Whoever can commit must not be able to open the machine of whoever runs. So a committed value may not run
//! anything outside the sandbox, weaken the sandbox, read the user's files, or direct the keys of models.

use anyhow::{Result, bail};

use super::{
    Key, SHARED_CONFIG,
    parse::{self, Sandbox},
    stated::{SettingSource, Stated, StatedValue},
};
use crate::{error::Problem, git::Repo, hash::Oid};

/// Fail if such a value would take effect. One that the user has overridden does no harm.
pub(super) fn refuse_overreach(stated: &Stated, repo: &Repo, base: Oid) -> Result<()> {
    for value in stated.all().filter(|value| value.origin == SettingSource::Committed) {
        let adds_up = matches!(value.key, Key::AllowWrite | Key::AllowRead | Key::AllowEnv);
        let is_strongest = stated.value(&value.group, value.key).is_some_and(|it| it.origin == value.origin);
        if !(adds_up || is_strongest) || !overreaches(value, repo, base)? {
            continue;
        }
        let name = format!("{}.{}", value.group, value.key);
        let what = if value.key == Key::Prompt { " to anything but a committed file" } else { "" };
        let refusal =
            format!("cannot use {SHARED_CONFIG}: only a clone's own git config can set {name}{what}");
        let problem = Problem::new(refusal).hint(value.origin.how_to_edit());
        let own =
            format!("or override it, with a value that you trust or an empty one: git config {name} VALUE");
        bail!(if adds_up { problem } else { problem.hint(own) });
    }
    Ok(())
}

/// Every key is named, so that a new one cannot be let through unseen.
fn overreaches(value: &StatedValue, repo: &Repo, base: Oid) -> Result<bool> {
    use Key::*;
    Ok(match value.key {
        AllowWrite | AllowRead | AllowEnv | Notify => true,
        // These would be given the key of a model, or any variable that they name.
        AgentCommand | AcpCommand | ApiUrl | ApiKeyVariable => true,
        TrustRemote => value.parse(parse::switch)?,
        Key::Sandbox => is_weaker(&value.parse(parse::sandbox)?),
        // A path that the base lacks is read from the disk, and then sent to the model.
        Prompt => {
            let path = value.text.trim_start_matches("./");
            path.starts_with(['/', '~']) || !repo.entry(base, path)?.is_some_and(|entry| entry.is_file())
        }
        // These run in the sandbox, as the project's own scripts do.
        Gate | UiGate | Setup | Teardown | Command => false,
        // These are paths inside a worktree, or refs on the user's own remote.
        Dir | Cache | DocsDir | AllowFile | RemotePrefix => false,
        // These choose among the agents that the user has installed.
        Agent | FallbackAgent | Model | RetryModel | Effort => false,
        Tdd | AcceptFailures | Critic | Kind | Verifiers | CommitType | NotifyOn | KeepAwake => false,
        MaxAttempts | MaxIterations | Timeout | Silence | GateTimeout | OutageWait | RemoteTimeout => false,
        Budget | FeatureBudget | AttemptBudget | Input | Cached | Output => false,
        TokenBudget | FeatureTokenBudget | AttemptTokenBudget | SpawnDepth | SpawnLimit => false,
        MaxFileSize | MaxNewFiles | Jobs | GateJobs | Speculate | PortBase | Lease => false,
    })
}

/// Whether it may confine less than the default would.
fn is_weaker(sandbox: &Sandbox) -> bool {
    matches!(sandbox, Sandbox::Off | Sandbox::Landlock | Sandbox::Wrapper(_))
}
