//! The list of commands by subject, and the hint that follows a usage error.

use clap::{Command, error::ErrorKind};

use crate::error::Problem;

/// The headings and their commands, in the order in which a newcomer needs them.
const SUBJECTS: [(&str, &str); 8] = [
    ("Setting up", "init doctor install"),
    ("Tasks", "add import list ready show graph edit note drop reopen export"),
    ("Running", "run status tail cancel finish feedback"),
    ("When a task needs you", "review answer approve reject ask take close"),
    ("For the agent, during an attempt", "check flag"),
    ("Workflows", "new results remember memory eval"),
    ("History", "report log diff why verify web"),
    ("Maintenance", "sync gc"),
];

/// The words without which the list of commands cannot be read.
const WORDS: &str = "\
A feature is a group of tasks with one branch, ralph/FEATURE. A gate is a command, such as your
tests, that every commit must pass. An attempt is one call of the agent on one task. A held task
waits for you.";

/// The program, with its commands listed under a heading for each subject.
pub fn grouped(program: Command) -> Command {
    let header = *program.get_styles().get_header();
    let lists = SUBJECTS.map(|(subject, names)| {
        let commands = names.split(' ').filter_map(|name| program.find_subcommand(name)).zip(0..);
        let commands = commands.map(|(command, place)| command.clone().display_order(place));
        let list = Command::new(subject).subcommands(commands).disable_help_subcommand(true);
        let list = list.max_term_width(100).help_template("{subcommands}").render_help();
        format!("{header}{subject}:{header:#}\n{}\n", list.ansi())
    });
    let (lists, options) = (lists.concat(), format!("{header}Options:{header:#}\n{{options}}"));
    program.help_template(format!(
        "{{about}}\n\n{WORDS}\n\n{{usage-heading}} {{usage}}\n\n{lists}{options}{{after-help}}"
    ))
}

/// clap's own advice is `--help`, which git takes for itself and answers only if man pages are installed.
pub fn misuse(program: &Command, error: &clap::Error) -> Problem {
    let text = error.to_string();
    let message = text.rsplit_once("For more information").map_or(text.as_str(), |(message, _)| message);
    let problem = Problem::usage(message.trim().trim_start_matches("error: "));
    let Some(command) = named(program) else { return problem.hint(more(program)) };
    let examples = command.get_after_help().filter(|_| error.kind() == ErrorKind::MissingRequiredArgument);
    let examples = examples.map(|examples| {
        format!("for example{}", examples.to_string().trim_start_matches(char::is_alphabetic))
    });
    examples.into_iter().fold(problem, Problem::hint).hint(more(program))
}

/// Where to read about the command that was typed.
pub fn more(program: &Command) -> String {
    match named(program) {
        Some(command) => format!("`git ralph {} -h` says more", command.get_name()),
        None => "`git ralph -h` lists the commands".into(),
    }
}

fn named(program: &Command) -> Option<&Command> {
    program
        .find_subcommand(std::env::args_os().skip(1).find(|arg| !arg.as_encoded_bytes().starts_with(b"-"))?)
}
