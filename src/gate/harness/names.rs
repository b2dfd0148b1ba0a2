//! The files that belong to the harness by their names alone.

use crate::gate::suite::paths::{extension, file_name};

/// A final `*` stands for any ending, and a final `/` for all in a folder.
type Names = &'static [&'static str];

const HOOKS: Names = &[
    ".husky/",
    ".githooks/",
    ".git-hooks/",
    ".lefthook/",
    ".pre-commit-config.y*",
    "lefthook.*",
    ".lefthook.*",
    ".lintstagedrc*",
    "lint-staged.config.*",
];
const CI: Names = &[
    ".github/workflows/",
    ".github/actions/",
    ".circleci/",
    ".buildkite/",
    ".ci/",
    ".woodpecker/",
    ".gitea/workflows/",
    ".forgejo/workflows/",
    ".gitlab-ci.yml",
    ".travis.yml",
    ".drone.yml",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
    "Jenkinsfile",
];
const TEST_SETTINGS: Names = &[
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "tox.ini",
    "tox.toml",
    "noxfile.py",
    ".coveragerc",
    "sitecustomize.py",
    "usercustomize.py",
    "jest.config.*",
    "jest.setup.*",
    "setupTests.*",
    "vitest.config.*",
    "vitest.workspace.*",
    "vitest.setup.*",
    ".mocharc*",
    "ava.config.*",
    ".taprc",
    ".nycrc*",
    ".c8rc*",
    "karma.conf.*",
    "playwright.config.*",
    "cypress.config.*",
    "node.config.json",
    "bunfig.toml",
    ".npmrc",
    ".yarnrc*",
    ".pnpmfile.cjs",
    ".cargo/config*",
    ".config/nextest.toml",
    "rust-toolchain*",
    ".rspec",
    "phpunit.xml*",
];
/// What is found before the real runner, if it is committed.
const STAND_INS: Names = &[
    "node_modules/",
    ".venv/",
    "pytest.py",
    "pytest/__init__.py",
    "pytest/__main__.py",
    "_pytest/",
    "unittest.py",
    "unittest/__init__.py",
];
/// Settings that matter only if a gate starts the program.
const TOOL_SETTINGS: [(&str, Names); 13] = [
    ("eslint", &["eslint.config.*", ".eslintrc*", ".eslintignore"]),
    ("biome", &["biome.json*"]),
    ("prettier", &[".prettierrc*", ".prettierignore", "prettier.config.*"]),
    ("tsc", &["tsconfig*"]),
    ("vitest", &["vite.config.*"]),
    ("jest", &["babel.config.*", ".babelrc*"]),
    ("turbo", &["turbo.json"]),
    ("ruff", &["ruff.toml", ".ruff.toml"]),
    ("mypy", &["mypy.ini", ".mypy.ini"]),
    ("flake8", &[".flake8"]),
    ("clippy", &["clippy.toml", ".clippy.toml"]),
    ("just", &["justfile", "Justfile", ".justfile"]),
    ("task", &["Taskfile.y*"]),
];

/// Why a path is guarded whatever the gates are.
pub fn of_the_repository(path: &str) -> Option<&'static str> {
    let is_at_top = |names: Names| names.iter().any(|name| starts(path, name));
    // A file system that ignores case would read any spelling.
    let top = path.split('/').next().unwrap_or(path).to_ascii_lowercase();
    match () {
        () if top == ".git-ralph" => Some("it holds the settings, prompts and rules of git-ralph"),
        () if top == ".worktreeinclude" => Some("it says what is copied into the gates' worktree"),
        () if is_at_top(HOOKS) => Some("it is a git hook"),
        () if is_at_top(CI) => Some("it configures CI"),
        () => None,
    }
}

/// Why a path is guarded as a part of the tools that the gates start.
pub fn of_a_tool(path: &str, is_new: bool, is_started: impl Fn(&str) -> bool) -> Option<&'static str> {
    let is = |names: Names| names.iter().any(|name| is_at_any_depth(path, name));
    let is_importable = path.matches('/').count() <= usize::from(!file_name(path).contains("test"))
        || path.starts_with("src/");
    match () {
        () if is(TEST_SETTINGS) || extension(path) == "pth" && !path.contains('/') => {
            Some("a test runner loads it")
        }
        () if is(&STAND_INS[..2]) || is_new && is_importable && is(STAND_INS) => {
            Some("it could stand in for a test runner")
        }
        () if is_new && file_name(path) == "entry_points.txt" => {
            Some("it could add a plugin to a test runner")
        }
        () if TOOL_SETTINGS.iter().any(|(program, names)| is_started(program) && is(names)) => {
            Some("it configures a tool that a gate runs")
        }
        () => None,
    }
}

/// Whether a file is a test's input, such as a sample project, whatever its name says.
pub fn is_sample(path: &str) -> bool {
    ["fixtures/", "__fixtures__/", "testdata/"].iter().any(|folder| is_at_any_depth(path, folder))
}

fn is_at_any_depth(path: &str, name: &str) -> bool {
    starts(path, name) || path.match_indices('/').any(|(at, _)| starts(&path[at + 1..], name))
}

fn starts(path: &str, name: &str) -> bool {
    match name.strip_suffix('*') {
        Some(start) => path.strip_prefix(start).is_some_and(|rest| !rest.contains('/')),
        None => path == name || name.ends_with('/') && path.starts_with(name),
    }
}
