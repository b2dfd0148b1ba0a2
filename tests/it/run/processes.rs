//! The log of subprocesses, and time limits across a suspension.

use std::{thread, time::Duration};

use git_ralph::process::Signal;

use crate::support::{
    Project,
    runs::{HONEST, until},
};

fn log_of_the_run(project: &Project) -> String {
    project.run("sh", &["-c", "cat ~/.local/state/git-ralph/*/.runs/*.log"]).ok().out()
}

#[test]
fn every_subprocess_is_logged_with_its_time_and_exit_code() {
    let project = Project::with_agent("exit 7");
    project.config("ralph.setup", "true set-up");
    project.config("ralph.gate", "true gate");
    let ran = project.ralph(&["run", "-m", "Do it", "--max-attempts", "1", "-v"]).exits(3);
    for text in [ran.stderr, log_of_the_run(&project)] {
        for (code, command) in
            [(0, "git .* worktree add"), (0, ".*true set-up"), (0, ".*true gate"), (7, "/bin/sh")]
        {
            let line = regex::Regex::new(&format!(r"\[exit {code}, \d+\.\d{{3}}s\] {command}")).unwrap();
            assert!(line.is_match(&text), "{line} is not in:\n{text}");
        }
    }
    assert!(!project.ralph(&["run"]).stderr.contains("[exit"));
}

#[test]
fn a_logged_command_is_one_line_with_no_secret_and_no_control() {
    let project = Project::with_agent(HONEST);
    project.config("ralph.setup", ": https://me:Tr0ub4dor9q@example.invalid/\n: '\x1b[31m\x07' second");
    let ran = project.ralph(&["run", "-m", "Do it", "-v"]).ok();
    for text in [ran.stderr, log_of_the_run(&project)] {
        let line =
            text.lines().find(|line| line.contains("[exit 0") && line.contains("https://me:")).unwrap();
        assert!(
            line.contains("second") && !line.contains("Tr0ub4dor") && !line.contains(['\x1b', '\x07']),
            "{line}"
        );
    }
}

#[test]
fn a_suspension_counts_towards_no_limit() {
    const LIMIT: Duration = Duration::from_secs(5);
    let slow = format!("touch ~/started; {}", until("go"));
    thread::scope(|threads| {
        for step in ["agent", "ralph.gate", "ralph.setup", "hook"] {
            let slow = &slow;
            threads.spawn(move || {
                let project = Project::with_agent(HONEST);
                match step {
                    "agent" => project.agent(&format!("{slow}; {HONEST}")),
                    "hook" => project.write(".git/hooks/pre-commit", &format!("#!/bin/sh\n{slow}\n")),
                    key => project.config(key, slow),
                }
                for key in ["ralph.timeout", "ralph.silence", "ralph.gateTimeout"] {
                    project.config(key, &format!("{}s", LIMIT.as_secs()));
                }
                let id = project.add(&["Do it"]);
                let run = project.spawn(&["run"]);
                project.await_mark("started");
                run.signal(Signal::STOP);
                thread::sleep(LIMIT + Duration::from_secs(1));
                run.signal(Signal::CONT);
                // The job must outlast the runner's next look at its limits.
                thread::sleep(Duration::from_millis(300));
                project.mark("go");
                run.wait().ok();
                assert_eq!(project.outcomes(&id), ["proven"], "{step}");
                assert!(!log_of_the_run(&project).contains("[timed out"), "{step}");
            });
        }
    });
}
