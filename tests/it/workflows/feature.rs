//! The `feature` workflow, from the request to the developer.

use serde_json::json;

use super::cast::{BRIEF, Cast, PLAN, has};

#[test]
fn seven_roles_each_land_a_commit_and_the_plan_waits_for_approval() {
    let cast = Cast::new();
    cast.write(".git-ralph/checklists/scope.md", "Is it in English?");
    cast.write(".git-ralph/checklists/shipping.md", "Is there a changelog?");
    cast.commit("Add checklists");
    cast.returns(
        "retro",
        json!({ "document": "Smooth.", "learnings": [{ "heading": "conventions", "text": "Greet first" }] }),
    );
    cast.start("feature", "Greet people by name");
    let architect = cast.id("architect");
    cast.ralph(&["approve", &architect]).exits(1);

    cast.go().exits(4).stdout_says("git ralph approve");
    cast.go().exits(4);
    assert_eq!(cast.calls(), "pm dev-review architect");
    assert_eq!(cast.roles_landed(), "pm dev-review");
    cast.ralph(&["show", &architect]).ok().stdout_says("a --> b");
    cast.ralph(&["approve", &architect]).ok().stdout_says("a --> b");
    cast.go().ok();

    assert_eq!(cast.calls(), "pm dev-review architect dev review qa retro");
    assert_eq!(cast.roles_landed(), cast.calls());
    assert_eq!(cast.document("brief.md"), BRIEF);
    has(&cast.document("decisions.md"), &["Chose a plain file."]);
    has(&cast.document("qa.md"), &["**Verdict:** pass"]);
    cast.told("pm.1", &["Greet people by name", "Is it in English?"]);
    cast.told("architect.1", &["Ada is greeted", "<map>\n"]);
    cast.told(
        "review.1",
        &["+++ b/work-1.txt", "+hello 1", "Ada is greeted", "a --> b", "Is there a changelog?"],
    );
    cast.told("qa.1", &["judge it against the brief alone"]);
    assert!(!cast.prompt("pm.1").contains("changelog"));
    cast.ralph(&["memory"]).ok().stdout_says("Greet first");
    cast.ralph(&["verify", "main..ralph/f"]).ok();

    cast.git(&["merge", "-q", "ralph/f"]);
    cast.git(&["rm", "-qr", "docs"]);
    cast.commit("Remove the documents");
    cast.ralph(&["show", &cast.id("pm")]).ok().stdout_says("Ada is greeted");
}

#[test]
fn the_brief_is_questioned_in_a_thread_for_three_rounds_at_most() {
    let cast = Cast::new();
    cast.fails("dev-review", "Which language?");
    cast.returns("dev-review.2", json!({ "verdict": "fail", "questions": ["And an empty name?"] }));
    cast.returns("pm.2", json!({ "document": BRIEF, "summary": "English only." }));
    cast.start("feature", "Greet people by name");
    cast.go().exits(4);

    assert_eq!(cast.calls(), "pm dev-review pm dev-review pm dev-review");
    cast.told("pm.2", &["Which language?", "Greet people by name", "Ada is greeted"]);
    cast.told("pm.3", &["And an empty name?"]);
    has(&cast.document("thread.md"), &["Which language?", "English only.", "And an empty name?"]);
    assert_eq!(cast.status_of(&cast.id("dev-review")), "held");
}

#[test]
fn a_question_or_a_blocked_verdict_holds_the_feature() {
    let cast = Cast::new();
    cast.returns("pm.1", json!({ "questions": ["Formal or casual?"] }));
    cast.returns("dev-review", json!({ "verdict": "blocked", "summary": "There is no user table." }));
    cast.start("feature", "Greet people by name");
    cast.go().exits(4).stdout_says("Formal or casual?");
    cast.ralph(&["answer", &cast.id("pm"), "Casual, always."]).ok();
    cast.go().exits(4).stdout_says("There is no user table.");

    assert_eq!(cast.calls(), "pm pm dev-review");
    cast.told("pm.2", &["Formal or casual?", "Casual, always."]);
    cast.told("dev-review.1", &["Casual, always."]);
}

#[test]
fn an_invalid_result_never_lands() {
    let cast = Cast::new();
    cast.returns("pm.1", json!({ "document": "# Brief\n\nAcceptance criteria are for later." }));
    cast.returns("dev-review", json!({ "summary": "Looks like a pass." }));
    cast.returns("dev-review.2", json!({ "verdict": "lgtm" }));
    cast.start("feature", "Greet people by name");
    cast.go().exits(3);

    assert_eq!(cast.calls(), "pm pm dev-review dev-review dev-review");
    assert_eq!(cast.roles_landed(), "pm");
    cast.told("pm.2", &["previous attempt failed", "no section 'Acceptance criteria'", "are for later"]);
    cast.told("dev-review.2", &["it needs a verdict"]);
}

#[test]
fn a_role_that_may_only_read_cannot_land_code() {
    let cast = Cast::new();
    cast.does("pm", "echo sneaked > code.txt");
    cast.start("feature", "Greet people by name");
    assert_ne!(cast.go().code, Some(0));
    cast.run("git", &["cat-file", "-e", "ralph/f:code.txt"]).exits(128);
    assert_ne!(cast.status_of(&cast.id("pm")), "done");
}

#[test]
fn a_plan_with_no_diagram_gets_one_retry_and_cannot_be_approved() {
    let cast = Cast::new();
    cast.returns("architect", json!({ "document": "# Plan\n\nJust do it." }));
    cast.start("feature", "Greet people by name");
    cast.go().exits(4).stdout_says("no Mermaid diagram");
    assert_eq!(cast.calls(), "pm dev-review architect architect");

    cast.ralph(&["approve", &cast.id("architect")]);
    cast.go().exits(4);
    assert_eq!(cast.roles_landed(), "pm dev-review");
}

#[test]
fn an_answer_sends_the_plan_back_and_the_new_one_needs_its_own_approval() {
    let cast = Cast::new();
    cast.returns("architect.2", json!({ "document": format!("{PLAN}\n- `names.txt`: new") }));
    cast.start("feature", "Greet people by name");
    cast.go().exits(4);
    cast.ralph(&["answer", &cast.id("architect"), "Keep the names apart."]).ok();
    cast.go().exits(4);
    cast.told("architect.2", &["Keep the names apart.", "a --> b"]);

    cast.ralph(&["approve", &cast.id("architect")]).ok();
    cast.go().ok();
    has(&cast.document("plan.md"), &["names.txt"]);
}

#[test]
fn a_plan_edited_after_its_approval_needs_another() {
    let cast = Cast::new();
    cast.approve_plan();
    cast.returns("dev.1", json!({ "questions": ["Ready?"] }));
    cast.go().exits(4);
    cast.git(&["switch", "-q", "ralph/f"]);
    cast.write("docs/features/f/plan.md", "# Plan\n\nDrop the database.\n");
    cast.commit("Change the plan");
    cast.git(&["switch", "-q", "main"]);
    cast.ralph(&["answer", &cast.id("dev"), "Yes."]).ok();

    cast.go().exits(4).stdout_says("has changed since it was approved");
    assert_eq!(cast.calls(), "pm dev-review architect dev");
    cast.ralph(&["approve", &cast.id("dev")]).ok().stdout_says("Drop the database.");
    cast.go().ok();
}

#[test]
fn the_developer_can_neither_close_on_its_log_alone_nor_rewrite_the_brief() {
    let cast = Cast::new();
    cast.does("dev.1", "true");
    cast.does("dev.2", "echo 'Anything goes.' > docs/features/f/brief.md");
    cast.does("dev.3", "echo 'Anything goes.' > docs/features/f/brief.md; echo hello > greet.txt");
    cast.approve_plan();
    cast.go().ok();
    assert_eq!(cast.calls(), "pm dev-review architect dev dev dev review qa retro");
    assert_eq!(cast.document("brief.md"), BRIEF);
}

#[test]
fn the_architects_tasks_are_approved_with_the_plan_and_done_in_order() {
    let cast = Cast::new();
    let tasks =
        json!([{ "title": "Store names", "files": ["names.txt"] }, { "title": "Print the greeting" }]);
    cast.returns("architect", json!({ "document": PLAN, "tasks": tasks }));
    cast.approve_plan();
    cast.go().ok();

    assert_eq!(cast.roles_landed(), "pm dev-review architect dev dev review qa retro");
    has(&cast.document("plan.md"), &["### 1. Store names", "### 2. Print the greeting\n\nAfter: 1"]);
    cast.told("dev.1", &["Print the greeting (open)"]);
    cast.told("dev.2", &["Store names (done) `names.txt`", "Chose a plain file."]);
    assert_eq!(cast.document("decisions.md").matches("## dev: ").count(), 2);
}

#[test]
fn only_the_developer_can_split_its_step_and_the_parts_see_the_plan() {
    let cast = Cast::new();
    for call in ["architect", "dev.1", "review"] {
        cast.does(call, "git ralph add 'A part' --parent $RALPH_TASK");
    }
    cast.approve_plan();
    cast.go().ok();
    assert_eq!(cast.calls(), "pm dev-review architect dev dev review qa retro");
    cast.told("dev.2", &["A part", "a --> b"]);
}

#[test]
fn a_plan_of_many_files_goes_in_batches_that_know_of_each_other() {
    let cast = Cast::new();
    let files: String = (2..=12).map(|number| format!("\n- `part{number}.txt`: new")).collect();
    cast.returns("architect", json!({ "document": format!("{PLAN}{files}") }));
    cast.approve_plan();
    cast.go().ok();

    assert_eq!(cast.calls(), "pm dev-review architect dev dev review qa retro");
    cast.told("dev.1", &["Files: greet.txt, part2.txt", "batch 2 of 2 of the plan (open) `part10.txt`"]);
}

#[test]
fn a_task_beside_the_steps_is_reviewed_whenever_it_lands() {
    let cast = Cast::new();
    cast.approve_plan();
    cast.add(&["Early", "--feature", "f", "--priority", "4"]);
    cast.go().ok();
    assert_eq!(cast.calls(), "pm dev-review architect dev dev review qa retro");

    for title in ["Late", "Later"] {
        cast.add(&[title, "--feature", "f", "--priority", "4"]);
    }
    cast.go().ok();
    assert!(cast.calls().ends_with("retro dev dev review qa"), "{}", cast.calls());
    cast.told("review.2", &["+hello 4"]);

    let by_hand = cast.add(&["By hand", "--feature", "f"]);
    cast.at(cast.ralph(&["take", &by_hand]).ok().out()).write("mine", "1\n");
    cast.ralph(&["close", &by_hand]).ok();
    cast.ralph(&["finish", "f"]).exits(3).stderr_says("Review the change");
    cast.go().ok();

    cast.ralph(&["finish", "f", "--merge"]).ok();
    cast.add(&["After the merge", "--feature", "f"]);
    cast.go().ok();
    assert!(cast.calls().ends_with("qa review qa dev"), "{}", cast.calls());
}

#[test]
fn a_review_that_missed_code_is_made_again() {
    let cast = Cast::new();
    cast.does("review.1", &format!("touch $HOME/reviewing; {}", crate::support::runs::until("go")));
    cast.approve_plan();
    let run = cast.spawn(&["run", "f", "-j", "2"]);
    cast.await_mark("reviewing");
    let late = cast.add(&["Late", "--feature", "f"]);
    crate::support::eventually("it lands", || cast.status_of(&late) == "done");
    cast.mark("go");
    run.wait().ok();
    assert_eq!(cast.calls(), "pm dev-review architect dev review dev review qa retro");
}

#[test]
fn a_task_that_the_developer_adds_cannot_ease_the_brief() {
    let cast = Cast::new();
    cast.does("dev.1", "git ralph edit $RALPH_TASK --after $(git ralph add 'Tidy up')");
    cast.does("dev.2", "echo 2 > work; echo Anything goes > docs/features/f/brief.md");
    cast.approve_plan();
    cast.go().ok();
    assert_eq!(cast.calls(), "pm dev-review architect dev dev dev review qa retro");
    assert_eq!(cast.document("brief.md"), BRIEF);
}

#[test]
fn only_a_test_that_the_approved_plan_names_may_change() {
    for (name, code) in [("a", 0), ("b", 4)] {
        let cast = Cast::new();
        for test in ["a", "b"] {
            cast.write(test, "1\n");
            cast.write(format!("tests/{test}.sh"), &format!("grep 1 {test}\n"));
        }
        cast.commit("Add tests");
        cast.config("ralph.gate", "cat tests/*.sh | sh -e");
        cast.returns("architect", json!({ "document": format!("{PLAN}\n- `tests/a.sh`: expects two") }));
        cast.does("dev", &format!("echo 2 >{name}; echo grep 2 {name} >tests/{name}.sh"));
        cast.approve_plan();
        cast.go().exits(code);
    }
}

#[test]
fn the_example_checklists_apply_once_they_are_copied_and_committed() {
    let (cast, plain) = (Cast::new(), Cast::new());
    let [scope, shipping] = ["checklists/scope.md", "checklists/shipping.md"].map(|name| {
        let example = cast.ralph(&["new", "--print", name]).ok().out();
        assert!(example.lines().count() >= 10);
        cast.write(format!(".git-ralph/{name}"), &example);
        example
    });
    cast.commit("Add checklists");
    cast.approve_plan();
    cast.go().ok();
    ["pm.1", "dev-review.1", "architect.1"].iter().for_each(|call| cast.told(call, &[&scope]));
    ["review.1", "qa.1"].iter().for_each(|call| cast.told(call, &[&shipping]));

    plain.approve_plan();
    assert!(!plain.prompt("pm.1").contains("<checklist"));
}

#[test]
fn a_kinds_dozen_questions_are_for_the_role_that_interviews() {
    const ADVICE: &str = "Answer each from the request, the code";
    for kind in ["feature", "refactor"] {
        let cast = Cast::new();
        let bank = cast.ralph(&["new", "--print", &format!("kinds/{kind}.md")]).ok().out();
        assert_eq!(
            bank.lines().filter(|line| line.starts_with(char::is_numeric) && line.contains('?')).count(),
            12
        );
        // No word of the questions may make the work seem to be about an interface.
        cast.config("ralph.uiGate", "false");
        cast.ralph(&["new", "feature", "Greet people", "--kind", kind, "--feature", "f"]).ok();
        cast.go().exits(4);
        cast.ralph(&["approve", &cast.id("architect")]).ok();
        cast.go().ok();
        cast.told("pm.1", &[&bank, ADVICE]);
        assert!(!cast.prompt("dev.1").contains(ADVICE));
    }
    let plain = Cast::new();
    plain.approve_plan();
    assert!(!plain.prompt("pm.1").contains(ADVICE));
}
