//! Finding the part of a makefile that some targets depend on.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::{paths::extension, words::Words};

/// The names that make looks for, in its own order.
pub const NAMES: Words = Words("GNUmakefile makefile Makefile");

/// Variables that change how every recipe runs, or which recipe does.
const SPECIAL_VARIABLES: Words =
    Words("SHELL .SHELLFLAGS MAKEFLAGS GNUMAKEFLAGS MAKE .DEFAULT_GOAL .RECIPEPREFIX PATH VPATH");

pub struct Makefile {
    parts: Vec<MakefilePart>,
}

/// A rule with its recipe, an assignment, or a directive.
struct MakefilePart {
    kind: PartKind,
    head: String,
    recipe: Vec<String>,
}

enum PartKind {
    Rule(Vec<String>),
    Assignment(String),
    /// An include, an export, a conditional, or anything else that is not understood.
    Directive,
}

/// The part of a makefile that some targets depend on.
pub struct MakefileSlice {
    /// Its lines, without comments, spacing or the names of the product's sources.
    pub text: String,
    pub commands: Vec<String>,
    pub includes: Vec<String>,
}

impl Makefile {
    pub fn parse(text: &str) -> Self {
        let mut parts: Vec<MakefilePart> = Vec::new();
        let (mut open, mut in_define): (Option<usize>, bool) = (None, false);
        for line in text.replace("\r\n", "\n").replace("\\\n", " ").lines() {
            let bare = line.split('#').next().unwrap_or(line).trim();
            let first = bare.split([' ', '(']).next().unwrap_or(bare);
            let is_conditional = ["ifeq", "ifneq", "ifdef", "ifndef", "else", "endif"].contains(&first);
            if let Some(part) =
                open.filter(|_| in_define || line.starts_with('\t')).and_then(|at| parts.get_mut(at))
            {
                part.recipe.push(line.trim().into());
                in_define &= bare != "endef";
            } else if !bare.is_empty() {
                let kind = if is_conditional { PartKind::Directive } else { PartKind::of(bare) };
                in_define = first == "define";
                // A recipe goes on after a conditional.
                if !is_conditional {
                    open = (in_define || matches!(kind, PartKind::Rule(_))).then_some(parts.len());
                }
                parts.push(MakefilePart { kind, head: bare.into(), recipe: Vec::new() });
            }
        }
        Self { parts }
    }

    /// An empty name stands for the default goal.
    pub fn slice(&self, targets: &BTreeSet<String>) -> MakefileSlice {
        let mut defined: HashMap<&str, Vec<usize>> = HashMap::new();
        let mut pending = Vec::new();
        for (at, part) in self.parts.iter().enumerate() {
            part.names().iter().for_each(|name| defined.entry(name).or_default().push(at));
            pending.extend(part.matters_to_all().then_some(at));
        }
        let is_goal = |part: &MakefilePart| matches!(&part.kind, PartKind::Rule(names) if names.iter().any(|name| !name.starts_with('.')));
        pending.extend(self.parts.iter().position(is_goal).filter(|_| targets.contains("")));
        let mut wanted: HashSet<&str> = targets.iter().map(String::as_str).collect();
        pending.extend(wanted.iter().filter_map(|name| defined.get(name)).flatten());
        let mut reached = BTreeSet::new();
        while let Some(at) = pending.pop() {
            for word in
                self.parts.get(at).filter(|_| reached.insert(at)).into_iter().flat_map(MakefilePart::uses)
            {
                pending.extend(defined.get(word).filter(|_| wanted.insert(word)).into_iter().flatten());
            }
        }
        let parts: Vec<_> = reached.into_iter().filter_map(|at| self.parts.get(at)).collect();
        // A target that is no longer phony is skipped if a file has its name.
        let phony = self.parts.iter().filter_map(|part| part.head.strip_prefix(".PHONY")).flat_map(words);
        let phony: BTreeSet<_> = phony.filter(|name| wanted.contains(name)).collect();
        let lines = parts.iter().flat_map(|part| [&part.head].into_iter().chain(&part.recipe));
        let kept =
            lines.map(|line| line.split_whitespace().filter(|word| !is_product_source(word)).collect());
        let includes =
            parts.iter().filter_map(|part| part.head.trim_start_matches(['-', 's']).strip_prefix("include "));
        MakefileSlice {
            text: kept.chain([Vec::from_iter(phony)]).map(|words: Vec<_>| words.join(" ") + "\n").collect(),
            commands: parts.iter().flat_map(|part| part.commands()).collect(),
            includes: includes.flat_map(str::split_whitespace).map(String::from).collect(),
        }
    }
}

impl PartKind {
    fn of(line: &str) -> Self {
        let line = line.strip_prefix("override ").unwrap_or(line);
        if let Some(name) = line.strip_prefix("define ").and_then(|rest| words(rest).next()) {
            return Self::Assignment(name.into());
        }
        let Some(at) = line.find([':', '=']).filter(|_| !line.starts_with("export ")) else {
            return Self::Directive;
        };
        let (left, right) = line.split_at(at);
        if !right.trim_start_matches(':').starts_with('=') {
            Self::Rule(left.split_whitespace().map(String::from).collect())
        } else if left.ends_with('!') || left.contains('$') || right.contains("$(eval") {
            Self::Directive
        } else {
            Self::Assignment(left.trim_end_matches(['?', '+']).trim().into())
        }
    }
}

impl MakefilePart {
    fn names(&self) -> &[String] {
        match &self.kind {
            PartKind::Rule(names) => names,
            PartKind::Assignment(name) => std::slice::from_ref(name),
            PartKind::Directive => &[],
        }
    }

    fn matters_to_all(&self) -> bool {
        match &self.kind {
            PartKind::Rule(names) => {
                let is_special = |name: &str| name.starts_with('.') && name != ".PHONY";
                names
                    .iter()
                    .any(|name| is_special(name) || name.contains(['%', '$']) || name.ends_with("akefile"))
            }
            PartKind::Assignment(name) => SPECIAL_VARIABLES.has(name.as_str()),
            PartKind::Directive => true,
        }
    }

    /// The targets and variables that it may refer to.
    fn uses(&self) -> impl Iterator<Item = &str> {
        let calls_make = |line: &&String| line.contains("MAKE") || line.contains("make ");
        let variables =
            self.recipe.iter().flat_map(|line| line.split('$').skip(1)).filter_map(|rest| {
                words(rest.trim_start_matches(['(', '{']).trim_start_matches("call ")).next()
            });
        words(&self.head)
            .chain(self.recipe.iter().filter(calls_make).flat_map(|line| words(line)))
            .chain(variables)
    }

    /// An assignment's value may be a command too, as in `RUN = sh test.sh`.
    fn commands(&self) -> impl Iterator<Item = String> {
        let separator = if matches!(self.kind, PartKind::Rule(_)) { ';' } else { '=' };
        let inline = self.head.split_once(separator).map(|(_, command)| command);
        let lines = inline.into_iter().chain(self.recipe.iter().map(String::as_str));
        // Parentheses would end a command, and `$(PYTHON) run.py` starts with one.
        lines.map(|line| {
            line.trim_start_matches([' ', '@', '-', '+'])
                .replace("$(MAKE)", "make")
                .replace("$(", "$")
                .replace(") ", " ")
        })
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "$(){}:=;,|@".contains(c)).filter(|word| !word.is_empty())
}

/// Adding a file to a C project means naming it in the makefile, which changes no gate.
fn is_product_source(word: &str) -> bool {
    matches!(extension(word), "c" | "h" | "o" | "cc" | "cpp" | "hpp") && !word.contains("test")
}
