//! Sharing the state through a remote.

use git_ralph::store::record::AttemptId;
use serde_json::json;

use super::*;

fn sync(clones: &[&Project]) {
    clones.iter().for_each(|clone| drop(clone.ralph(&["sync"]).ok()));
}

fn state(project: &Project) -> String {
    project.git(&["rev-parse", "refs/ralph/state"])
}

/// Two clones that both have these tasks.
fn sharing<const N: usize>(titles: [&str; N]) -> (Project, Project, [String; N]) {
    let [a, b] = clones();
    let ids = titles.map(|title| a.add(&[title, "--label", "old"]));
    sync(&[&a, &b]);
    (a, b, ids)
}

#[test]
fn a_fresh_clone_needs_one_sync_and_no_configuration() {
    let [a, b] = clones();
    a.ralph(&["sync"]).ok().stderr_says("has any tasks");
    a.add(&["A"]);
    sync(&[&a]);
    let config = b.read(".git/config");
    b.ralph(&["list"]).ok().stderr_says("git ralph sync");
    b.ralph(&["sync"]).ok().stderr_says("1 task");
    assert_eq!((titles(&b, &["list"]), state(&b)), (vec!["A".into()], state(&a)));
    assert_eq!(b.read(".git/config"), config);
    b.ralph(&["sync"]).ok().stderr_says("nothing new");
}

#[test]
fn edits_to_one_task_merge_by_field_and_element() {
    let (a, b, [id]) = sharing(["A"]);
    a.ralph(&["edit", &id, "--title", "From a", "--label", "a", "--remove-label", "old", "--priority", "1"])
        .ok();
    b.ralph(&["edit", &id, "--body", "From b", "--label", "b", "--priority", "4"]).ok();
    a.ralph(&["note", &id, "one"]).ok();
    b.ralph(&["note", &id, "two"]).ok();
    sync(&[&b, &a, &b]);
    let task = b.json(&["show", &id]);
    assert_eq!(
        json!([task["title"], task["body"], task["labels"], task["priority"], task["notes"][1]["text"]]),
        json!(["From a", "From b", ["a", "b"], 4, "two"])
    );
    assert_eq!(state(&a), state(&b));
    assert_sound(&a);
}

#[test]
fn checks_and_criteria_merge_by_element_and_keep_their_order() {
    let (a, b, [id]) = sharing(["A"]);
    a.ralph(&["edit", &id, "--acceptance", "Zero", "--acceptance", "One", "--check", "old"]).ok();
    sync(&[&a, &b]);
    a.ralph(&["edit", &id, "--acceptance", "Two", "--check", "from a"]).ok();
    b.ralph(&["edit", &id, "--acceptance", "Three", "--no-checks", "--check", "from b"]).ok();
    sync(&[&b, &a, &b]);
    let task = store_of(&b).read().unwrap().find(&id).unwrap();
    assert_eq!(task.acceptance, ["Zero", "One", "Two", "Three"]);
    assert_eq!(task.checks.iter().map(|check| &check.command).collect::<Vec<_>>(), ["from a", "from b"]);
}

#[test]
fn a_proof_outranks_whatever_was_done_without_seeing_it() {
    let (a, b, ids @ [_, _, _]) = sharing(["Claimed", "Dropped", "Forced and reopened"]);
    ids.iter().for_each(|id| close(&a, id));
    set(&b, &ids[0], running(&store_of(&b), "agent-0"));
    b.ralph(&["drop", &ids[1]]).ok();
    set(&b, &ids[2], done(ClosedBy::Force, None));
    b.ralph(&["reopen", &ids[2]]).ok();
    sync(&[&a, &b]);
    for id in &ids {
        let task = b.json(&["show", id]);
        assert_eq!(json!([task["closed_by"], task["claim"]]), json!(["proof", null]));
    }
    b.ralph(&["reopen", &ids[0]]).ok();
    a.ralph(&["edit", &ids[0], "--priority", "0"]).ok();
    sync(&[&b, &a]);
    assert_eq!(a.status_of(&ids[0]), "open");
}

#[test]
fn parents_follow_subtasks_that_ended_or_began_in_different_clones() {
    let (a, b, [shared, grown]) = sharing(["Shared", "Grown"]);
    let [x, y, z] = [&shared, &shared, &grown].map(|parent| a.add(&["Part", "--parent", parent]));
    sync(&[&a, &b]);
    [(&a, &x), (&b, &y), (&a, &z)].into_iter().for_each(|(clone, id)| close(clone, id));
    b.add(&["New", "--parent", &grown]);
    sync(&[&a, &b, &a]);
    assert_eq!(titles(&a, &["list"]), ["Grown", "New"]);
}

#[test]
fn a_merged_cycle_is_kept_reported_and_blocked() {
    let (a, b, [x, y, p, q]) = sharing(["X", "Y", "P", "Q"]);
    for (clone, task, flag, other) in
        [(&a, &x, "--after", &y), (&b, &y, "--after", &x), (&a, &p, "--parent", &q), (&b, &q, "--parent", &p)]
    {
        clone.ralph(&["edit", task, flag, other]).ok();
    }
    sync(&[&a]);
    b.ralph(&["sync"]).ok().stderr_says("cycle");
    b.add(&["Unrelated", "--after", &b.add(&["Free"])]);
    assert_eq!(titles(&b, &["ready"]), ["Free"]);
    b.ralph(&["list"]).ok().stdout_says(&format!("cycle {x} -> {y} -> {x}"));
    b.ralph(&["show", &p]).ok().stdout_says("cycle");
    assert_eq!(b.ralph(&["graph"]).ok().stdout.lines().count(), 6);
    assert_eq!(store_of(&b).check().unwrap().len(), 2);
    b.ralph(&["edit", &x, "--not-after", &y]).ok();
    b.ralph(&["edit", &p, "--no-parent"]).ok();
    assert_eq!(titles(&b, &["ready"]), ["X", "Free", "Q"]);
}

#[test]
fn a_deleted_or_rewound_remote_is_restored() {
    let (a, _, _) = sharing(["A", "B"]);
    let remote = a.at(a.scratch("remote"));
    remote.git(&["config", "receive.denyNonFastForwards", "true"]);
    a.git(&["tag", "mine"]);
    a.config("fetch.pruneTags", "true");
    for harm in [["-d", "refs/ralph/state"], ["refs/ralph/state", "refs/ralph/state~"]] {
        remote.git(&["update-ref", harm[0], harm[1]]);
        a.ralph(&["sync"]).ok().stderr_says("pushed");
        assert_eq!(state(&remote), state(&a));
    }
    assert_eq!((a.git(&["tag"]), remote.git(&["tag"])), ("mine".into(), String::new()));
}

#[test]
fn a_host_that_takes_only_branches_works_with_a_prefix() {
    let [a, b] = clones();
    a.write(a.scratch("remote/hooks/update"), "#!/bin/sh\ncase $1 in refs/heads/*) ;; *) exit 1;; esac\n");
    a.add(&["A"]);
    a.ralph(&["sync"]).exits(1).stderr_says("ralph.remotePrefix");
    [&a, &b].iter().for_each(|clone| clone.config("ralph.remotePrefix", "refs/heads/ralph-state"));
    sync(&[&a, &b]);
    assert_eq!(titles(&b, &["list"]), ["A"]);
}

#[test]
fn a_missing_remote_is_a_clear_error() {
    let project = project();
    project.add(&["A"]);
    project.ralph(&["sync"]).exits(1).stderr_says("git remote add");
    project
        .ralph(&["sync", "../nowhere"])
        .exits(1)
        .stderr_says("cannot fetch from")
        .stderr_says("nothing is lost");
}

#[test]
fn clones_that_sync_at_once_all_get_through() {
    let all: [Project; 4] = clones();
    std::thread::scope(|scope| {
        for clone in &all {
            scope.spawn(move || (clone.add(&["A"]), sync(&[clone])));
        }
    });
    sync(&[&all[0]]);
    assert_eq!(titles(&all[0], &["list"]).len(), 4);
}

#[test]
fn commands_from_another_clone_wait_for_approval() {
    let (a, b, [id]) = sharing(["A"]);
    let untrusted = |clone: &Project| clone.json(&["show", &id])["untrusted"].clone();
    a.ralph(&["edit", &id, "--check", "make one\r# harmless"]).ok();
    sync(&[&a]);
    b.ralph(&["sync"]).ok().stderr_says("approve --commands");
    b.ralph(&["edit", &id, "--priority", "0"]).ok();
    assert_eq!((untrusted(&a), untrusted(&b)), (json!([]), json!(["make one\r# harmless"])));
    b.ralph(&["approve", &id]).ok().stdout_says(r"make one\r# harmless");
    a.ralph(&["edit", &id, "--check", "make two"]).ok();
    sync(&[&a, &b]);
    assert_eq!(untrusted(&b), json!(["make two"]));
    assert_eq!(untrusted(&b.with_env("RALPH_TRUST_REMOTE", "true")), json!([]));
    b.ralph(&["approve", "--commands"]).ok().stdout_says("make two");
    assert_eq!(untrusted(&b), json!([]));
}

#[test]
fn logs_travel_only_on_request() {
    let (a, b, [id]) = sharing(["A"]);
    let attempt = AttemptId { task: id.parse().unwrap(), number: 1, nonce: 7 };
    a.write(a.scratch("log/transcript"), "said");
    store_of(&a).save_log(attempt, store_of(&a).repo().head().ok(), &a.scratch("log")).unwrap();
    sync(&[&a]);
    b.ralph(&["sync", "--logs"]).ok();
    assert!(store_of(&b).log_files(attempt).unwrap().is_empty());
    [&a, &b, &b].iter().for_each(|clone| drop(clone.ralph(&["sync", "--logs"]).ok()));
    assert_eq!(store_of(&b).log_files(attempt).unwrap()["transcript"], "said");
}

#[test]
fn a_fresh_clone_gets_the_proofs_of_a_run_as_notes() {
    let [a] = clones();
    a.config("ralph.gate", "true");
    a.agent("echo work > file");
    let id = a.add(&["A"]);
    a.ralph(&["run"]).ok();
    a.git(&["push", "-q", "origin", "ralph/default"]);
    sync(&[&a]);
    let b = clone(&a, "fresh", &[]);
    sync(&[&b]);
    let note = |clone: &Project| clone.git(&["notes", "--ref=ralph", "show", "origin/ralph/default"]);
    assert_eq!(note(&b), note(&a));
    assert_eq!(b.json(&["show", &format!("{id}@1")])["outcome"], "proven");
    b.ralph(&["show", &id]).ok().stdout_says(&format!("{id}@1  proven"));
}
