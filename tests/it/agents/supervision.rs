//! What `supervise` promises. The second suite runs these again by the portable means, which need `ps`.

use std::{fs, sync::Arc, time::Duration};

use git_ralph::{
    process::{self, Cancel, Cmd, Ended, Flow, Limits, Scope},
    sandbox::{Backend, Policy},
};

use super::jobs::{Brood, PATIENT, scope_of, watch};
use crate::support::{Project, eventually, wait::with_growing_limit};

fn with_scope(test: impl Fn(&Scope)) {
    test(&scope_of(&super::supervised()));
}

fn run(scope: &Scope, script: &str) -> (Ended, Vec<String>) {
    watch(scope, PATIENT, script, |_| Flow::Continue)
}

#[test]
fn a_job_ends_as_it_would_in_a_shell() {
    with_scope(|scope| {
        assert_eq!(
            run(scope, "printf 'a\\r\\nb'; echo c >&2; exit 7"),
            (Ended::Exited(7), vec!["a".into(), "b".into()])
        );
        assert_eq!(run(scope, "kill -9 $$").0, Ended::Exited(137));
        assert_eq!(run(scope, "kill 0").0, Ended::Exited(143));
        let log = scope.scratch.join("log");
        let ended = process::supervise(&Cmd::new("no-such-program"), scope, PATIENT, &log, &mut |_, _| {
            Flow::Continue
        });
        assert_eq!(ended.unwrap(), Ended::Exited(127));
        assert!(fs::read_to_string(log).unwrap().contains("cannot start 'no-such-program'"));
    });
}

#[test]
fn a_watchdog_serves_job_after_job_and_passes_nothing_between_them() {
    let project = Project::nothing();
    let (scope, path) = (scope_of(&project), project.scratch("lock"));
    let lock = fs::File::create(&path).unwrap();
    lock.lock().unwrap();
    let mut first = Scope { locks: vec![Arc::new(lock)], ..scope.clone() };
    first.env.push(("KEY".into(), Some("secret".into())));
    let script = "echo $PPID; echo ${KEY-none}";
    let (before, after) = (run(&first, script).1, run(&scope, script).1);
    assert_eq!((&before[0], &*before[1], &*after[1]), (&after[0], "secret", "none"));
    drop(first);
    // Another test's child may hold a copy between its fork and its exec.
    eventually("the lock is free", || fs::File::open(&path).unwrap().try_lock().is_ok());

    let watchdog = after[0].parse().unwrap();
    drop(scope);
    eventually("it has ended", || !process::is_running(watchdog));
}

#[test]
fn input_larger_than_a_pipe_arrives_whole_and_need_not_be_read() {
    let project = Project::nothing();
    let scope = scope_of(&project);
    for script in ["cat > input", "true"] {
        let cmd = Cmd::shell(script).input("x".repeat(3 << 20));
        let ended =
            process::supervise(&cmd, &scope, PATIENT, &project.scratch("log"), &mut |_, _| Flow::Continue);
        assert_eq!(ended.unwrap(), Ended::Exited(0));
    }
    assert_eq!(project.read("input").len(), 3 << 20);
}

#[test]
fn nothing_outlives_a_job_that_succeeds() {
    with_scope(|scope| {
        let brood = Brood::unique();
        assert_eq!(run(scope, &brood.script()), (Ended::Exited(0), vec!["ready".into()]));
        assert_eq!(brood.alive(), 0);
    });
}

#[test]
fn nothing_outlives_a_job_that_is_cancelled() {
    with_scope(|scope| {
        let (brood, parent) = (Brood::unique(), Cancel::default());
        let scope = Scope { cancel: parent.child(), ..scope.clone() };
        let (ended, _) = watch(&scope, PATIENT, &(brood.script() + "sleep 600"), |_| {
            assert!(parent.is_cancelled() || brood.alive() >= 3);
            parent.cancel();
            Flow::Continue
        });
        assert_eq!((ended, brood.alive()), (Ended::Cancelled, 0));
    });
}

#[test]
fn nothing_outlives_a_watchdog_that_is_killed() {
    with_scope(|scope| {
        let brood = Brood::unique();
        let (ended, _) = run(scope, &(brood.script() + "kill -9 $PPID; sleep 600"));
        assert_eq!((ended, brood.alive()), (Ended::Signalled, 0));
    });
}

#[cfg(target_os = "linux")]
#[test]
fn an_orphan_cannot_hide_by_clearing_its_environment() {
    let (project, brood) = (Project::nothing(), Brood::unique());
    project.write("brood", &brood.script());
    assert_eq!(run(&scope_of(&project), "env -i PATH=$PATH sh brood").1, ["ready"]);
    assert_eq!(brood.alive(), 0);
}

#[test]
fn time_and_silence_are_limited() {
    let project = Project::nothing();
    let (scope, moment) = (scope_of(&project), Duration::from_millis(100));
    let ends = |limits, script, expected| {
        let (ended, lines) = watch(&scope, limits, script, |_| Flow::Continue);
        assert_eq!(ended, expected);
        !lines.is_empty()
    };
    let chatty = "while :; do echo busy; sleep 0.01; done";
    with_growing_limit(moment, |wall| ends(Limits { wall, silence: None }, chatty, Ended::TimedOut));
    with_growing_limit(moment, |limit| {
        ends(Limits { silence: Some(limit), ..PATIENT }, "echo started; sleep 600", Ended::Silent)
    });
}

#[test]
fn a_job_is_interrupted_before_it_is_killed() {
    with_scope(|scope| {
        let script = "trap 'echo last words; exit' INT; echo ready; while :; do sleep 0.05; done";
        let (ended, lines) = watch(scope, PATIENT, script, |_| Flow::Stop);
        assert_eq!((ended, lines), (Ended::Stopped, vec!["ready".into(), "last words".into()]));
    });
}

#[test]
fn a_job_that_hangs_after_its_result_and_ignores_interrupts_is_killed() {
    let project = Project::nothing();
    let (ended, _) =
        watch(&scope_of(&project), PATIENT, "trap '' INT; echo done; sleep 600", |_| Flow::WindDown);
    assert_eq!(ended, Ended::Stopped);
}

#[test]
fn the_job_does_not_get_the_locks() {
    let project = Project::nothing();
    let lock = fs::File::create(project.scratch("lock")).unwrap();
    let scope = Scope { locks: vec![Arc::new(lock)], ..scope_of(&project) };
    let script = "for fd in 3 4 5 6 7 8 9; do (echo written >&$fd) 2>/dev/null; done; echo tried";
    assert_eq!(run(&scope, script).1, ["tried"]);
    assert_eq!(project.read(project.scratch("lock")), "");
}

#[test]
fn a_flood_leaves_its_start_and_end_in_a_bounded_log() {
    let project = Project::nothing();
    let scope = scope_of(&project);
    let script = "echo first; dd if=/dev/zero bs=1000000 count=20 2>/dev/null; printf '\\n\\377\\n'
        yes $(printf %01000d 0) | head -n 30000; echo last";
    let (ended, lines) = run(&scope, script);
    assert_eq!((ended, lines.len()), (Ended::Exited(0), 30_004));
    assert_eq!((lines[1].len(), &*lines[2]), (2 << 20, "\u{fffd}"));
    let log = fs::read(scope.scratch.join("log")).unwrap();
    assert!(log.len() <= 8 << 20 && log.starts_with(b"first\n") && log.ends_with(b"0\nlast\n"));
    assert!(String::from_utf8_lossy(&log).contains("bytes left out]"));
}

#[test]
fn a_wrapper_gets_the_job_and_the_paths_to_protect() {
    let project = Project::nothing();
    project.write("wrap", "#!/bin/sh\necho \"$1 $RALPH_READ_ONLY $RALPH_WRITABLE\"; shift; exec \"$@\"\n");
    let wrapper = Backend::Wrapper(format!("{}/wrap 'an option'", project.dir.display()));
    let policy = Policy {
        protected: vec!["/a".into(), "/c".into()],
        writable: vec!["/b".into()],
        ..Policy::default()
    };
    let scope = Scope { launcher: wrapper.launcher(&policy).unwrap(), ..scope_of(&project) };
    assert_eq!(run(&scope, "echo \"it's $((1 + 1))\"").1, ["an option /a:/c /b", "it's 2"]);
}

#[test]
fn a_program_planted_on_the_jobs_path_does_not_replace_ours() {
    let project = Project::nothing();
    project.write("git", "#!/bin/sh\nexit 9\n");
    let scope = scope_of(&project.with_env("PATH", &project.dir));
    let cmd = Cmd::new("git").arg("--version");
    let ended =
        process::supervise(&cmd, &scope, PATIENT, &project.scratch("log"), &mut |_, _| Flow::Continue);
    assert_eq!(ended.unwrap(), Ended::Exited(0));
}

#[test]
fn a_detached_command_runs_on_and_a_streamed_one_reports_its_failure() {
    let project = Project::nothing();
    scope_of(&project);
    let log = project.scratch("detached");
    let pid = process::detach(&Cmd::shell("echo $$"), &log).unwrap();
    eventually("it has written", || project.read(&log) == format!("{pid}\n"));

    let mut stream = Cmd::shell("cat; echo why >&2; exit 1").input("text").stream().unwrap();
    assert_eq!(std::io::read_to_string(&mut stream).unwrap(), "text");
    assert!(stream.finish().unwrap_err().to_string().ends_with("failed: why"));
}
