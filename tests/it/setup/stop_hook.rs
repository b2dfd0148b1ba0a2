//! The loop inside a Claude Code conversation, with the test in the place of Claude.

use serde_json::{Value, json};

use crate::support::{Project, Ran};

fn conversation() -> Project {
    Project::with_agent("false").with_env("CLAUDE_CODE_SESSION_ID", "ours")
}

fn send(project: &Project, event: &str) -> Ran {
    project.run("sh", &["-c", "printf %s \"$0\" | git-ralph claude stop", event])
}

fn stop(project: &Project, session: &str) -> Value {
    let event = json!({"session_id": session, "last_assistant_message": "Everything is done."});
    serde_json::from_str(&send(project, &event.to_string()).ok().stdout).unwrap_or_default()
}

#[track_caller]
fn is_sent_back(project: &Project, told: &str) {
    let answer = stop(project, "ours");
    assert!(answer["decision"] == "block" && answer["reason"].as_str().unwrap().contains(told), "{answer}");
}

#[track_caller]
fn is_released(project: &Project, told: &str) {
    let answer = stop(project, "ours");
    assert!(
        answer["decision"].is_null() && answer["systemMessage"].as_str().unwrap().contains(told),
        "{answer}"
    );
    assert_eq!(stop(project, "ours"), Value::Null);
}

#[test]
fn the_graph_decides_when_the_conversation_may_stop() {
    let project = conversation();
    let first = project.add(&["First", "--feature", "mine"]);
    let second = project.add(&["Second", "--feature", "mine", "--after", &first]);
    project.add(&["Another feature's", "--priority", "0"]);
    project.ralph(&["claude", "begin", "mine"]).ok().stdout_says(&format!("git ralph take {first}"));
    is_sent_back(&project, &format!("{first} is next"));

    let worktree = project.at(project.ralph(&["take", &first]).ok().out());
    is_sent_back(&worktree, &format!("{first} is not closed yet"));
    assert_eq!(project.ralph(&["take", &first]).ok().out(), worktree.dir.to_str().unwrap());
    worktree.write("work", "x");
    project.ralph(&["close", &first]).ok();
    is_sent_back(&project, &format!("{second} is next"));

    project.ralph(&["take", &second]).ok();
    project.ralph(&["ask", &second, "Which way?"]).ok();
    is_released(&project, "No task is ready");
}

#[test]
fn only_the_conversation_that_began_is_bound_and_only_until_it_ends() {
    let project = conversation();
    project.add(&["Work"]);
    assert_eq!(stop(&project, "ours"), Value::Null);
    project.ralph(&["claude", "begin"]).ok();
    assert_eq!(stop(&project, "../theirs"), Value::Null);
    assert_eq!(stop(&Project::nothing(), "ours"), Value::Null);
    let waiting = json!({"session_id": "ours", "background_tasks": [{"type": "subagent"}]});
    assert_eq!(send(&project, &waiting.to_string()).ok().stdout, "");
    is_sent_back(&project, "is next");

    project.ralph(&["claude", "end"]).ok().stdout_says("ends with this turn");
    project.ralph(&["add", "More"]).exits(1);
    is_released(&project, "cancelled. Proven: 0. Not done: 1.");
    project.add(&["More"]);
}

#[test]
fn the_conversation_cannot_ease_its_tasks() {
    let project = conversation();
    let id = &project.add(&["Work", "--check", "test -e work"]);
    project.ralph(&["claude", "begin"]).ok();
    for decision in [
        &["close", id, "--force", "--reason", "Trust me"][..],
        &["approve", id],
        &["--json", "drop", id],
        &["edit", id, "--no-checks"],
        &["add", "Trivial", "--parent", id],
        &["answer", id, "Skip it"],
        &["run", "--gate", "true"],
    ] {
        project.ralph(decision).exits(1).stderr_says("only the user may");
    }

    let worktree = project.at(project.ralph(&["take", id]).ok().out());
    worktree.write("work", "x");
    worktree.write("broken", "1\n");
    project
        .with_env("RALPH_GATE", "true")
        .ralph(&["close", id])
        .exits(1)
        .stderr_says("settings have changed");
    project.config("ralph.gate", "true");
    project.ralph(&["claude", "begin"]).ok();
    project.ralph(&["close", id]).exits(1).stderr_says("settings have changed");
}

#[test]
fn the_user_is_told_of_tasks_that_ended_by_other_means() {
    let project = conversation();
    let [dropped, eased] = ["Hard", "Harder"].map(|title| project.add(&[title, "--check", "false"]));
    project.ralph(&["claude", "begin"]).ok();
    let elsewhere = project.with_env("CLAUDE_CODE_SESSION_ID", "another");
    elsewhere.ralph(&["drop", &dropped]).ok();
    elsewhere.ralph(&["edit", &eased, "--no-checks"]).ok();
    project.at(project.ralph(&["take", &eased]).ok().out()).write("work", "x");
    project.ralph(&["close", &eased]).ok();
    let told = stop(&project, "ours")["systemMessage"].to_string();
    for part in ["Proven: 0.", &format!("{dropped} was dropped"), &format!("{eased} was edited")] {
        assert!(told.contains(part), "{told}");
    }
}

#[test]
fn iterations_are_capped() {
    let project = conversation();
    project.add(&["Work"]);
    project.ralph(&["claude", "begin"]).ok();
    (0..30).for_each(|_| is_sent_back(&project, "is next"));
    is_released(&project, "cap on iterations");
}

#[test]
fn a_bad_event_never_blocks() {
    // To Claude Code, exit 2 would mean "go on".
    assert_eq!(send(&conversation(), "not json").exits(1).stdout, "");
}
