//! All that the gates' commands start.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::paths::{file_name, folder};

pub const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

#[derive(Default)]
pub struct Reach {
    /// Scripts and settings that are guarded whole. Some may not exist.
    pub files: BTreeSet<String>,
    /// The last part of every word in every command, which takes in the programs.
    pub programs: HashSet<String>,
    /// What package managers are asked for, in any package.
    pub scripts: BTreeSet<String>,
    /// What is asked of each makefile. An empty name is its default goal.
    pub targets: BTreeMap<String, BTreeSet<String>>,
    /// The folders in which a package manager runs.
    pub packages: BTreeSet<String>,
    /// The folder that `core.hooksPath` names, if it is in the tree.
    pub hooks: Option<String>,
}

impl Reach {
    /// Whether a gate starts `make` or a package manager on this very file.
    pub fn reads(&self, path: &str) -> bool {
        self.targets.contains_key(path)
            || file_name(path) == "package.json" && self.packages.contains(folder(path))
    }

    pub fn hooks(&self, path: &str) -> Option<&'static str> {
        let is_hook = path.strip_prefix(self.hooks.as_deref()?).is_some_and(|rest| rest.starts_with('/'));
        is_hook.then_some("it is a git hook")
    }
}
