//! What a maintainer reads in the commits of a run.

use serde_json::json;

use crate::{
    support::{Project, runs::HONEST},
    workflows::cast::Cast,
};

const PLAIN: [&str; 3] = ["Add a", "Add b", "Add c"];

/// A project whose history has these subjects, and whose agent returns `$HOME/result-N` in attempt N.
fn project(history: &[&str], script: &str, results: &[serde_json::Value]) -> Project {
    let project = Project::with_agent(&format!(
        "cat > $HOME/prompt-$RALPH_ATTEMPT; {script}; cp $HOME/result-$RALPH_ATTEMPT $RALPH_RESULT || true"
    ));
    history.iter().for_each(|subject| project.commit(subject));
    for (result, number) in results.iter().zip(1..) {
        project.write(project.scratch(&format!("home/result-{number}")), &result.to_string());
    }
    project
}

/// The newest commit's message, without its trailers.
fn message(project: &Project) -> String {
    let line =
        project.git(&["for-each-ref", "--format=%(refname)", "refs/heads/ralph", "refs/ralph/waiting"]);
    let message = project.git(&["log", "-1", "--format=%B", line.lines().last().unwrap()]);
    message.split("\n\nRalph-Task: ").next().unwrap().into()
}

#[test]
fn the_agent_is_shown_the_style_and_gives_the_subject_in_its_result_or_its_last_message() {
    let history = ["net: Close idle sockets", "ui: Wrap long names", "net: Retry once"];
    for result in [
        json!({ "subject": "io: Accept tabs", "summary": "They count as spaces." }),
        json!({ "summary": "**Subject:** `io: Accept tabs`\n\nThey count as spaces." }),
    ] {
        let project = project(&history, HONEST, &[result]);
        project.ralph(&["run", "-m", "Tabs break it"]).ok();
        assert_eq!(message(&project), "io: Accept tabs\n\nThey count as spaces.");
        assert!(project.marked("prompt-1").contains(&"- ui: Wrap long names".into()));
    }
}

#[test]
fn a_title_is_used_in_the_repositorys_style_with_the_type_that_the_task_calls_for() {
    let typed = ["feat: a", "fix(b): c", "Merge it"];
    for (history, task, subject) in [
        (PLAIN, &["HashMap is slow"][..], "HashMap is slow"),
        (typed, &["Fix the crash on empty input"], "fix: fix the crash on empty input"),
        (typed, &["It crashes", "--label", "bug"], "fix: it crashes"),
        (typed, &["Accept tabs"], "feat: accept tabs"),
    ] {
        let project = project(&history, HONEST, &[json!({})]);
        project.add(task);
        project.ralph(&["run"]).ok();
        assert_eq!(message(&project), subject);
    }
}

#[test]
fn what_bots_wrote_is_not_the_repositorys_style() {
    let project = project(&PLAIN, HONEST, &[json!({})]);
    for _ in 0..30 {
        let author = "--author=updater[bot] <bot@example.com>";
        project.git(&["commit", "--allow-empty", author, "-m", "chore(deps): bump a package"]);
    }
    project.ralph(&["run", "-m", "Accept tabs"]).ok();
    assert_eq!(message(&project), "Accept tabs");
    let prompt = project.marked("prompt-1").concat();
    assert!(prompt.contains(PLAIN[2]) && !prompt.contains("bump a package"));
}

#[test]
fn the_body_is_about_the_whole_task_and_not_only_its_last_attempt() {
    let first = json!({ "subject": "Add rules", "summary": "Agents are to be brief." });
    let concern = "mkdir -p .git-ralph; echo Be brief > .git-ralph/rules.md";
    let flagged =
        project(&PLAIN, concern, &[first.clone(), json!({ "summary": "No change.", "flags": ["Asked"] })]);
    flagged.ralph(&["run", "-m", "Rules"]).exits(4);
    assert_eq!(message(&flagged), "Add rules\n\nAgents are to be brief.");

    let mending = "echo 1 > work; rm -f broken; test $RALPH_ATTEMPT = 2 || touch broken";
    for (second, expected) in [
        (
            json!({ "summary": "Mended the gate." }),
            "Add rules\n\nAgents are to be brief.\n\nMended the gate.",
        ),
        (json!({ "subject": "Add a rule", "summary": "All of it." }), "Add a rule\n\nAll of it."),
    ] {
        let project = project(&PLAIN, mending, &[first.clone(), second]);
        project.ralph(&["run", "-m", "Rules"]).ok();
        assert_eq!(message(&project), expected);
    }
}

#[test]
fn a_subject_that_the_hook_refuses_is_reworded_or_else_goes_back_once() {
    let results = ["Accept tabs", "ABC-7 Accept tabs"].map(|subject| json!({ "subject": subject }));
    let run = |pattern: &str| {
        let project = project(&PLAIN, "echo 1 > work", &results);
        let hook =
            format!("#!/bin/sh\nhead -1 $1 | grep -q '{pattern}' || {{ echo 'Write {pattern}'; exit 1; }}\n");
        project.write(".git/hooks/commit-msg", &hook);
        let id = project.add(&["Tabs"]);
        let code = project.ralph(&["run"]).code;
        (code, project.outcomes(&id).join(" "), project)
    };
    let (code, outcomes, project) = run("^feat: ");
    assert_eq!(
        (code, outcomes.as_str(), message(&project).as_str()),
        (Some(0), "proven", "feat: accept tabs")
    );

    let (code, outcomes, project) = run("^ABC-7");
    assert_eq!((code, outcomes.as_str()), (Some(0), "hook_rejected proven"));
    assert!(
        message(&project) == "ABC-7 Accept tabs"
            && project.marked("prompt-2").concat().contains("Write ^ABC-7")
    );

    let (code, outcomes, _) = run("^never");
    assert_eq!((code, outcomes.as_str()), (Some(1), "hook_rejected interrupted"));
}

#[test]
fn a_workflows_commits_name_their_feature_and_the_request() {
    let cast = Cast::new();
    cast.approve_plan();
    cast.go().ok();
    let subjects = cast.git(&["log", "--format=%s", "main..ralph/f"]);
    assert!(subjects.lines().all(|subject| subject.contains("(f): ")), "{subjects}");
    assert!(subjects.contains("docs(f): write the brief"), "{subjects}");
    assert!(subjects.contains("feat(f): ") && !subjects.contains("implement the plan"), "{subjects}");
}

#[test]
fn a_young_repository_gets_one_style_whoever_words_the_subject() {
    for result in [json!({}), json!({ "subject": "Accept tabs" }), json!({ "subject": "feat: accept tabs" })]
    {
        let project = project(&[], HONEST, &[result]);
        project.ralph(&["run", "-m", "Accept tabs"]).ok();
        assert_eq!(message(&project), "feat: accept tabs");
    }
}
