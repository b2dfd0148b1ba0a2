//! `git gc --prune=now` and `git prune`, which delete objects that a ref is just about to name.

use std::fs;

use super::*;
use crate::support::runs::{HONEST, until};

const STATE: &str = "refs/ralph/state";

/// The objects that a ref's last commit brought.
fn newest_objects(project: &Project, name: &str) -> Vec<String> {
    let range = format!("{name}~..{name}");
    project.git(&["rev-list", "--objects", "--no-object-names", &range]).lines().map(Into::into).collect()
}

/// Delete an object's loose file, as a prune does that read the refs too early.
fn prune(project: &Project, object: &str) {
    fs::remove_file(project.dir.join(".git/objects").join(&object[..2]).join(&object[2..])).unwrap();
}

fn lose_spares(project: &Project) {
    fs::remove_dir_all(project.dir.join(".git/ralph/spare")).unwrap();
}

#[track_caller]
fn assert_git_is_content(project: &Project) {
    assert_sound(project);
    project.git(&["gc", "-q", "--prune=now"]);
    assert_sound(project);
}

#[test]
fn what_is_written_while_git_gc_runs_is_beyond_its_pruning() {
    let project = Project::with_agent(HONEST);
    let loose = || project.run("find", &[".git/objects", "-path", "*/??/*", "-type", "f"]).ok().out();
    project.git(&["gc", "-q"]);
    // This test stands in for a `git gc` that read the refs before any of them moved.
    project.write(".git/gc.pid", &format!("{} here", std::process::id()));
    let id = project.add(&["A"]);
    project.ralph(&["run"]).ok();
    assert!(!loose().is_empty());
    loose().lines().for_each(|file| fs::remove_file(project.dir.join(file)).unwrap());
    lose_spares(&project);
    fs::remove_file(project.dir.join(".git/gc.pid")).unwrap();

    project.git(&["fsck", "--no-dangling"]);
    assert_eq!(project.run("find", &[".git/objects", "-name", "*.keep"]).ok().out(), "");
    assert_eq!(project.landed(), [id.as_str()]);
    assert!(project.git(&["notes", "--ref=ralph", "show", "ralph/default"]).contains("Proven on tree"));
    assert!(project.json(&["show", &format!("{id}@1")])["prompt"].is_string());
    assert_git_is_content(&project);
}

#[test]
fn work_that_waits_for_its_gate_survives_git_gc() {
    let project = Project::with_agent(HONEST);
    project
        .config("ralph.gate", &format!("ls *.txt || exit 0; touch \"$HOME/gating\"; {}", until("collected")));
    let id = project.add(&["A"]);
    let run = project.spawn(&["run"]);
    project.await_mark("gating");
    project.git(&["gc", "-q", "--prune=now"]);
    lose_spares(&project);
    project.mark("collected");
    run.wait().ok();
    let snapshot = project.attempts(&id)[0].snapshot.unwrap().to_string();
    assert!(project.files_on(&snapshot).contains(&format!("{id}.txt")));
    assert_eq!(project.git(&["for-each-ref", "refs/ralph/working"]), "");
    assert_git_is_content(&project);
}

#[test]
fn whichever_object_of_a_write_is_pruned_the_write_is_not_lost() {
    let project = project();
    let (mut expected, mut nth) = (vec!["First".to_owned()], 0);
    project.add(&["First"]);
    loop {
        expected.push(format!("Task {nth}"));
        project.add(&[&format!("Task {nth}")]);
        let Some(object) = newest_objects(&project, STATE).get(nth).cloned() else { break };
        prune(&project, &object);
        assert_eq!(titles(&project, &["list"]), expected);
        project.git(&["fsck", "--no-dangling"]);
        nth += 1;
    }
    assert!(nth >= 7, "{nth}");
}

#[test]
fn pruned_code_notes_and_logs_are_put_back() {
    let project = Project::with_agent(HONEST);
    let id = project.add(&["A"]);
    project.ralph(&["run"]).ok();
    let log = project.attempts(&id)[0].id.log_ref();
    for name in
        ["ralph/default", &format!("ralph/default:{id}.txt"), "refs/notes/ralph", &log, &format!("{log}~")]
    {
        let object = project.git(&["rev-parse", name]);
        prune(&project, &object);
        assert_eq!(store_of(&project).repair().unwrap(), ["put back the objects that git had pruned"]);
        project.git(&["cat-file", "-e", &object]);
    }
    assert_git_is_content(&project);
}

#[test]
fn without_spares_the_last_sound_state_comes_back_unasked() {
    let project = project();
    project.add(&["A"]);
    project.add(&["B"]);
    project.add(&["Lost"]);
    newest_objects(&project, STATE).iter().for_each(|object| prune(&project, object));
    lose_spares(&project);
    project.ralph(&["list"]).ok().stderr_says("was recovered");
    project.add(&["C"]);
    assert_eq!(titles(&project, &["list"]), ["A", "B", "C"]);
    assert_git_is_content(&project);
}

#[test]
fn a_hole_in_the_history_costs_only_the_records_that_are_gone() {
    let project = project();
    project.add(&["A"]);
    let lost = project.add(&["Lost"]);
    let record = format!("{STATE}:tasks/{}/{}/{lost}.json", &lost[..1], &lost[1..2]);
    let gone = project.git(&["rev-parse", STATE, &record]);
    project.add(&["B"]);
    project.add(&["Waits", "--after", &lost]);
    gone.lines().for_each(|object| prune(&project, object));
    lose_spares(&project);
    project.ralph(&["show", &lost]).exits(1).stderr_says("git ralph doctor");
    assert!(store_of(&project).repair().unwrap()[0].contains("was recovered"));
    assert_eq!(titles(&project, &["ready"]), ["A", "B"]);
    assert_eq!(titles(&project, &["list"]), ["A", "B", "Waits"]);
    assert_git_is_content(&project);
}

#[test]
fn a_broken_log_is_given_up_and_a_broken_branch_is_reported() {
    let project = Project::with_agent(HONEST);
    let id = project.add(&["A"]);
    project.ralph(&["run"]).ok();
    let log = project.attempts(&id)[0].id.log_ref();
    project.git(&["rev-parse", &log, "ralph/default"]).lines().for_each(|object| prune(&project, object));
    lose_spares(&project);
    let store = store_of(&project);
    assert_eq!(store.repair().unwrap(), [format!("deleted '{log}', which had lost objects")]);
    assert!(
        store.check().unwrap().iter().any(|problem| problem.message.contains("refs/heads/ralph/default"))
    );
}
