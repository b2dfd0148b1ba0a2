//! Languages and tools that are recognised but not detected, so that the rules still hold under gates
//! that the user gives. When one gets a module of its own, its entries move there.

use anyhow::Result;
use regex::regex;

use super::model::{
    CommandFacts, GateReach, HarnessFacts, Invocation, ProjectFacts, Recipe, SourceFacts, Stack, TestFacts,
};
use crate::{paths::resolve, words::Words};

/// Task runners whose files we cannot parse, each with those files.
const TASK_FILES: [(&str, Words); 5] = [
    ("task", Words("Taskfile.yml Taskfile.yaml")),
    ("mise", Words("mise.toml .mise.toml")),
    ("rake", Words("Rakefile")),
    ("tox", Words("tox.ini tox.toml")),
    ("nox", Words("noxfile.py")),
];

pub static STACK: Stack = Stack {
    project: ProjectFacts { manifests: Words("mix.exs mix.lock"), ..ProjectFacts::NONE },
    source: SourceFacts {
        extensions: Words("ex exs lua zig pl sh bash"),
        line_comments: &[("#", Words("sh bash pl ex exs toml yml yaml")), ("--", Words("lua"))],
        directives: &["#!/"],
        marker_files: Words(".gitkeep .keep .nojekyll"),
        ..SourceFacts::NONE
    },
    tests: TestFacts {
        is_test_name: |_, extension| matches!(extension, "bats" | "t"),
        skip_markers: &["@tag :skip", "@moduletag :skip", "error.SkipZigTest"],
        skip_prefixes: &["skip \""],
        ..TestFacts::NONE
    },
    harness: HarnessFacts { tool_settings: &TASK_FILES, ..HarnessFacts::NONE },
    commands: CommandFacts {
        launchers: Words("mix"),
        interpreters: Words("sh bash dash zsh perl lua"),
        follow,
        gate_variables: &[("MOON_CACHE", "off"), ("WIREIT_CACHE", "none")],
        ..CommandFacts::NONE
    },
};

/// Any script that such a file names is taken to be run.
fn follow(call: &Invocation, _: &mut GateReach) -> Result<Option<Recipe>> {
    let Some((_, files)) = TASK_FILES.iter().find(|(program, _)| *program == call.program) else {
        return Ok(None);
    };
    let mut commands = Vec::new();
    for path in files.iter().filter_map(|name| resolve(call.dir, name)) {
        let text = call.read(&path)?.unwrap_or_default();
        let scripts = regex!(r"[A-Za-z0-9_./-]+\.(?:sh|bash|py|rb|pl|[cm]?js)(?-u:\b)").find_iter(&text);
        // This one is named to be built or linted, and is a manifest.
        let scripts = scripts.map(|script| script.as_str()).filter(|script| !script.ends_with("setup.py"));
        commands.extend(scripts.map(|script| format!("./{script}")));
    }
    Ok(Some(Recipe { dir: call.dir.into(), commands }))
}
