//! The store in every kind of repository, and from every place in one.

use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn without_a_repository_or_a_commit_it_says_what_to_do() {
    let project = Project::nothing();
    project.ralph(&["list"]).exits(1).stderr_says("git init");
    project.git(&["init", "-q"]);
    for args in [&["add", "A"][..], &["list"]] {
        project.ralph(args).exits(1).stderr_says("no commit yet");
    }
}

#[test]
fn subdirectories_linked_worktrees_and_hooks_share_one_state() {
    let project = Project::with(&[("deep/down/file", "")]);
    project.at("deep/down").add(&["Below"]);
    project.git(&["worktree", "add", "-q", "../linked"]);
    let linked = project.at("../linked");
    linked.at("deep").add(&["Linked"]);
    project.write(".git/hooks/pre-commit", "#!/bin/sh\ngit ralph add Hooked\n");
    linked.write("new", "");
    linked.commit("With a hook");
    assert_eq!(linked.git(&["show", "--name-only", "--format="]), "new");
    assert_eq!(titles(&project, &["list"]), ["Below", "Linked", "Hooked"]);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    assert_eq!(project.git(&["log", "--all", "-1", "--format=%s"]), "With a hook");
}

#[test]
fn shallow_and_partial_clones_get_the_whole_state() {
    let [full] = clones();
    full.at(full.scratch("remote")).config("uploadpack.allowFilter", "true");
    full.commit("Second");
    full.git(&["push", "-q"]);
    for (n, option) in ["--depth=1", "--filter=blob:none", "--filter=tree:0"].into_iter().enumerate() {
        full.add(&["From the full clone"]);
        full.ralph(&["sync"]).ok();
        let lean = clone(&full, &format!("lean-{n}"), &[option]);
        lean.add(&["From the lean clone"]);
        lean.ralph(&["sync"]).ok();
        lean.git(&["remote", "set-url", "origin", "/nowhere"]);
        lean.ralph(&["gc"]).ok();
        assert_eq!(titles(&lean, &["list"]).len(), 2 * n + 2, "{option}");
    }
    assert_eq!(full.at(full.scratch("lean-0")).git(&["rev-list", "--count", "HEAD"]), "1");
}

#[test]
fn sha256_works() {
    crate::support::formats::exercise_the_store(&["--object-format=sha256"]);
}

#[test]
fn a_shared_repository_stays_writable_for_its_group() {
    let project = project();
    project.config("core.sharedRepository", "group");
    project.run("sh", &["-c", "umask 077; git ralph add A"]).ok();
    let commit = project.git(&["rev-parse", "refs/ralph/state"]);
    let object = format!("objects/{}/{}", &commit[..2], &commit[2..]);
    for (path, bits) in [("refs/ralph", 0o070), ("refs/ralph/state", 0o060), (object.as_str(), 0o040)] {
        let mode = project.dir.join(".git").join(path).metadata().unwrap().permissions().mode();
        assert_eq!(mode & bits, bits, "{path}");
    }
}
