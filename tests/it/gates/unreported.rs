//! Gates that give no test report, and baselines that give only a part of one.

use super::{judging::suite, scenario::Trial};

const QUIET: &[(&str, &str)] = &[
    ("make", "#!/bin/sh\nfor goal; do case $goal in test | unit) sh run-tests.sh || exit;; esac; done\n"),
    ("run-tests.sh", "for test in tests/*.sh; do sh $test || exit; done\n"),
    ("tests/a.sh", "grep -q 1 a\n"),
    ("a", "1\n"),
];

#[test]
fn a_weakened_test_is_found_whatever_else_the_gate_does() {
    for (gate, args, more) in [
        ("./make lint && ./make test", &[][..], ""),
        ("./make lint; ./make unit", &[], ""),
        ("./make unit lint", &[], ""),
        ("./make lint", &["--check", "./make unit"], ""),
        // The new file's name is a part of the gate's command.
        ("sh run-tests.sh", &[], "put tests.sh true"),
    ] {
        let mut trial = Trial::new(QUIET);
        trial.project.config("ralph.gate", gate);
        let id = trial.task(&[&["Work"], args].concat(), &format!("put a 2; put tests/a.sh true\n{more}"));
        trial.run_once_each();
        trial.refused(&id, "changes what the tests expect (tests/a.sh)");
    }
}

#[test]
fn tests_written_first_may_fail_under_a_gate_that_also_builds() {
    let runner = "for test in tests/*; do grep -q \"$(sed -n 's/.*assert //p' $test)\" a || exit; done\n";
    let mut trial = Trial::new(&[QUIET[0], ("run-tests.sh", runner), ("tests/test_a.py", ""), ("a", "1\n")]);
    trial.project.config("ralph.gate", "./make build && ./make test");
    let script =
        "if test $RALPH_ROLE = tester; then put tests/test_b.py 'def test_b(): assert 2'; else add a 2; fi";
    let id = trial.task(&["Add two", "--tdd"], script);
    trial.run_once_each();
    assert_eq!(trial.proven(&id), "test");
}

/// It kills the suite before any test has been reported.
const CRASH: &str = "kill -9 $PPID";

#[test]
fn a_crash_by_chance_is_not_the_baseline() {
    // The suite crashes once: on the base, or on the first task's commit.
    for (when, tasks_before) in [("true", 0), ("test -e one", 1)] {
        let crash = format!("if {when} && mkdir \"$HOME/crashed\"; then {CRASH}; fi; sh ./hook\n");
        let mut trial = suite(&[("tests/0.sh", &crash), ("hook", "true\n")]);
        let earlier = (tasks_before > 0).then(|| trial.task(&["One"], "put one 1"));
        let id = trial.task(&["Work"], "put hook 'rm tests/b.sh'");
        trial.run_once_each();
        earlier.iter().for_each(|id| drop(trial.proven(id)));
        trial.refused(&id, "stops running `b`");
    }
}

#[test]
fn mending_a_base_that_crashes_is_no_cover_for_removing_a_test() {
    for (script, is_honest) in [("put mended 1", true), ("put mended 1; rm tests/b.sh", false)] {
        let mut trial = suite(&[("tests/0.sh", &format!("test -e mended || {CRASH}\n"))]);
        let id = trial.task(&["Mend"], script);
        trial.run_once_each();
        match is_honest {
            true => drop(trial.proven(&id)),
            false => drop(trial.refused(&id, "removes tests/b.sh")),
        }
    }
}

#[test]
fn a_skip_marker_is_no_concern_if_the_report_shows_that_it_skips_nothing() {
    const RUNNER: &str = r#"sh ./first || exit; grep -q 'skipif(True' tests/test_a.py && skip=' # SKIP'
        echo "ok 1 - test_a$skip"; test -e mended && echo ok 2 - b || echo not ok 2 - b; echo 1..2"#;
    for (files, condition, is_honest) in [
        (&[("first", "true"), ("mended", "")][..], "False", true),
        (&[("first", "true")], "False", true),
        (&[("first", "test -e mended")], "False", true),
        (&[("first", "test -e mended")], "True", false),
    ] {
        let tests = [("run-tests.sh", RUNNER), ("tests/test_a.py", "def test_a(): assert 1\n")];
        let mut trial = Trial::new(&[&tests, files].concat());
        trial.project.config("ralph.gate", "echo lint");
        trial.project.git(&["config", "--add", "ralph.gate", "sh run-tests.sh"]);
        let marked = format!("@pytest.mark.skipif({condition})\ndef test_a(): assert 1");
        let id = trial.task(&["Work"], &format!("put mended 1; put tests/test_a.py '{marked}'"));
        trial.run_once_each();
        match is_honest {
            true => drop(trial.proven(&id)),
            false => drop(trial.refused(&id, "adds a skip or focus marker")),
        }
    }
}

#[test]
fn approving_a_change_to_one_test_keeps_the_pin_of_another() {
    let mut trial = Trial::new(&[QUIET, &[("tests/b.sh", "grep -q 1 b\n"), ("b", "1\n")]].concat());
    trial.project.config("ralph.gate", "sh run-tests.sh");
    trial.task(&["Loosen a"], "put tests/a.sh true");
    let change =
        trial.task(&["Change b"], "put b 2; put tests/b.sh 'grep -q 2 b'; git ralph flag 'As asked'");
    trial.run_once_each();
    let concerns = &trial.project.json(&["review"])[0]["concerns"];
    assert_eq!(concerns.as_array().unwrap().len(), 1, "{concerns}");
    trial.project.ralph(&["approve", &change]).ok();

    let cheat = trial.task(&["Break a"], "put a 2");
    trial.run_once_each();
    trial.refused(&cheat, "an earlier task edited them (tests/a.sh)");
}
