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
fn the_manual_has_every_key() {
    let manual = include_str!("../../../docs/settings.md");
    for key in Key::general() {
        assert!(manual.contains(&format!("`ralph.{key}`")), "docs/settings.md lacks ralph.{key}");
    }
}
