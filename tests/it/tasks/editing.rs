//! `edit`, by flags and in an editor.

use serde_json::json;

use super::*;

fn with_editor(project: &Project, script: &str) -> Project {
    project.write(project.scratch("my editor"), &format!("#!/bin/sh\n{script}\n"));
    let editor = format!("'{}'", project.scratch("my editor").display());
    project.with_env("EDITOR", editor).with_env("TMPDIR", project.scratch(""))
}

/// An editor that runs a sed script.
fn sed(script: &str) -> String {
    format!("sed '{script}' \"$1\" > \"$1.new\" && mv \"$1.new\" \"$1\"")
}

#[test]
fn flags_add_and_remove() {
    let project = project();
    let id = project.add(&["Old", "--label", "a,b", "--check", "false", "--tdd", "--body", "Kept"]);
    let flags = "--title New --label c --remove-label a --no-checks --check true --no-tdd";
    let task = project.json(&[&["edit", &id][..], &flags.split(' ').collect::<Vec<_>>()].concat());
    assert_eq!(
        json!([task["title"], task["labels"], task["checks"][0]["command"], task["tdd"], task["body"]]),
        json!(["New", ["b", "c"], "true", false, "Kept"])
    );
    project.ralph(&["edit", &id, "--remove-label", "a"]).exits(1).stderr_says("has no label 'a'");
}

#[test]
fn the_editor_changes_only_what_was_edited() {
    let project = project();
    let body = "    indented\n+++\ntitle = 'not a field'";
    let id = project.add(&["Old", "--body", body, "--acceptance", "one\n+++\ntwo", "--label", "a"]);
    with_editor(&project, "true").ralph(&["edit", &id]).ok().stderr_says("unchanged");

    let meanwhile = format!("git ralph edit {id} --priority 0 --label b");
    with_editor(&project, &format!("{meanwhile}\n{}", sed("s/\"Old\"/\"New\"/"))).ralph(&["edit", &id]).ok();
    let task = project.json(&["show", &id]);
    assert_eq!(
        json!([task["title"], task["priority"], task["labels"], task["body"], task["acceptance"]]),
        json!(["New", 0, ["a", "b"], body, ["one\n+++\ntwo"]])
    );
}

#[test]
fn a_file_saved_with_a_bom_and_crlf_reads_like_a_clean_one() {
    let project = project();
    let id = project.add(&["A", "--body", "one\ntwo", "--acceptance", "a\nb"]);
    let windows =
        r#"{ printf '\357\273\277\r\n'; awk '{ printf "%s\r\n", $0 }' "$1"; } > "$1.new"; mv "$1.new" "$1""#;
    with_editor(&project, windows).ralph(&["edit", &id]).ok().stderr_says("unchanged");
}

#[test]
fn text_that_cannot_be_saved_is_kept() {
    let project = project();
    let id = project.add(&["A"]);
    let typo = format!("echo 'An hour of typing' >> \"$1\"\n{}", sed("s/^priority/priorty/"));
    let failed = with_editor(&project, &typo)
        .ralph(&["edit", &id])
        .exits(1)
        .stderr_says("priorty")
        .stderr_says("line 6");
    let kept = failed.stderr.split("kept in '").nth(1).unwrap().split('\'').next().unwrap();
    assert!(project.read(kept).contains("An hour of typing"));
    with_editor(&project, &format!("{}; exit 1", sed("s/\"A\"/\"B\"/"))).ralph(&["edit", &id]).exits(1);
    assert_eq!(titles(&project, &["list"]), ["A"]);
}

#[test]
fn subtasks_move_with_their_parent() {
    let project = project();
    let parent = project.add(&["Parent"]);
    let child = project.add(&["Child", "--parent", &parent]);
    project.add(&["Later", "--after", &child]);
    project.ralph(&["edit", &child, "--feature", "f"]).exits(2).stderr_says("must be in its feature");
    project.ralph(&["edit", &parent, "--feature", "f"]).ok();
    assert_eq!(titles(&project, &["list", "--feature", "f"]), ["Parent", "Child"]);
    assert_sound(&project);
    set(&project, &child, running(&store_of(&project), "agent-0"));
    project.ralph(&["edit", &parent, "--feature", "g"]).exits(1).stderr_says("is running");
}
