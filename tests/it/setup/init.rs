//! `git ralph init`

use serde_json::Value;

use crate::support::Project;

fn monorepo() -> Project {
    Project::with(&[
        ("web/package.json", r#"{"scripts": {"test": "jest", "lint": "eslint"}}"#),
        ("web/playwright.config.js", ""),
        ("api/go.mod", ""),
    ])
}

fn commands(project: &Project) -> [Value; 3] {
    let shown = project.json(&["init", "--dry-run"]);
    ["setup", "gates", "ui_gate"].map(|part| shown[part].clone())
}

#[test]
fn what_is_saved_reads_back_the_same_without_detection() {
    for args in [&["init"][..], &["init", "--shared"]] {
        let project = monorepo();
        let detected = commands(&project);
        project.at("web").ralph(args).ok().stdout_says("npm run lint  (in web)");
        project.git(&["rm", "-rq", "web", "api"]);
        project.commit("Leave nothing to detect");
        assert_eq!(commands(&project), detected);
    }
}

#[test]
fn a_dry_run_saves_nothing_and_a_second_init_changes_nothing() {
    let project = monorepo();
    let before = project.read(".git/config");
    project.ralph(&["init", "--dry-run", "--shared"]).ok();
    assert_eq!((project.read(".git/config"), project.git(&["status", "--porcelain"])), (before, "".into()));

    project.ralph(&["init"]).ok();
    let saved = project.read(".git/config");
    project.ralph(&["init"]).ok();
    assert_eq!(project.read(".git/config"), saved);
}

#[test]
fn what_the_user_wrote_is_replaced_only_on_request() {
    let project = Project::with(&[("go.mod", "")]);
    let saved = || project.git(&["config", "--file", ".git-ralph/config", "--get-all", "ralph.gate"]);
    project.write(".git-ralph/config", "# Not yet committed\n[ralph]\ngate = mine\n");
    project.ralph(&["init", "--shared"]).ok().stderr_says("kept the ralph.gate");
    assert_eq!(saved(), "mine");

    project.ralph(&["init", "--shared", "--gate", "a; b # \"c\"", "--gate", "d"]).ok();
    assert_eq!(saved(), "a; b # \"c\"\nd");
    project.ralph(&["init", "--shared", "--refresh"]).ok();
    assert_eq!(saved(), "go test ./...");
    assert!(project.read(".git-ralph/config").starts_with("# Not yet committed"));
}

#[test]
fn naming_an_agent_leaves_the_gates_to_detection() {
    let project = Project::with(&[("go.mod", "")]);
    project.ralph(&["init", "--agent-command", "true"]).ok().stdout_says("go test");
    assert_eq!(project.git(&["config", "--local", "--get-regexp", "^ralph"]), "ralph.agentcommand true");
}

#[test]
fn with_nothing_to_detect_it_says_how_to_name_a_gate() {
    Project::with(&[]).ralph(&["init"]).ok().stderr_says("git ralph init --gate CMD");
}

#[test]
fn an_unknown_agent_is_not_saved() {
    let project = Project::with(&[("go.mod", "")]);
    assert_ne!(project.ralph(&["init", "--agent", "nobody"]).stderr_says("nobody").code, Some(0));
    assert!(!project.read(".git/config").contains("ralph"));
}
