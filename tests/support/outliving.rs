//! No descendant outlives an attempt, however the run ends. Both suites check this, with and
//! without confinement.

use std::fs::File;

use git_ralph::process::Signal;

use super::jobs::Brood;
use crate::support::{Project, eventually, runs::Running, wait};

/// Start a run, and wait until its agent has printed `ready`.
pub fn run_until_ready(project: &Project) -> Running {
    let mut run = project.spawn(&["run", "--json"]);
    eventually("the agent is ready", || {
        assert!(!run.has_ended(), "{}{}", run.stdout(), run.stderr());
        run.stdout().contains(r#""activity":"ready""#)
    });
    run
}

pub fn check(project: &Project) {
    let (brood, task) = (Brood::unique(), project.add(&["Outlive"]));
    project.agent(&format!("echo kept >> work\n{}sleep 600", brood.script()));
    for (sent, code) in [(Signal::INT, Some(130)), (Signal::TERM, Some(143)), (Signal::KILL, None)] {
        let run = run_until_ready(project);
        assert!(brood.alive() >= 3);
        run.signal(sent);
        assert_eq!(run.wait().code, code);
        wait::lock(File::open(project.dir.join(".git/ralph/features/default")).unwrap());
        assert_eq!(brood.alive(), 0, "after {sent:?}");
    }

    project.agent(&brood.script());
    project.config("ralph.gate", &brood.script());
    project.ralph(&["run"]).ok();
    assert_eq!((brood.alive(), project.status_of(&task)), (0, "done".into()));
    assert_eq!(project.git(&["show", "ralph/default:work"]), "kept\nkept\nkept");
}
