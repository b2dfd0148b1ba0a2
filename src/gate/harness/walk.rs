//! Following the gates' commands, through scripts and task runners, to all that they start. Shell is
//! read loosely, since a wrong guess costs at most an approval.

use std::collections::{HashSet, VecDeque};

use anyhow::Result;

use crate::{
    git::Repo,
    hash::Oid,
    paths::{extension, file_name, folder, resolve},
    stack::{
        self, Folder, Gate, GateKind, GateReach, Invocation, ProjectTree, Recipe, is_named_as_test,
        is_test_path, option_value,
    },
    words::Words,
};

/// Words of the shell after which a command is still to come.
const PREFIXES: Words = Words("exec env time nice timeout command xvfb-run if then else do while until ! {");
/// Options whose value is a file of settings, or of code to load first.
const LOADING_OPTIONS: Words =
    Words("-c --config --config-file -r --require --import --loader --preload --test-reporter");
/// Past this many, further commands are not followed. Those nearest to the gates come first.
const MOST_COMMANDS: usize = 2000;
const MOST_WORDS: usize = 200;

/// A command line that is still to be read.
#[derive(Clone, PartialEq, Eq, Hash)]
struct PendingCommand {
    command: String,
    dir: String,
    /// The user named this command, and its exit code is the gate's result, so any script that it starts
    /// is guarded. Other commands may run the product, so their scripts count only if they look like tooling.
    decides_result: bool,
    /// A script that does not exist is not guarded, as when a check names one that its task is to write.
    skips_missing: bool,
}

pub fn reach(repo: &Repo, tree: Oid, gates: &[Gate]) -> Result<GateReach> {
    let start = |gate: Gate| {
        let is_check = gate.kind == GateKind::Check;
        let examines_output =
            ["$(", "`", "| grep", "| diff", "| cmp"].iter().any(|sign| gate.command.contains(sign));
        let decides_result = !examines_output && (!is_check || gate.command.split_whitespace().count() <= 2);
        PendingCommand { command: gate.command, dir: gate.dir, decides_result, skips_missing: is_check }
    };
    let pending = gates.iter().cloned().map(start).collect();
    let project = ProjectTree::new(repo, tree);
    let mut walk = CommandWalk { repo, tree, top: project.top()?, reach: GateReach::default(), pending };
    let mut seen = HashSet::new();
    while let Some(current) = walk.pending.pop_front().filter(|_| seen.len() < MOST_COMMANDS) {
        if seen.insert(current.clone()) {
            walk.follow(current)?;
        }
    }
    Ok(walk.reach)
}

struct CommandWalk<'a> {
    repo: &'a Repo,
    tree: Oid,
    top: Folder<'a>,
    reach: GateReach,
    pending: VecDeque<PendingCommand>,
}

impl CommandWalk<'_> {
    fn follow(&mut self, mut current: PendingCommand) -> Result<()> {
        let text = stack::without_aliases(current.command.replace("\\\n", " "));
        let text = text.replace("$(dirname \"$0\")", "$HERE").replace("$(dirname $0)", "$HERE");
        let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        for command in lines.flat_map(|line| line.split([';', '&', '|', '(', ')', '`'])) {
            let words: Vec<_> = command
                .split_whitespace()
                .take(MOST_WORDS)
                .map(|word| word.replace(['"', '\''], ""))
                .collect();
            let words: Vec<_> = words.iter().map(String::as_str).collect();
            self.reach.programs.extend(words.iter().map(|word| file_name(word).to_owned()));
            let is_prelude = |word: &&str| {
                PREFIXES.has(word)
                    || stack::is_wrapper(word)
                    || word.contains('=')
                    || word.starts_with(|c: char| c.is_ascii_digit() || c == '-')
            };
            match &words[words.iter().take_while(|word| is_prelude(word)).count()..] {
                ["cd", to, ..] => current.dir = resolve(&current.dir, to).unwrap_or(current.dir),
                ["." | "source", script, ..] => {
                    self.script(script, &PendingCommand { decides_result: false, ..current.clone() })?
                }
                ["grep" | "test" | "[" | "echo" | "printf" | "cat" | "diff" | "cmp", ..] => {}
                words => self.command(words, &current)?,
            }
        }
        Ok(())
    }

    fn command(&mut self, words: &[&str], current: &PendingCommand) -> Result<()> {
        if let Some(program) = words.first().filter(|program| program.contains('/')) {
            self.script(program, current)?;
        }
        for (at, word) in words.iter().enumerate() {
            let (program, rest) = (file_name(word), &words[at + 1..]);
            let call = Invocation { top: &self.top, dir: &current.dir, program, arguments: rest };
            for Recipe { dir, commands } in stack::follow_task_runner(&call, &mut self.reach)? {
                let started =
                    |command| PendingCommand { command, dir: dir.clone(), decides_result: false, ..*current };
                self.pending.extend(commands.into_iter().map(started));
            }
            if stack::is_interpreter(program) || word.starts_with('$') && at == 0 {
                self.interpreter(rest, current)?;
            }
        }
        if words.iter().any(|word| stack::is_configurable(file_name(word))) {
            let values = LOADING_OPTIONS.iter().filter_map(|option| option_value(words, option));
            let files = values.filter(|file| stack::is_loadable(file));
            self.reach.files.extend(files.filter_map(|file| resolve(&current.dir, file)));
        }
        Ok(())
    }

    fn interpreter(&mut self, arguments: &[&str], current: &PendingCommand) -> Result<()> {
        if let Some(file) = stack::module_file(arguments) {
            // A module that is not in the tree is an installed one.
            return self.script(&file, &PendingCommand { skips_missing: true, ..current.clone() });
        }
        // A shell's options may be written together, as in `-euo pipefail` and `-lc`.
        let ends_in = |option: &str, letter: char| {
            option.strip_prefix('-').is_some_and(|it| it.ends_with(letter) && !it.starts_with('-'))
        };
        let takes_value = |option: &str| {
            LOADING_OPTIONS.has(option) || ends_in(option, 'o') || matches!(option, "-W" | "-X")
        };
        match arguments {
            [option, command @ ..] if ends_in(option, 'c') => {
                self.pending.push_back(PendingCommand { command: command.join(" "), ..current.clone() });
                Ok(())
            }
            [option, _, rest @ ..] if takes_value(option) => self.interpreter(rest, current),
            ["--test" | "--check" | "-n", ..] | [] => Ok(()),
            [option, rest @ ..] if option.starts_with('-') => self.interpreter(rest, current),
            [script, ..] => self.script(script, current),
        }
    }

    fn script(&mut self, word: &str, current: &PendingCommand) -> Result<()> {
        // A variable at the start of a path most often stands for the top, or for the current folder.
        let (dirs, word) = match word.strip_prefix('$').and_then(|rest| rest.split_once('/')) {
            Some((_, rest)) => (vec!["", &current.dir], rest),
            None => (vec![current.dir.as_str()], word),
        };
        for path in dirs.into_iter().filter_map(|dir| resolve(dir, word)) {
            let is_shell = matches!(extension(&path), "" | "sh" | "bash");
            // A file of tests falls under the rules for tests instead, which allow additions.
            let is_test = !is_shell && is_named_as_test(&path);
            if is_test || !(current.decides_result || is_tooling(&path)) {
                continue;
            }
            let exists = self.repo.entry(self.tree, path.as_str())?;
            if exists.is_none() && (current.skips_missing || !path.contains(['.', '/'])) {
                continue;
            }
            if let Some(file) = exists.filter(|_| self.reach.files.insert(path.clone()))
                && (is_shell || !file.is_file())
                && let Ok(text) = self.repo.text(file.id)
            {
                let here = format!("$HERE/{}", folder(&path));
                let command = if file.is_file() {
                    text.replace("$(dirname \"$0\")", &here)
                } else {
                    format!("{here}/{text}")
                };
                self.pending.push_back(PendingCommand {
                    command,
                    decides_result: current.decides_result && !file.is_file(),
                    ..current.clone()
                });
            }
            self.reach.files.insert(path);
        }
        Ok(())
    }
}

/// Whether a script that another one starts is there to build or check the product, not part of it.
fn is_tooling(path: &str) -> bool {
    let stem =
        file_name(path).split('.').find(|part| !part.is_empty()).unwrap_or_default().to_ascii_lowercase();
    const PURPOSES: Words = Words(
        "test tests runtests check checks verify lint ci smoke gate runner harness build spec e2e setup",
    );
    let places = ["scripts", "script", "tools", "ci", "hack", "build-aux"];
    stem.split(['-', '_']).any(|word| PURPOSES.has(word)) && !path.starts_with("src/")
        || folder(path).split('/').any(|name| places.contains(&name))
        || is_test_path(path)
}
