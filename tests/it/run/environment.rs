//! No agent is paid twice to meet a fault of the environment.

use crate::support::{BINARY, Project, runs::HONEST};

fn with_tasks(gate: &str) -> (Project, String) {
    let project = Project::with(&[(".gitignore", ".env\n.tools/\n")]);
    project.write(".env", "A=1\n");
    project.write(".tools/helper", "#!/bin/sh\n");
    project.config("ralph.gate", gate);
    project.agent(&format!("echo $RALPH_TASK >> ~/calls; {HONEST}"));
    let first = project.add(&["First", "--priority", "0"]);
    project.add(&["Second"]);
    (project, first)
}

#[test]
fn a_feature_stops_at_the_first_attempt_that_fails_as_its_base_does() {
    for (gate, cause) in [
        ("cat .env", "echo /.env >> .worktreeinclude"),
        ("test -e .tools/helper", "'.tools/helper' is ignored"),
        ("echo \"unset variable A, after 0.$$s\"; false", "'.env' is ignored"),
        ("cat notes.txt", "'notes.txt' is not committed"),
        ("up=..; cat $up/home/.gitconfig", "'../home/.gitconfig' is outside the repository"),
        ("echo lint a.py:$$:1: E501; false", "the linter that is installed today"),
        ("echo ECONNREFUSED; false", "ralph.teardown"),
    ] {
        let (project, _) = with_tasks(gate);
        project.write("notes.txt", "");
        let ran = project.ralph(&["run", "-j", "2", "--json"]).exits(3);
        let error = ran.events("error")[0].to_string();
        assert!(error.contains("just as it does with no change") && error.contains(cause), "{error}");
        assert!(error.contains("init --learn"));
        assert_eq!(project.marked("calls").len(), 1, "{gate}");
    }
}

#[test]
fn once_the_cause_is_mended_the_work_lands_unpaid_and_other_features_never_stopped() {
    let (project, first) = with_tasks("test $RALPH_FEATURE = other || cat .env");
    let other = project.add(&["Elsewhere", "--feature", "other"]);
    project.ralph(&["run"]).exits(3);
    assert_eq!(project.status_of(&other), "done");
    project.write(".worktreeinclude", ".env\n");
    project.ralph(&["run"]).ok();
    assert_eq!(project.outcomes(&first), ["gate_failed", "proven"]);
    assert_eq!(project.marked("calls").len(), 3);

    // The tip has a proof now, which says nothing of the machine as it is.
    project.write(".worktreeinclude", "");
    project.ralph(&["run", "default", "-m", "Third"]).exits(3).stderr_says("'.env' is ignored");
    assert_eq!(project.marked("calls").len(), 4);
}

#[test]
fn work_that_changes_how_a_red_base_fails_goes_on() {
    let project = Project::with_agent("echo $RALPH_ATTEMPT > done");
    project.config("ralph.gate", "echo \"expected 3, got $(cat done)\"; grep -q 3 done");
    let id = project.add(&["Mend it"]);
    project.ralph(&["run"]).ok();
    assert_eq!(project.outcomes(&id), ["gate_failed", "gate_failed", "proven"]);
}

#[test]
fn mending_a_gate_that_fails_in_silence_gets_all_its_attempts() {
    for gate in
        ["grep -qs 3 done", "grep -qs 3 done || { echo 'make: *** [Makefile:2: test] Error 1'; exit 2; }"]
    {
        let (project, first) = with_tasks(gate);
        project.agent(&format!("{HONEST}; test $RALPH_TASK != {first} || echo $RALPH_ATTEMPT > done"));
        project.ralph(&["run"]).ok();
        assert_eq!(project.outcomes(&first), ["gate_failed", "gate_failed", "proven"], "{gate}");
    }
}

#[test]
fn a_hook_that_no_change_can_pass_costs_one_call_at_most() {
    for (hook, calls, exit, said) in [
        (".tools/helper", 0, 1, "'.tools/helper' is ignored"),
        (". ./.tools/helper", 0, 1, "'.tools/helper' is ignored"),
        ("no-such-program", 0, 1, "ralph.setup"),
        ("git diff --cached --quiet || .tools/helper", 1, 3, "'.tools/helper' is ignored"),
        ("echo not on a Friday; false", 1, 3, "just as it does with no change"),
    ] {
        let (project, _) = with_tasks("true");
        project.write(".git/hooks/pre-commit", &format!("#!/bin/sh\n{hook}\n"));
        project.write(".git/hooks/post-commit", "#!/bin/sh\ntouch ~/committed\n");
        project.ralph(&["run"]).exits(exit).stderr_says(said);
        assert_eq!(project.marked("calls").len(), calls, "{hook}");
        assert!(!project.has_mark("committed"));
        if calls == 0 {
            project.ralph(&["doctor"]).exits(1).stdout_says(said);
        }
    }
}

#[test]
fn a_hook_that_only_refuses_an_empty_commit_stops_nothing() {
    let (project, _) = with_tasks("true");
    project.write(".git/hooks/pre-commit", "#!/bin/sh\n! git diff --cached --quiet\n");
    project.ralph(&["run"]).ok();
}

#[test]
fn new_failures_come_before_accepted_ones() {
    let gate = "echo 1..31; for n in $(seq 30); do echo \"not ok $n - old $n\"; seq 1000 1100; done
        if test -e broken; then echo 'not ok 31 - zebra'; echo '# lost its stripes'; else echo 'ok 31 - zebra'; fi; seq 2000";
    let project = Project::with_agent("touch broken");
    project.config("ralph.gate.tests.command", gate);
    project.git(&["config", "--unset", "ralph.gate"]);
    let id = project.add(&["Do it"]);
    project.ralph(&["run", "--once", "--accept-failures"]).exits(3).stderr_says("failed: zebra, old");
    let feedback = project.json(&["show", &format!("{id}@1")])["feedback"].as_str().unwrap().to_owned();
    assert!(
        feedback.contains("only with this change:\n- zebra\n") && feedback.contains("\n# lost its stripes"),
        "{feedback}"
    );
}

#[test]
fn json_has_every_file_of_a_failure() {
    let project = Project::with_agent(
        "for n in $(seq 40); do ln -s /$n link$n; done; git ralph check --json > ~/said; true",
    );
    let id = project.add(&["Do it"]);
    let ran = project.ralph(&["run", "--max-attempts", "1", "--json"]).exits(3);
    let checked: serde_json::Value = serde_json::from_str(&project.marked("said")[0]).unwrap();
    let held = &ran.events("run_end")[0]["features"][0]["held"][0];
    for json in [
        &ran.events("task_end")[0],
        &ran.events("hold")[0],
        held,
        &checked,
        &project.json(&["show", &format!("{id}@1")]),
    ] {
        assert_eq!(json["files"].as_array().map(Vec::len), Some(40), "{json}");
    }
}

#[test]
fn doctor_shows_a_short_excerpt_and_where_the_rest_is() {
    let (project, _) = with_tasks("seq 500; echo error: the cause; seq 5000; echo the end; false");
    let ran = project.ralph(&["doctor"]).exits(3).stdout_says("  error: the cause").stdout_says("  the end");
    assert!(ran.stdout.lines().count() < 25, "{ran}");
    let log = ran.stdout.lines().find_map(|line| line.trim().strip_prefix("log: ")).unwrap();
    assert_eq!(project.read(log).lines().count(), 5502);
}

/// Pip may put the program in the user's virtual environment, whose `pytest` would test the user's checkout.
#[test]
fn a_job_finds_git_ralph_but_not_the_programs_beside_it() {
    let project = Project::with(&[(".gitignore", ".venv\n")]);
    project.write(".venv/bin/neighbour", "#!/bin/sh\n");
    project.run("cp", &[BINARY, ".venv/bin"]).ok();
    let script = "git ralph --version && ! command -v neighbour";
    project.config("ralph.gate", script);
    project.agent(&format!("{script} && {HONEST}"));
    let mut path: Vec<_> = std::env::split_paths(&project.env["PATH"]).collect();
    path.retain(|dir| !dir.join("git-ralph").exists() || dir.join("git").exists());
    path.insert(0, project.dir.join(".venv/bin"));
    let project = project.with_env("PATH", std::env::join_paths(path).unwrap());
    project.git(&["ralph", "run", "-m", "Do it", "--once"]);
}
