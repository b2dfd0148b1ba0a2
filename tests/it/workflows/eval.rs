//! Scoring documents.

use serde_json::{Value, json};

use super::cast::{BRIEF, Cast};
use crate::support::Project;

fn golden(case: &str) -> String {
    format!("{}/fixtures/eval/{case}", env!("CARGO_MANIFEST_DIR"))
}

/// The checks that each document fails.
fn unmet(evaluation: &Value) -> Value {
    let of = |score: &Value| {
        let failed = score["checks"].as_array().unwrap().iter().filter(|mark| mark["passed"] == false);
        (
            score["document"].as_str().unwrap().to_owned(),
            failed.map(|mark| mark["check"].clone()).collect::<Value>(),
        )
    };
    evaluation["documents"].as_array().unwrap().iter().map(of).collect()
}

#[test]
fn the_golden_cases_score_as_expected() {
    let project = Project::with(&[]);
    let expected: Value = serde_json::from_str(include_str!("../../../fixtures/eval/expected.json")).unwrap();
    for (case, expected) in expected.as_object().unwrap() {
        let ran = project.ralph(&["eval", &golden(case), "--json"]).exits(if case == "good" { 0 } else { 3 });
        assert_eq!(&unmet(&ran.json()), expected, "{case}");
    }
    project.write("saved/plan.md", &project.read(golden("good/plan.md")).replace('\n', "\r"));
    project.ralph(&["eval", "saved"]).ok();
    project.ralph(&["eval", "nothing"]).exits(1).stderr_says("has no document to score");
}

#[test]
fn a_comparison_fails_on_any_lost_check_even_if_the_score_rises() {
    let project = Project::with(&[
        ("old/brief.md", "## Requirements\nSome.\n"),
        ("new/brief.md", "**Acceptance Criteria:**\nSome.\n\n## 3. Scope\nSome.\n"),
    ]);
    let compared = project.ralph(&["eval", "--compare", "old", "new", "--json"]).exits(3).json();
    assert_eq!((&compared["before"]["score"], &compared["after"]["score"]), (&json!(0.5), &json!(0.75)));
    assert_eq!(
        compared["regressions"],
        json!([{ "document": "brief.md", "check": "section 'Requirements'" }])
    );

    project.ralph(&["eval", &golden("good"), "--compare", &golden("careless")]).ok();
    project
        .ralph(&["eval", "--compare", &golden("good"), &golden("unfinished")])
        .exits(3)
        .stdout_says("plan.md: a diagram");
    project.ralph(&["eval", "--compare", "old"]).exits(2);
}

#[test]
fn a_projects_rubric_sets_the_checks_and_the_threshold() {
    let rubric = "document: brief.md\nthreshold: 0.5\nsections: [Budget]\n";
    let project = Project::with(&[(".git-ralph/rubrics/ours.yaml", rubric), ("run/BRIEF.md", BRIEF)]);
    assert_eq!(unmet(&project.json(&["eval", "run"])), json!({ "brief.md": ["section 'Budget'"] }));
    project.write(".git-ralph/rubrics/ours.yaml", &rubric.replace("0.5", "80"));
    project.commit("Ask for too much");
    project.ralph(&["eval", "run"]).exits(1).stderr_says("ours.yaml:2: a threshold is from 0 to 1");
}

#[test]
fn a_judge_grades_the_criteria_and_one_that_does_not_is_an_error() {
    let cast = Cast::new();
    cast.write("run/brief.md", BRIEF);
    let findings = json!([{ "title": "2", "detail": "Nothing on bad input." }, { "title": "Criterion 3" }]);
    cast.returns("judge.1", json!({ "verdict": "fail", "findings": findings }));
    cast.returns("judge.2", json!({ "verdict": "fail" }));
    cast.ralph(&["eval", "run", "--judge"])
        .exits(3)
        .stdout_says("bad input or failure.: Nothing on bad input.")
        .stdout_says("71%");
    cast.told("judge.1", &["Ada is greeted", "3. It names something"]);
    cast.ralph(&["eval", "run", "--judge"]).exits(1).stderr_says("the judge failed");
}

#[test]
fn scores_are_recorded_under_the_prompt_that_earned_them() {
    let cast = Cast::new();
    cast.write("terse.md", "Be terse: {{ task.title }}");
    cast.returns("pm.2", json!({ "document": "## Acceptance criteria\n\n- Works." }));
    cast.add(&["Brief", "--role", "pm", "--feature", "usual"]);
    cast.ralph(&["run", "usual"]).ok();
    cast.add(&["Brief", "--role", "pm", "--feature", "terse"]);
    cast.with_env("RALPH_PROMPT_PM", "terse.md").ralph(&["run", "terse"]).ok();

    let sha = git_ralph::hash::Digest::of(cast.read("terse.md"));
    cast.ralph(&["eval", "usual"]).ok();
    cast.ralph(&["eval", "--compare", "usual", "terse"])
        .exits(3)
        .stdout_says(&format!("50% prompt {}", sha.short()));
    let history = cast.json(&["eval", "--history"]);
    let rows: Vec<_> =
        history.as_array().unwrap().iter().map(|row| json!([row["score"], row["samples"]])).collect();
    assert_eq!(rows, [json!([1.0, 1]), json!([0.5, 1])]);
    assert_eq!(history[1]["prompt_sha"], sha.to_string());
}
