//! Detecting a Python project, and how to install it.
//!
//! Each worktree gets a `.venv` of its own with the project installed editable, so that its gates
//! import its code and never the user's checkout. The runner puts that first on PATH.

use anyhow::Result;

use crate::stack::model::{Coverage, Folder, GateKind, Toml, Tooling};

/// The extras and groups that a developer of the project would install.
const GROUPS: [&str; 6] = ["test", "tests", "testing", "dev", "lint", "typing"];

const REQUIREMENTS: &str = "requirements.txt requirements-dev.txt requirements_dev.txt dev-requirements.txt \
    requirements-test.txt requirements_test.txt test-requirements.txt requirements/dev.txt \
    requirements/test.txt requirements/tests.txt tests/requirements.txt";

const PYTEST_SETTINGS: [&str; 4] = ["pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"];

const NEW_VENV: &str = "python3 -m venv .venv";
const PIP: &str = ".venv/bin/python -m pip install -q";

/// A project's gates cover the tests in the folders below it.
pub fn detect(folder: &Folder, above: Coverage, found: &mut Tooling) -> Result<Coverage> {
    let is_declared = folder.has_any(&["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"])
        || folder.has_any(&PYTEST_SETTINGS);
    if above.is_tested || !is_declared && !folder.is_top() {
        return Ok(above);
    }
    let project = folder.toml("pyproject.toml")?;
    let is_package = project.has("project") || project.has("tool.poetry") || folder.has("setup.py");
    let wants_pytest = project.has("tool.pytest") || folder.has_any(&PYTEST_SETTINGS);
    if !(wants_pytest || has_tests(folder)? || is_package && folder.holds(3, is_test)?) {
        return Ok(above);
    }

    let needs = Requirements::of(folder, &project, is_package)?;
    let install = if folder.has("uv.lock") || project.has("tool.uv") {
        found.add_generated(folder, "uv.lock");
        needs.with_uv(folder, &project)?
    } else if folder.has("poetry.lock") || project.has("tool.poetry") {
        found.add_generated(folder, "poetry.lock");
        needs.with_poetry(folder, &project)
    } else {
        needs.with_pip()
    };
    found.add_setup(folder, install);
    found.add_cache(folder, ".venv");

    if needs.lists("mypy") && (project.has("tool.mypy") || folder.has_any(&["mypy.ini", ".mypy.ini"])) {
        let has_targets = project.has("tool.mypy.files") || project.has("tool.mypy.packages");
        let target = if folder.has("src") { " src" } else { " ." };
        found.add_gate(folder, GateKind::Typecheck, format!("mypy{}", if has_targets { "" } else { target }));
        found.add_cache(folder, ".mypy_cache");
    }
    if needs.lists("ruff") && (project.has("tool.ruff") || folder.has_any(&["ruff.toml", ".ruff.toml"])) {
        found.add_gate(folder, GateKind::Lint, "ruff check --no-fix");
    }
    found.add_gate(folder, GateKind::Test, "python3 -m pytest");
    Ok(Coverage::TESTED)
}

fn is_test(name: &str) -> bool {
    name.starts_with("test_") && name.ends_with(".py") || name.ends_with("_test.py")
}

fn has_tests(folder: &Folder) -> Result<bool> {
    for name in folder.folders().filter(|name| matches!(*name, "test" | "tests")) {
        // Deeper down in a project of another language, such a file is likely to be a fixture.
        let depth = if folder.has_any(&["Cargo.toml", "package.json", "go.mod"]) { 0 } else { 2 };
        if folder.child(name)?.holds(depth, is_test)? {
            return Ok(true);
        }
    }
    folder.holds(0, is_test)
}

/// What there is to install.
struct Requirements {
    is_package: bool,
    extras: Vec<&'static str>,
    groups: Vec<&'static str>,
    files: Vec<&'static str>,
    /// The text of all the requirements that those extras, groups and files list.
    listed: String,
}

impl Requirements {
    fn of(folder: &Folder, project: &Toml, is_package: bool) -> Result<Self> {
        let mut needs =
            Self { is_package, extras: vec![], groups: vec![], files: vec![], listed: String::new() };
        // Only running it would tell which extras a `setup.py` has, and pip ignores unknown ones.
        let legacy = folder.text("setup.py")? + &folder.text("setup.cfg")?;
        for name in GROUPS {
            let extra = project.get(&format!("project.optional-dependencies.{name}"));
            let group = project.get(&format!("dependency-groups.{name}"));
            let poetry = project.get(&format!("tool.poetry.group.{name}.dependencies"));
            let is_legacy_extra = legacy.contains("extras_require") && mentions(&legacy, name);
            needs.extras.extend((extra.is_some() || is_legacy_extra).then_some(name));
            needs.groups.extend(group.map(|_| name));
            needs.listed.extend([extra, group, poetry].into_iter().flatten().map(|list| format!("{list}\n")));
        }
        for file in REQUIREMENTS.split(' ') {
            let text = folder.text(file)?;
            needs.files.extend((!text.is_empty()).then_some(file));
            needs
                .listed
                .extend(text.lines().filter_map(|line| line.split('#').next()).flat_map(|l| [l, "\n"]));
        }
        Ok(needs)
    }

    fn lists(&self, package: &str) -> bool {
        mentions(&self.listed, package)
    }

    /// The arguments that pip and `uv pip` share.
    fn arguments(&self) -> String {
        let package = match self.extras.as_slice() {
            [] => " -e .".into(),
            extras => format!(" -e '.[{}]'", extras.join(",")),
        };
        let package = if self.is_package { package } else { String::new() };
        package + &each("--group", &self.groups) + &each("-r", &self.files)
    }

    fn with_pip(&self) -> String {
        let arguments = self.arguments();
        if arguments.is_empty() {
            // With nothing to install, nothing installed elsewhere can shadow the worktree's code.
            return format!("python3 -c 'import pytest' 2>/dev/null || {{ {NEW_VENV} && {PIP} pytest; }}");
        }
        let upgrade = if self.groups.is_empty() { String::new() } else { format!("{PIP} 'pip>=25.1' && ") };
        let pytest = match (self.lists("pytest"), self.files.is_empty()) {
            (true, _) => String::new(),
            (false, true) => " pytest".into(),
            // Pip refuses unhashed packages in the same command as a file of hashed requirements.
            (false, false) => format!(" && {PIP} pytest"),
        };
        format!("{NEW_VENV} && {upgrade}{PIP}{arguments}{pytest}")
    }

    fn with_uv(&self, folder: &Folder, project: &Toml) -> Result<String> {
        let pip = "uv pip install -q --python .venv";
        if !folder.has("uv.lock") {
            return Ok(format!("uv venv -q --allow-existing .venv && {pip}{} pytest", self.arguments()));
        }
        let members = if project.has("tool.uv.workspace") { " --all-packages" } else { "" };
        let chosen = each("--extra", &self.extras) + &each("--group", &self.groups);
        let has_pytest = self.lists("pytest") || folder.text("uv.lock")?.contains("name = \"pytest\"");
        let pytest = if has_pytest { String::new() } else { format!(" && {pip} pytest") };
        Ok(format!("UV_PROJECT_ENVIRONMENT=.venv uv sync -q --locked{members}{chosen}{pytest}"))
    }

    fn with_poetry(&self, folder: &Folder, project: &Toml) -> String {
        let is_optional = |name: &&str| project.has(&format!("tool.poetry.group.{name}.optional"));
        let optional: Vec<_> = GROUPS.into_iter().filter(is_optional).collect();
        let extras = each("--extras", &self.extras) + &each("--with", &optional);
        let pytest = if self.lists("pytest") { String::new() } else { format!(" && {PIP} pytest") };
        let unlock = if folder.has("poetry.lock") { "" } else { " && rm -f poetry.lock" };
        format!("{NEW_VENV} && VIRTUAL_ENV=\"$PWD/.venv\" poetry install -n{extras}{unlock}{pytest}")
    }
}

fn each(flag: &str, values: &[&str]) -> String {
    values.iter().map(|value| format!(" {flag} {value}")).collect()
}

fn mentions(text: &str, name: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).any(|word| word == name)
}
