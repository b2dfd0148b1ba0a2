//! Tasks that an agent adds wait for a person, unless its own task needs them.

use serde_json::{Value, json};

use crate::support::{Project, runs::HONEST};

/// A project whose agent does any task, and runs this script on its very first call.
fn first_call(script: &str) -> Project {
    Project::with_agent(&format!("{HONEST}; if mkdir ~/called; then {script}\nfi"))
}

fn titled(project: &Project, title: &str) -> Value {
    let all = project.json(&["list", "--all"]);
    let found: Vec<_> = all.as_array().unwrap().iter().filter(|task| task["title"] == title).collect();
    let [task] = found[..] else { panic!("not one '{title}' in {all}") };
    task.clone()
}

fn id_of(project: &Project, title: &str) -> String {
    titled(project, title)["id"].as_str().unwrap().into()
}

#[test]
fn a_proposal_waits_without_holding_up_the_run_or_the_merge() {
    let project = first_call(r#"git ralph add Tidy; echo '{"tasks": ["Rename"]}' > $RALPH_RESULT"#);
    let id = project.add(&["Write"]);
    let ran = project.ralph(&["run"]).ok().stdout_says("1 task proven in this run, 2 proposed");
    let [tidy, rename] = ["Tidy", "Rename"].map(|title| id_of(&project, title));
    assert_eq!(project.landed(), [&*id]);

    let commands = format!("git ralph approve {tidy}  # or: git ralph drop {tidy}");
    ran.stdout_says(&commands).stderr_says("git ralph finish");
    for command in [&["status"][..], &["report"], &["show", &tidy]] {
        project.ralph(command).ok().stdout_says(&commands);
    }
    project.ralph(&["list"]).ok().stdout_says("proposed").stderr_says("git ralph approve");
    project.ralph(&["finish", "--merge"]).ok();

    project.ralph(&["drop", &rename]).ok();
    project.ralph(&["approve", &tidy]).ok().stdout_says("Tidy");
    project.ralph(&["run"]).ok();
    assert_eq!(project.landed(), [id, tidy]);
}

#[test]
fn neither_a_sibling_nor_an_edge_from_other_work_gets_round_it() {
    let project = first_call(
        "git ralph add Sibling --parent $(cat ~/parent); sly=$(git ralph add Sly)
         git ralph edit $(cat ~/other) --after $sly; git ralph edit $(cat ~/parent) --after $sly
         git ralph edit $RALPH_TASK --after $(git ralph add Circular --after $RALPH_TASK)",
    );
    let parent = project.add(&["Parent"]);
    let own = project.add(&["Own", "--parent", &parent]);
    let other = project.add(&["Other", "--priority", "3"]);
    project.write(project.scratch("home/parent"), &parent);
    project.write(project.scratch("home/other"), &other);
    project.ralph(&["run"]).ok().stderr_says("which is only a proposal");

    assert_eq!(project.landed(), [own, other]);
    assert_eq!(project.status_of(&parent), "done");
    for title in ["Sibling", "Sly", "Circular"] {
        assert_eq!(titled(&project, title)["hold"]["kind"], "proposal");
    }
}

#[test]
fn subtasks_and_what_the_task_must_wait_for_run_at_once() {
    let project = first_call(
        "idea=$(git ralph add Idea); deep=$(git ralph add Deep --parent $idea)
         git ralph edit $RALPH_TASK --after $(git ralph add Blocker --after $deep)
         git ralph add Part --parent $RALPH_TASK --after $(git ralph add Tool)",
    );
    let id = project.add(&["Write"]);
    project.ralph(&["run"]).ok();

    assert_eq!(project.status_of(&id), "done");
    let statuses =
        ["Deep", "Blocker", "Tool", "Part", "Idea"].map(|it| titled(&project, it)["status"].clone());
    assert_eq!(json!(statuses), json!(["done", "done", "done", "done", "held"]));
}

#[test]
fn a_retry_proposes_nothing_twice_and_may_find_that_it_needs_its_proposal() {
    let project = Project::with_agent(&format!(
        "{HONEST}; rm -f broken; test $RALPH_TASK = $(cat ~/own) || exit 0
         git ralph add Sibling --parent $(cat ~/parent); tool=$(git ralph add Tool)
         case $RALPH_ATTEMPT in 1) touch broken;; 2) git ralph edit $RALPH_TASK --after $tool;; esac"
    ));
    let parent = project.add(&["Parent"]);
    let own = project.add(&["Own", "--parent", &parent]);
    project.write(project.scratch("home/parent"), &parent);
    project.write(project.scratch("home/own"), &own);
    project.ralph(&["run"]).ok();

    assert_eq!(project.outcomes(&own), ["gate_failed", "deferred", "proven"]);
    assert_eq!(titled(&project, "Sibling")["status"], "held");
}

#[test]
fn approving_a_proposal_takes_its_subtasks_along_and_all_takes_every_one() {
    let project = first_call("git ralph add Part --parent $(git ralph add Whole); git ralph add Other");
    project.add(&["Write"]);
    project.ralph(&["run"]).ok();
    let statuses =
        || json!(["Whole", "Part", "Other"].map(|title| titled(&project, title)["status"].clone()));
    assert_eq!(statuses(), json!(["held", "held", "held"]));

    project.ralph(&["approve", &id_of(&project, "Whole")]).ok().stdout_says("Part");
    assert_eq!(statuses(), json!(["open", "open", "held"]));
    project.ralph(&["approve", "--all"]).ok();
    project.ralph(&["run"]).ok();
    assert_eq!(statuses(), json!(["done", "done", "done"]));
}
