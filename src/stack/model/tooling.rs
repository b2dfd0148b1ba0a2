//! What detection finds.

use serde::Serialize;

use super::{
    folder::Folder,
    gate::{Gate, GateKind, SetupStep},
};

/// How a project is set up and checked.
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

/// What a stack's projects in the folders above already do for a folder.
#[derive(Clone, Copy, Default)]
pub struct Coverage {
    /// Their gates run its tests too.
    pub is_tested: bool,
    /// The tool with which their set-up installs its dependencies.
    pub installer: Option<&'static str>,
    /// One of them is a workspace, whose members may lie deep below it.
    pub has_members: bool,
}

impl Coverage {
    pub const TESTED: Self = Self { is_tested: true, installer: None, has_members: false };
}

impl Tooling {
    pub(in crate::stack) fn has_test_gate_in(&self, folder: &Folder) -> bool {
        self.gates.iter().any(|gate| gate.kind == GateKind::Test && gate.dir == folder.path)
    }

    /// Only the first UI gate is kept.
    pub(in crate::stack) fn add_gate(&mut self, folder: &Folder, kind: GateKind, command: impl Into<String>) {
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

    pub(in crate::stack) fn add_setup(&mut self, folder: &Folder, command: impl Into<String>) {
        self.setup.push(SetupStep { command: command.into(), dir: folder.path.clone() });
    }

    pub(in crate::stack) fn add_cache(&mut self, folder: &Folder, name: &str) {
        self.caches.push(folder.join(name));
        self.add_generated(folder, name);
    }

    /// Keeps a file out of commits, unless the project already commits it, as many do a lockfile.
    pub(in crate::stack) fn add_generated(&mut self, folder: &Folder, name: &str) {
        if !folder.has(name) {
            self.generated.push(ignore_pattern(&folder.join(name)));
        }
    }
}

/// The gitignore pattern for exactly this path.
pub fn ignore_pattern(path: &str) -> String {
    let escaped = path.chars().flat_map(|c| r"\*?[ ".contains(c).then_some('\\').into_iter().chain([c]));
    ['/'].into_iter().chain(escaped.map(|c| if c == '\n' { '?' } else { c })).collect()
}
