use crate::support::{
    Project,
    runs::{HONEST, until},
};

#[test]
fn what_was_done_before_a_split_lands_with_the_first_subtask() {
    let project = Project::with_agent(&format!(
        "if test -e $HOME/split; then {HONEST}; else touch $HOME/split; echo 1 > half; \
         git ralph add One --parent $RALPH_TASK; git ralph add Two --parent $RALPH_TASK; fi"
    ));
    let id = project.add(&["Big"]);
    project.ralph(&["run"]).ok();
    assert_eq!(project.status_of(&id), "done");
    assert!(project.files_on("ralph/default^").contains(&"half".into()));
}

#[test]
fn a_parents_own_work_outlasts_a_question() {
    let project = Project::with_agent(&format!(
        "if test $RALPH_TASK != $(cat $HOME/parent); then {HONEST}; \
         elif test -e half; then mv half whole; else echo 1 > half; git ralph ask 'Go on?'; fi"
    ));
    let id = project.add(&["Big", "--check", "test -e whole"]);
    project.write(project.scratch("home/parent"), &id);
    project.add(&["Part", "--parent", &id]);
    project.ralph(&["run"]).exits(4);
    project.ralph(&["answer", &id, "Yes"]).ok();
    project.ralph(&["run"]).ok();
    assert_eq!(project.outcomes(&id), ["gate_failed", "asked", "proven"]);
}

#[test]
fn work_on_a_task_that_was_edited_meanwhile_goes_back_to_the_agent() {
    let project = Project::with_agent(&format!(
        "if grep -q Purple; then mv red purple; else touch $HOME/started; {}; echo 1 > red; fi",
        until("go")
    ));
    let id = project.add(&["Paint it"]);
    let run = project.spawn(&["run", "--max-attempts", "1"]);
    project.await_mark("started");
    project.ralph(&["edit", &id, "--body", "Purple, please"]).ok();
    project.mark("go");
    run.wait().ok().stderr_says("edited meanwhile");
    assert_eq!(project.files_on("ralph/default"), ["README.md", "purple"]);
}

#[test]
fn a_close_with_nothing_to_show_leaves_the_agents_work_for_the_next_attempt() {
    let project = Project::with_agent("if test -e half; then mv half whole; else echo 1 > half; false; fi");
    project.git(&["notes", "--ref=ralph", "add", "-m", "Older than the task"]);
    let id = project.add(&["Do it"]);
    project.ralph(&["run", "--once"]).exits(3);
    project.ralph(&["close", &id]).exits(3);
    project.ralph(&["run", "--once"]).ok();
}

#[test]
fn a_split_does_not_get_a_task_past_the_ui_gate() {
    let project = Project::with_agent(&format!(
        "if test -e $HOME/split; then {HONEST}; else touch $HOME/split; git ralph add Part --parent $RALPH_TASK; fi"
    ));
    project.config("ralph.uiGate", "touch $HOME/browsed; false");
    let id = project.add(&["[UI] Show it"]);
    project.ralph(&["run", "--max-attempts", "1"]);
    assert_eq!((project.has_mark("browsed"), project.status_of(&id)), (true, "open".into()));
}

#[test]
fn a_developers_work_before_a_split_goes_past_the_subtasks_tester() {
    let project = Project::with_agent(
        "if test $RALPH_ROLE = tester; then mkdir -p tests; echo \"test -e $RALPH_TASK.txt\" > tests/$RALPH_TASK.sh; \
         elif mkdir $HOME/split; then echo 1 > half; git ralph add Part --parent $RALPH_TASK; \
         else echo 1 > $RALPH_TASK.txt; fi",
    );
    project.config("ralph.gate", "for test in tests/*.sh; do test ! -e $test || sh $test || exit 1; done");
    let id = project.add(&["Big", "--tdd"]);
    project.ralph(&["run"]).ok();
    assert_eq!(project.outcomes(&id), ["red", "split"]);
    assert!(project.files_on("ralph/default").contains(&"half".into()));
}
