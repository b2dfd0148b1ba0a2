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
