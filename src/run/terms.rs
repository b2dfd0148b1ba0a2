//! The terms on which a feature is worked: where it starts, its settings, its roles and its gates.
//! Resolving them writes nothing, so a dry run and a real one agree.

use anyhow::Result;

use super::{
    Options, Terms,
    branch::{Branch, Outset},
    budget,
};
use crate::{
    agent::{self, Agent},
    config::{Flags, Gate, Route, Settings},
    error::Problem,
    gate,
    git::Repo,
    graph::{Author, Task},
    hash::Oid,
    sandbox::Backend,
    store::record::Feature,
    workflow::{Catalog, Role},
};

pub(super) fn resolve(
    repo: &Repo,
    feature: &Feature,
    options: &Options,
) -> Result<(Outset, Settings, Catalog)> {
    let outset = Branch::new(repo, &feature.name).outset(feature, options.base.as_deref())?;
    let flags = Flags { feature_gates: feature.gates.clone(), ..options.flags.clone() };
    let settings = Settings::load(repo, outset.base.commit, &flags)?;
    let catalog = Catalog::load(repo, outset.base.commit)?;
    Ok((outset, settings, catalog))
}

/// Refuse a task that nothing could prove.
pub(super) fn require_proof(repo: &Repo, gates: &[Gate], task: &Task, role: &Role, tip: Oid) -> Result<()> {
    let has_check = task.checks.iter().any(|check| check.author == Author::Person);
    if !role.gated || has_check { Ok(()) } else { require_gate(repo, gates, tip) }
}

pub fn require_gate(repo: &Repo, gates: &[Gate], tip: Oid) -> Result<()> {
    if !gates.is_empty() || gate::is_empty_project(repo, tip)? {
        return Ok(());
    }
    Err(Problem::new("no gate was detected, so nothing could prove a task done")
        .hint("name your test command: git config ralph.gate \"COMMAND\"")
        .hint("or for one run: git ralph run --gate \"COMMAND\"")
        .into())
}

/// The agent for a route, unless a cap on money could not be kept with it.
pub(super) fn agent_for(settings: &Settings, route: &Route) -> Result<Box<dyn Agent>> {
    let agent = agent::choose(settings, route.agent.as_deref())?;
    if caps_money(settings) && !agent.knows_cost(route.model.as_deref()) {
        return Err(unknown_cost(agent.name(), route.model.as_deref()).into());
    }
    Ok(agent)
}

pub(super) fn caps_money(settings: &Settings) -> bool {
    [settings.caps.attempt, settings.caps.feature, settings.caps.run].iter().any(|cap| cap.usd.is_some())
}

pub(super) fn unknown_cost(agent: &str, model: Option<&str>) -> Problem {
    let model = model.unwrap_or("MODEL");
    Problem::new(format!("a cap on money cannot be kept, since the cost of '{agent}' is unknown"))
        .hint(format!(
            "set ralph.price.{model}.input and .output, in dollars for a million tokens, and name the model"
        ))
        .hint("or cap tokens instead: git config ralph.tokenBudget 5000000")
}

/// The terms as they are announced, with the agent that `first` will get.
pub(super) fn describe(repo: &Repo, settings: &Settings, first: &Task, tip: Oid) -> Result<Terms> {
    let route = settings.route(&first.role, &first.labels, false);
    let agent = agent_for(settings, &route)?;
    let stack = settings.stack(repo, tip)?;
    let placed = |command: &str, dir: &str| {
        if dir.is_empty() { command.to_owned() } else { format!("{command} (in {dir})") }
    };
    let tries = format!("attempts a task: {}", settings.max_attempts);
    let time = format!("time an attempt: {}", humantime::format_duration(settings.timeout));
    Ok(Terms {
        feature: first.feature.clone(),
        branch: first.feature.branch(),
        tip,
        agent: agent.name().into(),
        model: route.model,
        billed_key: agent.billed_key().map(Into::into),
        setup: stack.setup.iter().map(|step| placed(&step.command, &step.dir)).collect(),
        gates: stack.gates.iter().map(|gate| placed(&gate.command, &gate.dir)).collect(),
        caps: [tries, time].into_iter().chain(budget::describe_all(settings.caps)).collect(),
        confined: settings.sandbox_backend() != Backend::None,
    })
}
