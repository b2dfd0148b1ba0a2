//! Supervision inside bubblewrap.

use git_ralph::{
    process::{Cmd, Ended, Flow, Scope, supervise},
    sandbox::{Backend, Policy},
};

use super::jobs::{Brood, PATIENT, scope_of, watch};
use crate::support::Project;

fn confined(project: &Project, policy: Policy) -> Scope {
    let policy = Policy { side: project.scratch("side"), ..policy };
    let launcher = Backend::Bubblewrap { overlays_temp: false }.launcher(&policy).unwrap();
    Scope { launcher, ..scope_of(project) }
}

#[test]
fn mounts_apply_in_order_and_cannot_be_undone() {
    let project = Project::nothing();
    project.write("open/file", "");
    let policy = Policy {
        writable: vec![project.scratch(""), project.dir.join("open")],
        protected: vec![project.dir.clone(), project.scratch("absent")],
        ..Policy::default()
    };
    let script = r#"mount -o remount,rw,bind "$PWD"; umount -l "$PWD"; cd "$PWD"
        for file in closed open/new ../elsewhere; do touch $file && echo $file; done"#;
    let (_, written) = watch(&confined(&project, policy), PATIENT, script, |_| Flow::Continue);
    assert_eq!(written, ["open/new", "../elsewhere"]);
}

#[test]
fn nothing_outlives_the_job_and_an_interrupt_still_comes_first() {
    let (project, brood) = (Project::nothing(), Brood::unique());
    let scope = confined(&project, Policy::default());
    assert_eq!(
        watch(&scope, PATIENT, &brood.script(), |_| Flow::Continue),
        (Ended::Exited(0), vec!["ready".into()])
    );
    assert_eq!(brood.alive(), 0);

    let script = format!("trap 'echo last words; exit' INT\n{}while :; do sleep 0.05; done", brood.script());
    assert_eq!(watch(&scope, PATIENT, &script, |_| Flow::Stop).1, ["ready", "last words"]);
    assert_eq!(brood.alive(), 0);
}

#[test]
fn a_job_can_neither_stop_its_watchdog_nor_look_into_it() {
    let project = Project::nothing();
    let script = "kill -STOP $PPID; kill -KILL $PPID; readlink /proc/$PPID/fd/0 || echo shut
        dd if=/proc/$PPID/mem count=0 || echo shut";
    let (ended, lines) = watch(&confined(&project, Policy::default()), PATIENT, script, |_| Flow::Continue);
    assert_eq!((ended, lines), (Ended::Exited(0), vec!["shut".into(), "shut".into()]));
}

#[test]
fn a_sandbox_is_kept_only_while_its_mounts_hold() {
    let project = Project::nothing();
    project.write("config", "old");
    let protected = ["config", "later"].map(|name| project.dir.join(name)).into();
    let policy = Policy { writable: vec![project.dir.clone()], protected, ..Policy::default() };
    let scope = confined(&project, policy);
    let sandbox = || {
        let script = "echo x >> config; test -e later && echo x >> later; readlink /proc/self/ns/pid; cut -d' ' -f22 /proc/1/stat";
        watch(&scope, PATIENT, script, |_| Flow::Continue).1
    };
    assert_eq!(sandbox(), sandbox());

    project.write("config.lock", "new");
    std::fs::rename(project.dir.join("config.lock"), project.dir.join("config")).unwrap();
    sandbox();
    assert_eq!(project.read("config"), "new");
    project.write("later", "made");
    sandbox();
    assert_eq!(project.read("later"), "made");
}

#[test]
fn a_sandbox_that_cannot_be_made_is_an_error_and_no_failed_job() {
    let project = Project::nothing();
    let scope = confined(&project, Policy { writable: vec![project.scratch("absent")], ..Policy::default() });
    let log = project.scratch("log");
    let error =
        supervise(&Cmd::shell("true"), &scope, PATIENT, &log, &mut |_, _| Flow::Continue).unwrap_err();
    assert!(error.to_string().contains("absent"), "{error}");
}

#[test]
fn no_descendant_outlives_a_confined_attempt() {
    let project = Project::with_agent("true");
    project.config("ralph.sandbox", "bubblewrap");
    super::outliving::check(&project);
}

#[test]
fn bubblewrap_itself_is_out_of_the_terminals_reach() {
    let project = Project::with_agent("echo 1 > work");
    let real = project.run("sh", &["-c", "command -v bwrap"]).ok().out();
    let (ids, log) = ("$$ $(cut -d' ' -f6 /proc/$$/stat)", project.scratch("home/sessions"));
    project
        .write("../bin/bwrap", &format!("#!/bin/sh\necho {ids} >> {}\nexec {real} \"$@\"\n", log.display()));
    let path = [project.scratch("bin").as_os_str(), &project.env["PATH"]].join(":".as_ref());
    project.with_env("PATH", path).ralph(&["run", "-m", "Do it"]).ok();
    let started = project.marked("sessions");
    assert!(started.len() > 1);
    for (process, session) in started.iter().map(|line| line.split_once(' ').unwrap()) {
        assert_eq!(process, session);
    }
}
