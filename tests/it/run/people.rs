use crate::support::{
    Project,
    runs::{HONEST, until},
};

#[test]
fn taken_work_goes_through_the_same_gate() {
    let project = Project::with_agent("touch $HOME/called");
    let id = project.add(&["Do it"]);
    let taken = project.at(project.ralph(&["take", &id]).ok().out());
    project.ralph(&["run"]).exits(4);
    assert!(!project.has_mark("called"));
    project.ralph(&["close", &id]).exits(3);

    taken.write("broken", "1\n");
    taken.ralph(&["close", &id]).exits(3).stdout_says("test ! -e broken");
    assert_eq!(project.ralph(&["take", &id]).ok().out(), taken.dir.to_str().unwrap());
    taken.git(&["mv", "broken", "mended"]);
    project.ralph(&["close", &id, "--dry-run"]).ok().stdout_says("would be proven");
    assert_eq!(project.status_of(&id), "running");

    taken.ralph(&["close", &id]).ok();
    assert_eq!(project.outcomes(&id), ["no_change", "gate_failed", "proven"]);
    assert_eq!(project.files_on("ralph/default"), ["README.md", "mended"]);
    assert!(!taken.dir.exists());
}

#[test]
fn without_a_worktree_head_is_judged() {
    let project = Project::with_agent(HONEST);
    let id = project.add(&["Do it", "--check", "test -e work"]);
    project.write("work", "1\n");
    project.ralph(&["close", &id]).exits(3);
    project.commit("Do it by hand");
    assert_eq!(project.json(&["close", &id])["commit"], project.git(&["rev-parse", "HEAD"]));
    assert_eq!(project.json(&["show", &id])["closed_by"], "proof");
}

#[test]
fn work_at_head_reaches_a_feature_that_has_gone_its_own_way() {
    let project = Project::with_agent(HONEST);
    project.ralph(&["run", "-m", "First"]).ok();
    let id = project.add(&["By hand"]);
    project.write("work", "1\n");
    project.commit("Do it by hand");
    project.ralph(&["close", &id]).ok();
    assert_eq!(project.landed().last(), Some(&id));
    assert!(project.files_on("ralph/default").contains(&"work".into()));
}

#[test]
fn force_needs_a_reason_and_shows() {
    let project = Project::with_agent(HONEST);
    let id = project.add(&["Do it"]);
    project.ralph(&["close", &id, "--force"]).exits(2);
    project.ralph(&["close", &id, "--force", "--reason", "Done elsewhere"]).ok();
    assert_eq!(project.json(&["show", &id])["closed_by"], "force");
    assert_eq!(project.outcomes(&id), ["forced"]);
}

#[test]
fn a_blocked_task_can_be_neither_taken_nor_closed() {
    let project = Project::with_agent(HONEST);
    let first = project.add(&["First"]);
    let second = project.add(&["Second", "--after", &first]);
    project.ralph(&["take", &second]).exits(1).stderr_says(&first);
    project.ralph(&["close", &second]).exits(1).stderr_says(&first);
}

#[test]
fn a_person_can_land_work_beside_a_live_run() {
    let project = Project::with_agent(&format!("touch $HOME/started; {}; {HONEST}", until("go")));
    project.config("ralph.sandbox", "off");
    let (theirs, mine) = (project.add(&["Theirs"]), project.add(&["Mine"]));
    let run = project.spawn(&["run"]);
    project.await_mark("started");
    project.ralph(&["take", &theirs]).exits(6);
    project.at(project.ralph(&["take", &mine]).ok().out()).write("mine", "1\n");
    project.ralph(&["close", &mine]).ok();
    project.mark("go");
    run.wait().ok();
    assert_eq!(project.landed(), [mine, theirs]);
}

#[test]
fn what_a_person_writes_while_the_gates_run_is_kept() {
    let project = Project::with_agent("false");
    let id = project.add(&["Do it", "--check", &format!("touch $HOME/gating; {}", until("go"))]);
    let taken = project.at(project.ralph(&["take", &id]).ok().out());
    taken.write("work", "1\n");
    let close = project.spawn(&["close", &id]);
    project.await_mark("gating");
    taken.write("more", "2\n");
    project.mark("go");
    close.wait().ok().stderr_says("so it is kept");
    assert_eq!(taken.read("more"), "2\n");
}

#[test]
fn files_that_cannot_be_committed_stop_a_close() {
    let project = Project::with_agent("false");
    let id = project.add(&["Do it"]);
    let taken = project.at(project.ralph(&["take", &id]).ok().out());
    taken.write("work", "1\n");
    taken.write("app/main.sh", "true\n");
    taken.at("app").git(&["init", "-q"]);
    project.ralph(&["close", &id]).exits(1).stderr_says("cannot be committed");
    taken.at("app").commit("Scaffold");
    project.ralph(&["close", &id]).exits(1).stderr_says("a repository of its own");
    assert_eq!(taken.read("app/main.sh"), "true\n");
}

#[test]
fn a_close_that_died_after_landing_can_be_repeated() {
    let project = Project::with_agent("false");
    let id = project.add(&["Do it"]);
    project.at(project.ralph(&["take", &id]).ok().out()).write("work", "1\n");
    let notes = std::fs::File::create(project.dir.join(".git/ralph/notes")).unwrap();
    notes.lock().unwrap();
    let close = project.spawn(&["close", &id]);
    crate::support::eventually("the commit lands", || !project.landed().is_empty());
    drop((close, notes));
    project.ralph(&["close", &id]).ok();
    assert_eq!((project.status_of(&id), project.landed()), ("done".into(), vec![id]));
}

fn pull(project: &Project, file: &str) {
    let other = project.with_env("GIT_COMMITTER_EMAIL", "other@example.com");
    other.write(file, "1\n");
    other.commit("Somebody else's");
}

#[test]
fn pulled_commits_are_nobodys_work_on_a_task() {
    for has_gone_its_own_way in [false, true] {
        let project = Project::with_agent(HONEST);
        if has_gone_its_own_way {
            project.ralph(&["run", "-m", "First"]).ok();
        }
        let id = project.add(&["By hand"]);
        pull(&project, "theirs");
        project.ralph(&["close", &id]).exits(3);

        for file in ["mine", "more"] {
            project.write(file, "1\n");
            project.commit("Mine");
            pull(&project, &format!("after-{file}"));
        }
        let commit = project.json(&["close", &id])["commit"].as_str().unwrap().to_owned();
        let changed = project.git(&["show", "--format=", "--name-only", &commit]);
        assert_eq!(changed, if has_gone_its_own_way { "mine\nmore" } else { "more" });
    }
}

#[test]
fn a_dry_run_moves_no_ref() {
    let project = Project::with_agent(HONEST);
    for file in ["before the branch exists", "after it was merged"] {
        let id = project.add(&["By hand"]);
        project.write(file, "1\n");
        project.commit("Do it");
        let refs = project.git(&["for-each-ref"]);
        project.ralph(&["close", &id, "--dry-run"]).ok().stdout_says("would be proven");
        assert_eq!(project.git(&["for-each-ref"]), refs, "{file}");
        project.ralph(&["run"]).ok();
        project.git(&["merge", "-q", "ralph/default"]);
    }
}

#[test]
fn a_second_close_at_head_may_change_what_the_first_landed() {
    let project = Project::with_agent(HONEST);
    project.ralph(&["run", "-m", "The agent's"]).ok();
    for id in [project.add(&["First"]), project.add(&["Second"])] {
        project.write("work", &id);
        project.commit("Mine");
        project.ralph(&["close", &id]).ok();
        assert_eq!(project.git(&["show", "ralph/default:work"]), id);
    }
}
