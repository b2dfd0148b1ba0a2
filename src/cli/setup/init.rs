//! `git ralph init`

use std::{fs, io::Write, path::PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::{config_file::ConfigFile, learn};
use crate::{
    config::{self, Flags, Gate, SHARED_CONFIG, Settings, SetupStep},
    error::{Exit, Problem},
    git::Repo,
    process,
    run::Learned,
    stack::seems_to_test,
    ui::{Ui, text},
    workspace::LEARN_HINT,
};

/// Detect the project's gates and set-up commands, and save them as settings that you can edit
///
/// This is optional if your tests are detected. Detection reads HEAD, so commit first. If a flag gives a
/// setting, only that setting is saved. Otherwise settings that were saved before are kept.
///
/// With --learn, an agent reads the CI files, the README and the instructions for agents. It proposes set-up,
/// services, gates and ignored files to copy into worktrees. These are tried on HEAD in the sandbox, with
/// none of your credentials, and are saved once you approve. Exits 3 if no proposal passed, and 4 if one
/// waits for approval.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  git ralph init\n  git ralph init --learn\n  git ralph init --shared --gate 'make check'"
)]
pub struct Args {
    /// Save in .git-ralph/config, to be committed, instead of this clone's git config
    #[arg(long)]
    shared: bool,

    /// A command that every commit must pass, instead of the detected ones; repeatable
    #[arg(long = "gate", value_name = "CMD")]
    gates: Vec<String>,

    /// A set-up command such as `npm ci`, instead of the detected ones; repeatable
    #[arg(long, value_name = "CMD")]
    setup: Vec<String>,

    /// The agent to use
    #[arg(long, value_name = "AGENT")]
    agent: Option<String>,

    /// A shell command to use as the agent
    #[arg(long, value_name = "CMD", conflicts_with = "agent")]
    agent_command: Option<String>,

    /// The model to ask for
    #[arg(long)]
    model: Option<String>,

    /// Replace the saved gates and set-up with what is detected now
    #[arg(long, conflicts_with_all = ["gates", "setup"])]
    refresh: bool,

    /// Have an agent work out the set-up and the gates, try them, and ask before saving
    #[arg(long, conflicts_with_all = ["gates", "setup", "refresh"])]
    learn: bool,

    /// Do not ask: save what --learn last showed for this commit, or else its first proposal that passes
    #[arg(short, long, requires = "learn", conflicts_with = "dry_run")]
    yes: bool,

    /// Show the settings, but save nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Found {
    setup: Vec<SetupStep>,
    teardown: Vec<String>,
    gates: Vec<Gate>,
    ui_gate: Option<Gate>,
    agent: Option<String>,
    /// What `--learn` proposed, and how its trial went.
    #[serde(skip_serializing_if = "Option::is_none")]
    learned: Option<Learned>,
    /// `None` unless they were saved.
    saved_in: Option<PathBuf>,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let repo = crate::cli::repo()?;
    let flags = Flags {
        gates: args.gates.clone(),
        setup: args.setup.clone(),
        agent: args.agent.clone(),
        agent_command: args.agent_command.clone(),
        model: args.model.clone(),
        ..Flags::default()
    };
    let mut settings = Settings::load(&repo, repo.head()?, &flags)?;
    if args.learn {
        return learn_settings(&repo, &args, &settings, ui);
    } else if args.refresh {
        let detected = config::detect(&repo, repo.head()?)?;
        (settings.gates, settings.ui_gate, settings.setup) =
            (detected.gates, detected.ui_gate, detected.setup);
    }
    let agent = match crate::agent::choose(&settings, None) {
        Err(error) if args.agent.is_some() => return Err(error),
        chosen => chosen.map(|agent| agent.name().to_owned()),
    };
    let found = Found {
        saved_in: (!args.dry_run).then(|| save(&repo, &args, &settings, ui)).transpose()?,
        ..Found::of(settings, agent.as_ref().ok().cloned())
    };
    ui.result(&found, |out| found.show(out))?;

    if let Err(error) = agent {
        let problem = Problem::of(&error);
        ui.warn(&problem);
        problem.hints.iter().for_each(|hint| ui.hint(hint));
    }
    if found.gates.is_empty() {
        ui.warn("no test command was found in HEAD");
        ui.hint("name one with `git ralph init --gate CMD`");
        ui.hint(LEARN_HINT);
    } else if !found.gates.iter().any(seems_to_test) {
        ui.warn("no gate runs any test");
        ui.hint("name the gates, a test command among them, with `git ralph init --gate CMD`");
        ui.hint(LEARN_HINT);
    } else if args.shared && !args.dry_run {
        ui.hint(format!("it takes effect once committed: git add {SHARED_CONFIG} && git commit"));
    } else {
        ui.hint("try them with `git ralph doctor`");
    }
    Ok(Exit::Done)
}

fn learn_settings(repo: &Repo, args: &Args, settings: &Settings, ui: &Ui) -> Result<Exit> {
    let learned = learn::propose(repo, settings, args.yes, *ui)?;
    let settings = learned.proposed.apply_to(settings);
    let agent = crate::agent::choose(&settings, None).ok().map(|agent| agent.name().to_owned());
    let mut found = Found { learned: Some(learned), ..Found::of(settings.clone(), agent) };
    if !ui.json {
        ui.result(&found, |out| found.show(out))?;
    }
    let Some(learned) = &found.learned else { return Ok(Exit::Done) };
    let exit = if !args.dry_run && learn::is_approved(learned, args.yes, ui)? {
        let path = save(repo, args, &settings, ui)?;
        learn::include(repo, &learned.proposed.include)?;
        ui.say(format!("saved in {}", path.display()));
        if args.shared {
            ui.hint(format!("it takes effect once committed: git add {SHARED_CONFIG} && git commit"));
        }
        found.saved_in = Some(path);
        Exit::Done
    } else if learned.trouble.is_some() {
        ui.hint(
            "nothing was saved; fix the cause, or name the commands: git ralph init --setup CMD --gate CMD",
        );
        Exit::NotProven
    } else {
        let shared = if args.shared { " --shared" } else { "" };
        ui.hint(format!(
            "nothing was saved; to save this with no new agent call: git ralph init --learn --yes{shared}"
        ));
        if args.dry_run { Exit::Done } else { Exit::Waiting }
    };
    ui.data(&found).map(|()| exit)
}

impl Found {
    fn of(Settings { setup, teardown, gates, ui_gate, .. }: Settings, agent: Option<String>) -> Self {
        Self { setup, teardown, gates, ui_gate, agent, learned: None, saved_in: None }
    }

    fn show(&self, out: &mut dyn Write) -> Result<()> {
        let mut row = |what: &str, value: &str, dir: &str| {
            let place = if dir.is_empty() { String::new() } else { format!("  (in {})", text::line(dir)) };
            writeln!(out, "{what:<10} {}{place}", text::line(value))
        };
        for step in &self.setup {
            row("set-up", &step.command, &step.dir)?;
        }
        for gate in self.gates.iter().chain(&self.ui_gate) {
            row(&gate.kind.to_string(), &gate.command, &gate.dir)?;
        }
        for command in &self.teardown {
            row("teardown", command, "")?;
        }
        for path in self.learned.iter().flat_map(|learned| &learned.proposed.include) {
            row("include", path, "")?;
        }
        row("agent", self.agent.as_deref().unwrap_or("none found"), "")?;
        if let Some(path) = &self.saved_in {
            row("saved in", &path.to_string_lossy(), "")?;
        }
        Ok(())
    }
}

fn save(repo: &Repo, args: &Args, settings: &Settings, ui: &Ui) -> Result<PathBuf> {
    if process::inside_attempt(repo.common_dir()) {
        let refusal = Problem::new("settings cannot be changed from inside an attempt");
        return Err(refusal.hint("ask for the change with `git ralph ask`").into());
    }
    let path = if args.shared {
        let top = repo.checkout().context("a bare repository has no place for a shared config")?;
        top.join(SHARED_CONFIG)
    } else {
        repo.common_dir().join("config")
    };
    fs::create_dir_all(path.parent().unwrap_or(&path))?;
    let file = ConfigFile { repo, path: &path };

    let as_gate = |step: &SetupStep| Gate { dir: step.dir.clone(), ..Gate::custom(&step.command) };
    let steps = settings.setup.iter().map(as_gate).zip(1..);
    let steps: Vec<_> =
        steps.map(|(step, number): (_, u32)| Gate { name: number.to_string(), ..step }).collect();
    let gates: Vec<_> = settings.gates.iter().chain(&settings.ui_gate).cloned().collect();
    // Saved gates no longer follow the project, and they beat a plan's, so naming an agent must not save them.
    let names_nothing = args.gates.is_empty()
        && args.setup.is_empty()
        && [&args.agent, &args.agent_command, &args.model].iter().all(|flag| flag.is_none());
    for (key, commands, is_given) in
        [("gate", gates, !args.gates.is_empty()), ("setup", steps, !args.setup.is_empty())]
    {
        let replaces = is_given || args.refresh || args.learn;
        if (replaces || names_nothing) && !file.replace_commands(key, &commands, replaces)? {
            ui.say(format!("kept the ralph.{key} that was saved before; `--refresh` would replace it"));
        }
    }
    // Having none must be said, or the detected set-up would apply.
    if args.learn && settings.setup.is_empty() {
        file.set("ralph.setup", "")?;
    }
    if args.learn {
        file.set_all("ralph.teardown", &settings.teardown)?;
    }
    // An agent that was merely found on PATH is not saved, since what is installed may change.
    if let Some(command) = &args.agent_command {
        // It gets the keys of models, so the committed settings may not name it.
        let own = ConfigFile { repo, path: &repo.common_dir().join("config") };
        own.unset("ralph.agent")?;
        own.set("ralph.agentCommand", command)?;
        if args.shared {
            ui.say("saved ralph.agentCommand for this clone only, since committed settings cannot set it");
        }
    }
    for (key, value) in [("agent", &args.agent), ("model", &args.model)] {
        if let Some(value) = value {
            file.set(&format!("ralph.{key}"), value)?;
        }
    }
    Ok(path)
}
