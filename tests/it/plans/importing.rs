//! `git ralph import`, the first time and again.

use std::{fs::File, process::Stdio};

use git_ralph::{git::Repo, store::Store};
use serde_json::{Value, json};

use super::{FIXTURES, path, proven, text};
use crate::support::{BINARY, Project, Ran};

fn project(name: &str, plan: &str) -> Project {
    let project = Project::with(&[(name, plan)]);
    project.ralph(&["import", name]).ok();
    project
}

fn store(project: &Project) -> Store {
    Store::open(&Repo::open(&project.dir).unwrap())
}

fn tasks(project: &Project) -> Vec<Value> {
    project.json(&["list", "--all", "--limit", "0"]).as_array().unwrap().clone()
}

#[track_caller]
fn task(project: &Project, title: &str) -> Value {
    tasks(project).into_iter().find(|task| task["title"] == title).unwrap()
}

/// "title status" for every task, sorted.
fn standing(project: &Project) -> Vec<String> {
    let line =
        |task: Value| format!("{} {}", task["title"].as_str().unwrap(), task["status"].as_str().unwrap());
    let mut lines: Vec<_> = tasks(project).into_iter().map(line).collect();
    lines.sort();
    lines
}

fn ready(project: &Project) -> Vec<Value> {
    project.json(&["ready"]).as_array().unwrap().iter().map(|task| task["title"].clone()).collect()
}

/// Close a task as a run would.
fn prove(project: &Project, title: &str) {
    let id = task(project, title)["id"].as_str().unwrap().parse().unwrap();
    store(project).transact("Prove", |txn| txn.update(id, |task| task.state = proven())).unwrap();
}

fn edit(project: &Project, name: &str, plan: &str) -> Ran {
    project.write(name, plan);
    project.ralph(&["import", name]).ok()
}

fn piped(project: &Project, file: impl Into<Stdio>, args: &[&str]) -> Ran {
    Ran::of(project.command(BINARY, args).stdin(file)).ok()
}

#[test]
fn an_import_is_one_commit_and_a_second_is_none() {
    let project = Project::with(&[]);
    for (number, name) in FIXTURES.iter().enumerate() {
        for _ in 0..2 {
            project.ralph(&["import", path(name).to_str().unwrap(), "--feature", &format!("f{number}")]).ok();
            assert_eq!(
                project.git(&["rev-list", "--count", "refs/ralph/state"]),
                (number + 1).to_string(),
                "{name}"
            );
        }
    }
}

#[test]
fn the_summary_counts_and_shows_the_gates_which_are_then_trusted() {
    let project = Project::with(&[("specs/loans/spec.md", &text("rbp-spec.md"))]);
    let dry = project.at("specs").ralph(&["import", "loans/spec.md", "--dry-run"]).ok();
    dry.stdout_says("would import the plan into 'loans'").stdout_says("└─ ").stdout_says("Submit it");
    assert_eq!(project.git(&["for-each-ref", "refs/ralph"]), "");
    assert!(!store(&project).is_trusted("sh check.sh"));

    let summary = "imported the plan into 'loans' (read as rbp-spec): 3 tasks, 2 subtasks, 3 dependencies, 0 done\n\
        gate: sh check.sh\ngate: cd web && npm test";
    assert_eq!(project.ralph(&["import", "specs/loans/spec.md"]).ok().out(), summary);
    let gates = store(&project).read().unwrap().feature(&"loans".parse().unwrap()).unwrap().gates;
    assert_eq!(gates, ["sh check.sh", "cd web && npm test"]);
    assert!(gates.iter().all(|gate| store(&project).is_trusted(gate)));
    assert_eq!(ready(&project), ["Store loans"]);
    assert_eq!(project.json(&["show", "loan-002"])["labels"], json!(["ui"]));
}

#[test]
fn json_has_the_tasks_as_list_shows_them() {
    let project = Project::with(&[("tasks.md", &text("spec-kit.md"))]);
    let (dry, real) = (project.json(&["import", "tasks.md", "-n"]), project.json(&["import", "tasks.md"]));
    assert_eq!((&real["format"], &real["gates"]), (&json!("spec-kit"), &json!([])));
    assert!(real["warnings"][0].as_str().unwrap().starts_with("line 21: "));
    assert_eq!(
        (&real["tasks"][0]["kind"], &real["tasks"][1]["closed_by"]),
        (&json!("group"), &json!("import"))
    );
    assert_eq!(real["tasks"][2], task(&project, "Read the probe in src/probe.py"));
    assert_eq!(dry["tasks"][5]["depends_on"], real["tasks"][5]["depends_on"]);
    assert_eq!(ready(&project).len(), 2);
}

#[test]
fn issues_come_on_standard_input_once() {
    let project = Project::with(&[]);
    piped(&project, File::open(path("github.json")).unwrap(), &["import", "-"]).stdout_says("into 'github'");
    project.write("one.json", r#"[{"number": 12, "title": "Print it", "state": "OPEN"}]"#);
    piped(&project, File::open(project.dir.join("one.json")).unwrap(), &["import"]);
    assert_eq!(standing(&project), ["Fax the rota dropped", "Make a rota done", "Print it open"]);
    assert_eq!(project.json(&["show", "#12"])["notes"][0]["by"], "ash");
}

#[test]
fn a_bad_file_changes_nothing_and_says_what_next() {
    let broken = text("issues.jsonl") + "{\n";
    let project = Project::with(&[("my idea.md", "# A shop\n\nIt sells seed.\n"), ("issues.jsonl", &broken)]);
    project
        .ralph(&["import", "my idea.md"])
        .exits(1)
        .stderr_says("no tasks")
        .stderr_says("git ralph new plan 'my idea.md'");
    project.ralph(&["import", "issues.jsonl"]).exits(1).stderr_says("'issues.jsonl': line 6");
    project
        .ralph(&["import", "absent.md"])
        .exits(1)
        .stderr_says("cannot import 'absent.md'")
        .stderr_says("hint:");
    assert_eq!(project.git(&["for-each-ref", "refs/ralph"]), "");
}

#[test]
fn edits_apply_in_place_and_proven_work_stays_done() {
    let project = project("plan.md", "- [ ] 1. Sow\n- [ ] 2. Water\n- [ ] 3. Weed\n");
    prove(&project, "Sow");
    let water = task(&project, "Water")["id"].clone();
    edit(&project, "plan.md", "- [ ] 1. Dig\n- [ ] 2. Sow\n- [ ] 3. Water\n  Twice a day.\n")
        .stdout_says("1 new, 2 changed, 1 dropped")
        .stderr_says("'Weed'");
    assert_eq!(standing(&project), ["Dig open", "Sow done", "Water open", "Weed dropped"]);
    assert_eq!(
        (&task(&project, "Water")["id"], &task(&project, "Water")["body"]),
        (&water, &json!("Twice a day."))
    );
    assert_eq!(ready(&project), ["Dig"]);

    edit(&project, "plan.md", "- [ ] 1. Dig\n- [ ] 2. Sow\n- [ ] 3. Water\n- [ ] 4. Weed\n");
    assert_eq!(standing(&project), ["Dig open", "Sow done", "Water open", "Weed open"]);
}

#[test]
fn a_reworded_task_is_the_same_unless_that_would_make_new_work_done() {
    let project = project("plan.md", "- [ ] Add the login page\n- [ ] Write the manual\n");
    prove(&project, "Add the login page");
    edit(&project, "plan.md", "- [ ] Add the logout page\n- [ ] Write the short manual\n");
    assert_eq!(
        standing(&project),
        ["Add the login page done", "Add the logout page open", "Write the short manual open"]
    );
}

#[test]
fn an_id_that_is_used_again_for_other_work_is_not_done() {
    let prd = |title: &str| {
        json!({"description": "Seeds.", "userStories": [{"id": "US-1", "title": title}]}).to_string()
    };
    let project = project("prd.json", &prd("Add a wish"));
    prove(&project, "Add a wish");
    edit(&project, "prd.json", &prd("Add a new wish")).stderr_says("changed after it was done");
    edit(&project, "prd.json", &prd("Add a swap day"));
    assert_eq!(standing(&project), ["Add a new wish done", "Add a swap day open"]);
}

#[test]
fn neither_stock_criteria_nor_a_hold_make_other_work_done() {
    for (status, expected) in [("open", "Export open"), ("blocked", "Export held")] {
        let prd = |title: &str, status: &str| {
            let story =
                json!({"id": "US-1", "title": title, "status": status, "acceptanceCriteria": ["Tests pass"]});
            json!({"userStories": [story]}).to_string()
        };
        let project = project("prd.json", &prd("Add a wish", "open"));
        prove(&project, "Add a wish");
        edit(&project, "prd.json", &prd("Export", status));
        assert_eq!(standing(&project), ["Add a wish done", expected]);
    }
}

#[test]
fn a_phase_of_cancelled_steps_is_not_done() {
    let project =
        Project::with(&[("plan.md", "- [ ] Sow\n  - [ ] ~~Dig~~\n  - [ ] ~~Rake~~\n  - [ ] Water\n")]);
    project.ralph(&["import", "plan.md", "--phase-size", "2"]).ok();
    assert_eq!(standing(&project), ["Sow (step 3) open", "Sow (steps 1-2) dropped", "Sow open"]);
    project.ralph(&["import", "plan.md", "--phase-size", "2"]).ok().stdout_says("'plan' is up to date");
}

#[test]
fn what_beads_would_not_offer_as_ready_is_held() {
    let issues = r#"{"_schema":"beads-jsonl/1","_sort":"stable-v1"}
        {"id":"b-1","title":"Due","status":"open","defer_until":"2020-01-01T00:00:00Z"}
        {"id":"b-2","title":"Later","status":"open","defer_until":"2999-01-01T00:00:00Z"}
        {"id":"b-3","title":"Pinned","status":"open","pinned":true}
        {"id":"b-4","title":"Template","status":"open","is_template":true}"#;
    let project = project("issues.jsonl", issues);
    assert_eq!(standing(&project), ["Due open", "Later held", "Pinned held", "Template held"]);
}

#[test]
fn a_subtask_is_not_done_because_its_namesake_is() {
    let project = project("plan.md", "- [ ] Sow\n  - [ ] Test it\n");
    prove(&project, "Test it");
    edit(&project, "plan.md", "- [ ] Dig\n  - [ ] Test it\n- [ ] Sow\n  - [ ] Test it\n");
    assert_eq!(standing(&project), ["Dig open", "Sow done", "Test it done", "Test it open"]);
    assert_eq!(project.json(&["ready"])[0]["parent"], task(&project, "Dig")["id"]);
}

#[test]
fn a_tick_that_closes_unticked_subtasks_is_named() {
    let project = Project::with(&[("plan.md", "- [x] Dig\n  - [x] Mark\n- [x] Sow\n  - [ ] Water\n")]);
    let warnings = &project.json(&["import", "plan.md"])["warnings"];
    assert_eq!(warnings[0], "line 3: this is marked done, which counts for its unticked subtasks too");
    assert_eq!(standing(&project), ["Dig done", "Mark done", "Sow done", "Water done"]);
}

#[test]
fn only_the_first_import_takes_a_tick_on_trust() {
    let project = project("plan.md", "- [x] Dig\n- [ ] Sow\n");
    edit(&project, "plan.md", "- [x] Dig\n- [x] Sow\n- [x] Harvest\n")
        .stderr_says("line 2: 'Sow' is marked done but is open");
    assert_eq!(standing(&project), ["Dig done", "Harvest held", "Sow open"]);
    edit(&project, "plan.md", "- [ ] Dig\n- [x] Sow\n- [x] Harvest\n");
    assert_eq!(task(&project, "Dig")["status"], "open");
    edit(&project, "plan.md", "- [x] Something else entirely\n");
    assert_eq!(task(&project, "Something else entirely")["status"], "held");
}

#[test]
fn what_a_person_changed_survives_an_import() {
    let project = project("plan.md", "- [ ] T001 Sow\n- [ ] T002 Water\n- [ ] T003 Weed\n");
    let own = project.add(&["Buy a can", "--feature", "plan"]);
    project.ralph(&["edit", "T002", "--title", "Water well", "--after", &own, "--not-after", "T001"]).ok();
    project.ralph(&["drop", "T003"]).ok();
    edit(&project, "plan.md", "- [ ] T001 Sow\n- [ ] T002 Water\n  At dusk.\n- [ ] T003 Weed\n  By hand.\n");
    assert_eq!(standing(&project), ["Buy a can open", "Sow open", "Water well open", "Weed dropped"]);
    let water = task(&project, "Water well");
    assert_eq!((&water["body"], &water["depends_on"]), (&json!("At dusk."), &json!([own])));
}

#[test]
fn a_file_keeps_its_feature_and_two_files_keep_their_own_tasks() {
    let project =
        Project::with(&[("a.md", "- [ ] Sow\n- [ ] Test it\n"), ("b.md", "- [ ] Dig\n- [ ] Test it\n")]);
    for file in ["a.md", "b.md"] {
        project.ralph(&["import", file, "--feature", "garden"]).ok();
    }
    project.ralph(&["import", "./a.md"]).ok().stdout_says("'garden' is up to date");
    project.git(&["mv", "b.md", "c.md"]);
    project.ralph(&["import", "c.md", "--feature", "garden"]).ok();
    assert_eq!(standing(&project), ["Dig open", "Sow open", "Test it open", "Test it open"]);
}

#[test]
fn a_new_task_reopens_its_finished_phase() {
    let project = project("plan.md", "## Phase 1\n- [x] Dig\n## Phase 2\n- [ ] Sow\n");
    edit(&project, "plan.md", "## Phase 1\n- [x] Dig\n- [ ] Rake\n## Phase 2\n- [ ] Sow\n");
    assert_eq!(ready(&project), ["Rake"]);
}

#[test]
fn a_story_is_run_from_its_file_and_its_agents_get_the_notes() {
    let project = Project::with_agent("cat > \"prompt-$RALPH_TASK\"");
    project.write("story.md", &text("bmad-story.md"));
    for _ in 0..2 {
        project.ralph(&["run", "story.md"]).ok();
        assert_eq!(project.git(&["rev-list", "--count", "main..ralph/story"]), "3");
    }
    assert!(standing(&project).iter().all(|line| line.ends_with(" done")));
    let phase = task(&project, "Record a return (step 6)");
    let prompt = project.git(&["show", &format!("ralph/story:prompt-{}", phase["id"].as_str().unwrap())]);
    for expected in ["Thank the member", "A late return is noted", "Weights are in grams."] {
        assert!(prompt.contains(expected), "no {expected:?} in {prompt}");
    }
}
