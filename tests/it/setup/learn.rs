//! `git ralph init --learn`

use serde_json::{Value, json};

use crate::support::{Project, runs::HONEST};

/// A project that detection makes nothing of, and an agent that gives these answers in turn.
fn answering(answers: &[Value]) -> Project {
    let project = Project::with(&[
        (".github/workflows/ci.yml", "run: ./check --all\n"),
        ("AGENTS.md", "Generate first.\n"),
        (".gitignore", ".env\n"),
        ("app/check", "#!/bin/sh\ntest -e ../made && grep -q A ../.env && printf '1..1\\nok 1 - a\\n'\n"),
    ]);
    project.write(".env", "A=1\n");
    for (answer, number) in answers.iter().zip(1..) {
        let result = json!({"summary": "From CI.", "document": format!("```json\n{answer}\n```")});
        project.write(format!("../home/answer-{number}"), &result.to_string());
    }
    project.agent("echo $RALPH_ROLE >> ~/calls; n=$(grep -c . ~/calls); cat > ~/prompt-$n; cp ~/answer-$n $RALPH_RESULT");
    project
}

fn right() -> Value {
    json!({
        "setup": ["echo \"${NPM_TOKEN:-anonymous}\" >> ~/set-up; touch made"],
        "services": [{"command": "touch ~/up"}],
        "teardown": ["rm ~/up"],
        "gates": [{"kind": "lint", "command": "test -e ~/up"}, {"command": "./check", "dir": "app"}],
        "include": [".env"],
    })
}

#[test]
fn a_proposal_is_tried_mended_and_saved_only_when_approved() {
    let mut incomplete = right();
    incomplete["include"] = json!([]);
    let project =
        answering(&[json!({"gates": ["true"], "include": ["../home/.gitconfig"]}), incomplete, right()]);
    let project = project.with_env("NPM_TOKEN", "made-up");
    project.ralph(&["run", "-m", "Work"]).exits(1).stderr_says("init --learn");
    project.ralph(&["doctor"]).exits(1).stdout_says("init --learn");

    let config = project.read(".git/config");
    project.ralph(&["init", "--learn"]).exits(4).stdout_says("./check  (in app)").stderr_says("with 1 test");
    assert_eq!((project.read(".git/config"), project.git(&["status", "--porcelain"])), (config, "".into()));
    let prompt = |number: u32| project.marked(&format!("prompt-{number}")).join("\n");
    assert!(
        ["./check --all", "Generate first.", "ignored paths: .env"]
            .iter()
            .all(|text| prompt(1).contains(text))
    );
    assert!(prompt(2).contains("bad path") && prompt(3).contains("'.env' is ignored"), "{}", prompt(3));
    if project.run("git", &["config", "ralph.sandbox"]).out() != "off" {
        // The gate that failed had a second try.
        assert_eq!(project.marked("set-up"), ["anonymous"; 3]);
    }

    assert_eq!(project.json(&["init", "--learn", "--yes"])["learned"]["tests"], 1);
    assert_eq!(project.marked("calls"), ["learn"; 3]);
    project.agent(HONEST);
    project.ralph(&["run"]).ok();
    assert!(!project.has_mark("up"));
}

#[test]
fn what_fails_its_trial_is_not_saved_even_with_yes() {
    let red = json!({"gates": ["echo no good; false"]});
    let project = answering(&[red.clone(), red]);
    project.ralph(&["init", "--learn", "--yes"]).exits(3).stderr_says("no good");
    assert_eq!(project.marked("calls").len(), 2);
    project.run("git", &["config", "ralph.gate"]).exits(1);
}

#[test]
fn an_agent_that_proposes_nothing_usable_is_an_error() {
    let project =
        answering(&[json!({"gates": []}), json!({"gates": ["a\u{1b}[2K"]}), json!({"gate": "true"})]);
    project
        .ralph(&["init", "--learn", "--yes"])
        .exits(1)
        .stderr_says("there is no gate")
        .stderr_says("one line");
}

#[test]
fn a_proposal_with_no_set_up_switches_the_detected_one_off() {
    let project = answering(&[json!({"gates": ["true"]})]);
    project.write("package.json", r#"{"scripts": {"test": "jest"}, "dependencies": {"jest": "1"}}"#);
    project.commit("Add a manifest");
    assert_ne!(project.json(&["init", "--dry-run"])["setup"], json!([]));
    project.ralph(&["init", "--learn", "--yes", "--shared"]).ok().stderr_says("no gate reported a test");
    project.commit("Save the settings");
    assert_eq!(project.json(&["init", "--dry-run"])["setup"], json!([]));
}

#[test]
fn a_link_out_of_the_checkout_is_not_included_for_the_trial() {
    let project = answering(&vec![right(); 3]);
    project.run("sh", &["-c", "mv .env ../home/keys && ln -s ../home/keys .env"]).ok();
    project.ralph(&["init", "--learn", "--yes"]).exits(1).stderr_says("leads out of the checkout");
    assert!(!project.has_mark("set-up"));
}
