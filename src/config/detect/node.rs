//! JavaScript and TypeScript, with npm, pnpm, Yarn or Bun.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, de::IgnoredAny};

use super::{Folder, GateKind, Tooling};

const SCRIPTS: [(GateKind, &[&str]); 4] = [
    (GateKind::Typecheck, &["typecheck", "type-check", "check-types", "check:types"]),
    (GateKind::Lint, &["lint"]),
    (GateKind::Build, &["build"]),
    (GateKind::Test, &["test"]),
];

/// What the packages in the folders above have done for this one.
#[derive(Clone, Copy, Default)]
pub enum Above {
    #[default]
    Nothing,
    /// A workspace installs it, but has no test script of its own.
    Installed(Manager),
    Tested(Manager),
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Manager {
    Npm,
    Pnpm,
    Yarn,
    /// Yarn 2 and later.
    #[strum(serialize = "yarn")]
    Berry,
    Bun,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Package {
    /// Some projects keep comments here, as arrays.
    scripts: BTreeMap<String, serde_json::Value>,
    package_manager: String,
    workspaces: Option<IgnoredAny>,
}

impl Package {
    /// Not npm's placeholder, and not one that rewrites the tree that it should judge.
    fn has_script(&self, name: &str) -> bool {
        let is_unfit = |script: &str| {
            script.trim().is_empty()
                || script.contains("no test specified")
                || name == "lint" && (script.contains("--fix") || script.contains("--write"))
        };
        self.scripts.get(name).and_then(|script| script.as_str()).is_some_and(|script| !is_unfit(script))
    }
}

pub fn detect(folder: &Folder, above: Above, found: &mut Tooling) -> Result<Above> {
    if !folder.has("package.json") {
        return Ok(above);
    }
    // A broken manifest keeps its gate, so that the package manager says what is wrong with it.
    let tested = || Package { scripts: [("test".into(), "unknown".into())].into(), ..Package::default() };
    let package: Package = serde_json::from_str(&folder.text("package.json")?).unwrap_or_else(|_| tested());
    let own = Manager::of(folder, &package);
    let is_workspace = package.workspaces.is_some() || folder.has("pnpm-workspace.yaml");
    let (manager, is_installed) = match above {
        // A package with a lockfile of its own is no member of a workspace.
        Above::Installed(manager) | Above::Tested(manager) if !folder.has_any(own.lockfiles()) => {
            (manager, true)
        }
        _ => (own, false),
    };
    let has_ui = folder.names().any(|name| name.starts_with("playwright.config."));
    if has_ui {
        found.gate(folder, GateKind::Ui, format!("{} playwright test", manager.exec()));
    }
    if is_installed && matches!(above, Above::Tested(_)) {
        return Ok(above);
    }

    let has_script = package.has_script("test");
    let uses_bun_test =
        !has_script && manager == Manager::Bun && !is_workspace && folder.holds(2, is_test)?;
    let has_tests = has_script || uses_bun_test;
    if !(has_tests || has_ui || is_workspace || folder.is_top()) {
        return Ok(above);
    }
    if !is_installed {
        found.step(folder, manager.install(folder.has_any(manager.lockfiles())));
        if !folder.has_any(manager.lockfiles()) {
            manager.lockfiles().iter().for_each(|lockfile| found.generates(folder, lockfile));
        }
        if manager == Manager::Berry {
            let files = [".pnp.cjs", ".pnp.loader.mjs", ".yarn/install-state.gz", ".yarn/unplugged"];
            files.into_iter().for_each(|name| found.generates(folder, name));
        }
    }
    found.cache(folder, "node_modules");
    for (kind, names) in SCRIPTS {
        match names.iter().find(|name| package.has_script(name)) {
            // `bun test` is Bun's own runner, not the script.
            Some(&"test") if manager != Manager::Bun => found.gate(folder, kind, format!("{manager} test")),
            Some(name) => found.gate(folder, kind, format!("{manager} run {name}")),
            None => {}
        }
    }
    if uses_bun_test {
        found.gate(folder, GateKind::Test, "bun test");
    }
    Ok(match (has_tests, is_workspace) {
        (true, _) => Above::Tested(manager),
        (false, true) => Above::Installed(manager),
        (false, false) => above,
    })
}

fn is_test(name: &str) -> bool {
    [".test.", "_test.", ".spec.", "_spec."].iter().any(|mark| name.contains(mark))
}

impl Manager {
    fn of(folder: &Folder, package: &Package) -> Self {
        let yarn = if folder.has(".yarnrc.yml") { Self::Berry } else { Self::Yarn };
        match package.package_manager.split_once('@') {
            Some(("npm", _)) => Self::Npm,
            Some(("pnpm", _)) => Self::Pnpm,
            Some(("bun", _)) => Self::Bun,
            Some(("yarn", version)) if version.starts_with("1.") => Self::Yarn,
            Some(("yarn", _)) => Self::Berry,
            _ if folder.has("pnpm-workspace.yaml") => Self::Pnpm,
            _ => [Self::Pnpm, yarn, Self::Bun, Self::Npm]
                .into_iter()
                .find(|manager| folder.has_any(manager.lockfiles()))
                .unwrap_or(if folder.has("bunfig.toml") { Self::Bun } else { Self::Npm }),
        }
    }

    fn lockfiles(self) -> &'static [&'static str] {
        match self {
            Self::Npm => &["package-lock.json", "npm-shrinkwrap.json"],
            Self::Pnpm => &["pnpm-lock.yaml"],
            Self::Yarn | Self::Berry => &["yarn.lock"],
            Self::Bun => &["bun.lock", "bun.lockb"],
        }
    }

    fn install(self, is_locked: bool) -> &'static str {
        match (self, is_locked) {
            (Self::Npm, true) => "npm ci --no-audit --no-fund",
            (Self::Npm, false) => "npm install --no-package-lock --no-audit --no-fund",
            (Self::Pnpm, true) => "pnpm install --frozen-lockfile",
            (Self::Pnpm, false) => "pnpm install --no-lockfile",
            (Self::Yarn, true) => "yarn install --frozen-lockfile",
            (Self::Yarn, false) => "yarn install --no-lockfile",
            (Self::Berry, true) => "yarn install --immutable",
            (Self::Berry, false) => "yarn install --no-immutable",
            (Self::Bun, true) => "bun install --frozen-lockfile",
            (Self::Bun, false) => "bun install --no-save",
        }
    }

    /// How to run an installed program without ever fetching one.
    fn exec(self) -> &'static str {
        match self {
            Self::Npm => "npx --no-install",
            Self::Pnpm => "pnpm exec",
            Self::Yarn | Self::Berry => "yarn run",
            Self::Bun => "bun run",
        }
    }
}
