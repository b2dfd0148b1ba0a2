//! The `decompose` workflow.

use serde_json::{Value, json};

use super::cast::Cast;

const PASSES: &str = "graph-review graph-review graph-review";

fn slice(title: &str, phase: u32) -> Value {
    json!({ "title": title, "labels": [format!("phase:{phase}"), "no-tdd"] })
}

fn with_test_runner() -> Cast {
    let cast = Cast::new();
    cast.write(
        "tests/run.sh",
        "for test in tests/test_*.sh; do [ ! -e $test ] || sh $test || exit 1; done\n",
    );
    cast.commit("Add a runner");
    cast.config("ralph.gate", "sh tests/run.sh");
    cast
}

#[test]
fn slices_are_test_first_and_each_phase_is_reviewed_before_the_next() {
    let cast = with_test_runner();
    cast.does("tester", "echo 'test -e work-1.txt' > tests/test_tracer.sh");
    cast.returns(
        "slicer",
        json!({ "tasks": [slice("Document it", 2), { "title": "Tracer", "labels": ["phase:1"] }] }),
    );
    cast.start("decompose", "Greet people by name.");
    cast.go().ok();

    assert_eq!(
        cast.calls(),
        format!("slicer {PASSES} tester dev phase-review dev phase-review bug-scan audit")
    );
    cast.told(
        "graph-review.1",
        &["coverage and self-containment", "Tracer", "Document it", "Greet people by name."],
    );
    cast.told("dev.1", &["Tests for this task are already written"]);
    cast.told("phase-review.1", &["Review phase 1", "- Tracer (", "+hello 1"]);
}

#[test]
fn a_failed_pass_has_the_tasks_written_again() {
    let cast = Cast::new();
    cast.returns("slicer.1", json!({ "tasks": [slice("Drop the citation", 1)] }));
    cast.returns("slicer.2", json!({ "tasks": [slice("Everything [see README.md:1]", 1)] }));
    cast.returns("slicer.3", json!({ "tasks": [slice("A little [see README.md:1]", 1)] }));
    cast.fails("graph-review.2", "Everything is too big");
    cast.start("decompose", "Greet people, as in [see README.md:1].");
    cast.go().ok();

    assert_eq!(
        cast.calls(),
        "slicer slicer graph-review graph-review slicer graph-review graph-review dev phase-review bug-scan audit"
    );
    cast.told("slicer.2", &["no task carries any"]);
    cast.told("slicer.3", &["Everything is too big", "### 1. Everything"]);
    cast.told("dev.1", &["A little"]);
    assert!(!cast.prompt("dev.1").contains("Everything"));
}

#[test]
fn findings_become_tasks_that_block_what_follows_and_an_audit_that_is_not_ready_never_closes() {
    let cast = Cast::new();
    cast.returns("slicer", json!({ "tasks": [slice("First", 1), slice("Second", 2)] }));
    let findings = json!([{ "title": "Leak", "blocking": true }, { "title": "Race", "blocking": true }, { "title": "Nit" }]);
    cast.returns("phase-review.1", json!({ "verdict": "fail", "findings": findings }));
    cast.fails("bug-scan.1", "Overflow");
    cast.fails("audit", "Not ready");
    cast.start("decompose", "Greet people by name.");
    cast.go().exits(4).stdout_says("Not ready");

    let phases = "dev phase-review dev dev phase-review dev phase-review";
    assert_eq!(
        cast.calls(),
        format!("slicer {PASSES} {phases} bug-scan dev bug-scan audit dev audit dev audit")
    );
    cast.told("dev.2", &["\nFix: Leak\n"]);
    cast.told("dev.3", &["\nFix: Race\n"]);
    assert_eq!(cast.status_of(&cast.id("audit")), "held");
}

/// One slice with these criteria. The nth tester's test needs the file that the nth developer writes.
fn stepwise(criteria: &[&str]) -> Cast {
    let cast = with_test_runner();
    cast.does("tester", "echo \"test -e work-$n.txt\" > tests/test_$n.sh");
    cast.returns("slicer", json!({ "tasks": [{ "title": "Greet", "acceptance": criteria }] }));
    cast.start("decompose", "Greet people by name.");
    cast
}

#[test]
fn a_slice_is_built_one_criterion_at_a_time() {
    let cast = stepwise(&["Ada is greeted", "An empty name is refused"]);
    cast.go().ok().stdout_says("8 tasks proven");
    assert_eq!(cast.calls(), format!("slicer {PASSES} tester dev tester dev phase-review bug-scan audit"));
    cast.told("tester.1", &["rounds of their own: Ada is greeted"]);
    cast.told(
        "dev.2",
        &["meets this round's acceptance criterion", "rounds of their own: An empty name is refused"],
    );
    cast.ralph(&["verify", "--each", "main..ralph/f"]).ok();
    cast.ralph(&["finish", "f", "--merge"]).ok();
}

#[test]
fn a_criterion_that_holds_already_keeps_its_tests_and_stops_nothing() {
    let cast = stepwise(&["Ada is greeted", "Bob is greeted", "An empty name is refused"]);
    cast.does("tester.2", "echo 'grep hello work-1.txt' > tests/test_2.sh");
    cast.does("dev.2", "test -e tests/test_2.sh");
    cast.go().ok();
    assert!(
        cast.roles_landed().contains("tester dev dev tester dev phase-review"),
        "{}",
        cast.roles_landed()
    );
    cast.told("dev.2", &["they pass already", "rounds of their own: Bob is greeted"]);
    assert!(cast.files_on("ralph/f").contains(&"tests/test_2.sh".into()));
    cast.ralph(&["verify", "--each", "main..ralph/f"]).ok();
}

#[test]
fn a_slice_none_of_whose_tests_ever_failed_is_not_done() {
    let cast = stepwise(&["Ada is greeted", "Bob is greeted"]);
    cast.does("tester", "echo \"test $n = $n\" > tests/test_$n.sh");
    cast.does("dev", "true");
    cast.go().exits(3).stdout_says("the new tests pass on the old code");
}

#[test]
fn a_concern_in_an_early_round_waits_for_the_morning_and_the_night_goes_on() {
    for is_approved in [true, false] {
        let cast = stepwise(&["Ada is greeted", "An empty name is refused"]);
        cast.does("dev.1", "echo hello > work-1.txt; echo '# More' >> tests/run.sh; git ralph flag Needed");
        cast.go().exits(4);
        assert!(
            cast.calls().ends_with("tester dev tester dev phase-review bug-scan audit"),
            "{}",
            cast.calls()
        );
        assert!(!cast.roles_landed().contains("tester"));
        let held = cast.json(&["list", "--status", "held"]);
        let slice = held[0]["id"].as_str().unwrap();
        if is_approved {
            cast.ralph(&["approve", slice]).ok();
        } else {
            cast.ralph(&["reject", slice, "-m", "Leave the runner alone"]).ok();
            cast.does("dev", "git show HEAD:tests/run.sh > tests/run.sh; echo hello > work-$n.txt");
            cast.go().ok();
            cast.told("dev.3", &["Leave the runner alone", "rounds of their own: Ada is greeted"]);
        }
        assert_eq!(cast.git(&["show", "ralph/f:tests/run.sh"]).contains("# More"), is_approved);
        cast.ralph(&["finish", "f", "--merge"]).ok();
    }
}

#[test]
fn a_concern_of_an_unfinished_slice_is_not_offered_for_merging_or_pushed_to_the_branch() {
    let cast = stepwise(&["Ada is greeted", "An empty name is refused"]);
    cast.does("dev.1", "echo hello > work-1.txt; echo '# More' >> tests/run.sh; git ralph flag Needed");
    let stopped = cast.ralph(&["run", "f", "--max-iterations", "6"]).exits(5);
    assert!(!stopped.stdout.contains("git merge"), "{stopped}");
    cast.ralph(&["review"]).ok().stdout_says("Concern: changes tests/run.sh");

    cast.git(&["init", "-q", "--bare", "../origin.git"]);
    cast.git(&["remote", "add", "origin", "../origin.git"]);
    cast.git(&["push", "-q", "origin", "main"]);
    cast.ralph(&["run", "f", "--remote", "origin"]).exits(4);
    let pushed = cast.at("../origin.git").run("git", &["show", "ralph/f:tests/run.sh"]);
    assert!(!pushed.stdout.contains("# More"));
}
