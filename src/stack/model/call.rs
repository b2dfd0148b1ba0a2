//! One command that CI or a gate runs, as detection reads it.

use super::{
    gate::Gate,
    shell::{self, Operator},
};
use crate::{
    paths::{file_name, is_inside, resolve},
    words::{Words, quoted},
};

/// Words of the shell after which a command is still to come.
const PREFIXES: Words = Words("exec env time nice sudo xvfb-run if then else do ! {");
/// Options with which a checker changes files, or works on what only CI has.
const UNFIT_OPTIONS: Words = Words("--fix --write -w --autocorrect --target");

#[derive(Clone, Debug, Default)]
pub struct Call {
    /// From the top. It is `None` where CI's matrix decides, and `..` anywhere outside the tree.
    pub dir: Option<String>,
    /// Never empty, except in the call that others are made from.
    pub words: Vec<String>,
    /// Which of CI's jobs it is in.
    pub job: usize,
    /// Its failure does not fail what started it.
    pub may_fail: bool,
    /// It runs with what a worktree lacks, such as a service, a secret or another system.
    pub needs_ci: bool,
    /// A package's script started it.
    pub is_scripted: bool,
    /// It does the work itself, as far as we can tell, and does not only start other commands.
    pub is_leaf: bool,
}

impl Call {
    /// The commands of a gate's command line.
    pub fn of_gate(gate: &Gate) -> Vec<Self> {
        Self { dir: Some(gate.dir.clone()), ..Self::default() }.script(&gate.command)
    }

    /// The commands of a script that this one runs.
    pub fn script(&self, script: &str) -> Vec<Self> {
        let commands = shell::commands(script);
        let (mut calls, mut here, mut outer) = (Vec::<Self>::new(), self.clone(), Vec::new());
        // Where the commands start that `&&` and `|` join.
        let mut chain = 0;
        for (at, command) in commands.iter().enumerate() {
            let is_prelude = |word: &&String| PREFIXES.has(word) || word.contains('=');
            match &command.words[command.words.iter().take_while(is_prelude).count()..] {
                [] => {}
                [cd, to, ..] if cd == "cd" => here = here.moved(to),
                [pushd, to, ..] if pushd == "pushd" => {
                    outer.push(here.clone());
                    here = here.moved(to);
                }
                [popd, ..] if popd == "popd" => here = outer.pop().unwrap_or(here),
                words => calls.push(here.with(words)),
            }
            match command.end {
                Operator::Open => outer.push(here.clone()),
                Operator::Close => here = outer.pop().unwrap_or(here),
                Operator::Then => chain = calls.len(),
                Operator::Or if commands.get(at + 1).is_some_and(|next| succeeds(&next.words)) => {
                    calls[chain..].iter_mut().for_each(|call| call.may_fail = true);
                }
                Operator::And | Operator::Or => {}
            }
        }
        calls
    }

    /// Another command, run under the same conditions.
    pub fn with<W: ToString>(&self, words: &[W]) -> Self {
        Self { words: words.iter().map(W::to_string).collect(), ..self.clone() }
    }

    /// The same after `cd`.
    pub fn moved(&self, to: &str) -> Self {
        let dir = match to.contains('$') {
            // A script most often uses a variable to find the top.
            true if !to.contains("$MATRIX") => Some(String::new()),
            true => None,
            false => self.dir.as_ref().map(|dir| resolve(dir, to).unwrap_or("..".into())),
        };
        Self { dir, ..self.clone() }
    }

    /// The same, in the folder that one of these options names.
    pub fn moved_by(&self, options: Words) -> Self {
        self.values(options).next().map_or_else(|| self.clone(), |to| self.moved(to))
    }

    /// The usual name of its program: `.venv/bin/python3` is `python`, `./gradlew` is `gradle`, `$GO` is `go`.
    pub fn program(&self) -> String {
        let name = file_name(self.words.first().map_or("", String::as_str));
        let name = name.trim_matches(['$', '{', '}']).to_ascii_lowercase();
        match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            versioned @ ("python" | "pip") => versioned.into(),
            wrapper @ ("gradlew" | "mvnw") => wrapper.trim_end_matches('w').into(),
            _ => name,
        }
    }

    pub fn arguments(&self) -> impl Iterator<Item = &str> {
        self.words.iter().skip(1).map(String::as_str)
    }

    /// The arguments that are neither options nor the values of these ones.
    pub fn operands(&self, with_values: Words) -> Vec<&str> {
        let pairs = self.words.iter().zip(self.arguments());
        let operands = pairs.filter(|(before, word)| !word.starts_with('-') && !with_values.has(before));
        operands.map(|(_, word)| word).collect()
    }

    /// Whether it fits a pattern like `cargo fmt --check`: it starts with those words, and has those options anywhere.
    pub fn is(&self, pattern: &str) -> bool {
        let (options, start): (Vec<_>, Vec<_>) = pattern.split(' ').partition(|word| word.starts_with('-'));
        start.split_first().is_some_and(|(program, rest)| {
            self.program() == *program && self.arguments().take(rest.len()).eq(rest.iter().copied())
        }) && options.iter().all(|option| self.arguments().any(|word| word == *option))
    }

    pub fn is_any(&self, patterns: &[&str]) -> bool {
        patterns.iter().any(|pattern| self.is(pattern))
    }

    /// Whether it has one of these words, or one of these options with a value.
    pub fn has(&self, words: Words) -> bool {
        self.arguments().any(|word| words.has(word.split('=').next().unwrap_or(word)))
    }

    /// The values of these options, written as `--option=value` or as `--option value`.
    pub fn values(&self, options: Words) -> impl Iterator<Item = &str> {
        self.words.iter().zip(self.arguments()).filter_map(move |(before, word)| match word.split_once('=') {
            Some((option, value)) if options.has(option) => Some(value),
            _ => options.has(before).then_some(word),
        })
    }

    /// Those of its flags and options that are to be copied, each after a space.
    pub fn only(&self, flags: Words, options: Words) -> String {
        let flags = self.arguments().filter(|word| flags.has(word)).map(|flag| format!(" {flag}"));
        let options = options.iter().flat_map(|option| {
            let values = self.values(Words(option)).filter(|value| !value.contains('$'));
            values.map(move |value| format!(" {}", quoted(&[option, value])))
        });
        flags.chain(options).collect()
    }

    /// Whether it runs in a folder, or is given a path in it.
    pub fn is_for(&self, folder: &str) -> bool {
        let Some(dir) = &self.dir else { return true };
        let mut paths = self.arguments().filter_map(|word| resolve(dir, word.rsplit('=').next()?));
        dir == folder || !folder.is_empty() && paths.any(|path| path == folder || is_inside(&path, folder))
    }

    /// Whether it only reads files, and would do the same in a worktree.
    pub fn is_plain_check(&self) -> bool {
        !self.has(UNFIT_OPTIONS) && !self.words.iter().any(|word| word.contains(['$', '`']))
    }
}

/// Whether a command that follows `||` turns a failure into a success.
fn succeeds(words: &[String]) -> bool {
    match words {
        [exit, code] if exit == "exit" => code == "0",
        [program, ..] => Words("true : echo").has(program),
        [] => false,
    }
}
