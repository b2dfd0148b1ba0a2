//! `ralph.notify`.

use git_ralph::process::Signal;
use serde_json::Value;

use crate::support::{
    Project, eventually,
    runs::{HONEST, until},
};

fn told(project: &Project) -> Vec<Value> {
    project.marked("told").iter().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn kinds(project: &Project) -> Vec<String> {
    told(project).iter().map(|event| event["event"].as_str().unwrap().into()).collect()
}

#[test]
fn by_default_it_hears_of_holds_and_the_end() {
    let project = Project::with_agent("git ralph ask 'Which $(touch owned)?'");
    project.config("ralph.notify", "cat >> $HOME/told");
    project.ralph(&["run", "-m", "Do it"]).exits(4);
    assert_eq!(kinds(&project), ["hold", "run_end"]);
    assert_eq!(told(&project)[0]["reason"], "Which $(touch owned)?");
}

#[test]
fn a_slow_command_holds_up_no_work_and_gets_every_event_in_order() {
    let project = Project::with_agent(&format!("echo Working; {HONEST}"));
    project.config("ralph.notify", &format!("{}; cat >> $HOME/told", until("go")));
    project.config("ralph.notifyOn", "all");
    let run = project.spawn(&["run", "-m", "Do `touch owned`", "--json"]);
    eventually("the run ends", || run.stdout().contains("run_end"));
    project.mark("go");
    let printed: Vec<Value> =
        run.wait().ok().stdout.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    assert_eq!(told(&project), printed);
    assert!(kinds(&project).contains(&"progress".into()) && !project.dir.join("owned").exists());
}

#[test]
fn a_failure_costs_no_later_event_and_its_output_is_kept() {
    let project = Project::with_agent(HONEST);
    project.config("ralph.notify", "tee -a $HOME/told | grep task_end && exit 1; true");
    project.config("ralph.notifyOn", "task_start, task_end");
    project.git(&["config", "--add", "ralph.notifyOn", "run_end"]);
    let ran = project.ralph(&["run", "-m", "Do it"]).ok().stderr_says("failed on 1 event;");
    assert_eq!(kinds(&project), ["task_start", "task_end", "run_end"]);
    assert!(project.read(ran.stderr.rsplit('\'').nth(1).unwrap()).contains("task_end"));
}

#[test]
fn a_command_that_hangs_still_gets_the_end_of_an_interrupted_run() {
    let project = Project::with_agent(&format!("touch $HOME/started; {}", until("never")));
    project.config("ralph.notify", "grep run_end >> $HOME/told || sleep 600");
    project.config("ralph.notifyOn", "all");
    let run = project.spawn(&["run", "-m", "Do it"]);
    project.await_mark("started");
    run.signal(Signal::INT);
    run.wait().exits(130).stderr_says("fell behind");
    assert_eq!(kinds(&project), ["run_end"]);
}

#[test]
fn a_secret_that_an_agent_prints_is_not_passed_on() {
    let secret = ["ghp_", "Zq8vN2xK7mWb4TfR9cLd3HsJ6yPa1EuG5oVi"].concat();
    let project = Project::with_agent(&format!("echo Using $(cat $HOME/key); {HONEST}"));
    project.write("../home/key", &secret);
    project.config("ralph.notify", "cat >> $HOME/told");
    project.with_env("RALPH_NOTIFY_ON", "progress").ralph(&["run", "-m", "Do it"]).ok();
    assert_eq!(told(&project)[0]["activity"], "Using [redacted]");
}

#[test]
fn an_unknown_event_is_refused_with_the_known_ones() {
    let project = Project::with_agent(HONEST);
    project.config("ralph.notifyOn", "hold,finish");
    project.ralph(&["run", "-m", "Do it"]).exits(1).stderr_says("expected all, or some of run_start");
}
