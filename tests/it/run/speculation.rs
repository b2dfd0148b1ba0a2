//! Starting the next task while the one before is at the gates.

use serde_json::json;

use crate::support::{Project, runs::until};

/// A chain of tasks. The gate of the first waits for the mark `go`, and fails while there is a file `broken`.
/// Each call leaves its task's place in the chain, and the files that it found, in `calls`.
fn chain(length: usize, script: &str) -> (Project, Vec<String>) {
    let project = Project::with_agent(&format!(
        r#"cat > "$HOME/prompt"; n=$(sed -n 's/^Step //p' "$HOME/prompt" | tail -n 1); cp "$HOME/prompt" "$HOME/prompt-$n"
           echo $n: $(ls | grep -v README) >> "$HOME/calls"; echo $n > $n.txt
           echo "{{\"summary\": \"Wrote $n.\"}}" > "$RALPH_RESULT"
           case $n.$RALPH_ATTEMPT in {script} esac"#
    )).speculating();
    project.config("ralph.gate", &format!("test -e 1.txt || exit 0; {}; test ! -e broken", until("go")));
    let mut tasks: Vec<String> = Vec::new();
    for n in 1..=length {
        let after = tasks.last().map_or(Vec::new(), |last| vec!["--after", last]);
        tasks.push(project.add(&[&[&*format!("Step {n}")], &after[..]].concat()));
    }
    (project, tasks)
}

const GO: &str = r#"touch "$HOME/go""#;

#[test]
fn the_next_task_starts_on_the_candidate_and_lands_after_it() {
    for jobs in ["1", "3"] {
        let (project, tasks) = chain(2, &format!("2.1) {GO};;"));
        project.ralph(&["run", "-j", jobs]).ok();
        assert_eq!(project.marked("calls"), ["1:", "2: 1.txt"]);
        assert!(project.marked("prompt-2").iter().any(|line| line.ends_with("): Wrote 1.")));
        assert_eq!(project.landed(), tasks);
        project.ralph(&["verify", "main..ralph/default"]).ok();
        project.ralph(&["report"]).ok().stdout_says("1 began during another's gates; none had to be stopped");
    }
}

#[test]
fn it_goes_only_one_task_deep() {
    let (project, tasks) = chain(3, r#"3.1) test -e "$HOME/go";;"#);
    let run = project.spawn(&["run", "-j", "3", "--json"]);
    crate::support::eventually("the second has called", || project.marked("calls").len() == 2);
    project.mark("go");
    let events = run.wait().ok().stdout;
    let at = |event: &str, task: &str| events.find(&format!(r#""event":"{event}","task":"{task}""#)).unwrap();
    assert!(at("task_end", &tasks[0]) < at("task_start", &tasks[2]));
    assert_eq!(project.landed(), tasks);
}

#[test]
fn a_failed_candidate_stops_the_next_agent_whose_work_is_kept_and_not_blamed() {
    let script =
        format!("1.1) touch broken;; 1.2) rm broken;; 2.1) echo half > half.txt; {GO}; exec sleep 600;;");
    let (project, tasks) = chain(2, &script);
    project.ralph(&["run", "--max-attempts", "2", "--max-iterations", "3"]).ok();
    assert_eq!(project.outcomes(&tasks[1]), ["preempted", "proven"]);
    // The mended work has failed once, so nothing was begun on it.
    assert_eq!(project.attempts(&tasks[1])[1].began_on, None);
    assert_eq!(project.marked("calls")[3], "2: 1.txt 2.txt half.txt");
    assert_eq!(project.files_on("ralph/default"), ["1.txt", "2.txt", "README.md", "half.txt"]);
    let report = project.json(&["report"]);
    assert_eq!([&report["speculative"], &report["preempted"]["attempts"], &report["failed"]], [&json!(1); 3]);
}

/// Fail the first task's gate only once the second task's agent has finished.
fn run_with_second_finished(project: &Project, second: &str) {
    let run = project.spawn(&["run", "--max-attempts", "2"]);
    let finished = format!(r#"grep -rls --include .attempt.json '"finished"' "$HOME"/.. | grep -q {second}"#);
    crate::support::eventually("its agent ends", || project.run("sh", &["-c", &finished]).code == Some(0));
    project.mark("go");
    run.wait().ok();
}

#[test]
fn finished_work_is_proven_on_the_mended_commit_with_no_second_call() {
    let (project, tasks) = chain(2, "1.1) touch broken;; 1.2) rm broken;;");
    run_with_second_finished(&project, &tasks[1]);
    assert_eq!(project.outcomes(&tasks[1]), ["preempted", "proven"]);
    assert_eq!(project.marked("calls").len(), 3);
    assert_eq!(project.files_on("ralph/default"), ["1.txt", "2.txt", "README.md"]);
    project.ralph(&["verify", "main..ralph/default", "--rerun"]).ok();
}

#[test]
fn finished_work_that_fails_on_the_mended_commit_uses_no_attempt() {
    let (project, tasks) =
        chain(2, "1.1) touch broken;; 1.2) rm broken; echo x > mended;; 2.3) echo x > fits;;");
    project.ralph(&["edit", &tasks[1], "--check", "test ! -e mended || test -e fits"]).ok();
    run_with_second_finished(&project, &tasks[1]);
    assert_eq!(project.outcomes(&tasks[1]), ["preempted", "conflict", "proven"]);
}

#[test]
fn a_task_that_only_came_next_lands_without_work_that_never_passes() {
    let (project, tasks) = chain(1, &format!("1.*) touch broken;; 2.1) {GO};;"));
    let other = project.add(&["Step 2"]);
    project.ralph(&["run", "--max-attempts", "1"]).exits(3);
    assert_eq!([&tasks[0], &other].map(|task| project.status_of(task)), ["held", "done"]);
    assert_eq!(project.files_on("ralph/default"), ["2.txt", "README.md"]);
}

#[test]
fn a_run_that_is_killed_meanwhile_carries_on() {
    let (project, tasks) = chain(2, "2.1) echo half > half.txt; touch \"$HOME/begun\"; exec sleep 600;;");
    let run = project.spawn(&["run"]);
    project.await_mark("begun");
    drop(run);
    project.mark("go");
    crate::support::eventually("a run gets the lock", || project.ralph(&["run"]).code == Some(0));
    assert_eq!(project.landed(), tasks);
    assert_eq!(project.git(&["diff", "--name-only", "ralph/default~", "ralph/default"]), "2.txt\nhalf.txt");
}

#[test]
fn the_critic_and_the_next_agent_share_a_budget() {
    let (project, tasks) = chain(2, "");
    project.config("ralph.critic", "true");
    project.agent(&format!(
        r#"echo '{{"verdict": "pass", "usage": {{"cost_usd": 1}}}}' > "$RALPH_RESULT"
           case $RALPH_ROLE in dev) test -e 1.txt && {GO} && echo 2 > 2.txt; echo 1 > 1.txt;; esac"#
    ));
    project.ralph(&["run", "--budget", "20"]).ok();
    tasks.iter().for_each(|task| assert_eq!(project.outcomes(task), ["proven"]));
}
