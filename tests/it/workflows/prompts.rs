//! What prompts carry, rendered through the library.

use std::path::Path;

use git_ralph::{
    config::{Flags, Settings},
    git::Repo,
    graph::{Author, Check, Task, TaskId},
    store::Store,
    workflow::{Briefing, Catalog, Facts, Prompt, Stage},
};

use serde_json::json;

use super::cast::{Cast, has};
use crate::support::Project;

fn task(role: &str, body: &str) -> Task {
    Task {
        role: role.parse().unwrap(),
        body: body.into(),
        ..Task::new(TaskId::random().unwrap(), "Greet by name")
    }
}

fn render(project: &Project, task: &Task, template: Option<&Path>) -> anyhow::Result<Prompt> {
    let repo = Repo::open(&project.dir)?;
    let (base, view) = (repo.head()?, Store::open(&repo).read()?);
    let (settings, catalog) = (Settings::load(&repo, base, &Flags::default())?, Catalog::load(&repo, base)?);
    let briefing = Briefing {
        stage: Stage { repo: &repo, view: &view, settings: &settings, catalog: &catalog, task, tip: base },
        base,
        gates: &settings.gates,
        previous: None,
        template,
        criterion: None,
        red: None,
        change: None,
        lens: None,
        has_shell: true,
        facts: &Facts::default(),
    };
    catalog.prompt(catalog.role(&task.role)?, &briefing)
}

#[test]
fn the_developer_is_told_the_task_the_gates_the_memory_and_the_way_out() {
    let project = Project::with_agent("true");
    project.ralph(&["remember", "--heading", "conventions", "Money is in cents"]).ok();
    let task = Task { acceptance: vec!["Ada is greeted".into()], ..task("dev", "Keep {{ this }} & <that>") };
    let text = render(&project, &task, None).unwrap().text;
    for expected in [
        "Greet by name\n\nKeep {{ this }} & <that>\n\nAcceptance criteria:\n- Ada is greeted",
        "- test: `test ! -e broken`",
        "## Conventions\n\n- Money is in cents",
        "git ralph ask",
        "Never do any of these",
    ] {
        assert!(text.contains(expected), "no {expected:?} in\n{text}");
    }
    assert!(!text.contains("previous attempt"));
}

#[test]
fn a_standard_applies_always_or_to_the_paths_that_a_task_names() {
    let project = Project::with(&[
        (".git-ralph/standards/all.md", "# Everywhere\nBe brief.\n"),
        (".git-ralph/standards/rust.md", "\u{feff}---\r\npaths: [\"*.rs\"]\r\n---\r\n- No unwrap.\r\n"),
        (".git-ralph/standards/web.mdc", "---\ndescription: x\nglobs: *.css, web/\n---\nUse rem.\n"),
    ]);
    let told = |body| {
        let text = render(&project, &task("dev", body), None).unwrap().text;
        ["Be brief.", "- No unwrap.", "Use rem."].map(|standard| text.contains(standard))
    };
    assert_eq!(told("Anything."), [true, false, false]);
    assert_eq!(told("Change `src/lib.rs`."), [true, true, false]);
    assert_eq!(told("See [see web/app.js:1-3]"), [true, false, true]);
}

#[test]
fn the_template_changes_with_any_part_that_it_includes_and_no_other() {
    let template =
        |files: &[(&str, &str)]| render(&Project::with(files), &task("dev", ""), None).unwrap().template;
    let builtin = template(&[]);
    assert_ne!(template(&[(".git-ralph/prompts/parts/task.md", "{{ task.title }}")]), builtin);
    assert_eq!(
        template(&[(".git-ralph/prompts/parts/slicing.md", "Slice."), (".git-ralph/rules.md", "Obey.")]),
        builtin
    );
    assert_eq!(template(&[(".git-ralph/prompts/dev.md", "Do {{ task.title }}\n")]), "Do {{ task.title }}\n");
}

#[test]
fn a_prompt_of_plain_prose_still_gets_its_task_and_the_gates() {
    let project = Project::with_agent("true");
    project.write(".git-ralph/prompts/DEV.md", "Be terse.");
    project.commit("Override");
    let prompt = render(&project, &task("dev", ""), None).unwrap();
    assert_eq!(prompt.template, "Be terse.");
    has(&prompt.text, &["Be terse.\n", "Greet by name", "test ! -e broken", "Never do any of these"]);
}

#[test]
fn a_routed_template_comes_from_the_base_and_a_misspelt_value_names_its_line() {
    let project = Project::with(&[("mine.md", "Do {{ task.title }}"), ("bad.md", "Do\n{{ task.titel }}")]);
    project.write("mine.md", "uncommitted");
    let rendered = |path| render(&project, &task("dev", ""), Some(Path::new(path)));
    assert_eq!(rendered("mine.md").unwrap().text, "Do Greet by name");
    let error = rendered("bad.md").unwrap_err().to_string();
    assert!(error.starts_with("bad.md:2: undefined value"), "{error}");
    assert!(rendered("none.md").unwrap_err().to_string().starts_with("cannot read the prompt 'none.md'"));
}

#[test]
fn all_that_comes_before_the_task_is_the_same_for_every_task() {
    let project = Project::with_agent("true");
    let check = Check { command: "test -e hello".into(), author: Author::Person };
    let tasks =
        [task("dev", "One"), Task { checks: vec![check], may_change_tests: true, ..task("dev", "Two") }];
    let [one, two] = tasks.map(|task| render(&project, &task, None).unwrap().text);
    assert_eq!(one.split_once("# Your task").unwrap().0, two.split_once("# Your task").unwrap().0);
    has(&two, &["- `test -e hello`", "may update the tests"]);
}

#[test]
fn an_agent_is_told_its_limits_what_fails_already_and_what_was_tried() {
    let cast = Cast::new();
    cast.config(
        "ralph.gate",
        "echo 1..1; if [ -e mended ]; then echo ok 1 - adds; else echo not ok 1 - adds; exit 1; fi",
    );
    cast.config("ralph.timeout", "7m");
    cast.returns("dev.1", json!({ "summary": "Tried a\nlookup." }));
    cast.does("dev.3", "touch mended");
    cast.add(&["Mend it", "--feature", "f"]);
    cast.add(&["Go on", "--feature", "f"]);
    cast.go().ok();
    cast.told(
        "dev.1",
        &[
            "stopped after 7m. 3 attempts are left",
            "failed before any work",
            "fails in adds",
            "$RALPH_RESULT",
        ],
    );
    cast.told("dev.3", &["This is the last attempt", "- Attempt 1: gate", "It said: Tried a lookup."]);
    assert!(!cast.prompt("dev.4").contains("failed before any work"));
}

#[test]
fn a_reopened_task_is_told_what_landed_and_what_was_approved() {
    let cast = Cast::new();
    cast.does("dev.1", "mkdir .husky; echo true > .husky/pre-push; git ralph flag Wanted");
    let task = cast.add(&["Add a hook", "--feature", "f"]);
    cast.go().exits(4);
    cast.ralph(&["approve", &task]).ok();
    cast.ralph(&["reopen", &task]).ok();
    let commit = cast.git(&["rev-parse", "--short=7", "ralph/f"]);
    cast.go().ok();
    cast.told(
        "dev.2",
        &["What has landed", &commit, "Chose a plain file.", "has approved", ".husky/pre-push"],
    );
}

#[test]
fn several_questions_are_numbered() {
    let cast = Cast::new();
    cast.returns("dev", json!({ "questions": ["Whom?", "When?"] }));
    let task = cast.add(&["Greet", "--feature", "f"]);
    cast.go().exits(4);
    cast.ralph(&["show", &task]).ok().stdout_says("1. Whom?").stdout_says("2. When?");
}

#[test]
fn what_a_command_prints_goes_to_later_prompts_and_into_no_commit_or_record() {
    let project = Project::with_agent(
        "cat > ~/prompt-$RALPH_TASK; echo x > $RALPH_TASK; seq 100; echo 'Subject: Printed'; echo 'Printed last.'",
    );
    let first = project.add(&["Make a file"]);
    let second = project.add(&["Make another", "--after", &first]);
    project.ralph(&["run"]).ok();
    let prompt = project.marked(&format!("prompt-{second}")).join("\n");
    assert!(prompt.contains("Printed last.") && !prompt.contains("\n50\n"), "{prompt}");
    let shared = project.git(&["log", "-p", "--notes=ralph", "ralph/default", "refs/ralph/state"]);
    assert!(shared.contains("make a file") && !shared.to_lowercase().contains("printed last"), "{shared}");
    assert!(!project.git(&["log", "ralph/default"]).to_lowercase().contains("printed"));
}
