use crate::support::{
    BINARY, Project,
    runs::{HONEST, until},
};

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
            // A file may be synced under a temporary name, and then renamed.
            let object = format!("objects/{dir}/{file}");
            let renaming = before.lines().find(|line| line.contains(&format!("{object}\"")));
            let temporary = renaming.and_then(|line| line.split('"').nth(1)?.rsplit('/').next());
            let is_synced = |path: &str| before.contains(&format!("{path}>"));
            assert!(is_synced(&object) || temporary.is_some_and(is_synced), "{object} for {name} in {trace}");
            assert!(is_synced(&format!("objects/{dir}")), "the folder of {object} for {name} in {trace}");
        }
    }
}

/// Kill a command at each of its writes in turn, and then run it again.
fn kill_at_every_write(prepare: impl Fn() -> (Project, Vec<String>), check: impl Fn(&Project, usize)) {
    let renames = "rename,renameat,renameat2";
    for step in 1.. {
        let (project, args) = prepare();
        let args: Vec<_> = args.iter().map(String::as_str).collect();
        let (trace, inject) =
            (format!("trace={renames}"), format!("inject={renames}:signal=KILL:when={step}"));
        let options = ["-f", "-b", "execve", "-o", "/dev/null", "-e", &trace, "-e", &inject, BINARY];
        if project.run("strace", &[&options[..], &args].concat()).code.is_some_and(|code| code < 128) {
            return assert!(step > 3, "strace killed nothing");
        }
        let on_branch = project.run("git", &["show", "ralph/default:.git-ralph/rules.md"]).code == Some(0);
        assert!(!on_branch || args[0] == "approve", "step {step}: unapproved work is on the branch");
        project.ralph(&args);
        check(&project, step);
    }
}

/// The first task of the project has a concern, and the second builds on it.
fn doubtful_night() -> (Project, [String; 2]) {
    let doubtful = "mkdir -p .git-ralph; echo Be brief > .git-ralph/rules.md; git ralph flag Asked";
    let project = Project::with_agent(&format!(
        "if test $RALPH_TASK = $(cat $HOME/first); then {doubtful}; else {HONEST}; fi"
    ));
    project.ralph(&["run", "-m", "Before", "--agent-command", HONEST]).ok();
    let first = project.add(&["First"]);
    project.write(project.scratch("home/first"), &first);
    let second = project.add(&["Second", "--after", &first]);
    (project, [first, second])
}

fn statuses(project: &Project) -> Vec<String> {
    let tasks = project.json(&["list", "--all"]);
    let of = |title: &str| {
        tasks.as_array().unwrap().iter().find(|task| task["title"] == title).unwrap()["status"].to_string()
    };
    ["First", "Second"].map(|title| of(title).replace('"', "")).into()
}

#[test]
fn a_kill_while_a_concern_lands_leaves_it_off_the_branch() {
    kill_at_every_write(
        || (doubtful_night().0, vec!["run".into(), "--max-attempts=1".into()]),
        |project, step| {
            assert_eq!(
                (statuses(project).join(" "), project.landed().len()),
                ("held pending".into(), 1),
                "step {step}"
            )
        },
    );
}

#[test]
fn approve_and_reject_can_be_run_again_after_a_kill() {
    for (command, expected, landed) in
        [(&["approve"][..], "done done", 3), (&["reject", "-m", "No"], "open done", 2)]
    {
        let prepare = || {
            let (project, [first, _]) = doubtful_night();
            project.ralph(&["run"]).exits(4);
            (project, command.iter().map(ToString::to_string).chain([first]).collect())
        };
        kill_at_every_write(prepare, |project, step| {
            assert_eq!(
                (statuses(project).join(" "), project.landed().len()),
                (expected.into(), landed),
                "step {step}"
            );
        });
    }
}

/// Two tasks, of which the second begins while the first is at the gates. The first may fail there once.
fn overlapping_night(fails: bool) -> (Project, Vec<String>) {
    let project = Project::with_agent(HONEST).speculating();
    project.ralph(&["run", "-m", "Before"]).ok();
    let first = project.add(&["First"]);
    let second = project.add(&["Second", "--after", &first]);
    project.agent(&format!(
        "if test $RALPH_TASK = {second}; then echo 1 > second; touch ~/begun; exit; fi
         echo 1 > first; rm -f broken; if {fails} && test $RALPH_ATTEMPT = 1; then echo 1 > broken; fi"
    ));
    project.config("ralph.gate", &format!("test -e first || exit 0; {}; test ! -e broken", until("begun")));
    (project, vec![first, second])
}

/// strace counts for each thread, so it would hardly ever reach the second task's. A count of calls to git does.
#[test]
fn a_kill_while_a_task_has_started_early_loses_and_mixes_no_work() {
    let renames = "rename,renameat,renameat2";
    for (fails, at_git) in [(false, false), (false, true), (true, true)] {
        for step in 1.. {
            let (project, tasks) = overlapping_night(fails);
            let killed = if at_git {
                project.killed_at_git_call(step).ralph(&["run"])
            } else {
                let (trace, inject) =
                    (format!("trace={renames}"), format!("inject={renames}:signal=KILL:when={step}"));
                project.run(
                    "strace",
                    &["-f", "-b", "execve", "-o", "/dev/null", "-e", &trace, "-e", &inject, BINARY, "run"],
                )
            };
            let at = format!("step {step}, fails: {fails}, at git: {at_git}");
            if killed.code == Some(0) {
                assert!(step > 10, "{at}: too little was killed");
                assert!(project.attempts(&tasks[1])[0].began_on.is_some(), "{at}: nothing started early");
                break;
            }
            project.mark("begun");
            project.ralph(&["run", "--max-attempts", "2"]).ok();
            assert_eq!(project.landed()[1..], tasks, "{at}");
            let changed = project.git(&["log", "-2", "--format=", "--name-only", "ralph/default"]);
            assert_eq!(changed, "second\nfirst", "{at}");
            assert!(!project.attempts(&tasks[1]).iter().any(|attempt| attempt.outcome.is_failure()), "{at}");
            project.ralph(&["verify", "--each", "main..ralph/default"]).ok();
        }
    }
}
