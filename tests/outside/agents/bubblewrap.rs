//! Supervision inside bubblewrap.

use git_ralph::process::{Confinement, Ended, Flow, Mount, Scope};

use super::jobs::{Brood, PATIENT, scope_of, watch};
use crate::support::Project;

fn confined(project: &Project) -> Scope {
    assert!(Confinement::bubblewrap_works());
    Scope { confinement: Confinement::Bubblewrap, ..scope_of(project) }
}

#[test]
fn mounts_apply_in_order_and_cannot_be_undone() {
    let project = Project::nothing();
    project.write("open/file", "");
    let mounts = vec![
        Mount::read_only(&project.dir),
        Mount::read_only(project.scratch("absent")),
        Mount::writable(project.dir.join("open")),
    ];
    let script = r#"mount -o remount,rw,bind "$PWD"; umount -l "$PWD"; cd "$PWD"
        for file in closed open/new ../elsewhere; do touch $file && echo $file; done"#;
    let (_, written) = watch(&Scope { mounts, ..confined(&project) }, PATIENT, script, |_| Flow::Continue);
    assert_eq!(written, ["open/new", "../elsewhere"]);
}

#[test]
fn nothing_outlives_the_job_and_an_interrupt_still_comes_first() {
    let (project, brood) = (Project::nothing(), Brood::unique());
    let scope = confined(&project);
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
fn no_descendant_outlives_a_confined_attempt() {
    assert!(Confinement::bubblewrap_works());
    super::outliving::check(&Project::with_agent("true"));
}
