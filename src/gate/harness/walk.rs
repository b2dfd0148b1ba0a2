//! Following the gates' commands, through scripts, make targets and package scripts, to all that
//! they start. It reads shell loosely: a false lead costs an approval at worst.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::{
    make::Makefile,
    manifests::package_scripts,
    reach::{MAKEFILES, Reach},
};
use crate::{
    config::{Gate, GateKind},
    git::Repo,
    hash::Oid,
    paths::{extension, file_name, folder},
    stack::{is_named_as_test, is_script, is_test_path},
    words::Words,
};

const INTERPRETERS: Words = Words("sh bash dash zsh python node bun deno tsx ts-node ruby perl php lua run");
/// Words after which a command is still to come.
const PREFIXES: Words =
    Words("exec env time nice timeout command xvfb-run cross-env npx if then else do while until ! {");
const PACKAGE_MANAGERS: Words = Words("npm pnpm yarn bun turbo lerna nx run-s run-p npm-run-all");
const CONFIGURABLE: Words =
    Words("pytest tox mypy ruff node tsx bun jest vitest mocha playwright eslint cargo");
/// Their options whose value is a file of settings, or of code to load first.
const LOADING_OPTIONS: Words =
    Words("-c --config --config-file -r --require --import --loader --preload --test-reporter");
/// Past this many, further commands are not followed.
const MOST_COMMANDS: usize = 2000;
const MOST_WORDS: usize = 200;

/// A command line that is still to be read.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Lead {
    command: String,
    dir: String,
    /// The user named it, and takes its exit code for the verdict. Other commands may as well run
    /// the product, so what they start is guarded only if it looks like tooling.
    is_judge: bool,
    /// A check may name a script that its task is to write.
    is_check: bool,
}

pub fn reach(repo: &Repo, tree: Oid, gates: &[Gate]) -> Result<Reach> {
    let lead = |gate: Gate| {
        let is_check = gate.kind == GateKind::Check;
        let examines_output =
            ["$(", "`", "| grep", "| diff", "| cmp"].iter().any(|sign| gate.command.contains(sign));
        let is_judge = !examines_output && (!is_check || gate.command.split_whitespace().count() <= 2);
        Lead { command: gate.command, dir: gate.dir, is_judge, is_check }
    };
    let hooks =
        repo.gix().config_snapshot().string("core.hooksPath").and_then(|path| join("", &path.to_string()));
    let reach = Reach { hooks, ..Reach::default() };
    let mut walk = Walk { repo, tree, reach, pending: gates.iter().cloned().map(lead).collect() };
    let mut seen = HashSet::new();
    while let Some(lead) = walk.pending.pop().filter(|_| seen.len() < MOST_COMMANDS) {
        if seen.insert(lead.clone()) {
            walk.follow(lead)?;
        }
    }
    Ok(walk.reach)
}

struct Walk<'a> {
    repo: &'a Repo,
    tree: Oid,
    reach: Reach,
    pending: Vec<Lead>,
}

impl Walk<'_> {
    fn follow(&mut self, mut lead: Lead) -> Result<()> {
        let text = lead.command.replace("\\\n", " ").replace("$(MAKE)", "make").replace("${MAKE}", "make");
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
                PREFIXES.has(word) || word.contains('=') || word.starts_with(|c: char| c.is_ascii_digit())
            };
            match &words[words.iter().take_while(|word| is_prelude(word)).count()..] {
                ["cd", to, ..] => lead.dir = join(&lead.dir, to).unwrap_or(lead.dir),
                ["." | "source", script, ..] => {
                    self.script(script, &Lead { is_judge: false, ..lead.clone() })?
                }
                ["grep" | "test" | "[" | "echo" | "printf" | "cat" | "diff" | "cmp", ..] => {}
                words => self.command(words, &lead)?,
            }
        }
        Ok(())
    }

    fn command(&mut self, words: &[&str], lead: &Lead) -> Result<()> {
        if let Some(program) = words.first().filter(|program| program.contains('/')) {
            self.script(program, lead)?;
        }
        for (at, word) in words.iter().enumerate() {
            let (program, rest) = (file_name(word), &words[at + 1..]);
            if program == "make" || program == "gmake" {
                self.make(rest, lead)?;
            } else if PACKAGE_MANAGERS.has(program) || program == "node" && rest.contains(&"--run") {
                self.package(rest, lead)?;
            }
            let unversioned = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
            if INTERPRETERS.has(unversioned) || word.starts_with('$') && at == 0 {
                self.interpreter(rest, lead)?;
            }
        }
        let starts_tool = words.iter().any(|word| CONFIGURABLE.has(file_name(word)));
        for file in LOADING_OPTIONS.iter().filter_map(|option| value_of(words, option)) {
            let is_settings = matches!(extension(file), "ini" | "toml" | "json" | "cfg" | "yml" | "yaml");
            if starts_tool && (is_settings || is_script(file)) {
                self.reach.files.extend(join(&lead.dir, file));
            }
        }
        Ok(())
    }

    fn interpreter(&mut self, arguments: &[&str], lead: &Lead) -> Result<()> {
        match arguments {
            ["-c" | "-ec" | "-euc", command @ ..] => {
                self.pending.push(Lead { command: command.join(" "), ..lead.clone() });
                Ok(())
            }
            ["-m", module, ..] => self.script(
                &format!("{}.py", module.replace('.', "/")),
                &Lead { is_check: true, ..lead.clone() },
            ),
            [option, _, rest @ ..] if LOADING_OPTIONS.has(option) => self.interpreter(rest, lead),
            ["--test" | "--check" | "-n", ..] | [] => Ok(()),
            [option, rest @ ..] if option.starts_with('-') => self.interpreter(rest, lead),
            [script, ..] => self.script(script, lead),
        }
    }

    fn script(&mut self, word: &str, lead: &Lead) -> Result<()> {
        // A path under a variable is most often from the top, or from where the script is.
        let (dirs, word) = match word.strip_prefix('$').and_then(|rest| rest.split_once('/')) {
            Some((_, rest)) => (vec!["", &lead.dir], rest),
            None => (vec![lead.dir.as_str()], word),
        };
        for path in dirs.into_iter().filter_map(|dir| join(dir, word)) {
            let is_shell = matches!(extension(&path), "" | "sh" | "bash");
            // A test in a language that we can read is held to the rules for tests, which let it grow.
            let is_test = !is_shell && is_named_as_test(&path);
            if is_test || !(lead.is_judge || is_tooling(&path)) {
                continue;
            }
            let exists = self.repo.entry(self.tree, path.as_str())?;
            if exists.is_none() && (lead.is_check || !path.contains(['.', '/'])) {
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
                self.pending.push(Lead {
                    command,
                    is_judge: lead.is_judge && !file.is_file(),
                    ..lead.clone()
                });
            }
            self.reach.files.insert(path);
        }
        Ok(())
    }

    fn make(&mut self, arguments: &[&str], lead: &Lead) -> Result<()> {
        let (chdir, named) = (value_of(arguments, "-C"), value_of(arguments, "-f"));
        let Some(dir) = join(&lead.dir, chdir.unwrap_or(".")) else { return Ok(()) };
        let is_target = |word: &&str| {
            !word.starts_with('-') && !word.contains(['=', '>']) && ![chdir, named].contains(&Some(word))
        };
        let mut targets: BTreeSet<_> =
            arguments.iter().copied().filter(is_target).map(String::from).collect();
        if targets.iter().all(|target| target.parse::<u32>().is_ok()) {
            targets.insert(String::new());
        }
        let names = named.map_or(MAKEFILES.to_vec(), |name| vec![name]);
        for path in names.into_iter().filter_map(|name| join(&dir, name)) {
            if let Some(text) = self.repo.read_text(self.tree, path.as_str())? {
                let reached = Makefile::parse(&text).reach(&targets);
                self.reach.files.extend(reached.includes.iter().filter_map(|included| join(&dir, included)));
                self.reach.files.extend(named.map(|_| path.clone()));
                let leads = reached.commands.into_iter();
                self.pending.extend(leads.map(|command| Lead {
                    command,
                    dir: dir.clone(),
                    is_judge: false,
                    ..*lead
                }));
            }
            self.reach.targets.entry(path).or_default().extend(targets.iter().cloned());
        }
        Ok(())
    }

    fn package(&mut self, arguments: &[&str], lead: &Lead) -> Result<()> {
        let chdir =
            ["--prefix", "-C", "--dir", "--cwd"].iter().find_map(|option| value_of(arguments, option));
        let Some(dir) = join(&lead.dir, chdir.unwrap_or(".")) else { return Ok(()) };
        let asked = arguments.iter().map(|word| if matches!(*word, "t" | "tst") { "test" } else { word });
        self.reach.scripts.extend(asked.map(String::from));
        let manifest = join(&dir, "package.json").unwrap_or_default();
        let text = self.repo.read_text(self.tree, manifest.as_str())?.unwrap_or_default();
        let commands = package_scripts(&text, &self.reach.scripts).into_values();
        self.pending.extend(commands.map(|command| Lead {
            command,
            dir: dir.clone(),
            is_judge: false,
            ..*lead
        }));
        self.reach.packages.insert(dir);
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

fn value_of<'a>(words: &[&'a str], option: &str) -> Option<&'a str> {
    let joined = words.iter().find_map(|word| word.strip_prefix(option)?.strip_prefix('='));
    joined.or_else(|| words.iter().skip_while(|word| **word != option).nth(1).copied())
}

/// A path from the top of the tree, unless it leads out of it.
fn join(dir: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in dir.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    (!path.starts_with(['/', '~', '$'])).then(|| parts.join("/"))
}
