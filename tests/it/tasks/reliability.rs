//! Concurrent writers, dead ones and failing disks. The other suite fails each system call in turn.

use std::{
    fs::File,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::SystemTime,
};

use super::*;

#[test]
fn thirty_two_writers_lose_nothing_during_git_gc() {
    let project = project();
    let (shared, is_over) = (project.add(&["Shared"]), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                // It may find a ref locked, and say so; what counts is that it harms nothing.
                project.run("git", &["gc", "-q"]);
            }
        });
        let write = |writer: usize| {
            let (project, shared) = (&project, &shared);
            scope.spawn(move || {
                let id = project.add(&[&format!("Task {writer}")]);
                project.ralph(&["edit", shared, "--after", &id]).ok();
                project.ralph(&["note", shared, &id]).ok();
                project.ralph(&["show", &id]).ok();
            })
        };
        let results: Vec<_> =
            (0..32).map(write).collect::<Vec<_>>().into_iter().map(|writer| writer.join()).collect();
        is_over.store(true, Ordering::Relaxed);
        assert!(results.iter().all(Result::is_ok));
    });
    let task = project.json(&["show", &shared]);
    assert_eq!([&task["depends_on"], &task["notes"]].map(|list| list.as_array().unwrap().len()), [32, 32]);
    assert_eq!(titles(&project, &["ready"]).len(), 32);
    assert_sound(&project);
}

#[test]
fn the_lock_of_a_writer_that_died_needs_no_help() {
    let project = project();
    project.add(&["A"]);
    project.git(&["branch", "ralph/f"]);
    let head = project.git(&["rev-parse", "HEAD"]);
    for name in ["refs/ralph/state", "refs/heads/ralph/f"] {
        for written in [String::new(), format!("{head}\n")] {
            project.write(".git/ralph/refs", &format!("{name}\n{head}\n"));
            project.write(format!(".git/{name}.lock"), &written);
            project.add(&["B"]);
            assert!(!project.dir.join(format!(".git/{name}.lock")).exists());
        }
    }
    File::create(project.dir.join(".git/refs/ralph/state.lock"))
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH)
        .unwrap();
    project.add(&["After git itself died with the lock"]);
    assert_eq!(titles(&project, &["list"]).len(), 6);
}

#[test]
fn a_ref_moves_only_from_where_it_is_and_keeps_its_reflog() {
    let project = project();
    let repo = Repo::open(&project.dir).unwrap();
    let old = repo.head().ok();
    project.commit("Next");
    let new = repo.head().ok();
    for name in ["refs/heads/ralph/f", "refs/ralph/waiting/f"] {
        assert!(!repo.swap_ref(name, old, new).unwrap());
        assert!(repo.swap_ref(name, None, old).unwrap());
        project.git(&["pack-refs", "--all"]);
        assert!(!repo.swap_ref(name, None, new).unwrap());
        assert!(repo.swap_ref(name, old, new).unwrap());
        assert!(!repo.swap_ref(name, old, None).unwrap());
        assert_eq!(repo.resolve(name).unwrap(), new);
    }
    assert_eq!(repo.resolve("ralph/f@{1}").unwrap(), old);
    assert!(repo.swap_ref("refs/ralph/waiting/f", new, None).unwrap());
    assert_eq!(repo.read_ref("refs/ralph/waiting/f").unwrap(), None);
    assert!(repo.swap_ref("refs/ralph/../../config", None, new).is_err());
    assert_sound(&project);
}

#[test]
fn a_write_that_finds_no_room_is_a_clear_error_and_leaves_nothing() {
    let project = project();
    project.add(&["A"]);
    let no_room = "trap '' XFSZ; ulimit -f 0; exec git-ralph add B";
    project
        .run("sh", &["-c", no_room])
        .exits(1)
        .stderr_says("the state, which is unchanged")
        .stderr_says("File too large");
    assert_eq!(project.run("find", &[".git", "-name", "tmp_*", "-o", "-name", "*.lock"]).ok().out(), "");
    project.add(&["C"]);
    assert_eq!(titles(&project, &["list"]), ["A", "C"]);
    assert_sound(&project);
}
