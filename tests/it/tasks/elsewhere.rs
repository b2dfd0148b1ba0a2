//! Dependencies in other features.

use git_ralph::store::record::Feature;

use super::*;

/// `Use` in feature `b` waits for the first of two commits on `ralph/a`, while `main` has moved on.
fn world(with_trailer: bool, through_parent: bool) -> Project {
    let project = project();
    let parent = project.add(&["Library", "--feature", "a"]);
    let worker = if through_parent { project.add(&["Part", "--parent", &parent]) } else { parent.clone() };
    project.add(&["Use", "--feature", "b", "--after", &parent]);
    project.git(&["switch", "-qc", "ralph/a"]);
    project.write("library", "one\n");
    project.commit(&if with_trailer { format!("Add\n\nRalph-Task: {worker}") } else { "Add".into() });
    let store = store_of(&project);
    set(&project, &worker, done(ClosedBy::Proof, store.repo().head().ok()));
    project.write("library", "one\ntwo\n");
    project.commit("More");
    let feature =
        Feature { name: "a".parse().unwrap(), landed: store.repo().head().ok(), ..Feature::default() };
    store.transact("Land", |txn| txn.put_feature(&feature)).unwrap();
    project.git(&["switch", "-q", "main"]);
    project.write("other", "");
    project.commit("Meanwhile");

    assert!(titles(&project, &["ready"]).is_empty());
    project.ralph(&["list"]).ok().stdout_says(&format!("{parent} is done in another feature"));
    project
}

#[test]
fn it_counts_once_its_commit_is_an_ancestor() {
    for through_parent in [false, true] {
        let project = world(false, through_parent);
        project.git(&["branch", "ralph/b"]);
        project.git(&["merge", "-q", "--no-edit", "ralph/a"]);
        assert!(titles(&project, &["ready"]).is_empty(), "the feature's own branch decides");
        project.git(&["branch", "-f", "ralph/b", "main"]);
        assert_eq!(titles(&project, &["ready"]), ["Use"]);
    }
}

#[test]
fn it_counts_by_a_trailer_in_a_squash() {
    let project = world(true, false);
    project.git(&["merge", "-q", "--squash", "ralph/a"]);
    project.write("library", "changed in review\n");
    project.git(&["commit", "-qa", "--no-edit"]);
    assert_eq!(titles(&project, &["ready"]), ["Use"]);
}

#[test]
fn it_counts_by_the_patch_id_of_its_commit_or_its_feature() {
    for bring in [&["cherry-pick", "-n", "ralph/a~"][..], &["merge", "--squash", "ralph/a"]] {
        let project = world(false, false);
        project.git(bring);
        project.commit("A new message");
        assert_eq!(titles(&project, &["ready"]), ["Use"]);
    }
}
