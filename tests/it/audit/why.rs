use std::fs;

use super::{clone, fields, move_main, night, project, squash};

#[test]
fn a_line_leads_to_its_task_even_before_the_branch_is_merged() {
    let (project, hard, easy) = night();
    let why = project.json(&["why", "shared.txt:4"]);
    assert_eq!((&why["task"], &why["attempt"]), (&hard.as_str().into(), &2.into()));
    assert_eq!((&why["revision"], &why["text"]), (&"ralph/default".into(), &format!("by {hard}").into()));
    assert_eq!((&why["model"], &why["acceptance"][0]), (&"large".into(), &"It holds".into()));
    assert_eq!(fields(&why["failed_attempts"], &["attempt", "outcome"]), ["1 gate_failed"]);
    assert_eq!(why["proof"]["tree"], project.git(&["rev-parse", "ralph/default~^{tree}"]));
    project
        .ralph(&["why", "shared.txt:4"])
        .ok()
        .stdout_says("Take care.")
        .stdout_says("- It holds")
        .stdout_says("gate_failed");

    project.git(&["merge", "-q", "ralph/default"]);
    fs::create_dir(project.dir.join("below")).unwrap();
    assert_eq!(project.at("below").json(&["why", "../shared.txt:5:3"])["task"], easy);
}

#[test]
fn it_sees_through_a_squash_to_the_one_task() {
    let (project, hard, easy) = night();
    move_main(&project);
    for message in [Some("All of it"), None] {
        project.git(&["reset", "-q", "--hard", if message.is_some() { "HEAD" } else { "HEAD~" }]);
        let commit = squash(&project, message);
        for (place, task) in [("shared.txt:5", &hard), ("shared.txt:6", &easy)] {
            let why = project.json(&["why", place]);
            assert_eq!(
                [&why["task"], &why["commit"], &why["standing"]],
                [task.as_str(), &commit, "attributed"]
            );
        }
    }

    // A line that a person slipped into the squash is not an agent's.
    project.write("shared.txt", &(project.read("shared.txt") + "mine\n"));
    project.git(&["commit", "-qa", "--amend", "--no-edit"]);
    project.ralph(&["why", "shared.txt:7"]).ok().stdout_says("no attempt wrote this line");

    let clone = clone(&project, &["--single-branch"]);
    let why = clone.json(&["why", "shared.txt:5"]);
    assert!(why["task"].is_null());
    assert_eq!(fields(&why["candidates"], &["task"]), [easy.as_str(), &hard]);
    clone.git(&["fetch", "-q", "origin", "ralph/default:refs/remotes/origin/ralph/default"]);
    assert_eq!(clone.json(&["why", "shared.txt:5"])["task"], hard);
}

#[test]
fn odd_names_and_renames_are_followed() {
    let project = project();
    let name = "-a \"b\": é.txt";
    project.agent(&format!("echo $RALPH_TASK >> './{name}'"));
    let (first, second) = (project.add(&["First"]), project.add(&["Second"]));
    project.ralph(&["run"]).ok();
    squash(&project, None);
    assert_eq!(project.json(&["why", &format!("./{name}:2")])["task"], second);
    project.git(&["mv", "--", name, "plain.txt"]);
    project.commit("Rename");
    assert_eq!(project.json(&["why", "plain.txt:1"])["task"], first);
}

#[test]
fn a_line_with_no_attempt_says_so() {
    let project = project();
    project
        .ralph(&["why", "shared.txt:1"])
        .ok()
        .stdout_says("no proof  Start")
        .stdout_says("no attempt wrote this line");
    project.write("shared.txt", "new\n");
    project.ralph(&["why", "shared.txt:1"]).ok().stdout_says("not committed yet");
    project.ralph(&["why", "shared.txt:9"]).exits(1).stderr_says("has only 1 line");
    project.ralph(&["why", "absent:1"]).exits(1).stderr_says("cannot find 'absent:1'");
    project.ralph(&["why", "shared.txt:1", "nowhere"]).exits(2).stderr_says("no branch or commit");
    for place in ["shared.txt", "shared.txt:0", ":3"] {
        project.ralph(&["why", place]).exits(2).stderr_says("src/main.rs:42");
    }
}
