//! Adding, finding, listing and drawing tasks.

use git_ralph::graph::Task;
use serde_json::json;

use super::*;

#[test]
fn add_prints_the_id_alone_and_show_has_every_field() {
    let project = project();
    let first = project.add(&["First"]);
    let flags = "--feature search --check true --priority 0 --label a,b --tdd --may-change-tests \
                 --acceptance fast --file ./src/x.rs --role tester --kind bug --body -x";
    let link = format!("related:{first}");
    let args = ["add", " Two\nlines ", "--after", &first, "--link", &link];
    let added = project.ralph(&[&args[..], &flags.split(' ').collect::<Vec<_>>()].concat()).ok();
    assert_eq!((added.stdout.len(), added.stderr.as_str()), (9, ""));

    let shown = project.json(&["show", &added.out()]);
    let expected = json!({
        "id": added.out(), "title": "Two lines", "body": "-x", "kind": "bug", "status": "open",
        "feature": "search", "role": "tester", "parent": null, "depends_on": [first], "priority": 0,
        "labels": ["a", "b"], "source_id": null, "tdd": true, "may_change_tests": true,
        "acceptance": ["fast"], "files": ["src/x.rs"], "checks": [{"command": "true", "author": "person"}],
        "links": [{"kind": "related", "to": first}], "ready": false, "untrusted": [],
        "blocked_by": [{"reason": "dependency", "task": first}],
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(shown.get(field), Some(value), "{field}");
    }
    assert_sound(&project);
}

#[test]
fn bad_input_is_refused_and_writes_nothing() {
    let project = project();
    project.ralph(&["add", " "]).exits(2).stderr_says("the title is empty");
    project.ralph(&["add", &"x".repeat(1001)]).exits(2).stderr_says("--body");
    project.ralph(&["add", "x", "--check", " "]).exits(2).stderr_says("would always pass");
    project.ralph(&["add", "x", "--feature", "../up"]).exits(2).stderr_says("cannot name a feature");
    project.ralph(&["add", "x", "--after", "nope"]).exits(1).stderr_says("there is no task 'nope'");
    project.ralph(&["add", "x", "--role", "wizard"]).exits(1).stderr_says("wizard");
    project.ralph(&["add", "x", "--link", "related"]).exits(2).stderr_says("related:ID");
    project.ralph(&["note", "only a text"]).exits(2).stderr_says("git ralph note ID TEXT");
    assert_eq!(project.git(&["for-each-ref", "refs/ralph"]), "");
}

#[test]
fn a_task_is_found_by_prefix_or_source_id_and_never_by_a_guess() {
    let project = project();
    let named = |id: &str, feature: &str, source: &str| Task {
        feature: feature.parse().unwrap(),
        source_id: Some(source.into()),
        ..Task::new(id.parse().unwrap(), id)
    };
    let tasks = [("abc00000", "one", "US-1"), ("abd00000", "two", "US-1"), ("7zzzzzzz", "two", "a")];
    let add = |txn: &mut git_ralph::store::Txn| {
        tasks.iter().try_for_each(|(id, feature, source)| txn.add(named(id, feature, source)).map(drop))
    };
    store_of(&project).transact("Add", add).unwrap();

    for (text, id) in [("ABC", "abc00000"), ("7", "7zzzzzzz"), ("two/us-1", "abd00000"), ("a", "7zzzzzzz")] {
        assert_eq!(project.json(&["show", text])["id"], id, "{text}");
    }
    for text in ["ab", "US-1"] {
        project
            .ralph(&["show", text])
            .exits(1)
            .stderr_says("several tasks")
            .stderr_says("abc00000")
            .stderr_says("abd00000");
    }
    for text in ["", "abe", "../format", "é", "abc00000.json"] {
        project.ralph(&["show", text]).exits(1).stderr_says("there is no task");
    }
}

#[test]
fn list_filters_and_pages() {
    let project = project();
    let parent = project.add(&["Parent", "--feature", "f"]);
    let child = project.add(&["Child", "--parent", &parent, "--label", "ui", "--body", "Parse ÉCLAIR dates"]);
    project.add(&["Urgent", "--priority", "0"]);
    close(&project, &project.add(&["Old"]));

    assert_eq!(titles(&project, &["list"]), ["Urgent", "Parent", "Child"]);
    assert_eq!(titles(&project, &["list", "--all"]), ["Urgent", "Parent", "Child", "Old"]);
    assert_eq!(titles(&project, &["list", "--status", "done"]), ["Old"]);
    assert_eq!(titles(&project, &["list", "--status", "blocked"]), ["Parent"]);
    assert_eq!(titles(&project, &["list", "--feature", "f"]), ["Parent", "Child"]);
    assert_eq!(titles(&project, &["list", "--parent", &parent]), ["Child"]);
    assert_eq!(titles(&project, &["list", "--label", "ui"]), ["Child"]);
    assert_eq!(titles(&project, &["list", "dates", "éclair"]), ["Child"]);
    assert_eq!(titles(&project, &["ready", "--feature", "f"]), ["Child"]);
    assert_eq!(titles(&project, &["list", "--limit", "0"]).len(), 3);
    let page =
        project.ralph(&["list", "--limit", "2"]).ok().stderr_says("--limit 0").stdout_says("1 open subtask");
    assert!(!page.stdout.contains(&child));
    project.ralph(&["list", "--all"]).ok().stdout_says("proven: suite stayed green");
    project.ralph(&["list", "--feature", "g"]).exits(1).stderr_says("there are: default, f");
}

#[test]
fn a_cycle_is_refused_with_its_path() {
    let project = project();
    let a = project.add(&["A"]);
    let b = project.add(&["B", "--after", &a]);
    let c = project.add(&["C", "--after", &b, "--link", &format!("discovered-from:{b}")]);
    let before = project.git(&["rev-parse", "refs/ralph/state"]);
    project.ralph(&["edit", &a, "--after", &c]).exits(1).stderr_says(&format!("{a} -> {c} -> {b} -> {a}"));
    project.ralph(&["edit", &a, "--after", &a]).exits(1).stderr_says(&format!("{a} -> {a}"));
    project.ralph(&["edit", &a, "--parent", &a]).exits(1).stderr_says("cycle");
    project.ralph(&["add", "D", "--parent", &a, "--after", &c]).exits(1).stderr_says("cycle");
    project.ralph(&["add", "D", "--parent", &a, "--after", &a]).exits(1).stderr_says("cycle");
    assert_eq!(project.git(&["rev-parse", "refs/ralph/state"]), before);

    project.ralph(&["edit", &a, "--link", &format!("related:{c}")]).ok();
    assert_eq!(titles(&project, &["ready"]), ["A"]);
    close(&project, &b);
    project.ralph(&["edit", &a, "--after", &c]).ok();
    project.ralph(&["reopen", &b]).exits(1).stderr_says("cycle");
}

#[test]
fn a_dropped_dependency_blocks_and_says_so() {
    let project = project();
    let a = project.add(&["A"]);
    let b = project.add(&["B", "--after", &a]);
    project
        .ralph(&["drop", &a, "--reason", "not needed"])
        .ok()
        .stderr_says(&format!("edit {b} --not-after {a}"));
    assert!(titles(&project, &["ready"]).is_empty());
    project.ralph(&["list"]).ok().stdout_says(&format!("{a} was dropped"));
    project.ralph(&["show", &a]).ok().stdout_says("dropped (not needed)");
    project.ralph(&["edit", &b, "--not-after", &a]).ok();
    assert_eq!(titles(&project, &["ready"]), ["B"]);
    close(&project, &b);
    project.ralph(&["drop", &b]).exits(1).stderr_says("is done");
}

#[test]
fn graph_draws_edges_and_keeps_titles_as_text() {
    let project = project();
    let a = project.add(&["Say \"hi\" <b>\\ \u{1b}[2J"]);
    let p = project.add(&["Parent", "--after", &a]);
    let x = project.add(&["X", "--parent", &p]);
    let y = project.add(&["Y", "--parent", &p]);
    let z = project.add(&["Z", "--parent", &x]);
    let tree = format!(
        "{a}  open     Say \"hi\" <b>\\\n\
         {p}  blocked  Parent  (2 open subtasks, after {a})\n\
         ├─ {x}  blocked  X  (1 open subtask, after {a})\n\
         │  └─ {z}  blocked  Z  (after {a})\n\
         └─ {y}  blocked  Y  (after {a})\n"
    );
    assert_eq!(project.ralph(&["graph"]).ok().stdout, tree);
    assert_eq!(titles(&project, &["graph", &x]), ["X", "Z"]);
    let mermaid =
        project.ralph(&["graph", "--format", "mermaid"]).ok().stdout_says("Say #34;hi#34; #60;b#62;#92;\"]");
    mermaid.stdout_says(&format!("t_{a} --> t_{p}")).stdout_says(&format!("t_{p} -.-> t_{x}"));
    let dot = project.ralph(&["graph", "--format", "dot"]).ok().stdout_says(r#"Say \"hi\" <b>\\","#);
    dot.stdout_says(&format!("\"{a}\" -> \"{p}\";"));
    for args in [&["list"][..], &["show", &a]] {
        assert!(!project.ralph(args).ok().stdout.contains('\u{1b}'));
    }
}

#[test]
fn notes_keep_their_order_and_come_from_stdin_too() {
    let project = project();
    let id = project.add(&["A"]);
    project.ralph(&["note", &id, "one"]).ok();
    project
        .run("sh", &["-c", &format!("printf '\\357\\273\\277two\\r\\nlines' | git ralph note {id} -")])
        .ok();
    project
        .run("sh", &["-c", &format!("printf 'caf\\351' | git ralph note {id} -")])
        .exits(2)
        .stderr_says("UTF-8");
    let notes = project.json(&["show", &id])["notes"].clone();
    assert_eq!(
        json!([notes[0]["text"], notes[1]["text"], notes[0]["by"]]),
        json!(["one", "two\nlines", "Test"])
    );
}

#[test]
fn many_tasks_in_one_transaction_are_one_sound_pack() {
    let project = project();
    let store = store_of(&project);
    // All in two shards of the index, which makes them large enough to be read by two threads.
    let id = |n: usize| format!("{}{n:07}", n % 2).parse().unwrap();
    let chained = |n: usize| Task {
        depends_on: n.checked_sub(1).map(id).into_iter().collect(),
        ..Task::new(id(n), n.to_string())
    };
    store.transact("Add", |txn| (0..1200).rev().try_for_each(|n| txn.add(chained(n)).map(drop))).unwrap();
    assert!(project.git(&["count-objects", "-v"]).contains("\npacks: 1\n"));
    assert_eq!(titles(&project, &["ready"]), ["0"]);
    assert_eq!(store.read().unwrap().all_tasks().unwrap().len(), 1200);
    assert_sound(&project);
}

#[test]
fn a_transaction_that_fails_or_changes_nothing_makes_no_commit() {
    let project = project();
    let (id, store) = (project.add(&["A"]).parse().unwrap(), store_of(&project));
    let tip = store.tip().unwrap();
    store.transact("Same", |txn| txn.update(id, |task| task.priority = 2)).unwrap();
    store.rehearse(|txn| txn.add(task("B"))).unwrap();
    assert!(store.transact("Twice", |txn| txn.add(task("B")).and_then(|_| txn.add(task("B")))).is_err());
    let dangling = Task { depends_on: [id_of("missing")].into(), ..task("B") };
    assert!(
        store.transact("Dangling", |txn| txn.add(dangling)).unwrap_err().to_string().contains("not a task")
    );
    assert_eq!(store.tip().unwrap(), tip);
}
