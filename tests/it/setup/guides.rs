//! The demo, the tutorial and the examples for GitHub Actions, run as a reader would.

use std::{fs, path::Path};

use regex::Regex;
use serde_json::Value;

use super::pages::{Page, ROOT};
use crate::support::{BINARY, Project, Ran};

#[test]
fn the_demo_catches_its_agent_twice_and_prints_what_the_readme_shows() {
    let project = Project::nothing();
    // The real cargo, since rustup's proxy would look for toolchains in this test's HOME.
    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    let path = format!("{}:{}", toolchain.display(), project.env["PATH"].display());
    let project =
        project.with_env("PATH", path).with_env("GIT_RALPH", BINARY).with_env("TMPDIR", &project.dir);
    let script = format!("{ROOT}/fixtures/demo/run.sh");
    let printed = project.run("sh", &["-c", "sh \"$0\" 2>&1", &script]).ok().stdout_says("scripted").stdout;

    let varies = Regex::new(r"\b[0-9a-z]{8}\b|[\d.m]+s\)").unwrap();
    let mut lines = printed.lines().map(|line| varies.replace_all(line, "_"));
    for shown in Page::read("README.md").blocks("text").concat().lines() {
        let is_printed = lines.any(|line| line == varies.replace_all(shown, "_"));
        assert!(is_printed, "README.md shows\n{shown}\nbut the demo prints\n{printed}");
    }

    let demo = project.at(fs::read_dir(&project.dir).unwrap().next().unwrap().unwrap().path().join("slug"));
    let tasks = demo.trailers("refs/ralph/waiting/plan", "Ralph-Task");
    let outcomes: Vec<_> = tasks.iter().map(|id| demo.outcomes(id)).collect();
    assert_eq!(outcomes, [&["gate_failed", "unflagged", "proven"][..], &["proven"], &["proven"]]);
}

#[test]
fn the_tutorial_runs_from_top_to_bottom() {
    let project = Project::nothing();
    let agent = r#"
        if ! grep -q 1:- greet.sh; then
            echo 'echo "Hello, ${1:-world}"' > greet.sh
        elif ! grep -q loud greet.sh; then
            echo 'test "$1" != --loud || { sh greet.sh "$2" | tr a-z A-Z; exit; }' | cat - greet.sh > new
            mv new greet.sh
        else
            grep -q English && echo 'It greets.' > README.md
        fi"#;
    project.git(&["config", "--global", "ralph.agentCommand", agent]);
    let script = Page::read("docs/tutorial.md").blocks("sh").concat();
    project.run("sh", &["-ex", "-c", &script]).ok();

    let greeter = project.at("greeter");
    assert_eq!(greeter.run("sh", &["greet.sh", "--loud", "Ada"]).ok().out(), "HELLO, ADA");
    assert_eq!(greeter.trailers("main", "Ralph-Task").len(), 4);
}

/// Run one step of a GitHub Actions example, as the runner would.
fn step(project: &Project, example: &str, name: &str) -> Ran {
    let text = fs::read_to_string(format!("{ROOT}/docs/examples/{example}")).unwrap();
    let workflow: Value = serde_saphyr::from_str(&text).unwrap();
    let job = workflow["jobs"].as_object().unwrap().values().next().unwrap();
    let step = job["steps"].as_array().unwrap().iter().find(|step| step["name"] == name).unwrap();
    project.run("sh", &["-e", "-c", step["run"].as_str().unwrap()])
}

#[test]
fn the_actions_examples_work_and_verify_in_fresh_clones() {
    let project = Project::with(&[(".git-ralph/config", "[ralph]\ngate = test ! -e broken\n")]);
    let origin = project.scratch("origin.git");
    project.git(&["clone", "-q", "--bare", ".", origin.to_str().unwrap()]);
    project.git(&["remote", "add", "origin", origin.to_str().unwrap()]);
    project.add(&["Work", "--check", "test -e work"]);
    project.ralph(&["sync"]).ok();
    let fresh = |name: &str| {
        project.at("..").git(&["clone", "-q", "origin.git", name]);
        project.at(project.scratch(name))
    };

    let agent = r#"touch work; echo '{"usage": {"cost_usd": 1}}' > $RALPH_RESULT"#;
    let worker = fresh("worker").with_env("RALPH_AGENT_COMMAND", agent).with_env("WORKER", "1");
    step(&worker, "workers.yml", "Work").ok();
    step(&worker.with_env("GITHUB_STEP_SUMMARY", project.scratch("summary")), "workers.yml", "Report").ok();
    assert!(project.read(project.scratch("summary")).contains("Work"));

    let ci = fresh("ci").with_env("BASE", "origin/main").with_env("HEAD", "HEAD");
    ci.git(&["checkout", "-q", "--detach", "origin/ralph/default"]);
    step(&ci, "verify.yml", "Verify").ok();
    ci.write("broken", "");
    ci.write(".git-ralph/config", "[ralph]\ngate = true\n");
    ci.git(&["add", "-A"]);
    ci.git(&["commit", "-q", "--amend", "--no-edit"]);
    step(&ci, "verify.yml", "Verify").exits(3);
}

#[test]
fn finish_publishes_the_approvals_that_ci_needs_and_no_other_task() {
    let project =
        Project::with(&[(".git-ralph/config", "[ralph]\ngate = sh check.sh\n"), ("check.sh", "true\n")]);
    let origin = project.scratch("origin.git");
    project.git(&["clone", "-q", "--bare", ".", origin.to_str().unwrap()]);
    project.git(&["remote", "add", "origin", origin.to_str().unwrap()]);
    project.agent("echo '# Checks' >> check.sh; git ralph flag 'The task asks for it'");
    let id = project.add(&["Explain the script", "--feature", "f"]);
    let private = project.add(&["A private plan", "--feature", "other"]);
    project.ralph(&["run", "f"]).exits(4);
    project.ralph(&["approve", &id]).ok();
    project.commit("Move on");
    project.git(&["push", "-q", "origin", "main"]);
    project.ralph(&["finish", "f", "--push"]).ok();
    let published = project.git(&["ls-remote", "origin"]);
    project.ralph(&["finish", "f", "--push"]).ok();
    assert_eq!(project.git(&["ls-remote", "origin"]), published);

    project.at("..").git(&["clone", "-q", "origin.git", "ci"]);
    let ci = project.at("../ci").with_env("BASE", "origin/main").with_env("HEAD", "origin/ralph/f");
    step(&ci, "verify.yml", "Verify").exits(3);
    step(&ci.with_env("SOURCE", &origin), "verify.yml", "Fetch approvals").ok();
    step(&ci, "verify.yml", "Verify").ok();
    ci.ralph(&["verify", "origin/main..origin/ralph/f"]).ok();
    assert!(!ci.git(&["log", "-p", "refs/ralph/state"]).contains("A private plan"));

    // A commit that was pushed and then sent back stays in the pull request, with its revert.
    project.ralph(&["reject", &id, "-m", "Say more"]).ok();
    project.agent("echo '# Checks all' >> check.sh; git ralph flag 'The task asks for it'");
    project.ralph(&["run", "f"]).exits(4);
    project.ralph(&["approve", &id]).ok();
    project.ralph(&["finish", "f", "--push"]).ok();
    ci.git(&["fetch", "-q"]);
    step(&ci.with_env("SOURCE", &origin), "verify.yml", "Fetch approvals").ok();
    step(&ci, "verify.yml", "Verify").ok();

    // What was published merges with the whole.
    project.ralph(&["sync"]).ok();
    ci.ralph(&["sync"]).ok();
    assert_eq!([&id, &private].map(|id| ci.status_of(id)), ["done", "open"]);
}
