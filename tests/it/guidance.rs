//! What a newcomer is told: help, usage errors, and the next step.

use crate::support::Project;

#[test]
fn help_lists_every_command_once_and_each_has_an_example() {
    let project = Project::with(&[("README.md", "")]);
    let help = project.ralph(&["-h"]).ok().says("Setting up:").out();
    let pages = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/man")).unwrap();
    let pages: Vec<_> = pages.map(|page| page.unwrap().file_name().into_string().unwrap()).collect();
    let names: Vec<_> =
        pages.iter().filter_map(|page| page.strip_prefix("git-ralph-")?.strip_suffix(".1")).collect();
    assert!(names.contains(&"run"), "{pages:?}");
    for name in names {
        assert_eq!(help.matches(&format!("\n  {name}  ")).count(), 1, "{name} in {help}");
        project.ralph(&[name, "-h"]).ok().says("\nExample");
    }
}

#[test]
fn a_usage_error_points_to_help_that_needs_no_man_page() {
    let project = Project::with(&[("README.md", "")]);
    project.ralph(&["finish"]).exits(2).says("git ralph finish csv").says("`git ralph finish -h`");
    let unknown = project.ralph(&["rnu"]).exits(2).says("`git ralph -h`");
    assert!(!unknown.stderr.contains("--help"), "{}", unknown.stderr);
}

#[test]
fn a_mistyped_feature_is_the_same_error_everywhere() {
    let project = Project::with(&[("README.md", "")]);
    project.add(&["Do it", "--feature", "search"]);
    for command in ["status", "cancel", "report", "finish", "list --feature", "export --feature"] {
        let args: Vec<_> = command.split(' ').chain(["serch"]).collect();
        project.ralph(&args).exits(1).says("there is no feature 'serch'").says("there are: search");
    }
}

#[test]
fn a_hold_says_its_reason_once_and_how_to_release_it() {
    let project = Project::with_agent("git ralph ask 'Which colour?' 2>/dev/null");
    let id = project.add(&["Paint it"]);
    let answer = format!("git ralph answer {id}");
    let ran = project.ralph(&["run"]).exits(4).says(&format!("held: {answer}"));
    assert_eq!(ran.stderr.matches("Which colour?").count(), 1, "{}", ran.stderr);
    project.ralph(&["finish", "default"]).exits(3).says(&answer);
}
