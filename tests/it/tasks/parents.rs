//! Parents and their subtasks.

use git_ralph::graph::{Kind, MAX_NESTING, WorkflowStep};

use super::*;

#[test]
fn a_parent_ends_with_its_subtasks_and_is_no_better_proven() {
    let project = project();
    let before = project.add(&["Before"]);
    let top = project.add(&["Top", "--after", &before]);
    let middle = project.add(&["Middle", "--parent", &top]);
    let [x, y, z] = ["X", "Y", "Z"].map(|title| project.add(&[title, "--parent", &middle]));
    project.add(&["After", "--after", &top]);
    assert_eq!(titles(&project, &["ready"]), ["Before"]);

    close(&project, &before);
    assert_eq!(titles(&project, &["ready"]), ["X", "Y", "Z"]);
    close(&project, &x);
    set(&project, &y, done(ClosedBy::Force, None));
    assert_eq!(project.status_of(&top), "open");
    project.ralph(&["drop", &z]).ok();
    assert_eq!(project.json(&["show", &top])["closed_by"], "force");
    assert_eq!(titles(&project, &["ready"]), ["After"]);

    project.ralph(&["reopen", &top]).exits(1).stderr_says("reopen one of them");
    project.ralph(&["reopen", &z]).ok();
    assert_eq!(titles(&project, &["list"]), ["Top", "Middle", "Z", "After"]);
    close(&project, &z);
    project.add(&["More", "--parent", &middle]);
    assert_eq!(titles(&project, &["ready"]), ["More"]);
    assert_sound(&project);
}

#[test]
fn a_parent_with_checks_becomes_ready_instead() {
    let project = project();
    let parent = project.add(&["Parent", "--check", "false"]);
    close(&project, &project.add(&["Child", "--parent", &parent]));
    assert_eq!(titles(&project, &["ready"]), ["Parent"]);
    assert!(store_of(&project).read().unwrap().subtasks_are_done(parent.parse().unwrap()).unwrap());
}

#[test]
fn dropping_every_subtask_proves_nothing() {
    let project = project();
    let (parent, heading) = (project.add(&["Parent"]), project.add(&["Heading", "--kind", "group"]));
    for parent in [&parent, &heading] {
        project.ralph(&["drop", &project.add(&["Child", "--parent", parent])]).ok();
    }
    assert_eq!(titles(&project, &["ready"]), ["Parent"]);
    assert!(!store_of(&project).read().unwrap().subtasks_are_done(parent.parse().unwrap()).unwrap());
    assert_eq!(project.status_of(&heading), "dropped");
}

#[test]
fn subtasks_are_dropped_reopened_and_held_with_their_parent() {
    let project = project();
    let parent = project.add(&["Parent"]);
    let [_, abandoned] = ["Kept", "Abandoned"].map(|title| project.add(&[title, "--parent", &parent]));
    project.ralph(&["drop", &abandoned, "--reason", "a bad idea"]).ok();
    project.ralph(&["drop", &parent]).ok().stderr_says("dropped 2 tasks");
    project.ralph(&["reopen", &parent]).ok();
    assert_eq!(titles(&project, &["list"]), ["Parent", "Kept"]);
    project.ralph(&["ask", &parent, "Still wanted?"]).ok();
    project.ralph(&["list"]).ok().stdout_says(&format!("its parent {parent} is held"));
    assert!(titles(&project, &["ready"]).is_empty());
}

#[test]
fn subtasks_cannot_stand_in_for_a_review() {
    let project = project();
    let step =
        WorkflowStep { run: id_of("run"), workflow: "feature".into(), name: "review".into(), round: 1 };
    let review = Task { step: Some(step), role: "review".parse().unwrap(), ..task("Review") };
    let id = store_of(&project).transact("Add", |txn| txn.add(review)).unwrap();
    close(&project, &project.add(&["Child", "--parent", id.as_str()]));
    assert_eq!(titles(&project, &["ready"]), ["Review"]);
    assert!(!store_of(&project).read().unwrap().subtasks_are_done(id).unwrap());
}

#[test]
fn an_epic_may_depend_on_its_own_subtasks() {
    let project = project();
    let epic = Task { kind: Kind::Other("epic".into()), depends_on: [id_of("Part")].into(), ..task("Epic") };
    let part = Task { parent: Some(epic.id), ..task("Part") };
    store_of(&project).transact("Add", |txn| txn.add(epic).and_then(|_| txn.add(part))).unwrap();
    assert_eq!(titles(&project, &["ready"]), ["Part"]);
    assert_eq!(project.json(&["show", id_of("Part").as_str()])["ready"], true);
}

#[test]
fn nesting_has_a_limit() {
    let project = project();
    let level =
        |n: usize| Task { parent: n.checked_sub(1).map(|up| id_of(&up.to_string())), ..task(&n.to_string()) };
    let nest =
        |txn: &mut git_ralph::store::Txn| (0..=MAX_NESTING).try_for_each(|n| txn.add(level(n)).map(drop));
    store_of(&project).transact("Nest", nest).unwrap();
    let deepest = level(MAX_NESTING).id;
    project
        .ralph(&["add", "Deeper", "--parent", deepest.as_str()])
        .exits(1)
        .stderr_says("more than 100 parents");
    close(&project, deepest.as_str());
    assert_eq!(project.status_of(id_of("0").as_str()), "done");
}
