//! Keeping the machine awake. Stand-ins take the place of the real programs.

use git_ralph::process::{SLEEP_INHIBITOR, Signal};

use crate::support::{
    Project, eventually,
    runs::{HONEST, until},
};

/// As the real ones do, it holds its lock while the command after its options runs.
const GRANTS: &str = r#"
echo "$*" > $HOME/asked
while case $1 in -*) true;; *) false;; esac; do shift; done
touch $HOME/awake; "$@"; rm $HOME/awake"#;
const REFUSES: &str = "echo 'Failed to inhibit: Access denied' >&2; exit 1";
const WARNING: &str = "cannot keep this machine awake";

fn laptop(agent: &str, inhibitor: &str) -> Project {
    let mut project = Project::with_agent(agent);
    project.write(project.scratch("bin").join(SLEEP_INHIBITOR), &format!("#!/bin/sh\n{inhibitor}\n"));
    project.env.remove("RALPH_KEEP_AWAKE");
    let path = [project.scratch("bin").as_os_str(), &project.env["PATH"]].join(":".as_ref());
    project.with_env("PATH", path)
}

#[test]
fn the_lock_is_held_while_a_run_works_and_no_longer() {
    let project = laptop(&format!("{}; {HONEST}", until("awake")), GRANTS);
    let ran = project.ralph(&["run", "-m", "Do it", "--json"]).ok();
    assert!(!project.has_mark("awake"));
    assert_eq!(ran.events("keep_awake").iter().map(|it| &it["held"]).collect::<Vec<_>>(), [true]);
    let flags = if cfg!(target_os = "macos") { "-i -s" } else { "--what=idle:sleep --mode=block" };
    assert!(project.marked("asked")[0].starts_with(flags));
    project.ralph(&["doctor", "--quick"]).ok().stdout_says("unless its lid is closed");
    assert!(!project.has_mark("awake"));
}

#[test]
fn a_detached_run_holds_it_through_a_wait_and_a_kill_releases_it() {
    let project = laptop("exit 75", GRANTS);
    project.config("ralph.outageWait", "10m");
    let pid = project.json(&["run", "-m", "Do it", "--detach"])["pid"].as_u64().unwrap();
    eventually("the run waits", || project.json(&["status"])["runs"][0]["state"] == "waiting");
    project.await_mark("awake");
    assert!(git_ralph::process::signal(pid.try_into().unwrap(), Signal::KILL));
    eventually("the lock is released", || !project.has_mark("awake"));
}

#[test]
fn a_program_that_hangs_holds_up_no_work_and_is_ended() {
    let project =
        laptop(&format!("{}; {HONEST}", until("pid")), "echo $$ > $HOME/p; mv $HOME/p $HOME/pid; sleep 600");
    project.ralph(&["run", "-m", "Do it"]).ok();
    eventually("it has ended", || !git_ralph::process::is_running(project.marked("pid")[0].parse().unwrap()));
}

#[test]
fn a_refusal_is_told_once_and_by_doctor_but_not_in_ci() {
    let project = laptop(
        &format!("{}; {HONEST}", until("refused")),
        &format!("trap 'touch $HOME/refused' EXIT; {REFUSES}"),
    );
    let in_ci = project.with_env("CI", "true").ralph(&["run", "-m", "First"]).ok();
    assert!(!in_ci.stderr.contains(WARNING), "{in_ci}");

    project.add(&["Second"]);
    let ran = project.ralph(&["run", "-m", "Third"]).ok().stderr_says("Access denied");
    assert_eq!(ran.stderr.matches(WARNING).count(), 1, "{ran}");

    let mut supplies = std::fs::read_dir("/sys/class/power_supply").into_iter().flatten().flatten();
    let has_battery =
        supplies.any(|it| std::fs::read(it.path().join("type")).is_ok_and(|it| it == b"Battery\n"));
    let again = project.ralph(&["run", "-m", "Fourth"]).ok();
    assert_eq!(again.stderr.contains(WARNING), has_battery || cfg!(target_os = "macos"), "{again}");

    project.ralph(&["doctor", "--quick"]).ok().stdout_says(WARNING).stdout_says("Access denied");
}

#[test]
fn whoever_detaches_a_run_hears_of_a_refusal() {
    let project = laptop(&until("go"), REFUSES);
    project.ralph(&["run", "-m", "Do it", "--detach"]).ok().stderr_says(WARNING);
    project.ralph(&["cancel", "--now"]).ok();
}

#[test]
fn a_missing_program_is_named() {
    let project = laptop(HONEST, GRANTS);
    let bare = project.scratch("bare");
    std::fs::create_dir(&bare).unwrap();
    std::os::unix::fs::symlink(which::which("git").unwrap(), bare.join("git")).unwrap();
    let project = project.with_env("PATH", bare).with_env("RALPH_SANDBOX", "off");
    project.ralph(&["doctor", "--quick"]).stdout_says(&format!("{SLEEP_INHIBITOR} is not on PATH"));
}

#[test]
fn it_can_be_turned_off_and_a_dry_run_never_asks() {
    let project = laptop(HONEST, GRANTS);
    project.ralph(&["run", "-m", "Do it", "--dry-run"]).ok();
    project.config("ralph.keepAwake", "false");
    project.ralph(&["run", "-m", "Do it"]).ok();
    project.ralph(&["doctor", "--quick"]).ok().stdout_says("ralph.keepAwake is false");
    assert!(!project.has_mark("asked"));
}
