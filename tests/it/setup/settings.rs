//! Which source of settings wins, and what is said about a bad one.

use git_ralph::config::Key;
use serde_json::json;

use crate::support::Project;

fn gates(project: &Project, args: &[&str]) -> Vec<String> {
    let shown = project.run("git", &[args, &["--dry-run", "--json"]].concat()).ok().json();
    shown["gates"].as_array().unwrap().iter().map(|gate| gate["command"].as_str().unwrap().into()).collect()
}

const INIT: &[&str] = &["ralph", "init"];

#[test]
fn each_source_replaces_the_weaker_ones() {
    let project = Project::with(&[("go.mod", "")]);
    assert_eq!(gates(&project, INIT), ["go test ./..."]);

    project.write(".git-ralph/config", "[ralph]\ngate = shared one\ngate = shared two\n");
    assert_eq!(gates(&project, INIT), ["go test ./..."], "only a committed config counts");
    project.commit("Share");
    assert_eq!(gates(&project, INIT), ["shared one", "shared two"]);

    project.git(&["config", "--global", "ralph.gate", "global"]);
    assert_eq!(gates(&project, INIT), ["global"]);
    project.config("ralph.gate", "local");
    assert_eq!(gates(&project, INIT), ["local"]);
    assert_eq!(gates(&project, &["-c", "ralph.gate=it's a=b!", "ralph", "init"]), ["it's a=b!"]);
    let project = project.with_env("RALPH_GATE", "environment");
    assert_eq!(gates(&project, INIT), ["environment"]);
    assert_eq!(gates(&project, &["ralph", "init", "--gate", "flag"]), ["flag"]);
}

#[test]
fn a_config_saved_on_windows_reads_like_a_clean_one() {
    let config = "\u{feff}# Ours\r\n\r\n[Ralph]\r\n\tTDD\r\n[ralph \"gate.web\"]\r\n\tCommand = \"a; b\"\r\n\
                  \tdir = ./web/\r\n\tkind = Lint";
    let shown = Project::with(&[(".git-ralph/config", config)]).json(&["init", "--dry-run"]);
    assert_eq!(shown["gates"], json!([{"name": "web", "command": "a; b", "dir": "web", "kind": "lint"}]));
}

#[test]
fn an_empty_set_up_turns_off_the_detected_one() {
    let project = Project::with(&[("package.json", "{}")]);
    project.config("ralph.setup", "");
    assert_eq!(project.json(&["init", "--dry-run"])["setup"], json!([]));
}

#[test]
fn a_bad_setting_is_named_with_its_fix() {
    let project = Project::with(&[]);
    for (setting, said) in [
        ("ralph.maxAtempts=2", "did you mean 'ralph.maxAttempts'?"),
        ("ralph.role.dev.modle=x", "did you mean 'ralph.role.dev.model'?"),
        ("ralph.role.dev.timeout=1m", "under 'ralph.role.dev' there are agent, model"),
        ("ralph.dev.model=x", "the groups are role.NAME"),
        ("ralph.maxAttempts=0", "bad value '0' for ralph.maxAttempts: expected a whole number above 0"),
        ("ralph.timeout=soon", "such as 90s"),
        ("ralph.timeout=30M", "small 'm'"),
        ("ralph.budget=NaN", "expected dollars"),
        ("ralph.budget=2,50", "expected dollars"),
        ("ralph.tokenBudget=99999999999999999999k", "expected a number of tokens"),
        ("ralph.tdd=maybe", "expected true or false"),
        ("ralph.docsDir=../up", "inside the repository"),
        ("ralph.cache=.git/hooks", "inside the repository"),
        ("ralph.remotePrefix=ralph", "the start of a ref"),
        ("ralph.gate.web.dir=web", "there is no ralph.gate.web.command"),
        ("ralph.price.gpt-5.5.input=1", "both 'input' and 'output'"),
        ("ralph.apiKeyVariable=sk-made-up", "bad value '...'"),
    ] {
        project
            .run("git", &["-c", setting, "ralph", "init", "--dry-run"])
            .exits(1)
            .stderr_says(said)
            .stderr_says("hint: ");
    }
    project
        .with_env("RALPH_JOBS", "many")
        .ralph(&["init", "--dry-run"])
        .exits(1)
        .stderr_says("for RALPH_JOBS");
}

#[test]
fn a_bad_committed_config_is_named_with_its_fix() {
    for (config, said) in [
        ("[ralph]\ngate = a\n= b\n", "line 3 is not git-config syntax"),
        ("gate = make\n", "text before the first [ralph]"),
        ("[raplh]\ngate = make\n", "must be [ralph], not [raplh]"),
        ("[ralph]\ngate\n", "'ralph.gate' has no value"),
        ("[ralph]\ntrustRemote = true\n", "only a clone's own git config"),
    ] {
        let project = Project::with(&[(".git-ralph/config", config)]);
        project
            .ralph(&["init", "--dry-run"])
            .exits(1)
            .stderr_says(said)
            .stderr_says("commit that on the base");
    }
}

#[test]
fn a_committed_config_reaches_nothing_of_the_users() {
    for (key, value) in [
        ("ralph.notify", "true"),
        ("ralph.agentCommand", "true"),
        ("ralph.acpCommand", "true"),
        ("ralph.apiUrl", "http://example.invalid"),
        ("ralph.apiKeyVariable", "MADE_UP"),
        ("ralph.prompt", "~/mine.md"),
        ("ralph.prompt", "/mine.md"),
        ("ralph.role.dev.prompt", "../mine.md"),
        ("ralph.label.ui.prompt", ".git/config"),
        ("ralph.prompt", "link.md"),
    ] {
        let project = Project::with(&[(".git-ralph/config", ""), ("~/mine.md", ""), ("mine.md", "")]);
        std::os::unix::fs::symlink("../mine.md", project.dir.join("link.md")).unwrap();
        project.git(&["config", "--file", ".git-ralph/config", key, value]);
        project.commit("Share");
        let refusal = format!("only a clone's own git config can set {key}");
        project.ralph(&["init", "--dry-run"]).exits(1).stderr_says(&refusal);
        // A feature's base cannot be edited, so the user's own value must be a way on.
        project.config(key, value);
        project.ralph(&["init", "--dry-run"]).ok();
    }
    let files = [(".git-ralph/config", "[ralph]\nprompt = ./ours.md\n"), ("ours.md", "Be brief.")];
    Project::with(&files).ralph(&["init", "--dry-run"]).ok();
}

#[test]
fn an_agents_command_is_not_saved_among_the_shared_settings() {
    let project = Project::with(&[]);
    project.ralph(&["init", "--shared", "--gate", "true", "--agent-command", "sh agent.sh"]).ok();
    project.commit("Share");
    assert!(!project.read(".git-ralph/config").contains("agent.sh"));
    assert_eq!(project.json(&["init", "--dry-run"])["agent"], "command");
}

#[test]
fn pytest_is_installed_only_if_the_gates_or_the_tests_may_need_it() {
    for (gate, test, is_installed) in [
        (None, "import unittest", true),
        (Some("python3 -m unittest"), "import unittest", false),
        (Some("python3 run.py"), "from unittest import TestCase", false),
        (Some("make test"), "import unittest", true),
        (Some("python3 run.py"), "import pytest, unittest.mock", true),
        (Some("python3 run.py"), "def test_a(): assert 1", true),
    ] {
        let project = Project::with(&[("tests/test_a.py", test), ("Makefile", "test:\n\tpytest -q\n")]);
        gate.iter().for_each(|gate| project.config("ralph.gate", gate));
        let setup = project.json(&["init", "--dry-run"])["setup"].to_string();
        assert_eq!(setup.contains("pytest"), is_installed, "{gate:?}, {test}: {setup}");
    }
}

#[test]
fn the_manual_has_every_key() {
    let manual = include_str!("../../../docs/settings.md");
    for key in Key::general() {
        assert!(manual.contains(&format!("`ralph.{key}`")), "docs/settings.md lacks ralph.{key}");
    }
}
