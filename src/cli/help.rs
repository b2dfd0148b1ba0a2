//! Finding one's way: the commands by subject, and what to type after a usage error.

use clap::{Command, Subcommand, error::ErrorKind};

use super::{audit, plans, proving, running, setup, tasks, workflows};
use crate::error::Problem;

type Includes = fn(&str) -> bool;

/// In the order in which a newcomer meets them.
const SUBJECTS: [(&str, Includes); 6] = [
    ("Setting up", setup::Command::has_subcommand),
    ("Tasks", tasks::Command::has_subcommand),
    ("Plans", plans::Command::has_subcommand),
    ("Running", running::Command::has_subcommand),
    ("Workflows", workflows::Command::has_subcommand),
    ("Audit", |name| audit::Command::has_subcommand(name) || proving::Command::has_subcommand(name)),
];

/// The program, with its commands listed under a heading for each subject.
pub fn grouped(program: Command) -> Command {
    let header = *program.get_styles().get_header();
    let lists = SUBJECTS.map(|(subject, includes)| {
        let commands = program.get_subcommands().filter(|command| includes(command.get_name())).cloned();
        let list = Command::new(subject).subcommands(commands).disable_help_subcommand(true);
        let list = list.max_term_width(100).help_template("{subcommands}").render_help();
        format!("{header}{subject}:{header:#}\n{}\n", list.ansi())
    });
    let (lists, options) = (lists.concat(), format!("{header}Options:{header:#}\n{{options}}"));
    program
        .help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{lists}{options}{{after-help}}"))
}

/// clap's own advice is `--help`, which git takes for itself and answers only if man pages are installed.
pub fn misuse(program: &Command, error: &clap::Error) -> Problem {
    let text = error.to_string();
    let message = text.rsplit_once("For more information").map_or(text.as_str(), |(message, _)| message);
    let problem = Problem::usage(message.trim().trim_start_matches("error: "));
    let named = std::env::args_os().skip(1).find(|arg| !arg.as_encoded_bytes().starts_with(b"-"));
    let Some(command) = named.and_then(|name| program.find_subcommand(name)) else {
        return problem.hint("`git ralph -h` lists the commands");
    };
    let examples = command.get_after_help().filter(|_| error.kind() == ErrorKind::MissingRequiredArgument);
    let examples = examples.map(|examples| {
        format!("for example{}", examples.to_string().trim_start_matches(char::is_alphabetic))
    });
    examples
        .into_iter()
        .fold(problem, Problem::hint)
        .hint(format!("`git ralph {} -h` says more", command.get_name()))
}
