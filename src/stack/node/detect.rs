//! Detecting a package or a workspace, and its package manager.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, de::IgnoredAny};

use crate::stack::model::{Coverage, Folder, GateKind, Tooling};

const SCRIPTS: [(GateKind, &[&str]); 4] = [
    (GateKind::Typecheck, &["typecheck", "type-check", "check-types", "check:types"]),
    (GateKind::Lint, &["lint"]),
    (GateKind::Build, &["build"]),
    (GateKind::Test, &["test"]),
];

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
enum PackageManager {
    Npm,
    Pnpm,
    Yarn,
    /// Yarn 2 and later.
    Berry,
    Bun,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PackageJson {
    /// Some projects keep comments here, as arrays.
    scripts: BTreeMap<String, serde_json::Value>,
    package_manager: String,
    workspaces: Option<IgnoredAny>,
}

impl PackageJson {
    /// npm's placeholder does not count, and nor does a linter that rewrites the files that it checks.
    fn has_script(&self, name: &str) -> bool {
        let is_unfit = |script: &str| {
            script.trim().is_empty()
                || script.contains("no test specified")
                || name == "lint" && (script.contains("--fix") || script.contains("--write"))
        };
        self.scripts.get(name).and_then(|script| script.as_str()).is_some_and(|script| !is_unfit(script))
    }
}

pub fn detect(folder: &Folder, above: Coverage, found: &mut Tooling) -> Result<Coverage> {
    if !folder.has("package.json") {
        return Ok(above);
    }
    // A broken manifest keeps its gate, so that the package manager says what is wrong with it.
    let tested =
        || PackageJson { scripts: [("test".into(), "unknown".into())].into(), ..PackageJson::default() };
    let package: PackageJson =
        serde_json::from_str(&folder.text("package.json")?).unwrap_or_else(|_| tested());
    let own = PackageManager::of(folder, &package);
    let is_workspace = package.workspaces.is_some() || folder.has("pnpm-workspace.yaml");
    // A package with a lockfile of its own is no member of a workspace.
    let inherited =
        above.installer.and_then(|name| name.parse().ok()).filter(|_| !folder.has_any(own.lockfiles()));
    let (manager, is_installed) = (inherited.unwrap_or(own), inherited.is_some());
    let has_ui = folder.names().any(|name| name.starts_with("playwright.config."));
    if has_ui {
        found.add_gate(folder, GateKind::Ui, format!("{} playwright test", manager.exec()));
    }
    if is_installed && above.is_tested {
        return Ok(above);
    }

    let has_script = package.has_script("test");
    let uses_bun_test =
        !has_script && manager == PackageManager::Bun && !is_workspace && folder.holds(2, is_test)?;
    let has_tests = has_script || uses_bun_test;
    if !(has_tests || has_ui || is_workspace || folder.is_top()) {
        return Ok(above);
    }
    if !is_installed {
        found.add_setup(folder, manager.install(folder.has_any(manager.lockfiles())));
        if !folder.has_any(manager.lockfiles()) {
            manager.lockfiles().iter().for_each(|lockfile| found.add_generated(folder, lockfile));
        }
        if manager == PackageManager::Berry {
            let files = [".pnp.cjs", ".pnp.loader.mjs", ".yarn/install-state.gz", ".yarn/unplugged"];
            files.into_iter().for_each(|name| found.add_generated(folder, name));
        }
    }
    found.add_cache(folder, "node_modules");
    let program = manager.program();
    for (kind, names) in SCRIPTS {
        match names.iter().find(|name| package.has_script(name)) {
            // `bun test` is Bun's own runner, not the script.
            Some(&"test") if manager != PackageManager::Bun => {
                found.add_gate(folder, kind, format!("{program} test"))
            }
            Some(name) => found.add_gate(folder, kind, format!("{program} run {name}")),
            None => {}
        }
    }
    if uses_bun_test {
        found.add_gate(folder, GateKind::Test, "bun test");
    }
    let own = Coverage { is_tested: has_tests, installer: Some(manager.into()), has_members: is_workspace };
    Ok(if has_tests || is_workspace { own } else { above })
}

fn is_test(name: &str) -> bool {
    [".test.", "_test.", ".spec.", "_spec."].iter().any(|mark| name.contains(mark))
}

impl PackageManager {
    fn of(folder: &Folder, package: &PackageJson) -> Self {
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

    fn program(self) -> &'static str {
        if self == Self::Berry { "yarn" } else { self.into() }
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
