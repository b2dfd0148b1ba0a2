//! Each system call of a write is made to fail in turn, by strace.

use std::collections::BTreeSet;

use git_ralph::{git::Repo, store::Store};

use crate::support::{BINARY, Project, Ran};

/// Every call by which a write changes the disk. Strace skips those that a platform lacks.
const CALLS: [&str; 10] = [
    "openat",
    "?mkdir",
    "mkdirat",
    "write",
    "pwrite64",
    "fsync",
    "fdatasync",
    "?rename",
    "?renameat",
    "renameat2",
];

fn traced(project: &Project, options: &[&str], args: &[&str]) -> (Ran, String) {
    let trace = project.scratch("trace");
    let ran =
        project.run("strace", &[&["-y", "-o", trace.to_str().unwrap()], options, &[BINARY], args].concat());
    (ran, project.read(trace))
}

/// Run `add` with the Nth of each call failing, for every N. `judge` gets how it ended and whether the
/// task is there. Returns the number of faults.
fn for_each_fault(fault: &str, mut judge: impl FnMut(&Ran, bool)) -> usize {
    let project = Project::with(&[("README.md", "")]);
    project.config("gc.auto", "0");
    let (parent, store) = (project.add(&["Parent"]), Store::open(&Repo::open(&project.dir).unwrap()));
    let subtasks = || store.read().unwrap().children(parent.parse().unwrap()).unwrap().len();
    let mut faults = 0;
    for call in CALLS {
        for nth in 1.. {
            let (before, tip) = (subtasks(), store.tip().unwrap());
            let inject = format!("inject={call}:{fault}:when={nth}");
            let (ran, trace) = traced(&project, &["-e", &inject], &["add", "Part", "--parent", &parent]);
            let Some(failed) = trace.lines().find(|line| {
                line.ends_with("(INJECTED)") || line.ends_with("= ?") && !line.starts_with("exit")
            }) else {
                ran.ok();
                break;
            };
            let is_there = subtasks() == before + 1;
            assert!(is_there || store.tip().unwrap() == tip, "{failed}");
            if !failed.contains("O_RDONLY")
                && [".git/objects/", ".git/r"].iter().any(|ours| failed.contains(ours))
            {
                judge(&ran, is_there);
                faults += 1;
            }
            project.ralph(&["note", &parent, "The next command"]).ok();
            assert_eq!(project.run("find", &[".git", "-name", "*.lock"]).ok().out(), "", "{failed}");
        }
    }
    assert!(store.check().unwrap().is_empty());
    project.git(&["fsck", "--strict"]);
    project.git(&["gc", "-q"]);
    faults
}

#[test]
fn a_kill_at_any_step_leaves_the_old_state_or_the_new() {
    let mut outcomes = BTreeSet::new();
    let kills = for_each_fault("signal=KILL", |ran, is_there| {
        assert_eq!(ran.code, None);
        outcomes.insert(is_there);
    });
    assert!(kills > 30 && outcomes.len() == 2, "{kills} kills gave {outcomes:?}");
}

#[test]
fn a_full_disk_at_any_step_is_an_error_and_never_a_false_success() {
    let mut refusals = 0;
    for_each_fault("error=ENOSPC", |ran, is_there| match ran.code {
        Some(0) => assert!(is_there),
        code => {
            assert!(code == Some(1) && ran.stderr.contains("No space left on device"), "{ran:?}");
            refusals += 1;
        }
    });
    assert!(refusals > 30, "{refusals}");
}

#[test]
fn everything_is_synced_before_the_ref_moves_and_the_ref_before_the_answer() {
    let project = Project::with(&[("README.md", "")]);
    project.add(&["First"]);
    let (ran, trace) =
        traced(&project, &["-f", "-z", "-e", "trace=/sync|rename|^write$"], &["add", "Second"]);
    ran.ok();
    // A file is dirty once written, and a directory once something is renamed in it.
    let (mut dirty, mut renames, mut has_answered) = (BTreeSet::new(), 0, false);
    for line in trace.lines().map(|line| line.trim_start_matches(char::is_numeric).trim_start()) {
        let file = line.split(['<', '>']).nth(1).unwrap_or_default();
        let name = |path: &str| path.rsplit_once(".git/").map(|(_, name)| name.to_owned()).unwrap();
        if line.starts_with("write(1<") {
            assert_eq!(dirty, BTreeSet::new(), "at the answer");
            has_answered = true;
        } else if line.starts_with("write(") {
            dirty.insert(name(file));
        } else if line.starts_with("fsync(") || line.starts_with("fdatasync(") {
            dirty.remove(&name(file));
        } else if line.starts_with("rename") {
            let paths: Vec<_> = line.split('"').skip(1).step_by(2).map(name).collect();
            assert!(!dirty.contains(&paths[0]), "{line}");
            assert!(paths[1] != "refs/ralph/state" || dirty.is_empty(), "{dirty:?} at {line}");
            dirty.insert(paths[1].rsplit_once('/').unwrap().0.to_owned());
            renames += 1;
        }
    }
    assert!(has_answered && renames > 8, "{trace}");
}
