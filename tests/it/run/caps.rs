use std::time::Duration;

use crate::support::{Project, runs::HONEST, wait::with_growing_limit};

fn costly(tasks: usize) -> Project {
    let usage = r#"{"usage": {"input_tokens": 900, "output_tokens": 100, "cost_usd": 1}}"#;
    let project = Project::with_agent(&format!("{HONEST}; echo '{usage}' > $RALPH_RESULT"));
    for task in 0..tasks {
        project.add(&[&format!("Task {task}")]);
    }
    project
}

#[test]
fn a_runs_caps_stop_it_with_exit_5() {
    for (key, value) in [("ralph.maxIterations", "2"), ("ralph.budget", "2"), ("ralph.tokenBudget", "2000")] {
        let project = costly(3);
        project.config(key, value);
        project.ralph(&["run"]).exits(5).stdout_says("has reached its cap");
        assert_eq!(project.landed().len(), 2, "{key}");
        project.ralph(&["run"]).ok();
    }
}

#[test]
fn a_features_spending_survives_restarts() {
    let project = costly(3);
    project.config("ralph.featureBudget", "2");
    project.ralph(&["run", "--once"]).ok().stderr_says("the feature: $2");
    project.ralph(&["run"]).exits(5);
    project.ralph(&["run"]).exits(5).stdout_says("feature 'default' has reached its cap of $2");
    assert_eq!(project.landed().len(), 2);
    assert_eq!(project.json(&["status"])["features"][0]["spent"]["known_cost_usd"], 2.0);
}

#[test]
fn unknown_cost_is_never_free() {
    let project = Project::with_agent(&format!("echo >> $HOME/calls; {HONEST}"));
    project.add(&["A"]);
    project.add(&["B"]);
    project.ralph(&["run", "--budget", "5"]).exits(1).stderr_says("cannot be kept");
    assert_eq!(project.marked("calls").len(), 1);
    project.ralph(&["run"]).ok().stdout_says("cost unknown");
    assert_eq!(project.marked("calls").len(), 2);
}

#[test]
fn an_attempt_that_times_out_never_lands_and_its_work_is_kept() {
    let project = Project::with_agent("echo 1 > work; touch $HOME/worked; sleep 600");
    let id = project.add(&["Do it"]);
    with_growing_limit(Duration::from_secs(1), |limit| {
        project
            .ralph(&["run", "--once", "--timeout", &format!("{limit:?}"), "--max-attempts", "99"])
            .exits(3);
        project.has_mark("worked")
    });
    assert!(project.outcomes(&id).iter().all(|outcome| outcome == "timed_out"));
    project.agent("test -e work");
    project.ralph(&["run", "--max-attempts", "99"]).ok();
    assert_eq!(project.files_on("ralph/default"), ["README.md", "work"]);
}

#[test]
fn the_deadline_stops_the_agent() {
    let project = Project::with_agent("touch $HOME/started; sleep 600");
    let id = project.add(&["Do it"]);
    with_growing_limit(Duration::from_secs(1), |limit| {
        project.ralph(&["run", "--until", &format!("{limit:?}")]).exits(5).stdout_says("it is past");
        project.has_mark("started")
    });
    assert_eq!(project.outcomes(&id).pop().unwrap(), "interrupted");
    assert_eq!(project.status_of(&id), "open");
    project.ralph(&["run", "--until", "teatime"]).exits(2).stderr_says("such as 07:00");
}

#[test]
fn an_outage_is_waited_out_and_uses_up_no_attempt() {
    let project = Project::with_agent(&format!("test $RALPH_ATTEMPT -gt 2 || exit 75; {HONEST}"));
    project.config("ralph.outageWait", "10ms");
    let id = project.add(&["Do it"]);
    project.ralph(&["run", "--max-attempts", "1", "--max-iterations", "1"]).ok();
    assert_eq!(project.outcomes(&id), ["unavailable", "unavailable", "proven"]);
}

#[test]
fn a_retry_can_get_a_stronger_model() {
    let project = Project::with_agent(&format!("test $RALPH_MODEL = strong && {HONEST}"));
    project.config("ralph.model", "weak");
    project.config("ralph.retryModel", "strong");
    project.ralph(&["run", "-m", "Do it"]).ok();
    assert_eq!(project.trailers("ralph/default", "Ralph-Model"), ["strong"]);
}

#[test]
fn a_feature_at_its_cap_does_not_hold_up_the_others() {
    let project = costly(2);
    project.config("ralph.featureBudget", "1");
    let other = project.add(&["Elsewhere", "--feature", "other"]);
    project.ralph(&["run"]).exits(5).stdout_says("feature 'default' has reached its cap");
    assert_eq!((project.landed().len(), project.status_of(&other)), (1, "done".into()));
}

#[test]
fn a_budget_is_kept_by_slots_side_by_side() {
    let project = costly(5);
    project.ralph(&["run", "-j", "2", "--budget", "2"]).exits(5).stdout_says("has reached its cap");
    assert_eq!(project.landed().len(), 2);
}

#[test]
fn a_fallback_that_cannot_be_used_is_no_reason_to_stop() {
    let project = Project::with_agent(&format!("test $RALPH_ATTEMPT -gt 1 || exit 75; {HONEST}"));
    project.config("ralph.outageWait", "1h");
    project.config("ralph.fallbackAgent", "api");
    project.ralph(&["run", "-m", "Do it", "--until", "30m"]).exits(5).stderr_says("cannot fall back");
}

#[test]
fn an_attempt_that_ends_the_run_is_counted_with_its_cost() {
    let project = costly(1);
    project.write(".git/hooks/commit-msg", "#!/bin/sh\nfalse\n");
    let end = project.ralph(&["run", "--json"]).exits(1).events("run_end").remove(0);
    assert_eq!((end["attempts"].as_u64(), end["usage"]["cost_usd"].as_f64()), (Some(1), Some(1.0)));
}

#[test]
fn a_fallback_takes_up_the_work_of_an_agent_that_is_out() {
    let project = Project::with_agent("echo 1 > half; exit 75");
    let result = r#"{"type":"result","subtype":"success","is_error":false,"result":"Done"}"#;
    let script = format!("#!/bin/sh\ncat > /dev/null; mv half whole; echo '{result}'\n");
    project.write(project.scratch("bin/claude"), &script);
    project.config("ralph.outageWait", "1h");
    project.config("ralph.fallbackAgent", "claude");
    let id = project.add(&["Do it"]);
    let path = format!("{}:{}", project.scratch("bin").display(), project.env["PATH"].display());
    project.with_env("PATH", path).ralph(&["run", "--max-attempts", "1"]).ok();
    assert_eq!(project.attempts(&id).pop().unwrap().agent, "claude");
    assert_eq!(project.files_on("ralph/default"), ["README.md", "whole"]);
}

#[test]
fn the_default_cap_does_not_stop_a_run_in_which_work_lands() {
    let project = Project::with_agent("test $RALPH_ATTEMPT = 26 && echo 1 > $RALPH_TASK");
    project.add(&["Second", "--after", &project.add(&["First"])]);
    project.ralph(&["run", "--max-attempts", "26"]).ok();
    assert_eq!(project.landed().len(), 2);
}

#[test]
fn whoever_detaches_hears_that_a_custom_agent_may_not_keep_to_a_budget() {
    let project = Project::with_agent(HONEST);
    project
        .ralph(&["run", "-m", "Do it", "--budget", "5", "--detach"])
        .stderr_says("unless 'command' reports");
    project.ralph(&["tail"]);
}
