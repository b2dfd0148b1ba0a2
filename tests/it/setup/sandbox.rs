//! The sandbox's settings. What it enforces is tested in the second suite.

use crate::support::{Project, runs::HONEST};

#[test]
fn a_run_refuses_to_start_where_its_sandbox_does_not_work() {
    let project = Project::with_agent(&format!("touch ~/called; {HONEST}"));
    project.config("ralph.sandbox", if cfg!(target_os = "macos") { "landlock" } else { "seatbelt" });
    project.add(&["Do it"]);
    project
        .ralph(&["run"])
        .exits(1)
        .stderr_says("no sandbox works")
        .stderr_says("git config ralph.sandbox off");
    project.ralph(&["doctor"]).exits(1).stdout_says("no sandbox works");
    assert!(!project.has_mark("called"));
    project.config("ralph.sandbox", "off");
    project.ralph(&["run"]).ok().stderr_says("unconfined");
}

#[test]
fn committed_settings_cannot_open_the_sandbox() {
    for (key, value) in [
        ("allowWrite", "~"),
        ("allowRead", "~/.ssh"),
        ("allowEnv", "A"),
        ("sandbox", "off"),
        ("sandbox", "landlock"),
        ("sandbox", "env"),
    ] {
        let project = Project::with(&[(".git-ralph/config", &format!("[ralph]\n{key} = {value}\n"))]);
        project.write("../home/.config/git/config", "");
        let ran = project.ralph(&["run", "-m", "Do it", "--gate", "true", "--agent-command", HONEST]);
        ran.exits(1).stderr_says(&format!("only a clone's own git config can set ralph.{key}"));
    }
}

#[test]
fn what_is_allowed_must_be_a_path_or_a_name() {
    for (variable, value, said) in [
        ("RALPH_ALLOW_WRITE", "/var:build", "starts with / or ~/"),
        ("RALPH_ALLOW_READ", "~other", "starts with / or ~/"),
        ("RALPH_ALLOW_ENV", "AWS_*", "the name of one variable"),
    ] {
        let project = Project::with_agent(HONEST).with_env(variable, value);
        project.ralph(&["run", "-m", "Do it"]).exits(1).stderr_says(variable).stderr_says(said);
    }
}
