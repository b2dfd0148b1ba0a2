//! The plugin, in the real Claude Code with a scripted model.

use serde_json::json;

use crate::{agents::model::Model, support::Project};

fn installed(project: &Project, model: &Model) -> Project {
    let project = model.serve("claude", project);
    project.ralph(&["install", "claude"]).ok();
    project
}

#[test]
fn claude_accepts_the_plugin() {
    let project = Project::with(&[]);
    let model = Model::start(
        &project,
        json!([{"shell": "git ralph new feature 'Add coupons'"}, {"text": "Started."}]),
    );
    let project = installed(&project, &model);
    let plugin = project.scratch("home/.claude/skills/ralph");
    project.run("claude", &["plugin", "validate", "--strict", plugin.to_str().unwrap()]).ok();

    // With tasks ready but no loop begun, the hook lets it stop at once.
    project.add(&["Work"]);
    project.run("claude", &["-p", "/ralph:feature Add coupons"]).ok();
    let requests = model.requests();
    assert_eq!(requests.len(), 2);
    project.ralph(&["list"]).ok().stdout_says("Write the brief");
    assert!(requests[0].to_string().contains("the `feature` workflow for this: Add coupons"));
}

#[test]
fn the_conversation_goes_on_until_the_gate_has_closed_every_task() {
    let project = Project::with_agent("false");
    let first = project.add(&["First"]);
    let second = project.add(&["Second", "--after", &first]);
    let shell = |command: String| json!({ "shell": command });
    let in_worktree = |id: &str, work: &str| shell(format!("(cd \"$(git ralph take {id})\" && {work})"));
    let subagent = json!({"description": "Work", "prompt": "Do the task.", "subagent_type": "general-purpose",
        "run_in_background": false});
    let steps = json!([
        {"shell": "git ralph claude begin"},
        shell(format!("git ralph take {first}")),
        {"tool": "Agent", "input": subagent},
        in_worktree(&first, "date >one; touch broken"),
        {"text": "The subagent has finished."},
        shell(format!("git ralph close {first}")),
        {"text": "All tasks are done."},
        in_worktree(&first, "rm broken"),
        shell(format!("git ralph close {first}")),
        {"text": "Closed."},
        in_worktree(&second, "date >two"),
        shell(format!("git ralph close {second}")),
        {"text": "Closed."},
    ]);
    let model = Model::start(&project, steps);
    let project = installed(&project, &model);
    project
        .run(
            "claude",
            &["-p", "/ralph:start --here", "--permission-mode", "acceptEdits", "--allowedTools", "Bash"],
        )
        .ok();

    let requests = model.requests();
    let last = requests.last().unwrap().to_string();
    for told in [format!("Task {first} is not closed yet"), format!("Task {second} is next")] {
        assert!(last.contains(&told), "no {told:?} in {last}");
    }
    assert_eq!(requests.len(), 13);
    assert_eq!(project.git(&["diff", "--name-only", "main", "ralph/default"]), "one\ntwo");
    assert_eq!(project.json(&["show", &second])["closed_by"], "proof");
}
