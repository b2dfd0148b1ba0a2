//! The `decompose` workflow.

use serde_json::{Value, json};

use super::cast::Cast;

const PASSES: &str = "graph-review graph-review graph-review";

fn slice(title: &str, phase: u32) -> Value {
    json!({ "title": title, "labels": [format!("phase:{phase}"), "no-tdd"] })
}

#[test]
fn slices_are_test_first_and_each_phase_is_reviewed_before_the_next() {
    let cast = Cast::new();
    cast.write(
        "tests/run.sh",
        "for test in tests/test_*.sh; do [ ! -e $test ] || sh $test || exit 1; done\n",
    );
    cast.commit("Add a runner");
    cast.config("ralph.gate", "sh tests/run.sh");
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
