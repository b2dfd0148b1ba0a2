//! The runs of a gate that are not made, since nothing would be learnt from them.

use super::judging::suite;

#[test]
fn a_gate_that_fails_spares_those_after_it() {
    let mut trial = suite(&[("lint", "")]);
    trial.project.git(&["config", "ralph.gate", r#"echo >>"$HOME/linted"; ! grep false lint"#]);
    trial.project.git(&["config", "--add", "ralph.gate", "sh run-tests.sh"]);
    let id = trial.task(&["Work", "--check", r#"echo >>"$HOME/checked""#], "put lint false");
    trial.run_once_each();
    trial.refused(&id, "failed with exit code 1");
    let runs = ["linted", "runs", "checked"].map(|mark| trial.project.marked(mark).len());
    assert_eq!(runs, [2, 1, 0], "the base takes one run of each gate, and a linter gets no second try");
}

#[test]
fn the_gates_after_a_flaky_one_are_still_run() {
    let mut trial = suite(&[("tests/c.sh", "sh ./c\n"), ("c", "true\n")]);
    trial.project.git(&["config", "--add", "ralph.gate", "test ! -e broken"]);
    let flaky = r#"put c 'test -e "$HOME/seen" || { touch "$HOME/seen"; false; }'"#;
    let id = trial.task(&["Work"], &format!("{flaky}; put broken 1"));
    trial.run_once_each();
    trial.refused(&id, "gate 'test ! -e broken' failed");
}

#[test]
fn tests_that_are_meant_to_fail_are_run_once() {
    let mut trial = suite(&[]);
    let script = "if test $RALPH_ROLE = tester; then put tests/c.sh 'test -e c'; else put c 1; fi";
    let id = trial.task(&["Add c", "--tdd"], script);
    trial.run_once_each();
    assert_eq!(trial.proven(&id), "test");
    assert_eq!(trial.project.marked("runs").len(), 3, "the base, the red commit and the green one");
}

#[test]
fn a_linter_is_not_asked_whether_new_tests_fail() {
    let mut trial = suite(&[]);
    trial.project.git(&["config", "--add", "ralph.gate", r#"echo lint >>"$HOME/linted""#]);
    let id = trial.task(&["Add c"], "put c 1; put tests/c.sh 'test -e c'");
    trial.run_once_each();
    assert_eq!(trial.proven(&id), "test");
    assert_eq!(trial.project.marked("linted").len(), 2);
}
