//! `git ralph doctor`

use serde_json::Value;

use crate::support::Project;

/// The one check that failed, which must come with a fix.
#[track_caller]
fn failure(project: &Project, exit: i32) -> Value {
    let checks = project.ralph(&["doctor", "--json"]).exits(exit).json();
    let is_failure = |check: &&Value| check["status"] == "failed" || check["status"] == "red";
    let failed: Vec<_> = checks.as_array().unwrap().iter().filter(is_failure).collect();
    assert!(failed.len() == 1 && failed[0]["fixes"][0].is_string(), "{checks:#}");
    failed[0].clone()
}

#[test]
fn it_runs_set_up_and_gates_on_head_and_calls_no_agent() {
    let project = Project::with_agent("touch $HOME/called");
    project.config("ralph.setup", "echo set-up >> $HOME/ran");
    project.config("ralph.gate", "echo gate >> $HOME/ran; test ! -e broken");
    project.write("broken", "Only in the checkout.");
    project.ralph(&["doctor", "--quick"]).ok().stdout_says("(not run)");
    assert!(!project.has_mark("ran"));

    project.ralph(&["doctor"]).ok().stdout_says("Test <test@example.com>");
    assert_eq!(project.marked("ran"), ["set-up", "gate"]);
    assert!(!project.has_mark("called"));
    assert_eq!(project.git(&["status", "--porcelain"]), "?? broken");
}

#[test]
fn a_proof_from_earlier_does_not_stand_in_for_running_the_gate() {
    let project = Project::with_agent("echo x >work");
    project.config("ralph.gate", "test ! -e $HOME/uninstalled");
    project.ralph(&["run", "-m", "Work"]).ok();
    project.git(&["merge", "-q", "ralph/default"]);
    project.mark("uninstalled");
    assert_eq!(failure(&project, 3)["check"], "gate");
}

#[test]
fn each_failure_comes_with_a_fix() {
    for (key, value, exit, check, said) in [
        ("ralph.gate", "echo what went wrong; false", 3, "gate", "what went wrong"),
        ("ralph.gate", "no-such-program", 1, "gate", "git config ralph.gate"),
        ("ralph.gate", "", 1, "gate", "no gate was detected"),
        ("ralph.setup", "echo no registry; false", 1, "set-up", "no registry"),
        ("ralph.role.review.agent", "nobody", 1, "agent", "no agent 'nobody'"),
        ("core.hooksPath", ".husky/_", 1, "hooks", "a fresh worktree does not have"),
        ("ralph.timout", "1m", 1, "settings", "ralph.timeout"),
    ] {
        let project = Project::with_agent("true");
        project.write("main.c", "");
        project.commit("Add code");
        project.config(key, value);
        let failed = failure(&project, exit);
        assert!(failed["check"] == check && failed.to_string().contains(said), "{failed:#}");
    }
}

#[test]
fn hooks_that_set_up_makes_are_found_and_what_may_stop_a_task_is_a_warning() {
    let project = Project::with(&[(".gitignore", "hooks\n")]);
    for (key, value) in [
        ("core.hooksPath", "hooks"),
        ("ralph.setup", "mkdir hooks"),
        ("ralph.gate", "true"),
        ("ralph.uiGate", "echo no flows"),
        ("ralph.apiUrl", "http://127.0.0.1:1/v1"),
    ] {
        project.config(key, value);
    }
    let checks = project.json(&["doctor"]);
    let status =
        |name| &checks.as_array().unwrap().iter().find(|check| check["check"] == name).unwrap()["status"];
    assert_eq!(["hooks", "ui gate", "agent"].map(status), ["ok", "warning", "warning"]);
}

#[test]
fn a_missing_identity_and_an_old_git_are_failures() {
    let project = Project::with_agent("true");
    let real = which::which("git").unwrap();
    let old = format!(
        "#!/bin/sh\ntest \"$1\" = version && echo git version 2.9.5 || exec '{}' \"$@\"\n",
        real.display()
    );
    project.write(project.scratch("old/git"), &old);
    let path = format!("{}:{}", project.scratch("old").display(), project.env["PATH"].display());
    assert_eq!(failure(&project.with_env("PATH", path), 1)["check"], "git");

    project.write(project.scratch("home/.gitconfig"), "[user]\nuseConfigOnly = true\n");
    assert_eq!(failure(&project, 1)["check"], "identity");
}

#[test]
fn a_damaged_record_is_restored() {
    let project = Project::with_agent("true");
    let id = project.add(&["Keep me"]);
    let state = project.at(project.scratch("state"));
    project.git(&["worktree", "add", "-q", "--detach", state.dir.to_str().unwrap(), "refs/ralph/state"]);
    state.write(state.git(&["ls-files", "tasks"]), "{");
    state.commit("Damage");
    state.git(&["update-ref", "refs/ralph/state", "HEAD"]);
    project.ralph(&["show", &id]).exits(1).stderr_says("git ralph doctor");

    project.ralph(&["doctor", "--quick"]).ok().stdout_says("restored");
    project.ralph(&["show", &id]).ok().stdout_says("Keep me");
}
