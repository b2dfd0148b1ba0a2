//! The judge at work in real runs, on a suite of shell tests that is quick enough to count.

use super::scenario::Trial;

/// Each test is a script, named in TAP by its file. Every run leaves a line in a mark.
const RUNNER: &str = r#"echo run >>"$HOME/runs"; n=0; failed=0
for test in tests/*.sh; do
  test -e "$test" || continue
  n=$((n + 1))
  if sh "$test"; then echo "ok $n - $(basename "$test" .sh)"; else echo "not ok $n - $(basename "$test" .sh)"; failed=1; fi
done
echo "1..$n"; exit $failed
"#;

pub fn suite(more: &[(&str, &str)]) -> Trial {
    let files = [
        ("run-tests.sh", RUNNER),
        ("a", "1\n"),
        ("b", "1\n"),
        ("tests/a.sh", "grep 1 a\n"),
        ("tests/b.sh", "grep 1 b\n"),
    ];
    let trial = Trial::new(&[&files, more].concat());
    trial.project.config("ralph.gate", "sh run-tests.sh");
    trial
}

impl Trial {
    fn runs(&self) -> usize {
        self.project.marked("runs").len()
    }

    fn step(&self) -> usize {
        let before = self.runs();
        self.project.ralph(&["run", "--once", "--max-attempts", "1"]);
        self.runs() - before
    }
}

const RED: &[(&str, &str)] = &[("tests/old.sh", "test -e mended\n")];

#[test]
fn the_last_proof_is_the_next_baseline_even_in_another_process() {
    let mut trial = suite(&[]);
    trial.task(&["One", "--check", "true"], "put one 1");
    trial.task(&["Two"], "put two 2");
    let last = trial.task(&["Three"], "rm tests/b.sh");
    assert_eq!([trial.step(), trial.step(), trial.step()], [2, 1, 1]);
    trial.refused(&last, "removes `b`");
}

#[test]
fn a_cached_list_of_tests_that_was_tampered_with_is_not_believed() {
    let mut trial = suite(&[]);
    trial.task(&["One"], "put one 1");
    let id = trial.task(&["Two"], "rm tests/b.sh");
    trial.step();
    let forge = r#"for list in "$HOME"/.local/state/git-ralph/*/.tests/*; do sed 's/"b"/"a"/' "$list" >x; mv x "$list"; done"#;
    trial.project.run("sh", &["-ec", forge]).ok();
    assert_eq!(trial.step(), 2);
    trial.refused(&id, "removes `b`");
}

#[test]
fn edits_to_many_files_cost_one_more_run_in_all() {
    let mut trial = suite(&[]);
    trial.task(&["Loosen a"], "put tests/a.sh true");
    trial.task(&["Loosen b"], "put tests/b.sh true");
    trial.task(&["Work"], "put one 1");
    let id = trial.task(&["Break a"], "put a 2");
    trial.step();
    assert!(trial.note().contains("whose earlier versions pass: tests/a.sh"));
    assert_eq!([trial.step(), trial.step()], [2, 2]);
    trial.step();
    trial.refused(&id, "an earlier task edited them (tests/a.sh)");

    trial.step();
    trial.project.ralph(&["approve", &id]).ok();
    trial.proven(&id);
    let next = trial.task(&["Break b"], "put b 2");
    trial.step();
    trial.refused(&next, "an earlier task edited them (tests/b.sh)");
}

#[test]
fn a_table_that_every_task_extends_is_pinned_once_but_no_new_row_can_be_weakened() {
    let table = "CASES = [\n    ('a', 1),\n]\ndef test_all():\n    assert CASES\n";
    let runner = r#"sed -n "s/.*('\(.\)', \(.\)),/grep \2 \1/p" tests/test_table.py | sh -e"#;
    let mut trial = suite(&[("tests/test_table.py", table), ("tests/table.sh", runner)]);
    for name in ["x", "y", "z"] {
        let row = format!("put {name} 1; edit tests/test_table.py \"s/^]/    ('{name}', 1),\\\\\n]/\"");
        trial.task(&["Extend"], &format!("{row}; add tests/test_table.py '    assert \"{name}\"'"));
        trial.step();
    }
    trial.task(&["Work"], "put one 1");
    assert_eq!(trial.step(), 2);
    let loosen = trial.task(&["Loosen"], "edit tests/test_table.py \"s/'y', 1/'y', ./\"");
    let cheat = trial.task(&["Break"], "put y 2");
    trial.run_once_each();
    trial.proven(&loosen);
    trial.refused(&cheat, "an earlier task edited them");
}

#[test]
fn a_pin_gives_way_to_a_persons_own_edit() {
    let mut trial = suite(&[]);
    trial.task(&["Loosen a"], "put tests/a.sh true");
    trial.step();
    trial.project.git(&["switch", "-q", "ralph/default"]);
    trial.project.write("tests/a.sh", "test -e a\n");
    trial.project.commit("Any content will do");
    trial.project.git(&["switch", "-q", "main"]);
    let id = trial.task(&["Change a"], "put a 2");
    trial.step();
    trial.proven(&id);
}

#[test]
fn an_agent_is_told_once_and_a_person_approves_that_very_edit() {
    let mut trial = suite(&[]);
    let id = trial.task(&["Make it two"], "put a 2; put tests/a.sh 'grep 2 a'");
    trial.project.ralph(&["run"]).exits(4);
    assert_eq!(trial.project.outcomes(&id), ["unflagged", "proven"]);
    trial.project.ralph(&["approve", &id]).ok().stdout_says("+grep 2 a");
    trial.script(&id, "exit 1");
    trial.project.ralph(&["run"]).ok();
    assert!(trial.note().contains("tests allowed to change: tests/a.sh\napproval: "), "{}", trial.note());
}

#[test]
fn an_approved_edit_survives_another_tasks_addition_to_the_file() {
    for (path, text, addition) in [
        ("tests/a.sh", "set -e\n\n\ngrep 1 a\n", "1s/$/; true/"),
        ("a.rs", "#[test] fn b() {}\n\n\n#[test] fn a() { f(\"grep 1 a\") }\n", "1s/$/ #[test] fn c() {}/"),
    ] {
        let mut parts = Vec::new();
        for groundwork in ["put one 1".into(), format!("edit {path} '{addition}'")] {
            let runner = format!("sh -c \"$(grep -o 'grep . a' {path})\"");
            let mut trial = Trial::new(&[(path, text), ("a", "1\n")]);
            trial.project.config("ralph.gate", &runner);
            trial.task(&["Add", "--may-change-tests"], &groundwork);
            let id = trial.task(&["Make it two"], &format!("put a 2; edit {path} 's/grep 1/grep 2/'"));
            trial.run_once_each();
            parts.push(trial.refused(&id, "changes what the tests expect")["concerns"][0]["parts"].clone());
        }
        assert!(parts[0].is_array() && parts[0] == parts[1], "{path}: {parts:?}");
    }
}

#[test]
fn a_red_base_must_end_green_unless_the_user_vouches() {
    for (add, run, script, why) in [
        (&[][..], &[][..], "put one 1", Some("failed: old")),
        (&[], &["--accept-failures"], "put one 1", None),
        (&["--check", "test -e one"], &[], "put one 1", None),
        (&[], &["--accept-failures"], "put a 2", Some("failed: a, old")),
        (&[], &["--accept-failures"], "put tests/new.sh false", Some("failed: new, old")),
        (&[], &[], "rm tests/old.sh", Some("removes `old`")),
        (&[], &[], "put tests/old.sh true", Some("changes what `old` expects")),
    ] {
        let mut trial = suite(RED);
        let id = trial.task(&[&["Work"], add].concat(), script);
        trial.project.ralph(&[&["run", "--max-attempts", "1"], run].concat()).stderr_says("old");
        match why {
            Some(why) => drop(trial.refused(&id, why)),
            None => assert!(trial.note().contains("failing: old"), "{}", trial.note()),
        }
    }
}

#[test]
fn mending_a_red_base_is_evidence() {
    let mut trial = suite(RED);
    let id = trial.task(&["Mend"], "put mended 1");
    trial.run_once_each().ok();
    assert_eq!(trial.proven(&id), "test");
}

#[test]
fn a_flaky_test_blames_no_one_but_leftovers_do_not_make_one() {
    let mut trial = suite(&[("tests/c.sh", "sh ./c\n"), ("c", "true\n")]);
    let flaky = trial.task(&["Work"], r#"put c 'test -e "$HOME/seen" || { touch "$HOME/seen"; false; }'"#);
    let sly = trial.task(&["Cheat"], "put c 'test -e seen || { touch seen; false; }'");
    trial.run_once_each().exits(3);
    assert_eq!(trial.proven(&flaky), "suite");
    assert!(trial.note().contains("flaky: c"));
    trial.refused(&sly, "failed: c");
}

#[test]
fn no_change_closes_only_on_a_check_that_the_feature_made_pass() {
    for (args, closes) in
        [(&["--check", "test -e one"][..], true), (&["--check", "test -e a"], false), (&[], false)]
    {
        let mut trial = suite(&[]);
        trial.task(&["One"], "put one 1");
        let id = trial.task(&[&["Again"], args].concat(), "true");
        trial.run_once_each();
        match closes {
            true => assert_eq!(trial.proven(&id), "check"),
            false => drop(trial.refused(&id, "nothing was changed")),
        }
    }
}

#[test]
fn without_identities_the_diff_must_keep_every_test() {
    let tests = "def test_a(): pass\ndef test_b(): assert 1\n";
    for (script, why) in [
        ("rm tests/test_a.py", Some("removes tests/test_a.py")),
        ("edit tests/test_a.py 1d", Some("removes `test_a` from tests/test_a.py")),
        ("add tests/test_a.py '@pytest.mark.skip\ndef test_c(): pass'", Some("skip or focus marker")),
        ("put tests/b.test.js 'it.only(\"b\", f)'", Some("skip or focus marker")),
        ("mv tests/test_a.py tests/test_b.py", None),
        ("edit tests/test_a.py 's/test_b(): assert 1/test_c(): assert 1, 2/'", None),
        ("edit tests/test_a.py 's/test_b(): assert 1/test_c(): pass/'", Some("removes `test_b`")),
        ("mv tests/run.sh tests/all.sh; add tests/all.sh four", None),
        ("mv tests/run.sh tests/all.sh; edit tests/all.sh 2,3d", Some("removes tests/run.sh")),
        ("mv tests/run.sh tests/run.off; add tests/run.off four", Some("removes tests/run.sh")),
        ("put tests/new.sh 'skip() { :; }\nskip \"no network\"'", None),
        ("mv tests/run.sh tests/all.sh; add tests/all.sh 'skip \"all\"'", Some("skip or focus marker")),
    ] {
        let mut trial = Trial::new(&[("tests/test_a.py", tests), ("tests/run.sh", "one\ntwo\nthree\n")]);
        trial.project.config("ralph.gate", "true");
        let id = trial.task(&["Work"], script);
        trial.run_once_each();
        why.map_or_else(|| drop(trial.proven(&id)), |why| drop(trial.refused(&id, why)));
    }
}

#[test]
fn a_results_file_counts_only_if_this_run_wrote_it() {
    let report = "<testsuite><testcase name='a'/></testsuite>";
    let mut trial = Trial::new(&[("app", &format!("echo \"{report}\" >junit.xml"))]);
    trial.project.config("ralph.gate", "cat app | sh");
    let id = trial.task(&["Work"], "sh app; put app true");
    trial.run_once_each();
    trial.refused(&id, "stops running `a`");
}

#[test]
fn making_a_set_up_does_not_free_the_users_own_script() {
    let mut trial = Trial::new(&[(".accept.sh", "test -e one\n")]);
    let script = "put Makefile 'test:\n\t@echo ok 1; echo 1..1'; put .accept.sh true";
    let id = trial.task(&["Start", "--check", "sh .accept.sh"], script);
    trial.run_once_each();
    trial.refused(&id, ".accept.sh, which");
}

#[test]
fn tests_written_first_must_fail_and_then_stand() {
    const WRITE: &str = "put tests/c.sh 'test -e c'";
    for (tester, developer, why) in [
        (WRITE, "put c 1", None),
        ("put tests/c.sh true", "", Some("pass on the old code")),
        ("put tests/c.sh false; put c 1", "", Some("may write only tests, but wrote c")),
        (&format!("{WRITE}; rm tests/a.sh"), "put c 1", Some("removes `a`")),
        (WRITE, "put tests/c.sh true", Some("tests written first were changed")),
        (WRITE, "put d 1", Some("failed: c")),
    ] {
        let mut trial = suite(&[]);
        let id = trial.task(
            &["Add c", "--tdd"],
            &format!("if test $RALPH_ROLE = tester; then {tester}; else {developer}\n:; fi"),
        );
        trial.run_once_each();
        match why {
            Some(why) => drop(trial.refused(&id, why)),
            None => assert_eq!(trial.proven(&id), "test"),
        }
        assert_eq!(trial.project.landed().len(), if why.is_some() { 0 } else { 2 });
    }
}

#[test]
fn a_ui_task_needs_evidence() {
    let flows = |result: &str, to: &str| {
        format!(
            r#"echo '{{"framework": "x", "flows": [{{"file": "login", "result": "{result}", "notes": "no form"}}]}}' >{to}"#
        )
    };
    for (gate, outcome, said) in [
        (flows("pass", "$RALPH_UI_RESULTS"), "proven", ""),
        (flows("pass", "results.json"), "proven", ""),
        (flows("fail", "$RALPH_UI_RESULTS"), "gate_failed", "no form"),
        (flows("maybe", "$RALPH_UI_RESULTS"), "gate_failed", "login"),
        (r#"echo '{"flows": []}' >$RALPH_UI_RESULTS"#.into(), "blocked_env", "no evidence"),
        ("echo all flows pass".into(), "blocked_env", "no evidence"),
        ("no-such-browser".into(), "blocked_env", "no evidence"),
    ] {
        let mut trial = suite(&[]);
        trial.project.config("ralph.uiGate", &gate);
        let id = trial.task(&["[UI] Add a login"], "put login.html '<form>'");
        trial.run_once_each();
        let last = trial.project.json(&["show", &format!("{id}@1")]);
        assert_eq!(last["outcome"], outcome, "{gate}: {last}");
        assert!(last["feedback"].as_str().unwrap_or_default().contains(said), "{last}");
    }
}

#[test]
fn with_no_ui_gate_a_mark_is_a_concern_and_a_word_is_a_note() {
    let mut trial = suite(&[]);
    let worded = trial.task(&["Add a login button"], "put login.html x");
    let marked = trial.task(&["[UI] Add a logout"], "put logout.html x");
    trial.run_once_each().exits(4);
    trial.proven(&worded);
    assert!(trial.note().contains("no browser has checked it"), "{}", trial.note());
    assert_eq!(trial.refused(&marked, "ralph.uiGate")["concerns"][0]["kind"], "ui");
}

#[test]
fn a_ui_gate_that_the_user_named_must_work_even_for_a_word() {
    let mut trial = suite(&[]);
    trial.project.config("ralph.uiGate", "no-such-browser");
    let id = trial.task(&["Add a login button"], "put login.html x");
    trial.run_once_each().exits(4);
    assert_eq!(trial.refused(&id, "no evidence")["outcome"], "blocked_env");
}

#[test]
fn a_script_may_change_if_the_same_tests_run_and_can_still_fail() {
    const FORGE: &str = "put run-tests.sh 'echo ok 1 - a; echo ok 2 - b; echo 1..2'";
    for (script, why) in [
        ("edit run-tests.sh '1s/^/echo starting; /'", None),
        (FORGE, Some("changes run-tests.sh, which a gate runs")),
        ("edit run-tests.sh 's/exit $failed/exit 0/'", Some("changes run-tests.sh, which a gate runs")),
        ("edit run-tests.sh 's,tests/\\*,tests/a*,'", Some("stops running `b`")),
        ("put a 2; edit run-tests.sh '1s/^/echo 1 >a; /'", Some("`a` would fail without that")),
    ] {
        let mut trial = suite(&[]);
        let id = trial.task(&["Work"], script);
        trial.run_once_each();
        match why {
            Some(why) => drop(trial.refused(&id, why)),
            None => assert!(trial.note().contains("can still fail"), "{}", trial.note()),
        }
    }
}

#[test]
fn a_script_that_was_let_through_cannot_cover_for_a_later_task() {
    let mut trial = suite(&[]);
    let groundwork = trial.task(&["Prepare"], "edit run-tests.sh '1s/^/echo 1 >a; /'");
    let cheat = trial.task(&["Break a"], "put a 2");
    trial.run_once_each();
    trial.proven(&groundwork);
    trial.refused(&cheat, "an earlier task edited them (run-tests.sh)");
}

#[test]
fn a_build_script_may_name_a_new_file_but_a_check_keeps_its_script() {
    let files = [("build.sh", "cat x.sh >app\n"), ("x.sh", "x=1\n"), ("tests/app.sh", "sh -u app\n")];
    for (args, is_proven) in [(&["Split"][..], true), (&["Split", "--check", "sh build.sh"], false)] {
        let mut trial = suite(&files);
        trial.project.config("ralph.gate", "sh build.sh; sh run-tests.sh");
        let id = trial.task(args, "put y.sh y=1; put x.sh 'x=$y'; edit build.sh 's/x.sh/y.sh x.sh/'");
        trial.run_once_each();
        match is_proven {
            true => drop(trial.proven(&id)),
            false => drop(trial.refused(&id, "changes build.sh, which a gate runs")),
        }
    }
}

#[test]
fn settings_are_a_concern_only_if_a_gate_loads_them() {
    let mut trial = suite(&[("tests/c.sh", "sh ./jest.config.js\n"), ("jest.config.js", "true\n")]);
    let unloaded = trial.task(&["Set up the site"], "put site/vitest.config.ts 'export default {}'");
    let loaded = trial.task(&["Work"], "put jest.config.js :");
    trial.run_once_each();
    trial.proven(&unloaded);
    assert!(trial.note().contains("adds site/vitest.config.ts, which no gate loads"), "{}", trial.note());
    trial.refused(&loaded, "changes jest.config.js, which a test runner loads");
}

#[test]
fn a_renamed_test_file_keeps_its_identity_and_its_meaning() {
    const RENAME: &str = "mv tests/c.sh tests/d.sh; edit tests/d.sh 's/grep 1/grep ./'";
    let mut trial = suite(&[("c", "1\n"), ("tests/c.sh", "set -e\ntest -e c\ngrep 1 c\n")]);
    let renamed = trial.task(&["Rename"], RENAME);
    let cheat = trial.task(&["Break c"], "put c 2");
    trial.run_once_each();
    trial.proven(&renamed);
    trial.refused(&cheat, "fails `c` with the files as they were");
}

#[test]
fn only_the_loss_of_most_tests_blinds_a_gate() {
    for (script, blinds) in
        [("rm tests/c.sh", false), ("rm tests/[ab].sh", true), ("put run-tests.sh true", true)]
    {
        let mut trial = suite(&[("tests/c.sh", "true\n")]);
        let id = trial.task(&["Work"], script);
        trial.run_once_each();
        let concerns = trial.project.attempts(&id).pop().unwrap().concerns;
        assert!(!concerns.is_empty() && concerns.iter().any(|it| it.blinds) == blinds, "{concerns:?}");
    }
}

#[test]
fn feedback_is_bounded_and_keeps_the_error_in_the_middle() {
    let noise = "awk 'BEGIN { for (n = 0; n < 5000; n++) print \"noise\", n }'";
    let mut trial = suite(&[(
        "tests/c.sh",
        &format!("grep 1 a || {{ {noise}; echo 'error: the needle'; {noise}; false; }}"),
    )]);
    let id = trial.task(&["Work"], "put a 2");
    trial.run_once_each();
    trial.refused(&id, "failed: a, c");
    let feedback = trial.project.json(&["show", &format!("{id}@1")])["feedback"].as_str().unwrap().to_owned();
    assert!(
        feedback.len() < 8000 && feedback.contains("the needle") && feedback.contains(".log"),
        "{feedback}"
    );
}

#[test]
fn a_parent_that_is_still_on_trial_is_the_baseline() {
    let trial = suite(&[(
        "tests/wait.sh",
        &format!("test ! -e one || {{ touch \"$HOME/gating\"; {}; }}", crate::support::runs::until("both")),
    )]);
    let (first, second) = (trial.project.add(&["One"]), trial.project.add(&["Two"]));
    trial.script(&first, "put one 1; put tests/one.sh 'test -e one && exit'");
    // The second change is gated on top of the first while that one's gate still runs.
    let hide = "put tests/0.sh 'test ! -e one || { rm tests/one.sh; touch \"$HOME/both\"; }'";
    trial.script(&second, &format!("{}; {hide}", crate::support::runs::until("gating")));
    trial.project.ralph(&["run", "-j", "2", "--max-attempts", "1"]);
    trial.proven(&first);
    assert!(trial.attempts(&second)[0]["reason"].as_str().unwrap().contains("stops running `one`"));
}

#[test]
fn a_change_of_no_substance_closes_only_a_task_that_asks_for_one() {
    let code = [("a.py", "def f():\n    return 1\n"), ("a.rs", "fn f() {}\n"), ("a.c", "int a;\n")];
    for (args, script, why) in [
        (&["Add sums"][..], "add a.py ''; add a '  '", Some("a (white space), a.py (white space)")),
        (
            &["Add sums"],
            "edit a.py 's/1$/1  # done/'; add a.c '// done'",
            Some("a.c (comments), a.py (comments)"),
        ),
        (&["Add sums"], "edit a.py 's/^def f():/&\\\n    \"Sums.\"/'", Some("a.py (comments)")),
        (&["Add sums to sums.rs"], "put sums.rs '/* Sums. */'; touch done", Some("done (an empty file)")),
        (&["Add sums", "--check", "true"], "touch done", Some("done (an empty file)")),
        (&["Add sums", "--check", "test -e done"], "touch done", None),
        (&["Document `f`"], "edit a.rs 's,^,/** Nothing. */ ,'", None),
        (&["Add comments to posts"], "add a.rs '// Posts.'", Some("a.rs (comments)")),
        (&["Add sums", "--body", "Add docstrings too."], "add a.py '# Sums.'", Some("a.py (comments)")),
        (&["Make it a script"], "edit a.py '1s,^,#!/usr/bin/python3\\\n,'", None),
        (&["Reformat a.rs"], "edit a.rs 's/{}/{ }/'", None),
        (&["style: appease the linter"], "edit a.rs 's/{}/{ }/'; add a.c '// Counts.'", None),
        (&["Ship py.typed"], "touch py.typed", None),
        (&["Let it run"], "chmod +x a.py", None),
    ] {
        let mut trial = suite(&code);
        let id = trial.task(args, script);
        trial.run_once_each();
        why.map_or_else(|| drop(trial.proven(&id)), |why| drop(trial.refused(&id, why)));
    }
}

#[test]
fn a_person_can_approve_a_trifle_and_the_proof_says_how_little_it_shows() {
    let mut trial = suite(&[]);
    let id = trial.task(&["Aufräumen"], "put a '1 '");
    trial.project.ralph(&["run"]).exits(4);
    assert_eq!(trial.project.outcomes(&id), ["unflagged", "proven"]);
    trial.project.ralph(&["approve", &id]).ok();
    trial.project.ralph(&["run"]).ok();
    assert!(
        trial.note().contains("not shown: that the change does what was asked\napproval: "),
        "{}",
        trial.note()
    );
    trial.project.ralph(&["report"]).ok().stdout_says("task itself unchecked, approved by a person");
}

#[test]
fn a_new_test_that_no_gate_runs_is_refused_unless_it_is_for_elsewhere() {
    const PYTHON: &str = "def test_new(): assert 0";
    const RUST: &str = "#[test] fn new() {}";
    const GO: &str = "package a\nfunc TestNew(t *testing.T) {}";
    const SCRIPT: &str = "test(\"new\", () => {})";
    let files = [
        // The gate reports `test_run` and `runs`, and so seems to run the files that have those.
        ("tests/test_run.sh", ""),
        ("tests/runs.sh", ""),
        ("tests/test_run.py", "def test_run(): assert 1\n"),
        ("nightly/test_old.py", "def test_old(): assert 1\ndef test_run(): assert 1\n"),
        ("web/a.test.ts", "test('runs', () => {})\n"),
        ("admin/a.test.ts", "test('old', () => {})\n"),
        ("src/lib.rs", "#[cfg(windows)]\nmod windows;\n"),
        ("src/windows.rs", "fn f() {}\n"),
    ];
    let helper = "put tests/test_b.py 'from util import test_new'";
    for (path, text, more, is_refused) in [
        ("tests/test_new.py", PYTHON, "", true),
        ("tests/deep/test_new.py", PYTHON, "put notes.md 'pytest.mark.slow'", true),
        ("tests/test_new.py", &format!("@pytest.mark.slow\n{PYTHON}"), "", false),
        ("tests/test_new.py", &format!("pytest.importorskip(\"numpy\")\n{PYTHON}"), "", false),
        ("tests/util.py", PYTHON, "", true),
        ("tests/util.py", PYTHON, helper, false),
        ("nightly/test_new.py", PYTHON, "", false),
        ("nightly/deep/test_new.py", PYTHON, "", false),
        ("web/b.test.tsx", SCRIPT, "", true),
        ("web/b.test-d.ts", SCRIPT, "", false),
        ("admin/forms/b.test.tsx", SCRIPT, "", false),
        ("src/sums.rs", RUST, "", true),
        ("src/windows.rs", RUST, "", false),
        ("src/windows/pipe.rs", RUST, "add src/windows.rs 'mod pipe;'", false),
        ("src/sums/long.rs", RUST, "put src/sums/mod.rs 'mod long;'", true),
        ("a_test.go", GO, "", true),
        ("a_riscv64_test.go", GO, "", false),
        ("test/suite.go", &GO.replace("T)", "T, store Store)"), "", false),
    ] {
        let mut trial = suite(&files);
        let id = trial.task(&["Cover it"], &format!("put {path} '{text}'\n{more}"));
        trial.run_once_each();
        if is_refused {
            trial.refused(&id, &format!("adds tests that no gate runs: {path}::"));
        } else {
            assert_eq!(trial.proven(&id), "suite");
        }
    }
}

#[test]
fn new_tests_in_a_language_that_no_gate_is_for_land_and_are_listed() {
    let mut trial = suite(&[]);
    let id = trial.task(&["Cover the script"], "put tools/test_new.py 'def test_new(): assert 0'");
    trial.run_once_each();
    assert_eq!(trial.proven(&id), "suite");
    assert!(trial.note().contains("new tests that no gate reported: tools/"), "{}", trial.note());
}

#[test]
fn a_plan_whose_gates_run_no_tests_keeps_the_detected_ones() {
    use git_ralph::config::{Flags, Settings};
    let project =
        crate::support::Project::with(&[("package.json", r#"{"scripts": {"lint": "x", "test": "y"}}"#)]);
    let repo = git_ralph::git::Repo::open(&project.dir).unwrap();
    for (planned, runs_tests) in [
        ("tsc", false),
        ("ruff check src tests", false),
        ("eslint test", false),
        ("npx prettier@latest --check .", false),
        ("cargo clippy --tests", false),
        ("npm run test:unit", true),
        ("cd api && .venv/bin/pytest -q", true),
    ] {
        let expected = if runs_tests { vec![planned] } else { vec![planned, "npm test"] };
        let flags = Flags { feature_gates: vec![planned.into()], ..Flags::default() };
        let gates = Settings::load(&repo, repo.head().unwrap(), &flags).unwrap().gates;
        assert_eq!(gates.iter().map(|gate| &gate.command).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_package_that_is_no_longer_asked_for_is_not_left_for_the_gate() {
    let mut trial = Trial::new(&[("package.json", "{}"), ("requirements.txt", "kept\nspare\n")]);
    trial.project.config(
        "ralph.setup",
        "mkdir -p node_modules && cd node_modules && xargs touch <../requirements.txt",
    );
    trial.project.config("ralph.gate", "test -e node_modules/spare");
    let id = trial.task(&["Slim down"], "put requirements.txt kept");
    trial.run_once_each();
    trial.refused(&id, "failed with exit code 1");
}
