//! Leaving out the detected gates that the project itself does not hold a change to, or that add nothing.

use anyhow::Result;

use super::{ci_files::USES, commands::IDLE, expansion::expand};
use crate::{
    paths::resolve,
    stack::{
        all::{is_listed, stacks},
        model::{Call, Folder, Gate, GateKind},
    },
    words::Words,
};

/// Programs that may run a linter, for all that we can tell.
const OPAQUE: Words = Words("pre-commit prek lefthook tox nox just task mise hatch poe rake docker nix nx");
/// What shows the same of an action, or of another repository's workflow.
const OPAQUE_ACTIONS: Words = Words("lint pre-commit prek ruff clippy biome .yml@ .yaml@");
/// Options that change which tests or files a tool takes.
const SELECTING_OPTIONS: Words = Words("--config --project --filter --features --dir --root -tags -run");
/// Paths in a project that stand for all of it.
const WHOLE_PROJECT: [&str; 6] = [".", "...", "test", "tests", "Cargo.toml", "pom.xml"];

pub fn prune(top: &Folder, ci: &[Call], gates: &mut Vec<Gate>) -> Result<()> {
    let mut all = Vec::new();
    for gate in gates.drain(..) {
        let mut work = expand(top, Call::of_gate(&gate))?;
        work.retain(|call| call.is_leaf && !IDLE.has(&call.program()));
        all.push(GateWork { gate, work });
    }
    let ci: Vec<_> = ci.iter().filter(|call| call.is_leaf).collect();
    let is_run = |it: &GateWork| it.work.iter().any(|own| ci.iter().any(|call| tool(call) == tool(own)));
    // A linter that CI does not run has had no reason to pass. A compiler's verdict holds either way.
    let knows_linters = all.iter().any(|it| it.gate.kind == GateKind::Test && is_run(it))
        && !ci.iter().any(|call| is_opaque(call));
    all.retain(|it| {
        let is_unasked = it.gate.kind == GateKind::Lint && knows_linters && !is_run(it);
        it.is_fit() && !it.may_fail_in(&ci) && !is_unasked
    });
    // Of two gates that do the same, the first stays.
    for at in (0..all.len()).rev() {
        let candidate = all.remove(at);
        if !all.iter().any(|other| other.includes(&candidate)) {
            all.insert(at, candidate);
        }
    }
    gates.extend(all.into_iter().map(|it| it.gate));
    Ok(())
}

/// A gate, with the programs that do its work.
struct GateWork {
    gate: Gate,
    work: Vec<Call>,
}

impl GateWork {
    /// Whether there is any work that a gate of its kind can do. A linter must not rewrite what it checks,
    /// and tests in a browser are for the UI gate.
    fn is_fit(&self) -> bool {
        let is_browser = |call: &Call| call.is_any(&["playwright", "cypress"]);
        let rewrites =
            self.gate.kind == GateKind::Lint && self.work.iter().any(|call| call.has(Words("--fix --write")));
        !self.work.iter().all(is_browser) && !rewrites
    }

    /// Whether CI runs this work, and only in steps that it lets fail.
    fn may_fail_in(&self, ci: &[&Call]) -> bool {
        let verdicts: Vec<_> = self
            .work
            .iter()
            .filter_map(|own| {
                let alike = ci.iter().filter(|call| tool(call) == tool(own) && call.is_for(dir(own)));
                let (same, similar): (Vec<&Call>, Vec<_>) = alike.partition(|call| does_the_same(call, own));
                let steps = if same.is_empty() { similar } else { same };
                (!steps.is_empty()).then(|| steps.iter().all(|call| call.may_fail))
            })
            .collect();
        // A suite stays while CI requires a part of it, since it may be the only gate for that part.
        match self.gate.kind {
            GateKind::Test => !verdicts.is_empty() && !verdicts.contains(&false),
            _ => verdicts.contains(&true),
        }
    }

    fn includes(&self, other: &Self) -> bool {
        let is_done = |wanted| self.work.iter().any(|own| !own.may_fail && does_the_same(own, wanted));
        self.gate.kind == other.gate.kind && other.work.iter().all(is_done)
    }
}

fn is_opaque(call: &Call) -> bool {
    OPAQUE.has(&call.program())
        || call.is(USES)
            && call.arguments().any(|action| OPAQUE_ACTIONS.iter().any(|sign| action.contains(sign)))
}

fn dir(call: &Call) -> &str {
    call.dir.as_deref().unwrap_or_default()
}

fn does_the_same(call: &Call, wanted: &Call) -> bool {
    let dir = dir(wanted);
    tool(call) == tool(wanted) && call.is_for(dir) && selection(call, dir) == selection(wanted, dir)
}

/// The program and, for one that does many things, its subcommand.
fn tool(call: &Call) -> String {
    let mut equivalents = stacks().flat_map(|stack| stack.commands.equivalents);
    if let Some((_, usual)) = equivalents.find(|(other, _)| call.is(other)) {
        return (*usual).into();
    }
    let program = call.program();
    let has_subcommands = is_listed(&program, |stack| stack.commands.launchers);
    match call.arguments().find(|word| !word.starts_with(['-', '+'])).filter(|_| has_subcommands) {
        Some(subcommand) => format!("{program} {subcommand}"),
        None => program,
    }
}

/// The arguments that choose a part of the project in a folder.
fn selection<'a>(call: &'a Call, project: &str) -> Vec<&'a str> {
    let whole = WHOLE_PROJECT.map(|path| resolve(project, path));
    let tool = tool(call);
    let selects = |word: &&str| match word.split_once('=') {
        Some((option, _)) => SELECTING_OPTIONS.has(option),
        None => {
            !word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
                && !tool.split(' ').chain(["run", "auto"]).any(|own| own == *word)
                && !whole.contains(&resolve(call.dir.as_deref().unwrap_or(project), word))
        }
    };
    call.arguments().filter(selects).collect()
}
