use crate::support::{
    Project,
    runs::{HONEST, until},
};

fn with_two_tasks_landed() -> Project {
    let project = Project::with_agent(HONEST);
    project.add(&["A"]);
    project.add(&["B"]);
    project.ralph(&["run"]).ok();
    project
}

fn ahead(project: &Project) -> String {
    project.git(&["rev-list", "--left-right", "--count", "main...ralph/default"]).replace('\t', " behind, ")
}

#[test]
fn a_merged_feature_starts_again_from_its_base() {
    for merge in ["--no-ff", "--squash"] {
        let project = with_two_tasks_landed();
        project.git(&["merge", "-q", "--no-commit", merge, "ralph/default"]);
        project.commit("Merge");
        for file in project.files_on("main") {
            project.write(file, "changed since\n");
        }
        project.commit("Go on");
        project.ralph(&["run", "-m", "C"]).ok().stderr_says("was merged");
        assert_eq!(ahead(&project), "0 behind, 1", "{merge}");
    }
}

#[test]
fn a_live_feature_follows_its_base_only_on_request() {
    let project = with_two_tasks_landed();
    project.write("new", "1\n");
    project.commit("Go on");
    project.ralph(&["run", "-m", "C"]).ok();
    assert_eq!(ahead(&project), "1 behind, 3");
    project.ralph(&["run", "default", "--update"]).ok();
    assert_eq!(ahead(&project), "0 behind, 3");
    project.ralph(&["verify", "main..ralph/default"]).ok();
}

#[test]
fn an_update_that_fails_the_gates_moves_nothing() {
    let project = with_two_tasks_landed();
    project.write("broken", "1\n");
    project.commit("Break it");
    project.ralph(&["run", "default", "--update"]).exits(3).stderr_says("is as it was");
    assert_eq!(ahead(&project), "1 behind, 2");
}

#[test]
fn proven_commits_wait_while_the_branch_is_checked_out() {
    let project = with_two_tasks_landed();
    project.git(&["switch", "-q", "ralph/default"]);
    let head = project.git(&["rev-parse", "HEAD"]);
    project.add(&["C"]);
    project.ralph(&["run", "-m", "D"]).ok().stdout_says("refs/ralph/waiting/default");
    assert_eq!(
        (project.git(&["rev-parse", "HEAD"]), project.git(&["status", "--porcelain"])),
        (head, String::new())
    );

    project.write("mine", "1\n");
    project.commit("By hand");
    project.git(&["switch", "-q", "main"]);
    project.ralph(&["run"]).ok();
    assert_eq!(ahead(&project), "0 behind, 5");
    assert_eq!(project.git(&["for-each-ref", "refs/ralph/waiting"]), "");
}

#[test]
fn a_dependency_in_another_feature_counts_once_it_is_in_this_ones_history() {
    let project = Project::with_agent(HONEST);
    let first = project.add(&["First", "--feature", "one"]);
    let second = project.add(&["Second", "--feature", "two", "--after", &first]);
    project.ralph(&["run", "two"]).exits(4);
    project.ralph(&["run"]).exits(4);
    assert_eq!(project.status_of(&second), "open");
    project.git(&["merge", "-q", "ralph/one"]);
    project.ralph(&["run"]).ok();
    assert_eq!(project.trailers("ralph/two", "Ralph-Task"), [first, second]);
}

#[test]
fn settings_come_from_the_base_that_is_named() {
    let project = Project::with(&[("code.c", "\n")]);
    project.git(&["switch", "-qc", "release"]);
    project.write(".git-ralph/config", "[ralph]\ngate = test -e code.c\n");
    project.commit("Configure");
    project.git(&["switch", "-q", "main"]);
    project.ralph(&["run", "-m", "Do it", "--base", "release", "--agent-command", HONEST]).ok();
    assert_eq!(project.git(&["rev-parse", "ralph/default^"]), project.git(&["rev-parse", "release"]));
}

#[test]
fn a_task_dropped_during_its_attempt_does_not_land() {
    let project = Project::with_agent(&format!("touch $HOME/started; {}; {HONEST}", until("go")));
    let id = project.add(&["Do it"]);
    let run = project.spawn(&["run"]);
    project.await_mark("started");
    project.ralph(&["drop", &id]).ok();
    let added = project.add(&["Added meanwhile"]);
    project.mark("go");
    run.wait().ok();
    assert_eq!(project.status_of(&id), "dropped");
    assert_eq!(project.landed(), [added]);
}

#[test]
fn a_check_added_during_the_attempt_must_pass_too() {
    let project = Project::with_agent(&format!("touch $HOME/started; {}; {HONEST}", until("go")));
    let id = project.add(&["Do it"]);
    let run = project.spawn(&["run", "--once"]);
    project.await_mark("started");
    project.ralph(&["edit", &id, "--check", "false"]).ok();
    project.mark("go");
    run.wait().exits(3);
}

#[test]
fn a_feature_is_never_its_own_base() {
    let project = with_two_tasks_landed();
    project.add(&["C"]);
    project.add(&["On top", "--feature", "stacked"]);
    project.ralph(&["run", "--base", "ralph/default"]).ok();
    project.write("new", "1\n");
    project.commit("Go on");
    project.ralph(&["run", "default", "--update"]).ok();
    assert_eq!(ahead(&project), "0 behind, 3");
}

#[test]
fn a_dependency_added_during_the_attempt_goes_first() {
    let project = Project::with_agent(&format!("touch $HOME/started; {}; {HONEST}", until("go")));
    let id = project.add(&["Do it"]);
    let run = project.spawn(&["run"]);
    project.await_mark("started");
    let first = project.add(&["But this first"]);
    project.ralph(&["edit", &id, "--after", &first]).ok();
    project.mark("go");
    run.wait().ok();
    assert_eq!(project.landed(), [first, id]);
}

/// Three tasks that have landed, in order.
fn with_three_tasks_landed() -> (Project, Vec<String>) {
    let project = with_two_tasks_landed();
    project.ralph(&["run", "-m", "C"]).ok();
    let tasks = project.landed();
    (project, tasks)
}

/// Run a script with the feature's branch checked out.
fn rewrite(project: &Project, script: &str) {
    project.run("sh", &["-ec", &format!("git switch -q ralph/default; {script}; git switch -q main")]).ok();
}

#[test]
fn a_task_whose_commit_is_taken_off_the_branch_is_held_and_stops_the_merge() {
    for (script, lost) in [
        ("GIT_SEQUENCE_EDITOR='sed -i.old 2d' git rebase -qi main", &[1][..]),
        ("git reset -q --hard HEAD^", &[2]),
        ("git reset -q --hard main", &[0, 1, 2]),
    ] {
        let (project, tasks) = with_three_tasks_landed();
        let start = project.git(&["rev-parse", "main"]);
        rewrite(&project, script);
        let expected: Vec<_> = (0..3).map(|at| if lost.contains(&at) { "held" } else { "done" }).collect();
        let statuses = || tasks.iter().map(|task| project.status_of(task)).collect::<Vec<_>>();
        assert_eq!(statuses(), expected, "{script}");
        let (listed, report) =
            (project.json(&["list", "--all", "--status", "held"]), project.json(&["report"]));
        let counts = [&listed, &report["needs"], &report["landed"]].map(|it| it.as_array().unwrap().len());
        assert_eq!(counts, [lost.len(), lost.len(), 3 - lost.len()], "{script}");

        project
            .ralph(&["finish", "default", "--merge"])
            .exits(3)
            .stderr_says("is no longer on 'ralph/default'");
        assert_eq!(
            (statuses(), project.git(&["rev-parse", "main"])),
            (expected.iter().map(ToString::to_string).collect(), start)
        );
        project.ralph(&["reopen", &tasks[lost[0]]]).ok();
        lost[1..].iter().for_each(|&at| drop(project.ralph(&["drop", &tasks[at]]).ok()));
        project.ralph(&["run"]).ok();
        project.ralph(&["finish", "default", "--merge"]).ok();
        assert_eq!(project.read(format!("{}.txt", tasks[lost[0]])), "2\n");
    }
}

#[test]
fn nothing_builds_on_the_work_of_a_deleted_branch_until_it_is_back() {
    let (project, tasks) = with_three_tasks_landed();
    let (tip, next) =
        (project.git(&["rev-parse", "ralph/default"]), project.add(&["D", "--after", &tasks[2]]));
    project.git(&["branch", "-D", "ralph/default"]);
    project.ralph(&["run"]).exits(4);
    assert_eq!((project.status_of(&tasks[0]), project.outcomes(&next).len()), ("held".into(), 0));
    project.git(&["branch", "-f", "ralph/default", &tip]);
    project.ralph(&["run"]).ok();
    assert_eq!(project.landed(), [tasks, vec![next]].concat());
    assert_eq!(project.json(&["list"]), serde_json::json!([]));
}

#[test]
fn a_commit_that_is_taken_off_during_a_run_is_missed_too() {
    let (project, tasks) = with_three_tasks_landed();
    project.agent(&format!("touch $HOME/started; {}; {HONEST}", until("go")));
    let run = project.spawn(&["run", "-m", "D"]);
    project.await_mark("started");
    project.git(&["branch", "-f", "ralph/default", "ralph/default^"]);
    project.mark("go");
    run.wait().exits(4);
    assert_eq!(project.status_of(&tasks[2]), "held");
}

#[test]
fn rewriting_a_branch_loses_no_task_while_its_work_stays() {
    for script in [
        "GIT_SEQUENCE_EDITOR='sed -i.old 2s/pick/fixup/' git rebase -qi main",
        "git reset -q --soft main; echo mine > mine; git add mine; git commit -qm 'All of it'",
        "for file in *.txt; do echo better > $file; done; git commit -qa --amend --no-edit",
        "git branch -m renamed",
    ] {
        let (project, tasks) = with_three_tasks_landed();
        rewrite(&project, script);
        project.ralph(&["run", "-m", "D"]).ok();
        assert!(tasks.iter().all(|task| project.status_of(task) == "done"), "{script}");
    }
}
