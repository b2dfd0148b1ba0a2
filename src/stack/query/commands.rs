//! Questions about command lines. A gate that the user gives has no kind, so its words must tell.

use anyhow::Result;

use crate::{
    paths::{extension, file_name},
    stack::{
        all::{is_listed, stacks},
        model::{Call, Gate, GateKind, GateReach, Invocation, Recipe},
    },
    words::Words,
};

/// The usual names of targets and subcommands, whatever the tool.
const LINT_TARGETS: Words = Words("fmt format lint typecheck");
const BUILD_TARGETS: Words = Words("build compile");
/// The subcommand with which many tools start a script, as in `uv run check.py` or `npm run test`.
const RUN: &str = "run";
/// Programs that take several targets at once, as in `make lint check`. So may any shell script.
const MANY_TARGETS: Words =
    Words("make gmake just task rake gradle gradlew mvn mvnw turbo run-s run-p npm-run-all");
/// Those of their options that are followed by a value.
const VALUE_OPTIONS: Words = Words("-C -f -j -p -x --filter");
/// Programs that check nothing.
pub(super) const IDLE: Words = Words("cd echo printf true : exit set export rm mkdir tee fi done }");

/// Whether a command plainly runs tests. In `ruff check tests`, that is only the name of a folder.
pub fn starts_a_test_runner(command: &str) -> bool {
    let words: Vec<_> = command.split_whitespace().collect();
    let is_launcher = |name: &str| name == RUN || is_listed(name, |stack| stack.commands.launchers);
    let is_test_target = |word: &str| word.split([':', '-']).next() == Some("test");
    let has = |list: Words| words.iter().any(|word| list.has(file_name(word)));
    stacks()
        .map(|stack| &stack.commands)
        .any(|it| has(it.test_runners) || has(it.launchers) && has(it.test_targets))
        || words
            .array_windows()
            .any(|[program, target]| is_launcher(file_name(program)) && is_test_target(target))
}

/// What one command of a command line is there for, as far as its words show.
#[derive(Clone, Copy, PartialEq)]
enum Errand {
    Lints,
    Builds,
    /// It may well run tests.
    Unknown,
}

impl Errand {
    /// One for each command that does any work.
    fn all_in(line: &str) -> Vec<Self> {
        let line = line.replace(">&", ">").replace(['\'', '"', '(', ')'], " ");
        line.split([';', '&', '|', '\n']).filter_map(Self::of).collect()
    }

    fn of(command: &str) -> Option<Self> {
        let words: Vec<_> = command.split_whitespace().take_while(|word| !word.contains('>')).collect();
        if IDLE.has(words.first()?) && !looks_like_linter(command) {
            return None;
        }
        let runner = words.iter().position(|word| MANY_TARGETS.has(file_name(word)) || word.ends_with(".sh"));
        let is_operand = |[before, word]: &&[&str; 2]| {
            !word.starts_with('-') && !word.contains('=') && !VALUE_OPTIONS.has(before) && *word != RUN
        };
        let operands = words[runner.unwrap_or(words.len())..].array_windows().filter(is_operand);
        let mut errands: Vec<_> = operands.map(|[_, target]| Self::by_name(target)).collect();
        errands.push(Self::by_name(&words.join(" ")));
        [Self::Unknown, Self::Builds, Self::Lints].into_iter().find(|errand| errands.contains(errand))
    }

    fn by_name(words: &str) -> Self {
        match () {
            () if starts_a_test_runner(words) => Self::Unknown,
            () if looks_like_linter(words) => Self::Lints,
            () if looks_like_build(words) => Self::Builds,
            () => Self::Unknown,
        }
    }
}

/// Whether a gate does something besides building and linting, as far as its words show.
pub fn seems_to_test(gate: &Gate) -> bool {
    let errands = Errand::all_in(&gate.command);
    gate.kind == GateKind::Test && (errands.is_empty() || errands.contains(&Errand::Unknown))
}

/// Whether the words of a command line show that all of it is for linters and type checkers.
pub fn only_lints(command: &str) -> bool {
    let errands = Errand::all_in(command);
    !errands.is_empty() && errands.iter().all(|errand| *errand == Errand::Lints)
}

pub fn looks_like_linter(command: &str) -> bool {
    command
        .split([' ', ':'])
        .any(|word| LINT_TARGETS.has(word) || is_listed(word, |stack| stack.commands.linters))
}

pub fn looks_like_build(command: &str) -> bool {
    let builds = |word| BUILD_TARGETS.has(word) || is_listed(word, |stack| stack.commands.builders);
    is_listed(command, |stack| stack.commands.bare_builders)
        || command.split([' ', ':', '/', '.']).any(builds)
}

/// Whether it is one plain command that installs dependencies, and so starts nothing that lasts.
pub fn only_installs(command: &str) -> bool {
    const VERBS: Words = Words("install ci sync fetch download restore venv");
    const INSTALLERS: Words = Words(
        "npm pnpm yarn bun uv pip pip3 python python3 poetry pipenv pdm bundle composer cargo go dotnet",
    );
    command.split("&&").all(|part| {
        let words: Vec<_> = part.split_whitespace().collect();
        !part.contains([';', '&', '|', '\n'])
            && words.first().is_some_and(|program| INSTALLERS.has(file_name(program)))
            && !words.contains(&RUN)
            && words.iter().skip(1).take(3).any(|word| VERBS.has(word))
    })
}

pub fn is_formatter(program: &str) -> bool {
    is_listed(program, |stack| stack.commands.formatters)
}

/// Whether a command's output ends by saying that its runner is not installed.
pub fn says_runner_is_missing(output: &str) -> bool {
    stacks().flat_map(|stack| stack.commands.missing_runner_messages).any(|message| output.ends_with(message))
}

/// Whether a program's first argument is a script to run.
pub fn is_interpreter(program: &str) -> bool {
    let unversioned = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    unversioned == RUN || is_listed(unversioned, |stack| stack.commands.interpreters)
}

/// The file that an interpreter's arguments name as a module.
pub fn module_file(arguments: &[&str]) -> Option<String> {
    stacks().find_map(|stack| (stack.commands.module_file)(arguments))
}

/// Whether a program's arguments are another command.
pub fn is_wrapper(program: &str) -> bool {
    is_listed(program, |stack| stack.commands.wrappers)
}

/// Whether a program takes a file of settings, or of code to load first, in an option.
pub fn is_configurable(program: &str) -> bool {
    is_listed(program, |stack| stack.commands.configurable)
}

/// Whether such an option could load this file.
pub fn is_loadable(path: &str) -> bool {
    matches!(extension(path), "ini" | "toml" | "json" | "cfg" | "yml" | "yaml")
        || is_listed(extension(path), |stack| stack.commands.loadable_extensions)
}

/// The command with each program under its usual name.
pub fn without_aliases(command: String) -> String {
    let aliases = stacks().flat_map(|stack| stack.commands.aliases);
    aliases.fold(command, |command, (alias, program)| command.replace(alias, program))
}

/// If the program is a task runner: records in `reach` what is asked of it, and returns what it would run.
pub fn follow_task_runner(call: &Invocation, reach: &mut GateReach) -> Result<Vec<Recipe>> {
    let whole = Call { dir: Some(call.dir.into()), ..Call::default() }
        .with(&[&[call.program], call.arguments].concat());
    let mut recipes = Vec::new();
    for commands in stacks().map(|stack| &stack.commands) {
        recipes.extend((commands.follow)(call, reach)?);
        let started = (commands.expand)(call.top, &whole)?.into_iter().flatten();
        recipes.extend(
            started.filter_map(|it| Some(Recipe { dir: it.dir?, commands: vec![it.words.join(" ")] })),
        );
    }
    Ok(recipes)
}

/// Whether a test run's output shows that a test uses something that does not exist.
pub fn says_code_is_missing(output: &str) -> bool {
    stacks().flat_map(|stack| stack.commands.missing_code_messages).any(|sign| output.contains(sign))
}

/// The variables that every gate gets.
pub fn gate_variables() -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    stacks().flat_map(|stack| stack.commands.gate_variables)
}

/// The options that every gate gets, each with the variable that holds it.
pub fn gate_options() -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    stacks().flat_map(|stack| stack.commands.gate_options)
}
