//! What the completion scripts are told.

use crate::support::Project;

fn offered(project: &Project, words: &[&str]) -> Vec<String> {
    let ran = project.ralph(&[&["complete", "--"], words].concat()).ok();
    assert_eq!(ran.stderr, "");
    ran.stdout.lines().map(|line| line.trim_end().into()).collect()
}

#[test]
fn tasks_come_with_harmless_titles_and_ended_ones_last() {
    let project = Project::with(&[]);
    let open = project.add(&["Red \u{1b}[31malert"]);
    let dropped = project.add(&["Dropped"]);
    project.ralph(&["drop", &dropped]).ok();
    let all = offered(&project, &["show", ""]);
    assert!(all[0].starts_with(&format!("{open}\tRed ")) && !all[0].contains('\u{1b}'), "{all:?}");
    assert_eq!(all[1..], [format!("{dropped}\tDropped")]);
    assert_eq!(offered(&project, &["add", "x", "--after", &dropped[..7]]), all[1..]);
}

#[test]
fn a_long_backlog_offers_a_screenful() {
    let project = Project::with(&[]);
    project.write("plan.md", &(0..100).map(|number| format!("- [ ] Task {number}\n")).collect::<String>());
    project.ralph(&["import", "plan.md"]).ok();
    let newest = project.add(&["Newest"]);
    let all = offered(&project, &["show", ""]);
    assert_eq!((all.len(), &all[0]), (40, &format!("{newest}\tNewest")));
    assert_eq!(offered(&project, &["show", "../"]), [""; 0]);
    assert_eq!(offered(&project, &["run", "pl"]), ["plan", "plan.md"]);
}

#[test]
fn features_and_the_projects_own_roles_and_workflows_are_offered() {
    let project =
        Project::with(&[(".git-ralph/roles/scribe.yaml", ""), (".git-ralph/workflows/release.yaml", "")]);
    project.add(&["Pay", "--feature", "checkout"]);
    assert_eq!(offered(&project, &["list", "--feature=ch"]), ["--feature=checkout"]);
    assert_eq!(offered(&project, &["new", "re"]), ["release", "reverse"]);
    assert_eq!(offered(&project, &["log", "--role", "sc"]), ["scribe"]);
}

#[test]
fn outside_a_repository_there_are_commands_and_flags_but_no_complaint() {
    let project = Project::nothing();
    assert_eq!(offered(&project, &["show", ""]), [""; 0]);
    assert_eq!(offered(&project, &["compl"]), [""; 0]);
    assert_eq!(offered(&project, &["init", "--agent", "cod"]), ["codex"]);
    assert!(offered(&project, &["init", "--sh"])[0].starts_with("--shared\tSave"));
}
