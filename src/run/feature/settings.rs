//! A feature's starting point, settings, roles and gates. Resolving them writes nothing, so a dry run
//! and a real one agree.

use anyhow::Result;

use crate::{
    agent::{self, Agent},
    config::{COMMAND_AGENT, Flags, Gate, Route, Sandbox, Settings, SetupStep},
    error::{Exit, Problem},
    gate,
    git::Repo,
    graph::{Author, RoleName, Task},
    hash::Oid,
    run::{
        branch::{Branch, StartingPoint},
        context::RunOptions,
        event::FeatureTerms,
        limits::describe_caps,
    },
    store::record::Feature,
    store::{Store, record::RunFlags},
    workflow::{Catalog, Role},
    workspace::LEARN_HINT,
};

pub struct FeatureSettings {
    pub start: StartingPoint,
    pub settings: Settings,
    pub catalog: Catalog,
}

impl FeatureSettings {
    /// They come from the base that the work will land on, which `--update` moves.
    pub fn resolve(repo: &Repo, feature: &Feature, options: &RunOptions) -> Result<Self> {
        let (branch, wanted) = (Branch::new(repo, &feature.name), options.base.as_deref());
        let start = branch.starting_point(feature, wanted)?;
        let base = if options.update { branch.base_now(feature, wanted)?.commit } else { start.base.commit };
        Ok(Self {
            start,
            settings: load(repo, feature, base, &options.flags)?,
            catalog: Catalog::load(repo, base)?,
        })
    }

    /// Give a command the gates and set-up that the last run was given, unless it has its own. A gate
    /// that the base has gained since then applies too.
    pub fn recall_run_flags(&mut self, store: &Store, feature: &Feature, own: &Flags) -> Result<()> {
        let (settings, given) = (&mut self.settings, feature.run_flags.clone().unwrap_or_default());
        if own.gates.is_empty() && !given.gates.is_empty() {
            settings.gates.retain(|gate| {
                !given.instead_of.contains(&gate.command) && !given.gates.contains(&gate.command)
            });
            settings.gates.splice(..0, given.gates.iter().map(Gate::custom));
        }
        if own.setup.is_empty() && !given.setup.is_empty() {
            let step = |command: &String| SetupStep { command: command.clone(), dir: String::new() };
            settings.setup = given.setup.iter().filter(|command| !command.is_empty()).map(step).collect();
            settings.setup_is_stated = true;
        }
        let gates =
            settings.gates.iter().map(|gate| &gate.command).filter(|command| !own.gates.contains(command));
        let commands =
            gates.chain(settings.setup.iter().map(|step| &step.command).filter(|_| own.setup.is_empty()));
        let mut stored = commands.filter(|command| {
            [&given.gates, &given.setup, &feature.gates].iter().any(|list| list.contains(command))
        });
        match stored.find(|command| !store.is_trusted(command)) {
            Some(command) => Err(Problem::new(format!("the command '{command}' came from another clone"))
                .hint("see and allow it with `git ralph approve --commands`")
                .exit(Exit::Waiting)
                .into()),
            None => Ok(()),
        }
    }
}

fn load(repo: &Repo, feature: &Feature, base: Oid, flags: &Flags) -> Result<Settings> {
    Settings::load(repo, base, &Flags { feature_gates: feature.gates.clone(), ..flags.clone() })
}

/// What later commands need to know of a run's flags, if anything.
pub fn run_flags(repo: &Repo, feature: &Feature, base: Oid, flags: &Flags) -> Result<Option<RunFlags>> {
    if flags.gates.is_empty() && flags.setup.is_empty() {
        return Ok(None);
    }
    let usual = load(repo, feature, base, &Flags { gates: Vec::new(), ..flags.clone() })?.gates;
    let instead_of = usual.into_iter().map(|gate| gate.command).collect();
    Ok(Some(RunFlags { gates: flags.gates.clone(), instead_of, setup: flags.setup.clone() }))
}

/// Refuse a task that nothing could prove.
pub fn require_proof(repo: &Repo, gates: &[Gate], task: &Task, role: &Role, tip: Oid) -> Result<()> {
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
        .hint(LEARN_HINT)
        .into())
}

/// The agent for a route, unless a cap on money could not be kept with it.
pub fn agent_for(settings: &Settings, route: &Route) -> Result<Box<dyn Agent>> {
    let agent = agent::choose(settings, route.agent.as_deref())?;
    if caps_money(settings) && !agent.knows_cost(route.model.as_deref()) {
        return Err(unknown_cost(agent.name(), route.model.as_deref()).into());
    }
    Ok(agent)
}

pub type Routed = (Box<dyn Agent>, Route);

/// The critic of the work that goes to `developer`, if it is to have one. A command of the user's may know
/// nothing of the role, and may be no model at all, so by default it neither is a critic nor gets one.
pub fn critic_for(settings: &Settings, developer: &Route) -> Result<Option<Routed>> {
    let (role, is_command) =
        (RoleName::critic(), |route: &Route| route.agent.as_deref() == Some(COMMAND_AGENT));
    let route = settings.route_of_onlooker(&role);
    let by_default = !is_command(&route) && (!is_command(developer) || settings.is_routed(&role));
    settings.critic.unwrap_or(by_default).then(|| Ok((agent_for(settings, &route)?, route))).transpose()
}

pub fn caps_money(settings: &Settings) -> bool {
    [settings.caps.attempt, settings.caps.feature, settings.caps.run].iter().any(|cap| cap.usd.is_some())
}

pub fn unknown_cost(agent: &str, model: Option<&str>) -> Problem {
    let model = model.unwrap_or("MODEL");
    Problem::new(format!("a cap on money cannot be kept, since the cost of '{agent}' is unknown"))
        .hint(format!(
            "set ralph.price.{model}.input and .output, in dollars for a million tokens, and name the model"
        ))
        .hint("or cap tokens instead: git config ralph.tokenBudget 5000000")
        .hint("or run again without the cap, and with `--until` or `--max-iterations`")
}

/// The settings as they are announced, with the agent that `first` will get.
pub fn describe(repo: &Repo, settings: &Settings, first: &Task, tip: Oid) -> Result<FeatureTerms> {
    let route = settings.route(&first.role, &first.labels, false);
    let agent = agent_for(settings, &route)?;
    let stack = settings.stack(repo, tip)?;
    let placed = |command: &str, dir: &str| {
        if dir.is_empty() { command.to_owned() } else { format!("{command} (in {dir})") }
    };
    let tries = format!("attempts a task: {}", settings.max_attempts);
    let time = format!("time an attempt: {}", humantime::format_duration(settings.timeout));
    Ok(FeatureTerms {
        feature: first.feature.clone(),
        branch: first.feature.branch(),
        tip,
        agent: agent.name().into(),
        critic: critic_for(settings, &route)?.map(|(critic, route)| {
            route.model.map_or(critic.name().into(), |model| format!("{}, model {model}", critic.name()))
        }),
        model: route.model,
        billed_key: agent.billed_key().map(Into::into),
        setup: stack.setup.iter().map(|step| placed(&step.command, &step.dir)).collect(),
        gates: stack.gates.iter().map(|gate| placed(&gate.command, &gate.dir)).collect(),
        caps: [tries, time].into_iter().chain(describe_caps(settings.caps)).collect(),
        confined: settings.sandbox != Sandbox::Off,
    })
}
