//! What a tree's own files say about how it is set up and checked.
//!
//! A gate is detected only where the project asks for it, and only if set-up or the language's
//! toolchain supplies its program. Nothing here depends on the machine.

mod cargo;
mod folder;
mod go;
mod make;
mod node;
mod python;

use anyhow::Result;
use serde::Serialize;

use self::folder::Folder;
use super::{Gate, GateKind, SetupStep};
use crate::{git::Repo, hash::Oid};

/// How far below the top a monorepo's projects are looked for.
const DEPTH: usize = 3;

/// Folders whose projects are samples, copies or side matter.
const NOT_PROJECTS: &str = "node_modules vendor third_party third-party external deps target dist build \
    fixtures testdata test tests __tests__ example examples samples demo demos template templates doc docs \
    bench benches benchmarks fuzz contrib venv";

/// Generated in any project, also in one that an agent has yet to create.
const ALWAYS_GENERATED: &str =
    "node_modules/ .venv/ __pycache__/ *.egg-info/ .pytest_cache/ .mypy_cache/ .ruff_cache/";

const MANIFESTS: &str = "package.json package-lock.json npm-shrinkwrap.json .npmrc pnpm-lock.yaml \
    pnpm-workspace.yaml yarn.lock .yarnrc.yml bun.lock bun.lockb pyproject.toml setup.py setup.cfg uv.lock \
    poetry.lock Pipfile Pipfile.lock .python-version Cargo.toml Cargo.lock go.mod go.sum go.work Gemfile \
    Gemfile.lock composer.json composer.lock mix.exs mix.lock pom.xml build.gradle build.gradle.kts";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tooling {
    pub gates: Vec<Gate>,
    pub ui_gate: Option<Gate>,
    pub setup: Vec<SetupStep>,
    /// Directories, from the top, that survive cleaning.
    pub caches: Vec<String>,
    /// Gitignore patterns for what set-up and gates generate.
    pub generated: Vec<String>,
}

pub fn detect(repo: &Repo, tree: Oid) -> Result<Tooling> {
    let mut found = Tooling::default();
    found.generated.extend(ALWAYS_GENERATED.split(' ').map(String::from));
    let top = Folder::top(repo, tree)?;
    found.survey(&top, Above::default(), DEPTH)?;
    if found.gates.is_empty() && !top.has("target") {
        found.generates(&top, "target");
    }
    found.gates.sort_by_key(|gate| gate.kind);
    Ok(found)
}

/// Whether a change to this file calls for set-up to run again.
pub fn is_manifest(path: impl AsRef<[u8]>) -> bool {
    let path = String::from_utf8_lossy(path.as_ref());
    let name = path.rsplit('/').next().unwrap_or_default();
    MANIFESTS.split(' ').any(|manifest| manifest == name)
        || name.ends_with(".txt") && path.contains("requirements")
}

/// Whether a cache is where set-up installs dependencies.
pub fn holds_packages(cache: &str) -> bool {
    matches!(cache.rsplit('/').next(), Some(".venv" | "node_modules"))
}

/// The gitignore pattern for exactly this path.
pub fn pattern(path: &str) -> String {
    let escaped = path.chars().flat_map(|c| r"\*?[ ".contains(c).then_some('\\').into_iter().chain([c]));
    ['/'].into_iter().chain(escaped.map(|c| if c == '\n' { '?' } else { c })).collect()
}

/// What the projects in the folders above already take care of.
#[derive(Clone, Copy, Default)]
struct Above {
    cargo: bool,
    python: bool,
    node: node::Above,
    tests: bool,
}

impl Tooling {
    fn survey(&mut self, folder: &Folder, mut above: Above, depth: usize) -> Result<()> {
        above.cargo = above.cargo || cargo::detect(folder, self)?;
        above.python = above.python || python::detect(folder, self)?;
        above.node = node::detect(folder, above.node, self)?;
        go::detect(folder, self);
        if !above.tests && !self.tests(folder) {
            make::detect(folder, self)?;
        }
        above.tests |= self.tests(folder);

        // Deep inside a project with tests of its own, another is a plug-in or a binding.
        let is_leaf = self.tests(folder) && !folder.has("go.work");
        let depth = if is_leaf { depth.min(1) } else { depth };
        for name in folder.folders().filter(|_| depth > 0) {
            if !name.starts_with('.') && !NOT_PROJECTS.split(' ').any(|skipped| skipped == name) {
                self.survey(&folder.child(name)?, above, depth - 1)?;
            }
        }
        Ok(())
    }

    fn tests(&self, folder: &Folder) -> bool {
        self.gates.iter().any(|gate| gate.kind == GateKind::Test && gate.dir == folder.path)
    }

    fn gate(&mut self, folder: &Folder, kind: GateKind, command: impl Into<String>) {
        let (command, dir) = (command.into(), folder.path.clone());
        let mut name = if dir.is_empty() { kind.to_string() } else { format!("{dir}:{kind}") };
        let alike = self.gates.iter().filter(|gate| gate.dir == dir && gate.kind == kind).count();
        if alike > 0 {
            name = format!("{name}-{}", alike + 1);
        }
        let gate = Gate { name, command, dir, kind };
        if kind == GateKind::Ui {
            self.ui_gate.get_or_insert(gate);
        } else {
            self.gates.push(gate);
        }
    }

    fn step(&mut self, folder: &Folder, command: impl Into<String>) {
        self.setup.push(SetupStep { command: command.into(), dir: folder.path.clone() });
    }

    fn cache(&mut self, folder: &Folder, name: &str) {
        self.caches.push(folder.join(name));
        self.generates(folder, name);
    }

    /// A lockfile that the project commits is part of the work; one that it does not is not.
    fn generates(&mut self, folder: &Folder, name: &str) {
        if !folder.has(name) {
            self.generated.push(pattern(&folder.join(name)));
        }
    }
}
