use crate::support::Project;

/// Each test is a script that needs a file of the same name in `src`.
fn project() -> Project {
    let runner = "#!/bin/sh\nn=0; bad=0\nfor t in tests/*.sh; do n=$((n+1))\n\
                  if sh $t; then echo \"ok $n - $t\"; else echo \"not ok $n - $t\"; bad=1; fi; done\n\
                  echo 1..$n; exit $bad\n";
    let project =
        Project::with(&[("run-tests", runner), ("tests/old.sh", "test -e src/old\n"), ("src/old", "\n")]);
    project.config("ralph.gate", "./run-tests");
    project.agent(
        "n=$(ls src | wc -l | tr -d ' '); case $RALPH_ROLE in \
         tester) echo \"test -e src/$n\" > tests/$n.sh;; dev) echo 1 > src/$n;; esac",
    );
    project
}

#[test]
fn the_branch_moves_only_when_the_pair_is_green() {
    let project = project();
    let id = project.add(&["Do it", "--tdd"]);
    project.ralph(&["run", "--once"]).ok();
    assert!(project.landed().is_empty());
    project.ralph(&["run"]).ok();
    assert_eq!(project.outcomes(&id), ["red", "proven"]);
    assert_eq!(project.trailers("ralph/default", "Ralph-Role"), ["tester", "dev"]);
    project.ralph(&["verify", "--each", "main..ralph/default"]).ok();
}

#[test]
fn each_half_keeps_to_its_own_files() {
    for (agent, outcomes) in [
        ("echo 'test -e src/new' > tests/new.sh; echo 1 > src/other", &["rejected"][..]),
        (
            "if test $RALPH_ROLE = tester; then echo false; else echo true; fi > tests/new.sh",
            &["red", "rejected"],
        ),
    ] {
        let project = project();
        project.agent(agent);
        let id = project.add(&["Do it", "--tdd"]);
        project.ralph(&["run", "--max-attempts", "1"]).exits(3);
        assert_eq!(project.outcomes(&id), outcomes);
    }
}

#[test]
fn a_pair_lands_as_one_where_a_hook_rejects_the_red_commit() {
    let project = project();
    project.write(".git/hooks/pre-commit", "#!/bin/sh\n./run-tests\n");
    project.ralph(&["run", "-m", "Do it", "--tdd"]).ok();
    assert_eq!(project.trailers("ralph/default", "Ralph-Role"), ["dev"]);
    assert!(project.files_on("ralph/default").contains(&"tests/1.sh".into()));
}

#[test]
fn a_stepwise_task_makes_a_pair_for_each_criterion() {
    let project = project();
    let criteria = ["--acceptance", "One works", "--acceptance", "Two works"];
    project.add(
        &[&["Do it", "--tdd", "--label", "stepwise", "--check", "test -e src/2"], &criteria[..]].concat(),
    );
    project.ralph(&["run"]).ok();
    let subjects = project.git(&["log", "--reverse", "--format=%s", "main..ralph/default"]);
    assert_eq!(subjects, "test: one works\nfeat: one works\ntest: two works\nfeat: two works");
}

#[test]
fn the_default_cap_on_attempts_grows_with_the_criteria() {
    let project = project().with_env("RALPH_SANDBOX", "off");
    let criteria: Vec<_> = (1..=26).map(|number| format!("--acceptance=Part {number} works")).collect();
    let mut args = vec!["Do it", "--tdd", "--label", "stepwise"];
    args.extend(criteria.iter().map(String::as_str));
    let id = project.add(&args);
    project.ralph(&["run"]).ok();
    assert_eq!(project.outcomes(&id).len(), 52);
}

#[test]
fn a_pair_is_rebased_whole() {
    let project = project();
    project.agent("case $RALPH_ROLE in tester) echo \"test -e src/$RALPH_TASK\" > tests/$RALPH_TASK.sh;; dev) echo 1 > src/$RALPH_TASK;; esac");
    for title in ["A", "B", "C"] {
        project.add(&[title, "--tdd"]);
    }
    project.ralph(&["run", "-j", "3"]).ok();
    assert_eq!(project.trailers("ralph/default", "Ralph-Role"), ["tester", "dev"].repeat(3));
    project.ralph(&["verify", "--each", "main..ralph/default"]).ok();
}

#[test]
fn work_that_began_test_first_stays_so() {
    let project = project();
    let id = project.add(&["Do it", "--label", "stepwise", "--acceptance", "One", "--acceptance", "Two"]);
    project.ralph(&["run", "--once", "--tdd"]).ok();
    project.ralph(&["run"]).ok();
    assert_eq!(project.outcomes(&id), ["red", "proven", "red", "proven"]);
    assert!(project.files_on("ralph/default").contains(&"tests/1.sh".into()));
}

#[test]
fn a_person_who_takes_the_task_gets_its_red_tests() {
    for attempts in ["1", "2"] {
        let project = project();
        project
            .agent("case $RALPH_ROLE in tester) echo false > tests/new.sh;; dev) echo 1 > src/half;; esac");
        let id = project.add(&["Do it", "--tdd"]);
        project.ralph(&["run", "--max-iterations", attempts]).exits(5);
        let taken = project.at(project.ralph(&["take", &id]).ok().out());
        assert_eq!(taken.read("tests/new.sh"), "false\n");
        assert_eq!(taken.dir.join("src/half").exists(), attempts == "2");
    }
}

#[test]
fn the_developer_is_told_of_the_tests_and_the_critic_reads_both_halves() {
    let project = project();
    project.config("ralph.critic", "true");
    project.agent(
        r#"cat >> "$HOME/$RALPH_ROLE"; case $RALPH_ROLE in
           tester) echo 'test -e src/new' > tests/new.sh; echo 'It assumes a file.';;
           dev) echo code > src/new;;
           critic) echo '{"verdict": "pass"}' > "$RALPH_RESULT";; esac"#,
    );
    project.add(&["Do it", "--tdd"]);
    project.ralph(&["run"]).ok();
    let told = |role, line: &str| project.marked(role).iter().filter(|it| *it == line).count();
    assert_eq!([told("dev", "- `tests/new.sh`"), told("dev", "It assumes a file.")], [1, 1]);
    assert_eq!([told("critic", "+test -e src/new"), told("critic", "+code")], [1, 1]);
}

#[test]
fn a_note_on_the_testers_half_is_in_the_review() {
    let project = project();
    project.agent(
        "case $RALPH_ROLE in dev) echo 1 > src/new;; \
         tester) echo 'test -e src/new || ! echo \"ModuleNotFoundError: No module named new\"' > tests/new.sh;; esac",
    );
    project.ralph(&["run", "-m", "Do it", "--tdd"]).ok();
    project.ralph(&["review"]).ok().stdout_says("for want of a name or a module");
}

#[test]
fn a_criterion_whose_commit_was_taken_off_the_branch_is_done_again() {
    let project = project();
    let id =
        project.add(&["Do it", "--tdd", "--label", "stepwise", "--acceptance", "One", "--acceptance", "Two"]);
    project.ralph(&["run", "--max-iterations", "2"]).exits(5);
    project.git(&["branch", "-f", "ralph/default", "main"]);
    project.ralph(&["run"]).ok().stderr_says("goes back to an earlier criterion");
    assert_eq!(project.status_of(&id), "done");
    assert_eq!(project.trailers("ralph/default", "Ralph-Role"), ["tester", "dev"].repeat(2));
    project.ralph(&["finish", "default"]).ok();
}
