//! A plan that only lists its tasks is worked in order, and goes on past any that needs a person.

use serde_json::{Value, json};

use crate::support::{Project, runs::HONEST};

const LIST: &str = "- [ ] Dig\n- [ ] Sow\n- [ ] Water\n- [ ] Pick\n";

/// The agent logs each task's title and keeps its prompt, then does what `cases` has for that title.
fn planned(file: &str, plan: &str, cases: &str) -> Project {
    let project = Project::with_agent(&format!(
        "cat > ~/$RALPH_TASK; title=$(grep -A1 '^<task id' ~/$RALPH_TASK | tail -1); echo $title >> ~/calls
         case $title in {cases} esac; {HONEST}"
    ));
    project.config("ralph.maxAttempts", "1");
    import(&project, file, plan);
    project
}

fn import(project: &Project, file: &str, plan: &str) {
    project.write(file, plan);
    project.ralph(&["import", file, "--feature", "default"]).ok();
}

fn task(project: &Project, title: &str) -> Value {
    let all = project.json(&["list", "--all"]);
    all.as_array().unwrap().iter().find(|task| task["title"] == title).unwrap().clone()
}

fn id(project: &Project, title: &str) -> String {
    task(project, title)["id"].as_str().unwrap().into()
}

fn ready(project: &Project) -> Value {
    project.json(&["ready"]).as_array().unwrap().iter().map(|task| task["title"].clone()).collect()
}

/// The part of a task's last prompt that says what is missing.
fn missing(project: &Project, title: &str) -> String {
    let prompt = project.marked(&id(project, title)).join("\n");
    let section = prompt.split_once("# What is missing").and_then(|(_, rest)| rest.split_once("# Your task"));
    section.map_or("", |(section, _)| section).into()
}

#[test]
fn a_failure_and_a_question_are_passed_over_in_order_and_the_rest_are_told() {
    let project = planned("plan.md", LIST, "Dig) touch broken;; Sow) git ralph ask 'Which seed?';;");
    project.ralph(&["run", "-j", "3"]).exits(3);
    assert_eq!(project.marked("calls"), ["Dig", "Sow", "Water", "Pick"]);
    assert_eq!(project.landed(), ["Water", "Pick"].map(|title| id(&project, title)));

    assert_eq!(missing(&project, "Dig"), "");
    for told in ["Water", "Pick"].map(|title| missing(&project, title)) {
        assert!(
            told.contains("- Dig (") && told.contains("Which seed?") && told.contains("--after"),
            "{told}"
        );
        assert!(!told.contains("Water"), "{told}");
    }
    assert!(!project.marked(&id(&project, "Water")).contains(&"# What this task builds on".into()));
}

#[test]
fn a_task_may_defer_to_one_that_is_missing_and_that_outlasts_an_import() {
    let defer = "Sow) test -e ~/answered || { git ralph edit $RALPH_TASK --after $(cat ~/dig); exit; };;";
    let project = planned("plan.md", LIST, defer);
    let dig = id(&project, "Dig");
    project.write(project.scratch("home/dig"), &dig);
    project.ralph(&["ask", &dig, "How deep?"]).ok();
    project.ralph(&["run"]).exits(4);
    assert_eq!(project.marked("calls"), ["Sow", "Water", "Pick"]);
    assert_eq!(project.outcomes(&id(&project, "Sow")), ["deferred"]);

    import(&project, "plan.md", &LIST.replace("Sow\n", "Sow\n  In rows.\n"));
    assert_eq!(ready(&project), json!([]));
    project.mark("answered");
    project.ralph(&["answer", &dig, "A spade"]).ok();
    project.ralph(&["run"]).ok();
    assert_eq!(project.marked("calls")[3..], ["Dig", "Sow"]);
}

#[test]
fn a_dropped_task_blocks_nothing_and_lets_nothing_overtake() {
    let project = planned("plan.md", LIST, "");
    let dropped = project.ralph(&["drop", &id(&project, "Sow"), &id(&project, "Water")]).ok();
    assert!(!dropped.stderr.contains("blocked"), "{dropped}");
    assert_eq!(ready(&project), json!(["Dig"]));
    import(&project, "plan.md", &format!("{LIST}- [ ] Dry\n"));
    assert_eq!(ready(&project), json!(["Dig"]));
    project.ralph(&["run", "-j", "2"]).ok();
    assert_eq!(project.marked("calls"), ["Dig", "Pick", "Dry"]);
    assert!(missing(&project, "Pick").contains("it was dropped"));
}

#[test]
fn a_task_that_is_released_comes_before_the_rest_and_can_still_be_moved() {
    let project = planned("plan.md", LIST, "");
    let dig = id(&project, "Dig");
    project.ralph(&["ask", &dig, "How deep?"]).ok();
    project.ralph(&["run", "--once"]);
    assert_eq!(ready(&project), json!(["Water"]));
    project.ralph(&["answer", &dig, "A spade"]).ok();
    assert_eq!(ready(&project), json!(["Dig"]));

    import(&project, "plan.md", "- [ ] Sow\n- [ ] Water\n- [ ] Pick\n- [ ] Dig\n");
    project.ralph(&["run", "-j", "2"]).ok();
    assert_eq!(project.marked("calls"), ["Sow", "Water", "Pick", "Dig"]);
}

#[test]
fn finished_work_lands_although_an_earlier_task_was_released_meanwhile() {
    let wait = crate::support::runs::until("go");
    let project = planned("plan.md", "- [ ] Dig\n- [ ] Sow\n", &format!("Sow) touch ~/sowing; {wait};;"));
    let dig = id(&project, "Dig");
    project.ralph(&["ask", &dig, "How deep?"]).ok();
    let run = project.spawn(&["run"]);
    project.await_mark("sowing");
    project.ralph(&["answer", &dig, "A spade"]).ok();
    project.mark("go");
    run.wait().ok();
    assert_eq!(project.outcomes(&id(&project, "Sow")), ["proven"]);
}

#[test]
fn work_that_waits_for_approval_is_built_on_and_not_missing() {
    let ci = "mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml; git ralph flag Wanted";
    let project = planned("plan.md", LIST, &format!("Dig) touch broken;; Sow) {ci};;"));
    project.ralph(&["run", "-j", "3"]).exits(3);
    assert_eq!(project.marked("calls"), ["Dig", "Sow", "Water", "Pick"]);
    assert_eq!(task(&project, "Pick")["status"], "pending");
    let told = missing(&project, "Pick");
    assert!(told.contains("- Dig (") && !told.contains("Sow"), "{told}");
}

#[test]
fn a_phase_waits_for_all_of_the_one_before_that_can_run() {
    let plan = "## Spring\n- [ ] Dig\n- [ ] Sow\n## Summer\n- [ ] Water\n## Autumn\n- [ ] Pick\n";
    let project = planned("plan.md", plan, "Dig) touch broken;;");
    project.ralph(&["run", "-j", "3"]).exits(3);
    assert_eq!(project.marked("calls"), ["Dig", "Sow", "Water", "Pick"]);
    let told = missing(&project, "Pick");
    assert!(told.contains("- Dig (") && !told.contains("Spring"), "{told}");
}

#[test]
fn a_stated_dependency_still_blocks_and_the_file_decides_which_is_which() {
    let stories = |needs: Value| {
        let mut sow = json!({"id": "B", "title": "Sow", "priority": 2});
        needs.as_array().into_iter().for_each(|needs| sow["dependsOn"] = json!(needs));
        json!({"userStories": [{"id": "A", "title": "Dig", "priority": 1}, sow]}).to_string()
    };
    let project = planned("prd.json", &stories(json!(["A"])), "");
    project.ralph(&["ask", "A", "How deep?"]).ok();
    assert_eq!(ready(&project), json!([]));
    import(&project, "prd.json", &stories(Value::Null));
    assert_eq!(ready(&project), json!(["Sow"]));
    assert_eq!(task(&project, "Sow")["only_order"], task(&project, "Sow")["depends_on"]);
    project.ralph(&["show", "B"]).ok().stdout_says("follows ");
    import(&project, "prd.json", &stories(json!(["A"])));
    assert_eq!(ready(&project), json!([]));
}

#[test]
fn an_export_keeps_the_order_and_states_no_dependency() {
    let project = planned("plan.md", LIST, "");
    project.ralph(&["ask", &id(&project, "Sow"), "Which seed?"]).ok();
    let exported = project.ralph(&["export", "--format", "prd-json"]).ok().stdout;
    let plan = super::read(&exported);
    let titles: Vec<_> = plan.entries.iter().map(|entry| entry.item.title.as_str()).collect();
    assert_eq!(titles, ["Dig", "Sow", "Water", "Pick"]);
    assert_eq!(plan.entries[3].only_order, [2].into());
}

#[test]
fn edits_to_the_order_in_two_clones_merge() {
    let project = planned("plan.md", LIST, "");
    let [dig, sow, water, pick] = ["Dig", "Sow", "Water", "Pick"].map(|title| id(&project, title));
    let remote = project.scratch("remote.git").display().to_string();
    project.git(&["clone", "-q", "--bare", ".", &remote]);
    project.git(&["remote", "add", "origin", &remote]);
    project.git(&["clone", "-q", &remote, "../other"]);
    let other = project.at("../other");
    let sync = || [&project, &other, &project].map(|clone| clone.ralph(&["sync"]).ok());
    sync();

    project.ralph(&["ask", &dig, "How deep?"]).ok();
    project.ralph(&["edit", &pick, "--not-after", &water]).ok();
    other.ralph(&["edit", &sow, "--after", &dig]).ok();
    sync();
    for clone in [&project, &other] {
        assert_eq!(ready(clone), json!(["Water", "Pick"]));
    }
}
