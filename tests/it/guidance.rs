//! What a newcomer is told: help, usage errors, and the next step.

use crate::support::Project;

#[test]
fn help_lists_every_command_once_and_each_has_an_example() {
    let project = Project::with(&[("README.md", "")]);
    let help = project.ralph(&["-h"]).ok().stdout_says("Setting up:").out();
    let pages = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/man")).unwrap();
    let pages: Vec<_> = pages.map(|page| page.unwrap().file_name().into_string().unwrap()).collect();
    let names: Vec<_> =
        pages.iter().filter_map(|page| page.strip_prefix("git-ralph-")?.strip_suffix(".1")).collect();
    assert!(names.contains(&"run"), "{pages:?}");
    for name in names {
        assert_eq!(help.matches(&format!("\n  {name}  ")).count(), 1, "{name} in {help}");
        project.ralph(&[name, "-h"]).ok().stdout_says("\nExample");
    }
}

#[test]
fn a_usage_error_points_to_help_that_needs_no_man_page() {
    let project = Project::with(&[("README.md", "")]);
    project
        .ralph(&["answer"])
        .exits(2)
        .stderr_says("git ralph answer 7k2")
        .stderr_says("`git ralph answer -h`");
    let unknown = project.ralph(&["rnu"]).exits(2).stderr_says("`git ralph -h`");
    assert!(!unknown.stderr.contains("--help"), "{}", unknown.stderr);
}

#[test]
fn a_mistyped_feature_is_the_same_error_everywhere() {
    let project = Project::with(&[("README.md", "")]);
    project.add(&["Do it", "--feature", "search"]);
    for command in ["status", "cancel", "report", "finish", "list --feature", "export --feature"] {
        let args: Vec<_> = command.split(' ').chain(["serch"]).collect();
        project
            .ralph(&args)
            .exits(1)
            .stderr_says("there is no feature 'serch'")
            .stderr_says("there are: search");
    }
}

#[test]
fn a_hold_says_its_reason_once_and_how_to_release_it() {
    let project = Project::with_agent("git ralph ask 'Which colour?' 2>/dev/null");
    let id = project.add(&["Paint it"]);
    let answer = format!("git ralph answer {id}");
    let ran = project.ralph(&["run"]).exits(4).stderr_says(&format!("held: {answer}"));
    assert_eq!(ran.stderr.matches("Which colour?").count(), 1, "{}", ran.stderr);
    project.ralph(&["finish", "default"]).exits(3).stderr_says(&answer);
}

#[test]
fn a_run_that_cannot_start_says_only_why() {
    let project = Project::with_agent("true");
    project.add(&["Do it"]);
    let ran = project.ralph(&["run", "--agent", "nobody"]).exits(2);
    assert_eq!(ran.stdout, "");
    // Where bubblewrap does not work, every run says so first.
    let said = ran.stderr.lines().filter(|line| !line.contains("unconfined") && !line.contains("Landlock"));
    let labels: Vec<_> = said.map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(labels, ["error:", "hint:", "hint:", "hint:"], "{}", ran.stderr);
}

#[test]
fn an_error_that_has_no_next_step_of_its_own_gets_one() {
    let project = Project::with_agent("true");
    project.ralph(&["run", "-j", "0"]).exits(2).stderr_says("hint: `git ralph run -h`");
    project.write(".git/ralph", "A file where the locks belong.");
    let failed = project.ralph(&["add", "Do it", "--json"]).exits(1).stderr_says("hint: ");
    assert_eq!(failed.json()["hints"].as_array().unwrap().len(), 1);
}

#[test]
fn a_task_out_of_attempts_leads_to_them_and_the_known_cost_is_kept() {
    let paid =
        r#"echo 1 > broken; test $RALPH_ATTEMPT = 2 || echo '{"usage": {"cost_usd": 1}}' > $RALPH_RESULT"#;
    let project = Project::with_agent(paid);
    let id = project.add(&["Do it"]);
    let ran = project.ralph(&["run", "--max-attempts", "2"]).exits(3);
    ran.stdout_says(&format!("git ralph show {id}\n")).stdout_says("$1.00 and 1 of unknown cost");
}

#[test]
fn an_approval_ends_with_the_agents_account_and_the_reason() {
    let agent = r#"mkdir -p .git-ralph; echo Be brief > .git-ralph/rules.md
        printf %s '{"summary": "It had no\nrules"}' > $RALPH_RESULT"#;
    let project = Project::with_agent(agent);
    project.add(&["Do it"]);
    project.ralph(&["run"]).exits(4);
    let shown = project.ralph(&["approve", "--dry-run"]).ok();
    shown.stdout_says("+Be brief\n\nThe agent's summary\n  It had no rules\n\nHeld for approval\n");
}

#[test]
fn a_document_claims_no_gate_and_a_failing_review_does_not_read_as_a_pass() {
    let cast = crate::workflows::cast::Cast::new();
    cast.fails("review.1", "It does not wave");
    cast.approve_plan();
    cast.go().ok().stderr_says(" reported: Review the change").stderr_says(", valid result, no gate, ");
    cast.ralph(&["list", "--all"]).ok().stdout_says("Write the brief  (valid result, no gate)");
}
