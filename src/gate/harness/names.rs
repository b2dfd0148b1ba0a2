//! The files that belong to the harness by their names alone.
//!
//! In the lists, a final `*` stands for any ending, and a final `/` for all in a folder.

use crate::{
    paths::{extension, file_name},
    words::Words,
};

const HOOKS: Words = Words(
    ".husky/ .githooks/ .git-hooks/ .lefthook/ .pre-commit-config.y* lefthook.* .lefthook.* \
     .lintstagedrc* lint-staged.config.*",
);
const CI: Words = Words(
    ".github/workflows/ .github/actions/ .circleci/ .buildkite/ .ci/ .woodpecker/ .gitea/workflows/ \
     .forgejo/workflows/ .gitlab-ci.yml .travis.yml .drone.yml azure-pipelines.yml \
     bitbucket-pipelines.yml jenkinsfile",
);
/// They can run code, or choose the model's server, for every later agent and for the user.
const AGENT_SETTINGS: Words = Words(
    ".claude/settings* .claude/hooks/ .mcp.json .gemini/settings.json .gemini/policies/ .gemini/.env .codex/ \
     opencode.json* .opencode/",
);
const TEST_SETTINGS: Words = Words(
    "pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml noxfile.py .coveragerc \
     sitecustomize.py usercustomize.py jest.config.* jest.setup.* setupTests.* vitest.config.* \
     vitest.workspace.* vitest.setup.* .mocharc* ava.config.* .taprc .nycrc* .c8rc* karma.conf.* \
     playwright.config.* cypress.config.* node.config.json bunfig.toml .npmrc .yarnrc* .pnpmfile.cjs \
     .cargo/config* .config/nextest.toml rust-toolchain* .rspec phpunit.xml*",
);
/// What is found before the real runner, if it is committed.
const INSTALLATIONS: Words = Words("node_modules/ .venv/");
const STAND_INS: Words =
    Words("pytest.py pytest/__init__.py pytest/__main__.py _pytest/ unittest.py unittest/__init__.py");
/// Settings that matter only if a gate starts the program.
const TOOL_SETTINGS: [(&str, Words); 13] = [
    ("eslint", Words("eslint.config.* .eslintrc* .eslintignore")),
    ("biome", Words("biome.json*")),
    ("prettier", Words(".prettierrc* .prettierignore prettier.config.*")),
    ("tsc", Words("tsconfig*")),
    ("vitest", Words("vite.config.*")),
    ("jest", Words("babel.config.* .babelrc*")),
    ("turbo", Words("turbo.json")),
    ("ruff", Words("ruff.toml .ruff.toml")),
    ("mypy", Words("mypy.ini .mypy.ini")),
    ("flake8", Words(".flake8")),
    ("clippy", Words("clippy.toml .clippy.toml")),
    ("just", Words("justfile Justfile .justfile")),
    ("task", Words("Taskfile.y*")),
];

/// Why a path is guarded whatever the gates are.
pub fn of_the_repository(path: &str) -> Option<&'static str> {
    // A file system that ignores case would read any spelling.
    let path = &path.to_ascii_lowercase();
    let top = path.split('/').next().unwrap_or(path);
    // A link can take the place of a folder.
    let is_above = |name: &str| name.strip_prefix(path).is_some_and(|rest| rest.starts_with('/'));
    let is_at_top = |names: Words| names.iter().any(|name| starts(path, name) || is_above(name));
    match () {
        () if top == ".git-ralph" => Some("it holds the settings, prompts and rules of git-ralph"),
        () if top == ".worktreeinclude" => Some("it says what is copied into the gates' worktree"),
        () if is_at_top(HOOKS) => Some("it is a git hook"),
        () if is_at_top(AGENT_SETTINGS) => Some("it configures the agents that come after"),
        () if is_at_top(CI) => Some("it configures CI"),
        () => None,
    }
}

/// Why a path is guarded as a part of the tools that the gates start.
pub fn of_a_tool(path: &str, is_new: bool, is_started: impl Fn(&str) -> bool) -> Option<&'static str> {
    let is = |names: Words| names.iter().any(|name| is_at_any_depth(path, name));
    let is_importable = path.matches('/').count() <= usize::from(!file_name(path).contains("test"))
        || path.starts_with("src/");
    match () {
        () if is(TEST_SETTINGS) || extension(path) == "pth" && !path.contains('/') => {
            Some("a test runner loads it")
        }
        () if is(INSTALLATIONS) || is_new && is_importable && is(STAND_INS) => {
            Some("it could stand in for a test runner")
        }
        () if is_new && file_name(path) == "entry_points.txt" => {
            Some("it could add a plugin to a test runner")
        }
        () if TOOL_SETTINGS.iter().any(|(program, names)| is_started(program) && is(*names)) => {
            Some("it configures a tool that a gate runs")
        }
        () => None,
    }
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
