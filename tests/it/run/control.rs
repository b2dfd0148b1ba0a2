use std::fs::File;

use git_ralph::process::Signal;

use crate::support::{
    Project, eventually,
    runs::{HONEST, until},
    wait::lock,
};

/// Two tasks, whose agent works and then waits for the mark `go`.
fn waiting() -> (Project, String) {
    let project = Project::with_agent(&format!("{HONEST}; touch $HOME/started; {}", until("go")));
    let first = project.add(&["First"]);
    project.add(&["Second"]);
    (project, first)
}

#[test]
fn a_second_run_exits_6_and_names_the_holder() {
    let (project, _) = waiting();
    let run = project.spawn(&["run"]);
    project.await_mark("started");
    for args in [&["run"][..], &["run", "default"]] {
        project.ralph(args).exits(6).stderr_says(&format!("process {}", run.child.id()));
    }
    project.mark("go");
    run.wait().ok();
}

#[test]
fn an_interrupt_keeps_the_work() {
    let (project, first) = waiting();
    let run = project.spawn(&["run"]);
    project.await_mark("started");
    run.signal(Signal::INT);
    run.wait().exits(130).stdout_says("the work so far is kept");
    let attempt = &project.attempts(&first)[0];
    assert!(project.files_on(&attempt.snapshot.unwrap().to_string()).contains(&format!("{first}.txt")));
    assert_eq!(
        (project.outcomes(&first), project.status_of(&first)),
        (vec!["interrupted".into()], "open".into())
    );
}

#[test]
fn a_detached_run_can_be_watched_and_cancelled() {
    let (project, first) = waiting();
    let detached = project.json(&["run", "--detach"]);
    project.await_mark("started");
    let status = project.json(&["status"]);
    assert_eq!((&status["runs"][0]["run"], &status["runs"][0]["state"]), (&detached["run"], &"live".into()));
    assert_eq!(status["runs"][0]["tasks"][0]["task"], first);

    let tail = project.spawn(&["tail", "--json"]);
    project.ralph(&["cancel"]).ok().stdout_says("will stop");
    project.ralph(&["status"]).ok().stdout_says("is cancelled");
    project.mark("go");
    assert_eq!(tail.wait().ok().events("run_end")[0]["stopped"], "cancelled");
    assert_eq!(project.landed(), std::slice::from_ref(&first));
    project.ralph(&["tail", &first]).ok().stderr_says("proven: First");
}

#[test]
fn cancel_now_stops_the_agent() {
    let (project, first) = waiting();
    let run = project.spawn(&["run"]);
    project.await_mark("started");
    project.ralph(&["cancel", "default", "--now"]).ok().stdout_says("has stopped");
    run.wait().exits(143);
    assert_eq!(project.outcomes(&first), ["interrupted"]);
}

#[test]
fn a_detached_run_that_cannot_start_says_why() {
    let project = Project::with(&[("code.c", "\n")]);
    project
        .ralph(&["run", "-m", "Do it", "--detach", "--agent-command", "true"])
        .exits(1)
        .stderr_says("no gate");
}

#[test]
fn status_shows_a_crash_and_a_wait() {
    let project = Project::with_agent("exit 75");
    project.config("ralph.outageWait", "10m");
    let run = project.spawn(&["run", "-m", "Do it"]);
    eventually("the run waits", || project.json(&["status"])["runs"][0]["state"] == "waiting");
    drop(run);
    project.ralph(&["status"]).ok().stdout_says("crashed");
    project.ralph(&["report"]).ok().stderr_says("crashed; `git ralph run` carries on");
}

#[test]
fn status_and_report_say_why_the_last_run_stopped() {
    let project = Project::with_agent(HONEST);
    for title in ["One", "Two"] {
        project.add(&[title]);
    }
    let says = |command| project.ralph(&[command]).ok().stdout;
    project.ralph(&["run", "--max-iterations", "1"]).exits(5);
    assert!(["status", "report"].map(says).iter().all(|said| said.starts_with("the last run stopped: ")));
    project.ralph(&["run", "--setup", "false"]).exits(1);
    for said in ["status", "report"].map(says) {
        assert!(
            said.lines().next().unwrap().contains("'false'") && said.matches("stopped").count() == 1,
            "{said}"
        );
    }
    project.ralph(&["run"]).ok();
    assert!(["status", "report"].map(says).iter().all(|said| !said.contains("stopped")));
}

#[test]
fn status_tells_a_merged_feature_from_one_that_is_only_done() {
    let project = Project::with_agent(HONEST);
    project.ralph(&["drop", &project.add(&["Not wanted", "--feature", "gone"])]).ok();
    project.ralph(&["run", "-m", "Do it"]).ok();
    assert!(!project.ralph(&["status"]).ok().stderr_says("git ralph finish default").stdout.contains("gone"));
    project.git(&["merge", "-q", "ralph/default"]);
    project.ralph(&["status"]).ok().stdout_says("1 task done and merged");
}

#[test]
fn a_plan_can_be_rehearsed_before_it_is_imported_and_a_chain_is_pointed_out() {
    let project = Project::with_agent(HONEST);
    project.write("plan.md", "- [ ] One\n- [ ] Two\n- [ ] Three\n");
    let rehearsal = project.json(&["run", "plan.md", "--dry-run"]);
    assert_eq!(rehearsal["order"][2]["title"], "Three");
    assert!(rehearsal["prompt"].as_str().unwrap().contains("One"));
    assert_eq!(project.git(&["for-each-ref", "refs/ralph"]), "");
    project.ralph(&["run", "plan.md", "-j", "2"]).ok().stderr_says("only one of 3 tasks can start");
}

#[test]
fn a_failed_agents_last_words_are_its_reason() {
    let project = Project::with_agent("echo Starting; echo 'No such model' >&2; exit 9");
    project
        .ralph(&["run", "-m", "Do it", "--once"])
        .exits(3)
        .stderr_says("exited with code 9: No such model");
}

#[cfg(target_os = "linux")]
#[test]
fn a_bubblewrap_that_dies_as_it_starts_cannot_keep_a_run_from_ending() {
    let project = Project::with_agent("sleep 600");
    project.config("ralph.sandbox", "bubblewrap");
    let home = project.scratch("home").display().to_string();
    // Its child is left waiting, with all its files open.
    let script = format!(
        "#!/bin/sh\nexec 3<&0\n: > {home}/stuck\n(while test -d {home}; do /bin/sleep 0.1; done) <&3 &\nexit 1\n"
    );
    project.write("../bin/bwrap", &script);
    let path = [project.scratch("bin").as_os_str(), &project.env["PATH"]].join(":".as_ref());
    project.with_env("PATH", path).ralph(&["run", "-m", "Do it"]).exits(1).stderr_says("no sandbox works");
    assert!(project.has_mark("stuck"));
}

#[test]
fn a_command_that_waits_for_a_lock_can_be_interrupted() {
    let project = Project::with_agent(HONEST);
    project.ralph(&["run", "-m", "First"]).ok();
    let id = project.add(&["Second"]);
    project.write(".git/ralph/spare/default", "");
    let _held = lock(File::open(project.dir.join(".git/ralph/spare/default")).unwrap());
    for command in ["take", "close"] {
        let waiting = project.spawn(&[command, &id]);
        eventually("it says why it waits", || waiting.stderr().contains("waiting for another command"));
        waiting.signal(Signal::INT);
        waiting.wait().exits(130);
    }

    let _held = lock(File::open(project.dir.join(".git/ralph/features/default")).unwrap());
    let run = project.spawn(&["run", "default", "--json"]);
    eventually("the run starts", || run.stdout().contains("run_start"));
    run.signal(Signal::INT);
    run.wait().exits(130);
    assert_eq!(project.status_of(&id), "open");
}
