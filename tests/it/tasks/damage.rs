//! A state that something else has written to.

use git_ralph::git::Entry;
use gix::objs::tree::EntryKind;
use serde_json::json;

use super::*;

fn path_of(id: &str) -> String {
    format!("tasks/{}/{}/{id}.json", &id[..1], &id[1..2])
}

/// Commit a change to one file of the state, as a person with git's plumbing could.
fn tamper(project: &Project, path: &str, change: impl FnOnce(String) -> Option<String>) {
    let repo = Repo::open(&project.dir).unwrap();
    let tip = repo.read_ref("refs/ralph/state").unwrap().unwrap();
    let text = change(repo.read_text(tip, path).unwrap().unwrap_or_default());
    let entry =
        text.map(|text| Entry { kind: EntryKind::Blob, id: repo.write_blob(text.as_bytes()).unwrap() });
    let tree = repo.edit_tree(tip, [(path.into(), entry)]).unwrap();
    let commit = repo.write_commit(tree, &[tip], &repo.message_of(tip).unwrap()).unwrap();
    project.git(&["update-ref", "refs/ralph/state", &commit.to_string()]);
}

#[test]
fn a_newer_format_is_neither_read_nor_written_nor_merged() {
    let [new, old] = clones();
    new.add(&["A"]);
    tamper(&new, "format", |_| Some("3\n".into()));
    for args in [&["list"][..], &["add", "B"]] {
        new.ralph(args).exits(1).stderr_says("format 3").stderr_says("upgrade");
    }
    new.git(&["push", "-q", "origin", "refs/ralph/state"]);
    old.add(&["Mine"]);
    old.ralph(&["sync"]).exits(1).stderr_says("format 3");
    assert_eq!(titles(&old, &["list"]), ["Mine"]);
}

#[test]
fn a_damaged_or_missing_record_is_named_and_restored() {
    let harms: [fn(String) -> Option<String>; 3] =
        [|text| Some(text[..20].into()), |text| Some(text.replace("\"open\"", "\"ajar\"")), |_| None];
    for harm in harms {
        let project = project();
        let id = project.add(&["A"]);
        project.add(&["B", "--after", &id]);
        tamper(&project, &path_of(&id), harm);
        project.ralph(&["ready"]).exits(1).stderr_says(&path_of(&id)).stderr_says("git ralph doctor");
        let store = store_of(&project);
        assert!(store.check().unwrap()[0].message.contains(&path_of(&id)));
        assert!(store.repair().unwrap()[0].starts_with("restored"));
        assert_eq!(titles(&project, &["list"]), ["A", "B"]);
        assert_sound(&project);
    }
}

#[test]
fn a_damaged_index_is_found_and_rebuilt() {
    let project = project();
    let id = project.add(&["A"]);
    tamper(&project, &format!("index/live/{}", &id[..1]), |_| Some("garbage\n".into()));
    project.ralph(&["list"]).exits(1).stderr_says("git ralph doctor");
    let store = store_of(&project);
    assert_eq!(store.check().unwrap()[0].message, "the index does not match the tasks");
    assert_eq!(store.repair().unwrap(), ["rebuilt the index"]);
    assert_eq!((titles(&project, &["list"]), store.repair().unwrap()), (vec!["A".into()], vec![]));
}

#[test]
fn an_index_of_other_tasks_is_not_believed() {
    let project = project();
    let id = project.add(&["A"]);
    tamper(&project, &path_of(&id), |text| Some(text.replace("\"open\"", "\"dropped\"")));
    assert!(titles(&project, &["ready"]).is_empty());
    project.add(&["B"]);
    assert_sound(&project);
}

#[test]
fn what_a_newer_version_added_survives_edits_and_merges() {
    let [a, b] = clones();
    let id = a.add(&["A"]);
    [&a, &b].iter().for_each(|clone| drop(clone.ralph(&["sync"]).ok()));
    tamper(&a, &path_of(&id), |text| Some(text.replacen('{', r#"{"estimate":{"days":3},"#, 1)));
    tamper(&a, "votes/one.json", |_| Some("{}".into()));
    a.ralph(&["edit", &id, "--title", "New"]).ok();
    b.ralph(&["edit", &id, "--priority", "0"]).ok();
    [&a, &b].iter().for_each(|clone| drop(clone.ralph(&["sync"]).ok()));
    let stored = b.run("git", &["show", &format!("refs/ralph/state:{}", path_of(&id))]).ok().json();
    assert_eq!(
        json!([stored["estimate"], stored["title"], stored["priority"]]),
        json!([{"days": 3}, "New", 0])
    );
    assert_eq!(b.git(&["show", "refs/ralph/state:votes/one.json"]), "{}");
}

#[test]
fn damage_does_not_spread_by_sync() {
    let [a, b] = clones();
    let id = a.add(&["A"]);
    [&a, &b].iter().for_each(|clone| drop(clone.ralph(&["sync"]).ok()));
    tamper(&a, &path_of(&id), |_| Some("{".into()));
    a.git(&["push", "-q", "origin", "refs/ralph/state"]);
    b.ralph(&["sync"]).ok();
    a.ralph(&["sync"]).ok();
    assert_eq!(titles(&a, &["list"]), ["A"]);
}

#[test]
fn a_task_that_never_was_sound_is_not_taken_for_done() {
    let project = project();
    let (id, lost) = (project.add(&["A"]), id_of("lost"));
    tamper(&project, &path_of(&id), |text| {
        Some(text.replace("\"depends_on\":[", &format!("\"depends_on\":[\"{lost}\"")))
    });
    tamper(&project, &path_of(lost.as_str()), |_| Some("{".into()));
    store_of(&project).repair().unwrap();
    project.ralph(&["list"]).ok().stdout_says(&format!("{lost} was dropped"));
    assert_sound(&project);
}
