use std::collections::BTreeSet;

use crate::support::{
    Project,
    runs::{HONEST, until},
    wait::poll,
};

/// Shell that waits until `count` scripts have reached it.
fn meet(name: &str, count: usize) -> String {
    format!("echo >> $HOME/{name}; {}", until_reached(name, count))
}

/// Shell that waits until a mark has `count` lines.
fn until_reached(name: &str, count: usize) -> String {
    poll(&format!("test $(wc -l < $HOME/{name}) -ge {count}"))
}

#[test]
fn agents_and_then_gates_run_side_by_side_each_gate_once() {
    let project = Project::with_agent(&format!(
        "echo $RALPH_SLOT $RALPH_PORT >> $HOME/slots; {}; {HONEST}",
        meet("agents", 4)
    ));
    project.config(
        "ralph.gate",
        &format!("ls *.txt || exit 0; echo $RALPH_SLOT $RALPH_PORT >> $HOME/slots; {}", meet("gates", 4)),
    );
    for title in ["A", "B", "C", "D"] {
        project.add(&[title]);
    }
    project.ralph(&["run", "-j", "4"]).ok();
    assert_eq!(project.marked("gates").len(), 4);
    assert_eq!(project.marked("slots").into_iter().collect::<BTreeSet<_>>().len(), 8);
    assert_eq!(project.git(&["rev-list", "--count", "--no-merges", "main..ralph/default"]), "4");
    project.ralph(&["verify", "--each", "main..ralph/default"]).ok();
}

#[test]
fn a_free_slot_does_not_wait_for_the_others() {
    let project = Project::with_agent(&format!("if grep -q Slowpoke; then {}; fi; {HONEST}", until("last")));
    let slow = project.add(&["Slowpoke", "--priority", "0"]);
    let first = project.add(&["First"]);
    project.add(&[
        "Second",
        "--after",
        &first,
        "--check",
        &format!("test -e {first}.txt && touch $HOME/last"),
    ]);
    project.ralph(&["run", "-j", "2"]).ok();
    assert!(project.landed().contains(&slow));
}

#[test]
fn a_conflict_goes_back_with_its_work_and_is_no_failure() {
    let project = Project::with_agent(&format!(
        "if grep -q '<<<<<<<' shared; then cat > $HOME/prompt; grep '^[0-9a-z]' shared > both; mv both shared; \
         else {}; echo $RALPH_TASK > shared; fi",
        meet("agents", 2)
    ));
    let tasks = [project.add(&["A"]), project.add(&["B"])];
    project.ralph(&["run", "-j", "2", "--max-attempts", "1"]).ok();
    assert_eq!(project.outcomes(&project.landed()[1]), ["conflict", "proven"]);
    assert!(tasks.iter().all(|task| project.git(&["show", "ralph/default:shared"]).contains(task)));
    assert!(project.marked("prompt").join("\n").contains("conflict markers"));
}

#[test]
fn changes_that_fail_only_together_go_back_to_the_later_one() {
    let project = Project::with_agent(&format!(
        "if test $RALPH_ATTEMPT = 1; then {}; echo 1 > $RALPH_TASK.port; else mv $RALPH_TASK.port $RALPH_TASK.other; fi",
        meet("agents", 2)
    ));
    project.config("ralph.gate", "test $(ls | grep -c port) -lt 2");
    project.add(&["A"]);
    project.add(&["B"]);
    project.ralph(&["run", "-j", "2", "--max-attempts", "1"]).ok().stderr_says("passes alone");
    let outcomes: Vec<_> = project.landed().iter().map(|task| project.outcomes(task).join(" ")).collect();
    assert_eq!(outcomes, ["proven", "conflict proven"]);
}

#[test]
fn a_task_behind_a_failure_is_not_blamed() {
    let project = Project::with_agent(&format!(
        "if grep -q Culprit; then echo 1 > broken; else {}; {HONEST}; fi",
        until("gating")
    ));
    // The culprit's gate ends only once the other has been gated on top of it.
    let gate = format!(
        "test -e broken || exit 0; touch $HOME/gating; ls *.txt && touch $HOME/stacked; {}; false",
        until("stacked")
    );
    project.config("ralph.gate", &gate);
    let (culprit, innocent) = (project.add(&["Culprit"]), project.add(&["Innocent"]));
    let mut gated =
        project.ralph(&["run", "-j", "2", "--max-attempts", "1", "--json"]).exits(3).events("gate_result");
    gated.retain(|result| result["passed"] == false);
    assert!(!gated.is_empty() && gated.iter().all(|result| result["task"] == culprit), "{gated:?}");
    assert_eq!([project.outcomes(&culprit), project.outcomes(&innocent)], [["gate_failed"], ["proven"]]);
    assert_eq!(project.landed(), [innocent]);
}

#[test]
fn gate_jobs_keeps_gates_apart() {
    let project = Project::with_agent(&format!("echo >> $HOME/agents; {HONEST}"));
    // Two slots can start four agents only by handing two attempts over to the gates. So the first
    // attempt's gate is still running when a second one is due.
    let gate = format!(
        "ls *.txt || exit 0; mkdir $HOME/database || touch $HOME/overlap; echo $RALPH_SLOT >> $HOME/slots; {}; rmdir $HOME/database",
        until_reached("agents", 4)
    );
    project.config("ralph.gate", &gate);
    project.config("ralph.gateJobs", "1");
    for title in ["A", "B", "C", "D"] {
        project.add(&[title]);
    }
    project.ralph(&["run", "-j", "2"]).ok();
    assert!(!project.has_mark("overlap"));
    assert_eq!(project.marked("slots"), ["2"; 4]);
}

#[test]
fn tasks_that_share_a_file_take_turns() {
    let project = Project::with_agent(&format!("ls > $HOME/$RALPH_TASK; {}; {HONEST}", meet("agents", 2)));
    let [first, second] =
        ["0", "1"].map(|rank| project.add(&["Edit", "--file", "shared.c", "--priority", rank]));
    // The first task goes on only once this one has started, so the second was passed over with a slot free.
    project.add(&["Other", "--priority", "2"]);
    project.ralph(&["run", "-j", "3"]).ok();
    assert!(project.marked(&second).contains(&format!("{first}.txt")));
}

#[test]
fn features_side_by_side_keep_to_their_own_branches() {
    let project = Project::with_agent(&format!("{}; {HONEST}", meet("agents", 4)));
    let add =
        |feature| (0..3).map(|_| project.add(&["Do it", "--feature", feature])).collect::<BTreeSet<_>>();
    let features = ["one", "two"].map(|feature| (format!("ralph/{feature}"), add(feature)));
    project.ralph(&["run", "-j", "4"]).ok();
    for (branch, tasks) in features {
        assert_eq!(BTreeSet::from_iter(project.trailers(&branch, "Ralph-Task")), tasks);
        assert_eq!(project.files_on(&branch).len(), 4);
        project.ralph(&["verify", "--each", &format!("main..{branch}")]).ok();
    }
}

#[test]
fn one_features_error_leaves_the_others_to_go_on() {
    let project = Project::with(&[("code.c", "\n")]);
    project.agent(HONEST);
    project.add(&["Nothing could prove it", "--feature", "bad", "--priority", "0"]);
    let good = project.add(&["It has a check", "--feature", "good", "--check", "ls *.txt"]);
    let ran = project.ralph(&["run", "--json"]).exits(1);
    assert_eq!(project.status_of(&good), "done");
    let features = &ran.events("run_end")[0]["features"];
    assert!(features[0]["stopped"].as_str().unwrap().contains("no gate"), "{features}");
    assert!(features[1]["stopped"].is_null() && features[1]["done"] == 1, "{features}");
}

#[test]
fn a_feature_whose_tasks_all_fail_leaves_the_others_to_go_on() {
    let project = Project::with_agent(&format!("test $RALPH_FEATURE = good && {HONEST}"));
    let bad = ["A", "B", "C", "D"].map(|title| project.add(&[title, "--feature", "bad"]));
    let good = project.add(&["Last", "--feature", "good", "--priority", "3"]);
    project.ralph(&["run", "--max-attempts", "1"]).exits(3).stdout_says("3 tasks in a row");
    assert_eq!([&bad[3], &good].map(|id| project.status_of(id)), ["open", "done"]);
}

#[test]
fn a_feature_that_is_not_being_worked_on_keeps_few_files_open() {
    let project = Project::with_agent(HONEST);
    for feature in 0..12 {
        project.add(&["Do it", "--feature", &format!("f{feature}")]);
    }
    project.run("sh", &["-c", "ulimit -n 128 && git ralph run"]).ok();
}
