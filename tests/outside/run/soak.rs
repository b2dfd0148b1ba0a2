use std::collections::BTreeSet;

use serde_json::json;

use crate::support::{Project, eventually};

/// What happens on an attempt depends only on the task's number and the attempt's.
const AGENT: &str = r#"
read n < $HOME/$RALPH_TASK
rm -f broken
if grep -q '^<<<<<<<' shared; then grep '^[0-9]' shared > both; mv both shared; fi
echo $n > $n.txt
# Chance alone might spare a short soak one of the faults.
case $n:$RALPH_ATTEMPT in
    [1-5]3:1) kill -9 $$;;
    [1-5]5:1) exit 75;;
    [1-5]7:1) echo 1 > broken;;
esac
case $(( $(echo $n $RALPH_ATTEMPT | cksum | cut -d' ' -f1) % 100 )) in
    [0-3]) kill -9 $$;;
    4) setsid sleep 600 & sleep 600;;
    [5-8]) exit 75;;
    1[0-4]) echo 1 > broken;;
    2[0-9]) grep -qx $n shared || echo $n >> shared;;
esac
"#;

const GATE: &str = "test ! -e broken";

/// The earlier task, if any, that the task with this number waits for.
type Shape = fn(usize, &mut fastrand::Rng) -> Option<usize>;

const WIDE: Shape = |n, random| (n > 0 && random.bool()).then(|| random.usize(..n));
/// This leaves a third slot nothing to do but start a task early.
const TWO_CHAINS: Shape = |n, _| n.checked_sub(2);

fn soak(tasks: usize, shape: Shape, jobs: &str, sandbox: &str, gate: &str) -> Project {
    let project = Project::with(&[("shared", "")]).speculating();
    let settings = [
        ("gate", gate),
        ("silence", "4s"),
        ("outageWait", "20ms"),
        ("maxAttempts", "20"),
        ("sandbox", sandbox),
    ];
    settings.iter().for_each(|(key, value)| project.config(&format!("ralph.{key}"), value));
    project.agent(AGENT);
    let mut random = fastrand::Rng::with_seed(tasks as u64);
    let story = |n: usize| {
        let after: Vec<_> = shape(n, &mut random).map(|n| format!("S{n}")).into_iter().collect();
        json!({"id": format!("S{n}"), "title": format!("Soak-{n}"), "priority": 1, "dependsOn": after, "passes": false})
    };
    let plan = json!({"userStories": (0..tasks).map(story).collect::<Vec<_>>()});
    project.write("../prd.json", &plan.to_string());
    project.ralph(&["import", "../prd.json", "--feature", "default"]).ok();

    for task in project.json(&["list", "--limit", "0"]).as_array().unwrap() {
        let number = task["title"].as_str().unwrap().trim_start_matches("Soak-");
        project.write(project.scratch("home").join(task["id"].as_str().unwrap()), &format!("{number}\n"));
    }

    let (args, mut kills) = (["run", "-j", jobs, "--max-iterations", "9999", "--json"], 0);
    loop {
        let (mut run, lifetime) = (project.spawn(&args), random.usize(5..tasks / 5));
        for seen in 1..=lifetime {
            eventually("an attempt ends", || {
                run.has_ended() || run.stdout().matches("\"task_end\"").count() >= seen
            });
        }
        if run.has_ended() {
            run.wait().ok();
            break;
        }
        kills += 1;
        assert!(kills < 2 * tasks, "the runs make no progress");
    }

    let landed = project.landed();
    assert_eq!((landed.len(), landed.iter().collect::<BTreeSet<_>>().len()), (tasks, tasks));
    assert_eq!(project.json(&["list"]), json!([]));
    let log = project.json(&["log", "--limit", "0"]);
    let outcomes: Vec<_> =
        log.as_array().unwrap().iter().map(|attempt| attempt["outcome"].as_str().unwrap()).collect();
    assert_eq!(outcomes.iter().filter(|outcome| **outcome == "proven").count(), tasks);
    for met in ["agent_failed", "gate_failed", "unavailable", "interrupted"] {
        assert!(outcomes.contains(&met) && kills > 2, "no attempt ended as {met} in {kills} kills");
    }
    project.ralph(&["verify", "--rerun", "--each", "--gate", GATE, "main..ralph/default"]).ok();
    // No commit has the work of a task that it only began on.
    for commit in project.git(&["rev-list", "main..ralph/default"]).lines() {
        let added = project.git(&["show", "--format=", "--name-only", commit, "--", "*.txt"]);
        assert_eq!(added.lines().count(), 1, "{commit}");
    }
    project.git(&["fsck", "--no-dangling"]);

    let home = format!("HOME={}", project.scratch("home").display());
    let is_ours = |process: std::fs::DirEntry| {
        std::fs::read(process.path().join("environ"))
            .is_ok_and(|env| String::from_utf8_lossy(&env).contains(&home))
    };
    eventually("no process is left", || !std::fs::read_dir("/proc").unwrap().flatten().any(is_ours));
    let pooled = project.git(&["worktree", "list"]).lines().filter(|line| line.contains("/default/")).count();
    assert!(pooled <= 2 * jobs.parse::<usize>().unwrap(), "{pooled} worktrees");
    project.ralph(&["finish", "default", "--merge"]).ok();
    assert!(!project.git(&["worktree", "list"]).contains("/default/"));
    project
}

#[test]
fn five_hundred_tasks_survive_crashes_hangs_outages_and_kills() {
    soak(500, WIDE, "4", "off", GATE);
}

#[test]
fn eight_confined_slots_land_two_hundred_tasks_once_each() {
    soak(200, WIDE, "8", "auto", GATE);
}

#[test]
fn tasks_that_start_during_slow_gates_survive_all_that_too() {
    for (tasks, jobs) in [(60, "1"), (80, "3")] {
        let report = soak(tasks, TWO_CHAINS, jobs, "auto", &format!("sleep 0.4; {GATE}")).json(&["report"]);
        assert!(report["speculative"].as_u64().unwrap() > 3, "{jobs}: {}", report["speculative"]);
    }
}
