use crate::support::{BINARY, Project, runs::HONEST};

/// Every object, ref and record becomes visible by a rename, so these are all the steps there are.
#[test]
fn a_kill_at_any_write_loses_no_task_and_repeats_no_proven_one() {
    for step in 1.. {
        let project = Project::with_agent(&format!("echo $RALPH_TASK >> $HOME/calls; {HONEST}"));
        // After a first run the main thread writes nothing, and strace counts for each thread.
        project.ralph(&["run", "-m", "First"]).ok();
        let id = project.add(&["Second"]);
        let renames = "rename,renameat,renameat2";
        let (trace, inject) =
            (format!("trace={renames}"), format!("inject={renames}:signal=KILL:when={step}"));
        let traced = project.run(
            "strace",
            &["-f", "-b", "execve", "-o", "/dev/null", "-e", &trace, "-e", &inject, BINARY, "run"],
        );
        if traced.code == Some(0) {
            assert!(step > 10, "strace killed nothing:\n{}", traced.stderr);
            break;
        }
        let was_proven = project.outcomes(&id).contains(&"proven".into());
        project.ralph(&["run", "--max-attempts", "1"]).ok();

        let calls = project.marked("calls").into_iter().filter(|task| *task == id).count();
        assert!(calls == 1 || calls == 2 && !was_proven, "step {step}: {calls} calls");
        assert_eq!(project.outcomes(&id).iter().filter(|it| *it == "proven").count(), 1, "step {step}");
        assert_eq!((project.landed().len(), project.status_of(&id)), (2, "done".into()), "step {step}");
        project.git(&["notes", "--ref=ralph", "show", "ralph/default"]);
        project.git(&["fsck", "--no-dangling"]);
    }
}

#[test]
fn code_snapshots_and_notes_are_on_the_disk_before_a_ref_names_them() {
    let project = Project::with_agent("mkdir deep; echo 1 > deep/file");
    let trace = project.scratch("trace");
    let options =
        ["-f", "-y", "-z", "-b", "execve", "-e", "trace=/sync|rename", "-o", trace.to_str().unwrap()];
    project.run("strace", &[&options[..], &[BINARY, "run", "-m", "Do it"]].concat()).ok();
    let trace = project.read(trace);
    let log = project.git(&["for-each-ref", "--format=%(refname)", "refs/ralph/logs"]);
    for (name, commit) in [("refs/heads/ralph/default", ""), ("refs/notes/ralph", ""), (&log, "^")] {
        let before = &trace[..trace.rfind(&format!("{name}.lock\"")).unwrap()];
        let objects =
            project.git(&["rev-list", "--objects", "--no-object-names", &format!("{name}{commit}"), "^main"]);
        assert!(objects.lines().count() >= 3);
        for (dir, file) in objects.lines().map(|id| id.split_at(2)) {
            for path in [format!("objects/{dir}/{file}>"), format!("objects/{dir}>")] {
                assert!(before.contains(&path), "{path} for {name} in {trace}");
            }
        }
    }
}
