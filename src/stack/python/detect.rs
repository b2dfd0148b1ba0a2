//! Detecting a Python project and its gates.
//!
//! Each worktree gets a `.venv` of its own with the project installed editable, so that its gates
//! import its code and never the user's checkout. The runner puts that first on PATH.

use anyhow::Result;

use super::{django, install::Requirements};
use crate::{
    paths::{file_name, resolve},
    stack::model::{Call, Coverage, Folder, GateKind, Toml, Tooling},
    words::{Words, quoted},
};

const PYTEST_SETTINGS: [&str; 4] = ["pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"];

/// The checks that CI may run. Each is named after the package that supplies it.
const CHECKS: [(GateKind, &str); 8] = [
    (GateKind::Typecheck, "mypy"),
    (GateKind::Typecheck, "pyright"),
    (GateKind::Typecheck, "ty check"),
    (GateKind::Lint, "ruff check"),
    (GateKind::Lint, "ruff format --check"),
    (GateKind::Lint, "black --check"),
    (GateKind::Lint, "isort --check-only"),
    (GateKind::Lint, "flake8"),
];

/// A project's gates cover the tests in the folders below it.
pub fn detect(folder: &Folder, above: Coverage, found: &mut Tooling) -> Result<Coverage> {
    let is_declared = folder.has_any(&[
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "requirements.txt",
        "Pipfile",
        "manage.py",
    ]) || folder.has_any(&PYTEST_SETTINGS);
    // Tests from end to end need the product running.
    let is_end_to_end = file_name(&folder.path) == "e2e" && folder.ci_check("pytest").is_none();
    if above.is_tested || is_end_to_end || !is_declared && !folder.is_top() {
        return Ok(above);
    }
    let project = folder.toml("pyproject.toml")?;
    let is_package = project.has("project") || project.has("tool.poetry") || folder.has("setup.py");
    let wants_pytest = project.has("tool.pytest") || folder.has_any(&PYTEST_SETTINGS);
    let django = django::test_command(folder)?;
    if !(wants_pytest || django.is_some() || has_tests(folder)? || is_package && folder.holds(3, is_test)?) {
        return Ok(above);
    }

    let mut needs = Requirements::of(folder, &project, is_package)?;
    let uses = |runner| folder.ci().any(|call| call.is(runner));
    let prefers_pytest =
        uses("pytest") || !uses("manage.py test") && (needs.lists("pytest-django") || wants_pytest);
    let unittest = folder.ci_check("unittest").filter(|_| !uses("pytest"));
    let other =
        django.filter(|_| !prefers_pytest).or(unittest.map(|command| format!("python3 -m {command} -v")));
    needs.has_other_runner = other.is_some() || !wants_pytest && is_left_to_unittest(folder)?;
    needs.add_setup(folder, &project, found)?;
    found.add_cache(folder, ".venv");

    for (kind, check) in
        CHECKS.into_iter().filter(|(_, check)| check.split(' ').take(1).any(|it| needs.lists(it)))
    {
        let Some(command) = folder.ci_check(check).or_else(|| configured(check, folder, &project)) else {
            continue;
        };
        // Ruff's settings can have it rewrite files.
        found.add_gate(folder, kind, command.replacen("ruff check", "ruff check --no-fix", 1));
        if check == "mypy" {
            found.add_cache(folder, ".mypy_cache");
        }
    }
    for command in other.map_or_else(|| pytest_commands(folder), |command| vec![command]) {
        found.add_gate(folder, GateKind::Test, command);
    }
    Ok(Coverage::TESTED)
}

/// Whether the user has given the gates, and neither those nor the tests have any use for pytest.
fn is_left_to_unittest(folder: &Folder) -> Result<bool> {
    let gates = folder.given_gates();
    if gates.is_empty() || gates.iter().flat_map(|call| &call.words).any(|word| word.contains("pytest")) {
        return Ok(false);
    }
    let mut has_unittest = gates.iter().any(|call| call.is("unittest"));
    for path in folder.find(|name| name.contains("test") && name.ends_with(".py"))? {
        let text = folder.text(path)?;
        if text.contains("pytest") {
            return Ok(false);
        }
        has_unittest |= text.contains("unittest");
    }
    Ok(has_unittest)
}

/// The command for a check that the project has settings for.
fn configured(check: &str, folder: &Folder, project: &Toml) -> Option<String> {
    match check {
        "mypy" if project.has("tool.mypy.files") || project.has("tool.mypy.packages") => Some(check.into()),
        "mypy" if project.has("tool.mypy") || folder.has_any(&["mypy.ini", ".mypy.ini"]) => {
            Some(format!("mypy {}", if folder.has("src") { "src" } else { "." }))
        }
        "ruff check" if project.has("tool.ruff") || folder.has_any(&["ruff.toml", ".ruff.toml"]) => {
            Some(check.into())
        }
        _ => None,
    }
}

/// A command for each choice of tests that CI requires, or else one for all of them.
fn pytest_commands(folder: &Folder) -> Vec<String> {
    const OPTIONS: Words = Words("-m -k --ignore --deselect");
    let choice = |call: &Call| {
        let mut paths = call.operands(Words("--ignore --deselect --cov --junitxml --cov-config -c -m -k -p"));
        paths.retain(|path| {
            path.split('/').find(|name| *name != ".").is_some_and(|name| folder.has(name))
                && !path.contains(['$', '*'])
        });
        format!("python3 -m pytest {}{}", quoted(&paths), call.only(Words("--doctest-modules"), OPTIONS))
    };
    let calls = folder.ci_requires().filter(|call| call.is("pytest"));
    let mut commands: Vec<_> =
        calls.map(|call| choice(call).replacen("  ", " ", 1).trim_end().into()).collect();
    let whole = "python3 -m pytest".to_owned();
    if commands.is_empty() || commands.contains(&whole) {
        commands = vec![whole];
    }
    commands
}

/// The command of a script that PDM, Poe or Pipenv is asked for.
pub fn expand(top: &Folder, call: &Call) -> Result<Option<Vec<Call>>> {
    let (file, table) = match call.program().as_str() {
        "pdm" => ("pyproject.toml", "tool.pdm.scripts"),
        "poe" => ("pyproject.toml", "tool.poe.tasks"),
        "pipenv" => ("Pipfile", "scripts"),
        _ => return Ok(None),
    };
    let path = call.dir.as_ref().and_then(|dir| resolve(dir, file));
    let Some((path, name)) = path.zip(call.operands(Words::NONE).into_iter().find(|word| *word != "run"))
    else {
        return Ok(None);
    };
    let manifest = top.toml(&path)?;
    let script =
        ["", ".cmd", ".shell"].iter().find_map(|key| manifest.get(&format!("{table}.{name}{key}"))?.as_str());
    Ok(script.map(|script| call.script(script)))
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
