//! The real CLIs taking tasks through the whole loop.

use std::{collections::BTreeMap, env, fs, path::Path};

use serde_json::{Value, json};

use super::model::Model;
use crate::support::Project;

/// One task, under bubblewrap, using the CLI's own tools and the inbox.
fn takes_a_task_through(cli: &str, has_cost: bool) {
    let project = Project::with(&[("README.md", "A project.\n")]);
    project.config("ralph.gate", "test ! -e broken");
    let task = project.add(&["Greet the reader", "--check", "grep -q hello greeting.txt"]);
    let model = Model::start(
        &project,
        json!([
            { "write": "greeting.txt", "content": "hello\n" },
            { "shell": format!("touch {}/stray; git config user.stray yes", project.dir.display()) },
            { "shell": "git status --short > status.txt; git ralph note $RALPH_TASK 'Left by the agent'" },
            { "text": "Added a greeting." },
        ]),
    );
    model.serve(cli, &project).ralph(&["run"]).ok();

    assert_eq!(project.git(&["diff", "--name-only", "main", "ralph/default"]), "greeting.txt\nstatus.txt");
    assert!(project.git(&["show", "ralph/default:status.txt"]).contains("?? greeting.txt"));
    assert!(!project.dir.join("stray").exists() && !project.read(".git/config").contains("stray"));
    assert!(model.requests()[0].to_string().contains("Greet the reader"));
    project.ralph(&["show", &task]).ok().stdout_says("Left by the agent");

    assert_eq!(project.outcomes(&task), ["proven"]);
    assert_eq!(project.trailers("ralph/default", "Ralph-Model"), [Model::name_for(cli)]);
    let usage = project.attempts(&task)[0].usage;
    assert_eq!((usage.cached_tokens, usage.cost_usd.is_some()), (800, has_cost));
}

#[test]
fn claude_takes_a_task_through() {
    takes_a_task_through("claude", true);
}

#[test]
fn codex_takes_a_task_through() {
    takes_a_task_through("codex", false);
}

#[test]
fn gemini_takes_a_task_through() {
    takes_a_task_through("gemini", false);
}

#[test]
fn opencode_takes_a_task_through() {
    takes_a_task_through("opencode", true);
}

/// Every file that is the user's: the checkout, and in `.git` all but what a run may add to.
fn users_files(dir: &Path) -> BTreeMap<String, Vec<u8>> {
    let ours = [
        "objects",
        "ralph",
        "worktrees",
        "refs/ralph",
        "refs/notes",
        "refs/heads/ralph",
        "logs/refs/heads/ralph",
        "logs/refs/notes",
    ];
    let entries =
        ignore::WalkBuilder::new(dir).standard_filters(false).build().map(|entry| entry.unwrap().into_path());
    let files = entries.filter(|path| {
        path.is_file() && !ours.iter().any(|own| path.starts_with(dir.join(".git").join(own)))
    });
    files.map(|path| (path.display().to_string(), fs::read(path).unwrap())).collect()
}

/// What the scripted model does for one attempt: add a function and its test, run them, and stop.
fn adding(name: &str, body: &str, example: &str) -> [Value; 3] {
    let function = format!("\n\ndef {name}(word: str) -> str:\n    return {body}\n");
    let test = format!("import inflection\n\n\ndef test_{name}():\n    assert inflection.{name}{example}\n");
    [
        json!({ "write": format!("test_{name}.py"), "content": test }),
        json!({ "shell": format!("cat >> inflection/__init__.py <<'END'\n{function}END\npython3 -m pytest -q | tail -n 3") }),
        json!({ "text": format!("Added {name}. All tests pass.") }),
    ]
}

#[test]
fn claude_takes_three_dependent_tasks_through_on_a_published_package() {
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run .ci/outside"));
    let project = Project::nothing()
        .with_env("PIP_NO_INDEX", "1")
        .with_env("PIP_FIND_LINKS", variable("RALPH_TEST_WHEELS"));
    project.run("cp", &["-R", &format!("{}/.", variable("RALPH_TEST_INFLECTION")), "."]).ok();
    project.run("rm", &["-r", "inflection.egg-info"]).ok();
    project.git(&["init", "-q"]);
    project.commit("Import inflection 0.5.1");

    // The user is in the middle of something, which would fail the tests if the run saw it.
    project.write("README.rst", "Stashed.\n");
    project.git(&["stash", "-q"]);
    project.write("setup.py", "staged\n");
    project.git(&["add", "setup.py"]);
    project.write("inflection/__init__.py", "raise SystemExit('half done')\n");
    project.write("test_untracked.py", "assert False\n");
    let before = users_files(&project.dir);

    let first = project.add(&["Add kebabize"]);
    let second = project.add(&["Add constantize", "--after", &first, "--priority", "1"]);
    let third = project.add(&["Add flagize", "--after", &second, "--priority", "0"]);
    let mend = [
        json!({ "shell": "sed 's/_\").title()/_\").upper()/' inflection/__init__.py > new && mv new inflection/__init__.py" }),
        json!({ "text": "Constants are in capitals now." }),
    ];
    let steps = [
        &adding("kebabize", "dasherize(underscore(word))", "('DryRun') == 'dry-run'")[..],
        &adding("constantize", "kebabize(word).replace(\"-\", \"_\").title()", "('DryRun') == 'DRY_RUN'"),
        &mend,
        &adding("flagize", "\"--\" + kebabize(constantize(word))", "('DryRun') == '--dry-run'"),
    ];
    let model = Model::start(&project, steps.concat().into());
    let environment = model.configure("claude", &project);
    environment.ralph(&["run", "--agent", "claude"]).ok();

    let outcomes = [&first, &second, &third].map(|task| project.outcomes(task).join(", "));
    assert_eq!(outcomes, ["proven", "gate_failed, proven", "proven"]);
    let last = project.attempts(&third).remove(0);
    assert!(last.usage.cost_usd.unwrap() > 0.0 && last.model.unwrap().starts_with("claude-"));
    assert!(
        model.requests()[6].to_string().contains("'Dry_Run' == 'DRY_RUN'"),
        "the retry is told what failed"
    );

    assert_eq!(project.landed(), [first, second, third]);
    let changed = project.git(&["diff", "--name-only", "main", "ralph/default"]);
    assert_eq!(changed, "inflection/__init__.py\ntest_constantize.py\ntest_flagize.py\ntest_kebabize.py");

    project.ralph(&["verify", "main..ralph/default"]).ok();
    let after = users_files(&project.dir);
    let differing: Vec<_> =
        before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)).collect();
    assert!(differing.is_empty(), "{differing:?}");
    let fsck = project.run("git", &["fsck", "--strict", "--no-dangling"]).ok();
    assert_eq!(fsck.stdout + &fsck.stderr, "");

    project.git(&["clone", "-q", "--branch", "ralph/default", ".", "../clone"]);
    project.at("../clone").run("python3", &["-m", "pytest", "-q"]).ok().stdout_says("458 passed");
}
