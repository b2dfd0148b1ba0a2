use std::fs;

use git_ralph::process::Signal;

use crate::support::{
    Project, eventually,
    runs::{HONEST, until},
};

/// Clones of one bare remote that has these tasks. Each agent sees its clone's number as `$ME`.
fn fleet<const N: usize>(tasks: usize, agent: &str) -> (Project, Vec<String>, [Project; N]) {
    let first = Project::with_agent("false");
    first.git(&["clone", "-q", "--bare", ".", "../server.git"]);
    // An outage moves the link. Moving the repository under a push would leave its refs locked.
    std::os::unix::fs::symlink("server.git", first.scratch("remote.git")).unwrap();
    first.git(&["remote", "add", "origin", "../remote.git"]);
    let mut ids: Vec<String> = Vec::new();
    for task in 0..tasks {
        let after = ids.get(task.wrapping_sub(3)).map(|id| vec!["--after", id]).unwrap_or_default();
        ids.push(first.add(&[&[format!("Task {task}").as_str()], &after[..]].concat()));
    }
    first.ralph(&["sync"]).ok();
    let clones = std::array::from_fn(|number| {
        first.git(&["clone", "-q", "../remote.git", &format!("../clone{number}")]);
        let clone = first.at(format!("../clone{number}")).with_env("ME", number.to_string());
        clone.git(&["remote", "set-url", "origin", "../remote.git"]);
        clone.config("ralph.gate", "test ! -e broken");
        clone.config("ralph.lease", "3s");
        clone.agent(agent);
        clone
    });
    (first.at("../server.git"), ids, clones)
}

const RUN: [&str; 3] = ["run", "--remote", "origin"];

#[test]
fn three_machines_land_every_task_once_through_a_death_and_an_outage() {
    let agent =
        format!("{HONEST}; touch $HOME/started$ME; if test $ME = 0; then sleep 600; fi; {}", until("go"));
    let (remote, mut tasks, [doomed, second, third]) = fleet(9, &agent);
    let dying = doomed.spawn(&RUN);
    remote.await_mark("started0");
    let runs = [second.spawn(&RUN), third.spawn(&RUN)];
    remote.await_mark("started1");
    remote.await_mark("started2");
    drop(dying);

    fs::rename(remote.scratch("remote.git"), remote.scratch("away.git")).unwrap();
    remote.mark("go");
    eventually("the remote is missed", || runs.iter().all(|run| run.stderr().contains("cannot reach")));
    fs::rename(remote.scratch("away.git"), remote.scratch("remote.git")).unwrap();
    for run in runs {
        run.wait().ok();
    }

    let mut landed = remote.landed();
    landed.sort();
    tasks.sort();
    assert_eq!(landed, tasks);
    doomed.ralph(&RUN).ok();
    assert!(tasks.iter().all(|task| doomed.status_of(task) == "done"));
    doomed.ralph(&["verify", "--rerun", "--each", "main..origin/ralph/default"]).ok();
}

#[test]
fn a_runner_that_lost_its_lease_cannot_land() {
    let agent = format!("echo $ME > work; touch $HOME/started$ME; if test $ME = 0; then {}; fi", until("go"));
    let (remote, tasks, [slow, other]) = fleet(1, &agent);
    let frozen = slow.spawn(&RUN);
    remote.await_mark("started0");
    frozen.signal(Signal::STOP);
    other.ralph(&RUN).ok();
    remote.mark("go");
    frozen.signal(Signal::CONT);
    frozen.wait().ok();
    assert_eq!(remote.landed(), tasks);
    assert_eq!(remote.git(&["show", "ralph/default:work"]), "1");
    assert_eq!(slow.status_of(&tasks[0]), "done");
}

#[test]
fn a_check_from_another_clone_waits_for_approval_unless_the_worker_trusts_it() {
    let (_, _, [author, worker]) = fleet(0, HONEST);
    let id = author.add(&["Do it", "--check", "touch $HOME/checked"]);
    author.ralph(&["sync"]).ok();
    worker.ralph(&RUN).exits(4).stdout_says("touch $HOME/checked");
    assert!(!worker.has_mark("checked"));
    worker.ralph(&["approve", &id]).ok();
    worker.ralph(&RUN).ok();

    author.add(&["Do more", "--check", "ls"]);
    author.ralph(&["sync"]).ok();
    worker.config("ralph.trustRemote", "true");
    worker.ralph(&RUN).ok();
}

#[test]
fn the_deadline_ends_the_wait_for_a_remote() {
    let project = Project::with_agent(HONEST);
    project.git(&["remote", "add", "origin", "../gone.git"]);
    project.add(&["Do it"]);
    project.ralph(&[&RUN[..], &["--until", "1s"]].concat()).exits(5).stdout_says("it is past");
}

#[test]
fn cancel_ends_the_wait_for_a_remote() {
    let project = Project::with_agent(HONEST);
    project.git(&["remote", "add", "origin", "../gone.git"]);
    project.add(&["Do it"]);
    let run = project.spawn(&RUN);
    eventually("the remote is missed", || run.stderr().contains("cannot reach"));
    project.ralph(&["cancel"]).ok();
    run.wait().ok().stdout_says("stopped: cancelled");
}

#[test]
fn a_remote_that_hangs_is_given_up_on_and_tried_again() {
    let (remote, tasks, [worker]) = fleet(1, HONEST);
    worker.config("remote.origin.uploadpack", "test -e \"$HOME/go\" || sleep 600; git upload-pack");
    worker.config("ralph.remoteTimeout", "1s");
    worker.ralph(&["sync"]).exits(1).stderr_says("did not finish in time").stderr_says("ralph.remoteTimeout");

    let run = worker.spawn(&RUN);
    eventually("the fetch is given up on", || run.stderr().contains("did not finish in time"));
    remote.mark("go");
    run.wait().ok();
    assert_eq!(remote.landed(), tasks);
}

#[test]
fn a_lease_is_renewed_while_the_pre_push_hook_runs() {
    let (remote, tasks, [worker]) = fleet(1, &format!("{HONEST}; touch $HOME/worked"));
    let hook = format!("#!/bin/sh\ntest -e $HOME/worked || exit 0\necho >> $HOME/hooked\n{}\n", until("go"));
    worker.write(".git/hooks/pre-push", &hook);
    let run = worker.spawn(&RUN);
    remote.await_mark("hooked");
    let claim = || remote.git(&["for-each-ref", "refs/ralph/claims"]);
    for _ in 0..2 {
        let before = claim();
        eventually("the lease is renewed", || claim() != before);
    }
    remote.mark("go");
    run.wait().ok();
    assert_eq!((remote.landed(), remote.marked("hooked").len()), (tasks, 1));
}

#[test]
fn code_that_the_pre_push_hook_refuses_stays_here() {
    let (remote, _, [worker]) = fleet(1, &format!("{HONEST}; touch $HOME/worked"));
    worker.write(
        ".git/hooks/pre-push",
        "#!/bin/sh\ntest -e $HOME/worked || exit 0\necho Not this >&2; exit 1\n",
    );
    worker.ralph(&RUN).exits(1).stderr_says("Not this");
    assert!(remote.landed().is_empty());
}

#[test]
fn what_another_clone_does_to_a_task_during_its_attempt_counts() {
    for (change, more, status) in [("edit", &["--check", "false"][..], "held"), ("drop", &[], "dropped")] {
        let (remote, tasks, [author, worker]) =
            fleet(1, &format!("{HONEST}; touch $HOME/started; {}", until("go")));
        worker.config("ralph.trustRemote", "true");
        let run = worker.spawn(&[&RUN[..], &["--max-attempts", "1"]].concat());
        remote.await_mark("started");
        author.ralph(&["sync"]).ok();
        author.ralph(&[&[change, &tasks[0]], more].concat()).ok();
        author.ralph(&["sync"]).ok();
        remote.mark("go");
        run.wait();
        assert_eq!((worker.status_of(&tasks[0]), remote.landed()), (status.into(), vec![]));
    }
}
