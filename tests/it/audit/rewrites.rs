//! The trail after history has been rewritten.

use super::{clone, fields, logged, move_main, night, squash};
use crate::support::Project;

/// What `log` says of the attempts that landed in these commits.
fn landed(project: &Project, range: &[&str]) -> Vec<String> {
    let log = project.json(&[&["log", "--outcome", "proven"], range].concat());
    fields(&log, &["task", "standing", "found_by"])
}

#[test]
fn a_rebase_leaves_attribution_until_the_tip_is_proven_again() {
    let (project, hard, easy) = night();
    let was = project.git(&["rev-parse", "ralph/default"]);
    move_main(&project);
    project.git(&["rebase", "main", "ralph/default"]);
    project.git(&["switch", "-q", "main"]);
    assert_eq!(
        landed(&project, &[]),
        [format!("{easy} attributed trailer"), format!("{hard} attributed trailer")]
    );
    let newest = &project.json(&["log"])[0];
    assert_eq!(newest["commit"], project.git(&["rev-parse", "ralph/default"]));
    assert_eq!(newest["proven_commit"], was);
    project.ralph(&["log"]).ok().stdout_says("attributed; proven on another tree");

    project.commit("Move on again");
    project.ralph(&["finish", "default", "--merge"]).ok();
    assert_eq!(
        landed(&project, &["main"]),
        [format!("{easy} proven trailer"), format!("{hard} attributed trailer")]
    );
}

#[test]
fn a_new_message_on_the_same_tree_is_still_proven() {
    let (project, hard, easy) = night();
    let commit = squash(&project, Some("All of it"));
    assert_eq!(landed(&project, &["main"]), [format!("{easy} proven tree"), format!("{hard} proven tree")]);
    assert_eq!(fields(&project.json(&["log", "main"]), &["commit"]), [&commit, &commit, "null"]);

    // A clone that never had the feature's commits has only their records to go by.
    let clone = clone(&project, &["--single-branch"]);
    clone.ralph(&["sync", "--no-push"]).ok();
    assert_eq!(landed(&clone, &["main"]), landed(&project, &["main"]));
}

#[test]
fn a_squash_onto_a_moved_base_is_found_by_its_trailers_or_its_patch() {
    let (project, hard, easy) = night();
    move_main(&project);
    for (message, link) in [(None, "trailer"), (Some("All of it"), "patch")] {
        squash(&project, message);
        let expected = [format!("{easy} attributed {link}"), format!("{hard} attributed {link}")];
        assert_eq!(landed(&project, &["main"]), expected);
        assert_eq!(landed(&project, &[]), expected);
        project.git(&["reset", "-q", "--hard", "HEAD~"]);
    }

    // Indentation is part of a patch.
    squash(&project, Some("Nearly all of it"));
    project.write("shared.txt", &project.read("shared.txt").replace("by ", "  by "));
    project.git(&["commit", "-qa", "--amend", "--no-edit"]);
    assert!(landed(&project, &["main"]).is_empty());
}

#[test]
fn a_pick_is_attributed_to_its_own_task_alone() {
    let (project, hard, _) = night();
    move_main(&project);
    project.git(&["cherry-pick", "ralph/default~"]);
    assert_eq!(landed(&project, &["main"]), [format!("{hard} attributed trailer")]);
    project.git(&["commit", "-q", "--amend", "-m", "Reworded"]);
    assert_eq!(landed(&project, &["main"]), [format!("{hard} attributed patch")]);
}

#[test]
fn a_revert_is_nobodys_work() {
    let (project, ..) = night();
    project.git(&["merge", "-q", "ralph/default"]);
    project.git(&["revert", "--no-edit", "HEAD"]);
    assert!(logged(&project, &["HEAD~..HEAD"]).is_empty());
}

#[test]
fn copied_trailers_prove_nothing() {
    let (project, _, easy) = night();
    let message = project.git(&["log", "-1", "--format=%B", "ralph/default"]);
    project.write("other", "text\n");
    project.commit(&message);
    assert_eq!(landed(&project, &["main"]), [format!("{easy} attributed trailer")]);
    project.git(&["replace", "main", "ralph/default"]);
    assert_eq!(landed(&project, &["main"]), [format!("{easy} attributed trailer")]);
}

#[test]
fn notes_are_rebuilt_as_they_were_and_for_rewritten_commits() {
    let (project, hard, _) = night();
    let notes = |range| project.git(&["log", "--notes=ralph", "--format=%N", range]);
    let written = notes("ralph/default");
    assert_eq!(written.matches("Proven on tree").count(), 2);
    project.git(&["update-ref", "-d", "refs/notes/ralph"]);
    assert_eq!(project.json(&["log", "--rebuild-notes"])["notes"], 2);
    assert_eq!(notes("ralph/default"), written);
    assert_eq!(project.json(&["log", "--rebuild-notes"])["notes"], 0);

    move_main(&project);
    project.git(&["cherry-pick", "ralph/default~"]);
    project.ralph(&["log", "--rebuild-notes", "main"]).ok().stdout_says("wrote 1 note");
    assert!(notes("main").starts_with(&format!("Attributed to {hard}@2, proven on another tree")));
}

/// Delete the feature's branch, and have both collectors take all that they can.
fn forget_the_branch(project: &Project) {
    project.git(&["branch", "-qD", "ralph/default"]);
    project.ralph(&["gc", "--older-than", "0"]).ok();
    prune(project);
}

fn prune(project: &Project) {
    project.git(&["reflog", "expire", "--expire=now", "--all"]);
    project.git(&["gc", "-q", "--prune=now"]);
}

fn synced_clone(project: &Project) -> Project {
    let clone = clone(project, &["--single-branch"]);
    clone.ralph(&["sync", "--no-push"]).ok();
    clone
}

#[test]
fn a_squash_is_traced_without_its_branch_after_gc_and_in_a_fresh_clone() {
    let (project, hard, easy) = night();
    let was = project.git(&["rev-parse", "ralph/default"]);
    move_main(&project);
    squash(&project, Some("All of it"));
    forget_the_branch(&project);
    let expected = [format!("{easy} attributed patch"), format!("{hard} attributed patch")];
    assert_eq!(landed(&project, &["main"]), expected);
    assert_eq!(project.json(&["why", "shared.txt:5"])["task"], hard);
    assert_eq!(project.json(&["why", "shared.txt:6"])["task"], easy);

    let clone = synced_clone(&project);
    clone.run("git", &["cat-file", "-e", &was]).exits(1);
    assert_eq!(landed(&clone, &["main"]), expected);
    assert_eq!(clone.json(&["why", &format!("{hard}.txt:1")])["task"], hard);
    assert_eq!(
        fields(&clone.json(&["why", "shared.txt:5"])["candidates"], &["task"]),
        [easy.as_str(), &hard]
    );
}

#[test]
fn a_rebase_with_new_messages_is_traced_without_its_branch() {
    let (project, hard, easy) = night();
    move_main(&project);
    for commit in ["ralph/default~", "ralph/default"] {
        project.git(&["cherry-pick", "-n", commit]);
        project.commit("Reworded");
    }
    forget_the_branch(&project);
    for place in [&project, &synced_clone(&project)] {
        assert_eq!(place.json(&["why", "shared.txt:5"])["task"], hard);
        assert_eq!(place.json(&["why", "shared.txt:6"])["task"], easy);
    }
}

#[test]
fn a_squash_of_commits_that_the_runner_rewrote_is_traced() {
    let (project, hard, easy) = night();
    move_main(&project);
    project.write("mine", "between the tasks\n");
    project.commit("Move on again");
    project.ralph(&["run", "--update"]).ok();
    let rewritten = project.git(&["rev-parse", "ralph/default"]);
    project.write("other", "text\n");
    project.commit("And again");
    squash(&project, Some("All of it"));
    project.git(&["branch", "-qD", "ralph/default"]);
    prune(&project);
    project.git(&["cat-file", "-e", &rewritten]);
    let expected = [format!("{easy} attributed patch"), format!("{hard} attributed patch")];
    assert_eq!(landed(&project, &["main"]), expected);
    assert_eq!(landed(&synced_clone(&project), &["main"]), expected);
}

#[test]
fn a_squash_of_a_branch_that_merged_its_base_is_traced() {
    let (project, hard, easy) = night();
    move_main(&project);
    project.git(&["switch", "-q", "ralph/default"]);
    project.git(&["merge", "-q", "--no-edit", "main"]);
    project.git(&["switch", "-q", "main"]);
    let last = project.add(&["After the merge"]);
    project.ralph(&["run"]).ok();
    project.write("other", "text\n");
    project.commit("Move on again");
    squash(&project, Some("All of it"));
    forget_the_branch(&project);
    let expected = [last, easy, hard].map(|task| format!("{task} attributed patch"));
    assert_eq!(landed(&project, &["main"]), expected);
    assert_eq!(landed(&synced_clone(&project), &["main"]), expected);
}

#[test]
fn status_knows_a_squash_for_a_merge_and_writes_nothing_to_find_out() {
    let (project, ..) = night();
    move_main(&project);
    let is_merged = || project.json(&["status"])["features"][0]["merged"].as_bool().unwrap();
    assert!(!is_merged());
    squash(&project, Some("All of it"));
    project.write("shared.txt", "all rewritten\n");
    project.commit("Later");
    let objects = project.git(&["count-objects"]);
    assert!(is_merged());
    assert_eq!(project.git(&["count-objects"]), objects);
}

#[test]
fn a_dependency_is_met_by_a_squash_in_a_clone_that_never_had_its_commit() {
    let (project, hard, _) = night();
    project.add(&["Use", "--feature", "b", "--after", &hard]);
    move_main(&project);
    let clone = synced_clone(&project);
    assert!(fields(&clone.json(&["ready"]), &["title"]).is_empty());
    squash(&project, Some("All of it"));
    clone.git(&["pull", "-q"]);
    assert_eq!(fields(&clone.json(&["ready"]), &["title"]), ["Use"]);
}
