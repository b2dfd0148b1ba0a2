//! The command line: one file a command, with its arguments, its help and one function.

mod audit;
mod help;
mod input;
mod page;
mod plans;
mod running;
mod setup;
mod tasks;
mod workflows;

use std::{io, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, error::ErrorKind};

use crate::{
    error::{Exit, Problem},
    graph::FeatureName,
    store::View,
    ui::{Ui, Verbosity, process_log},
};

/// Have a coding agent work through your tasks, and keep only the commits that pass your tests
#[derive(Debug, Parser)]
#[command(name = "git-ralph", bin_name = "git ralph", version, max_term_width = 100)]
#[command(after_help = "Example:\n  git ralph add \"Reject empty names\"\n  git ralph run\n  git ralph log")]
pub struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Print results and errors as JSON
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,

    /// Print only results, warnings and errors
    #[arg(short, long, global = true, help_heading = "Output", conflicts_with = "verbose")]
    quiet: bool,

    /// Also print details, such as each command that is run
    #[arg(short, long, global = true, help_heading = "Output")]
    verbose: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Tasks(tasks::Command),
    #[command(flatten)]
    Plans(plans::Command),
    #[command(flatten)]
    Running(running::Command),
    #[command(flatten)]
    Workflows(workflows::Command),
    #[command(flatten)]
    Audit(audit::Command),
    #[command(flatten)]
    Setup(setup::Command),
}

impl Cli {
    /// The command line with every command defined. Otherwise only the one that runs is, to start sooner.
    fn whole() -> clap::Command {
        let mut program = Self::command();
        program.build();
        help::grouped(program)
    }
}

impl Command {
    fn run(self, ui: &Ui) -> Result<Exit> {
        setup::refuse_in_loop()?;
        match self {
            Self::Tasks(command) => command.run(ui),
            Self::Plans(command) => command.run(ui),
            Self::Running(command) => command.run(ui),
            Self::Workflows(command) => command.run(ui),
            Self::Audit(command) => command.run(ui),
            Self::Setup(command) => command.run(ui),
        }
    }
}

pub fn main() -> ExitCode {
    if let Some(code) = crate::process::serve_as_helper() {
        return code;
    }
    // Help and usage errors may speak of any command, so they come from a second, complete reading.
    let reread = |_| Cli::from_arg_matches(&Cli::whole().try_get_matches()?);
    let cli = match Cli::try_parse().or_else(reread) {
        Ok(cli) => cli,
        Err(error) => return misused(&error).code().into(),
    };
    let verbosity = match (cli.quiet, cli.verbose) {
        (true, _) => Verbosity::Quiet,
        (_, true) => Verbosity::Verbose,
        _ => Verbosity::Normal,
    };
    let ui = Ui { json: cli.json, verbosity };
    let _shown = process_log::show(ui);
    let ended = cli.command.run(&ui);
    crate::store::recovery_notice().into_iter().for_each(|notice| ui.warn(notice));
    ended.unwrap_or_else(|error| failed(&ui, &error)).code().into()
}

/// The repository that the command is about. Its `color.ui` applies from here on.
fn repo() -> Result<crate::git::Repo> {
    let repo = crate::git::Repo::discover()?;
    let wanted = match repo.gix().config_snapshot().string("color.ui") {
        _ if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) => Some(false),
        Some(when) if when == "always" => Some(true),
        Some(when) if when == "never" || when == "false" => Some(false),
        _ => None,
    };
    if let Some(wanted) = wanted {
        console::set_colors_enabled(wanted);
        console::set_colors_enabled_stderr(wanted);
    }
    Ok(repo)
}

/// A mistyped feature would otherwise look like one with nothing to do.
fn require_feature(view: &View, name: &FeatureName) -> Result<()> {
    if view.has_feature(name)? {
        return Ok(());
    }
    let known: Vec<_> = view.features()?.iter().take(20).map(|feature| feature.name.to_string()).collect();
    let hint = match known.as_slice() {
        [] => "add a task with `git ralph add \"...\"`, or fetch them with `git ralph sync`".into(),
        known => format!("there are: {}", known.join(", ")),
    };
    Err(Problem::new(format!("there is no feature '{name}'")).hint(hint).into())
}

fn misused(error: &clap::Error) -> Exit {
    let json = std::env::args_os().any(|arg| arg == "--json");
    let is_help = error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
    if error.use_stderr() && (json || !is_help) {
        Ui { json, verbosity: Verbosity::Normal }.error(&help::misuse(&Cli::whole(), error));
    } else {
        let _ = error.print();
    }
    if error.use_stderr() { Exit::Usage } else { Exit::Done }
}

fn failed(ui: &Ui, error: &anyhow::Error) -> Exit {
    // The reader closed the pipe, as `head` does. That needs no message, but the command was cut short, so it
    // must not pass for one that succeeded. Git exits in the same way.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return Exit::Signal(rustix::process::Signal::PIPE.as_raw() as u8);
    }
    let mut problem = Problem::of(error);
    if problem.hints.is_empty() && problem.exit == Exit::Usage {
        problem = problem.hint(help::more(&Cli::whole()));
    }
    ui.error(&problem);
    problem.exit
}
